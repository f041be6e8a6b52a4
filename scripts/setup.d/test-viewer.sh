# shellcheck shell=bash
# The browser that the page is tested in, and the viewer's type checker, linter and Playwright.
apt_install fonts-dejavu-core
command -v chromium >/dev/null || apt_install chromium || apt_install chromium-browser
npm ci --prefix web --ignore-scripts --no-audit --no-fund --silent
