# shellcheck shell=bash
# The browser that the page is tested in, and the viewer's type checker, linter and Playwright.
apt_install chromium fonts-dejavu-core
npm ci --prefix web --ignore-scripts --no-audit --no-fund --silent
