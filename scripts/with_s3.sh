#!/usr/bin/env bash
# Run a command beside a SeaweedFS server on loopback, for the tests of S3:
#     scripts/with_s3.sh make test
# `weed` is installed from conda-forge if it is not on PATH. Without micromamba, those tests skip.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.venv/seaweedfs
PATH=$PATH:$tools/bin
if ! command -v weed >/dev/null; then
    command -v micromamba >/dev/null || { echo "No weed or micromamba: S3 is not tested." >&2; exec "$@"; }
    micromamba create -q -y -p "$tools" -c conda-forge seaweedfs
fi

data=$(mktemp -d)
cat >"$data/s3.json" <<'JSON'
{"identities": [{"name": "test", "actions": ["Admin", "Read", "List", "Write"],
                 "credentials": [{"accessKey": "test", "secretKey": "test"}]},
                {"name": "team",
                 "actions": ["Read:archive/team/*", "List:archive/team/*", "Write:archive/team/*"],
                 "credentials": [{"accessKey": "team", "secretKey": "team"}]}]}
JSON
read -ra ports < <(python3 -c '
import socket
probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
print(*(probe.getsockname()[1] for probe in probes))')
flags=()
services=(master volume filer s3)
for i in 0 1 2 3; do
    flags+=("-${services[i]}.port=${ports[i]}" "-${services[i]}.port.grpc=${ports[i + 4]}")
done
TMPDIR=$data weed server -dir="$data" -ip=127.0.0.1 -ip.bind=127.0.0.1 "${flags[@]}" \
    -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=100 \
    -s3 -s3.config="$data/s3.json" -s3.port.iceberg=0 >"$data/log" 2>&1 &
server=$!
stop() {
    { kill -9 $server && wait $server; } 2>/dev/null || true
    rm -rf "$data"
    for port in "${ports[@]}"; do rm -f /tmp/seaweedfs-*-"$port".sock; done
}
trap stop EXIT

deadline=$((SECONDS + 300))
until (: <"/dev/tcp/127.0.0.1/${ports[3]}") 2>/dev/null; do
    if ((SECONDS > deadline)) || ! kill -0 $server; then tail "$data/log" >&2; exit 1; fi
    sleep 0.5
done
TEST_S3_ENDPOINT=http://127.0.0.1:${ports[3]} "$@"
