#!/bin/bash
# unpack-debian.sh TARGET PACKAGE...
# Unpacks the packages, and the libraries that this host lacks for them, without installing anything.
set -euo pipefail
target=$1
shift
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,archives/partial,root/etc,root/usr/{bin,sbin,lib}}
apt=(apt-get -qq -o Dir::State::lists="$work/lists" -o Dir::Cache="$work" -o Debug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install --download-only --reinstall --no-install-recommends "$@"
for folder in bin sbin lib; do ln -s usr/$folder "$work/root/$folder"; done
for package in "$work"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$work/root"
done
mv -T "$work/root" "$target"
