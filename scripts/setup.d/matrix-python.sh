# shellcheck shell=bash
# The other CPython versions that the matrix tests profile.
conda_env python3.8 python=3.8.20
conda_env python3.9 python=3.9.23
conda_env python3.10 python=3.10.22
conda_env python3.11 python=3.11.17
conda_env python3.12 python=3.12.15
conda_env python3.13 python=3.13.16
conda_env python3.14 python=3.14.8
conda_env python3.15 python=3.15.1
conda_env python3.13t 'python=3.13.13=*_cp313t'
conda_env python3.14t 'python=3.14.7=*_cp314t'
