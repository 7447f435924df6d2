#!/usr/bin/env bash
# Unpacks promtool from Debian's packages into .tools/bin, since conda-forge's Prometheus comes without it.
set -euo pipefail
cd "$(dirname "$0")/.."
target=$PWD/.tools/bin/promtool
[[ -x $target ]] && exit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Newer releases have split it off.
package=$(apt-cache search --names-only '^promtool$' | cut -d ' ' -f 1)
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${package:-prometheus}"
dpkg-deb --extract ./*.deb files
install -D files/usr/bin/promtool "$target"
