# shellcheck shell=bash
# A load generator for the Node.js example, and speedscope, whose importer checks the files that wick writes.
mkdir -p "$TOOLS/node-tools"
cp tests/programs/node/tools/package{,-lock}.json "$TOOLS/node-tools/"
npm ci --prefix "$TOOLS/node-tools" --ignore-scripts --no-audit --no-fund --silent
