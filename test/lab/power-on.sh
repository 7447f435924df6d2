#!/bin/bash
# Gives a node its cgroups and namespaces. Node.PowerOn sets the variables.
set -euo pipefail

for lab in $LAB_CGROUPS; do
  node=$lab/node$NODE_NUMBER
  mkdir -p "$node"
  # A new cpuset is empty, and takes no process until it is filled.
  for setting in cpuset.cpus cpuset.mems; do
    if [[ -f $node/$setting ]]; then
      cat "$lab/../$setting" >"$lab/$setting"
      cat "$lab/$setting" >"$node/$setting"
    fi
  done
  echo $$ >"$node/cgroup.procs"
done

# The node's first process starts in the lab's network, and finds it again through this descriptor.
exec 3</proc/self/ns/net
exec unshare --net --pid --mount --mount-proc --uts --ipc --cgroup --fork --kill-child "$(dirname "$0")/init.sh"
