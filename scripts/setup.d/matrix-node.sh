# shellcheck shell=bash
# The other Node.js versions that the matrix tests profile.
conda_env node22 nodejs=22.22.3
conda_env node24 nodejs=24.16.0
conda_env node26 nodejs=26.10.0
conda_env node18 nodejs=18.20.5 # not supported, which wick must say
