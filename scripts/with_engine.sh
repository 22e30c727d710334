#!/usr/bin/env bash
# Run a command with a private Docker engine, which the Docker tests need: with_engine.sh COMMAND...
# It needs root, and Debian's docker.io, mmdebstrap and busybox-static. The engine has its own
# network and mount namespaces, so it changes no firewall rule and can pull no image. The tests
# of a task's services need docker-compose too.
set -euo pipefail
cd "$(dirname "$0")/.."

sudo=$([ "$(id -u)" = 0 ] || echo sudo)
base=.tools/debian.tar
folder=$(mktemp -d /tmp/envlab-engine.XXXXXX)
chmod 755 "$folder"

finish() {
    [ ! -e "$folder/pid" ] || $sudo kill "$(cat "$folder/pid")"
    wait
    $sudo rm -rf "$folder"
}
trap finish EXIT

echo '{}' >"$folder/daemon.json"
$sudo unshare --net --mount dockerd --config-file "$folder/daemon.json" \
    --host "unix://$folder/socket" --group "$(id -g)" --pidfile "$folder/pid" \
    --data-root "$folder/data" --exec-root "$folder/run" \
    --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
    >"$folder/log" 2>&1 &

if [ ! -e $base ]; then
    echo "Making a Debian base image, once. This takes under a minute."
    mkdir -p .tools
    $sudo unshare --mount mmdebstrap --quiet --variant=essential --include=python3,libstdc++6 --format=tar \
        --dpkgopt=force-unsafe-io bookworm - >$base.part
    mv $base.part $base
fi

export DOCKER_HOST="unix://$folder/socket" TEST_BASE_IMAGE=envlab-test-base
for _ in $(seq 60); do docker info >/dev/null 2>&1 && break || sleep 0.5; done
docker import $base $TEST_BASE_IMAGE >/dev/null || { tail "$folder/log"; exit 1; }

"$@"
