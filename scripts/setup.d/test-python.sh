# shellcheck shell=bash
# Real Python programs to profile, and what builds a program that embeds Debian's shared libpython.
apt_install libpython3-dev
pip_install gunicorn==27.0.1 greenlet==3.5.6
