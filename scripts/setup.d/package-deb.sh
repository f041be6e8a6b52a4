# shellcheck shell=bash
# What CPack needs to work out a .deb's dependencies.
apt_install dpkg-dev file
