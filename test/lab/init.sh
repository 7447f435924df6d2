#!/bin/bash
# The first process of a node. It builds the node's world, then keeps containerd and the kubelet running.
set -euo pipefail

in_lab() { nsenter --net=/proc/self/fd/3 "$@"; }

connect() {
  local port=node$NODE_NUMBER
  # The port of an earlier boot lingers until the kernel has torn its namespace down.
  in_lab ip link delete "$port" 2>/dev/null || true
  in_lab ip link add "$port" type veth peer name eth0 address "$(printf '02:00:00:00:01:%02x' "$NODE_NUMBER")" netns 1
  in_lab ip link set "$port" master br0 up
  in_lab ip route replace "$NODE_IP/32" dev br0
  exec 3<&-

  hostname "$NODE_NAME"
  ip link set lo up
  ip address add "$NODE_IP/24" dev eth0
  ip link set eth0 up
  ip route replace "$LAB_ADDRESS/32" dev eth0
  # This leads only as far as the lab, which has no route out. kubeadm insists on having one.
  ip route add default via "$LAB_ADDRESS"
}

mount_root() {
  mount --bind "$NODE_ROOT" "$NODE_ROOT"
  cd "$NODE_ROOT"
  mkdir -p usr proc sys dev run tmp var/{lib,log} opt/tools etc/cni/net.d .host
  ln -sfn ../run var/run
  for folder in bin sbin lib lib64; do
    ln -sfn "usr/$folder" "$folder"
  done
  mount --bind -o ro /usr usr
  mount --bind -o ro "$LAB_TOOLS" opt/tools
  mount -t proc proc proc
  mount -t sysfs -o ro sysfs sys
  mount -t tmpfs tmpfs run
}

mount_devices() {
  mount -t tmpfs -o mode=755 tmpfs dev
  for device in null zero full random urandom tty; do
    touch "dev/$device"
    mount --bind "/dev/$device" "dev/$device"
  done
  mkdir dev/{shm,pts}
  mount -t tmpfs tmpfs dev/shm
  mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
  ln -s null dev/kmsg
  ln -s pts/ptmx dev/ptmx
  ln -s /proc/self/fd dev/fd
}

# In the node's cgroup namespace these mounts show only its own subtree.
mount_cgroups() {
  local controllers name
  mount -t tmpfs tmpfs sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -n $controllers ]] || continue
    name=${controllers#name=}
    mkdir "sys/fs/cgroup/$name"
    [[ $name == "$controllers" ]] || controllers=none,$controllers
    mount -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/$name"
  done </proc/self/cgroup
}

# The kubelet writes host-wide sysctls when it starts. It gets private copies, and the real ones are read-only.
shield_sysctls() {
  local folder setting copy
  for folder in kernel vm fs; do
    mount --bind -o ro "proc/sys/$folder" "proc/sys/$folder"
  done
  for setting in vm/overcommit_memory vm/panic_on_oom kernel/{panic,panic_on_oops} kernel/keys/root_max{keys,bytes}; do
    copy=run/sysctl.${setting//\//.}
    cat "proc/sys/$setting" >"$copy"
    mount --bind "$copy" "proc/sys/$setting"
  done
}

write_etc() {
  printf '%032d\n' "$NODE_NUMBER" >etc/machine-id
  [[ -e etc/hosts ]] || printf '127.0.0.1 localhost\n%s %s\n' "$NODE_IP" "$NODE_NAME" >etc/hosts
  echo "nameserver $LAB_ADDRESS" >etc/resolv.conf
  echo 'root:x:0:0::/:/bin/sh' >etc/passwd
  echo 'root:x:0:' >etc/group
  cp /etc/os-release etc/
  cat >etc/cni/net.d/10-pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "198.18.$NODE_NUMBER.0/24"}}]}
EOF
  cat >etc/containerd.toml <<EOF
version = 2
disabled_plugins = ["io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.zfs", "io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$PAUSE_IMAGE"
  # Lowering an OOM score takes CAP_SYS_RESOURCE, which root in a sandbox may lack.
  restrict_oom_score_adj = true
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/opt/tools/lab/cni"
EOF
}

leave_host() {
  pivot_root . .host
  cd /
  hash -r
  umount --lazy /.host
  mount --make-rshared /
}

# Images are never collected, because they cannot be pulled again.
supervise_kubelet() {
  local args
  while sleep 0.5; do
    [[ -f /etc/kubelet.args ]] || continue
    mapfile -t args </etc/kubelet.args
    kubelet "${args[@]}" --cgroup-driver=cgroupfs --fail-cgroupv1=false --fail-swap-on=false --resolv-conf=/etc/resolv.conf \
      --oom-score-adj=0 --max-open-files="$(ulimit -Hn)" --make-iptables-util-chains=false \
      --image-gc-high-threshold=100 --eviction-hard='memory.available<50Mi' >>/var/log/kubelet.log 2>&1 || sleep 1
  done
}

connect
mount_root
mount_devices
mount_cgroups
shield_sysctls
write_etc
leave_host
containerd --config /etc/containerd.toml >>/var/log/containerd.log 2>&1 &
until ctr version >/dev/null 2>&1; do
  sleep 0.1
done
touch /run/node-is-up
supervise_kubelet
