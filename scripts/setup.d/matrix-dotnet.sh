# shellcheck shell=bash
conda_env dotnet dotnet-sdk=10.0.401
