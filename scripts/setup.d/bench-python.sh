# shellcheck shell=bash
# The Python profilers that wick is measured against.
pip_install py-spy==0.4.4 memray==1.21.0
