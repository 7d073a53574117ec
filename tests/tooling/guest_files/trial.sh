#!/bin/sh
# The guest's only job. It prints what the host looks for.
export CONFORMANCE_CACHE_DIR=/home/ada/.cache/pending-conformance PATH=/usr/sbin:/usr/bin
echo "$(uname -r), $(stat -fc %T /sys/fs/cgroup), $("$CONFORMANCE_CACHE_DIR"/runtime-*/containerd --version)"
cd /tmp || exit
scenarios=$(find /usr/local/lib -name bad-image.yaml -o -name oversized-requests.yaml \
    -o -name cold-large-pull.yaml -o -name running-job-holds-room.yaml)
for user in root ada; do
    # shellcheck disable=SC2086
    setpriv --reuid "$user" --regid "$user" --clear-groups \
        python3 -m conformance run --cluster embedded $scenarios -- -n0 -p patient
    echo "$user exited $?"
done
find /sys/fs/cgroup -type d | grep -E 'k8s|kube' || echo "no cgroup was left"
