# shellcheck shell=bash
# The real parts that the server is tested with: two ClickHouse engines, Pyroscope's clients and an OTLP decoder.
if [ ! -x /usr/sbin/clickhouse-server ]; then
    apt_install clickhouse-server
    # The tests start servers of their own, so the package's is not wanted.
    if [ -x /etc/init.d/clickhouse-server ]; then
        as_root invoke-rc.d clickhouse-server stop >/dev/null 2>&1 || true
        as_root update-rc.d clickhouse-server disable >/dev/null 2>&1 || true
    fi
fi
apt_install openssl
pip_install opentelemetry-proto==1.46.2
pip_install --no-deps chdb-core==26.9.0 # its dependencies are for data frames only

mkdir -p "$TOOLS/bin" "$TOOLS/pyroscope-node"
cp tests/programs/fleet/node-service/package{,-lock}.json "$TOOLS/pyroscope-node/"
npm ci --prefix "$TOOLS/pyroscope-node" --ignore-scripts --no-audit --no-fund --silent
# From 1.21 on, Go fetches the newer toolchain that the client asks for.
if dpkg --compare-versions "$(go env GOVERSION | sed 's/^go//')" ge 1.21; then
    go build -C tests/programs/fleet/pyroscope-client -buildvcs=false -o "$TOOLS/bin/pyroscope-client" .
fi
