#!/bin/bash
# supervise.sh DIRECTORY COMMAND...
# Runs the command as the first process of new namespaces and cgroups. When standard input closes, as
# it does however the test dies, it kills all that and removes the cgroups and the directory.
set -eu
directory=$1
shift
cgroups=()

remove_everything() {
  set +e
  # Bash reports the kill on standard error, whose reader may be dead.
  exec 2>/dev/null
  if [ -n "${unshare:-}" ]; then kill -9 "$unshare"; fi
  for cgroup in "${cgroups[@]}"; do
    # A cgroup is busy until the kernel has finished killing.
    for _ in {1..300}; do find "$cgroup" -depth -type d -delete && break || sleep 0.2; done
  done
  rm -rf --one-file-system "$directory"
}
trap remove_everything EXIT

# Without a cgroup namespace that starts below our own cgroup, kubelet would make its cgroups at the host's root.
while IFS=: read -r _ controllers own; do
  if [ -n "$controllers" ]; then
    mount=$(findmnt --noheadings --first-only --output TARGET --types cgroup --options "$controllers") || continue
  else
    mount=$(findmnt --noheadings --first-only --output TARGET --types cgroup2) || continue
    # Under cgroup v2 alone, only the root can both hold processes and pass controllers down.
    if [ "$mount" = /sys/fs/cgroup ]; then own=; fi
  fi
  cgroup=$mount${own%/}/${directory##*/}
  mkdir "$cgroup"
  cgroups+=("$cgroup")
  if [[ $controllers == *cpuset* ]]; then
    for file in cpuset.cpus cpuset.mems; do cat "$cgroup/../$file" >"$cgroup/$file"; done
  fi
  # A whole node would otherwise get the share of one process.
  if [ -e "$cgroup/cpu.shares" ]; then echo 4096 >"$cgroup/cpu.shares"; fi
done </proc/self/cgroup

(
  for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
  exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$@"
) </dev/null &
unshare=$!
read -r _ || true
