#!/usr/bin/env bash
# Unpacks Debian's container runtime into .tools/lab, for the kubelet lab. It installs no package and no service.
set -euo pipefail
cd "$(dirname "$0")/.."
lab=$PWD/.tools/lab
[[ -e $lab/complete ]] && exit

if ! command -v apt-get >/dev/null; then
  echo "the kubelet lab takes containerd and runc from apt, so it needs Debian or Ubuntu" >&2
  exit 1
fi
echo "==> Unpacking containerd, runc, the CNI plugins and busybox"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
download() { apt-get download -qq -o APT::Sandbox::User="$(id -un)" containerd runc containernetworking-plugins busybox-static; }
# A fresh machine has no package lists, or stale ones.
download || { apt-get update -qq && download; }
for package in *.deb; do
  dpkg-deb --extract "$package" files
done

# copy FOLDER PROGRAM...: releases differ in where they keep each program.
copy() {
  local folder=$1 program
  shift
  mkdir -p "$folder"
  for program; do
    cp "$(find files -type f -perm -u+x -name "$program" -not -path '*/share/*' -print -quit)" "$folder"
  done
}
copy "$lab/bin" containerd containerd-shim-runc-v2 ctr runc busybox
copy "$lab/cni" bridge host-local loopback
touch "$lab/complete"
