# shellcheck shell=bash
apt_install libzydis-dev
