#!/bin/bash
# build-images.sh KUBERNETES_VERSION NPM_REGISTRY
# Runs on a machine, and leaves every image of the test in /tmp/images. No registry is in reach, so the
# images are made from installed programs. Ours is built from its Dockerfile, on stand-ins for its bases.
set -euo pipefail
version=$1 npm_registry=$2
host=/run/host
root=/tmp/image-root
mkdir -p /tmp/images $root

# add PROGRAM PATH: copies a program into the next image, with the libraries that it loads.
add() {
  install -D "$1" "$root$2"
  # Go's programs need the loader even where ldd calls them static.
  for library in $(ldd /bin/sh | grep -o '/\S*/ld-\S*') $(ldd "$1" 2>/dev/null | grep -o '=> /\S*' | cut -c4-); do
    case $library in
      # A program from conda-forge looks in the `lib` beside its `bin`.
      $host/*) install -D "$library" "$root${2%/*/*}/lib/${library##*/}" ;;
      *) install -D "$library" "$root$library" ;;
    esac
  done
}

add_busybox() {
  install -D /bin/busybox $root/bin/busybox
  for applet in $(busybox --list); do [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"; done
  install -d -m 1777 $root/tmp
}

# pack FILE TAG [CONFIG]: turns what was added into an image of one layer, in `docker save`'s format.
pack() {
  local work=/tmp/image-archive
  mkdir $work
  tar -C $root -cf $work/layer.tar .
  cat >$work/config.json <<END
{ "os": "linux", "architecture": "$(dpkg --print-architecture)",
  "config": { ${3:+$3,} "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"] },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$(sha256sum $work/layer.tar | cut -c-64)"] } }
END
  echo "[{ \"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"] }]" >$work/manifest.json
  tar -C $work -cf "/tmp/images/$1.tar" manifest.json config.json layer.tar
  rm -r $work $root
  mkdir $root
}

for name in kube-apiserver kube-controller-manager kube-scheduler; do
  add $host/kubernetes/bin/$name /usr/local/bin/$name
  pack $name "registry.invalid/$name:v$version"
done

add $host/kubernetes/bin/kube-proxy /usr/local/bin/kube-proxy
add /usr/sbin/xtables-nft-multi /usr/sbin/xtables-nft-multi
cp -a --parents /usr/local/sbin/ip*tables* /usr/lib/*/xtables $root
# The one extension in use that needs a further library.
for extension in /usr/lib/*/xtables/libxt_statistic.so; do add "$extension" "$extension"; done
pack kube-proxy "registry.invalid/kube-proxy:v$version"

add $host/etcd/bin/etcd /usr/local/bin/etcd
pack etcd registry.invalid/etcd:3.4.16-0

add $host/coredns/bin/coredns /usr/local/bin/coredns
pack coredns registry.invalid/coredns:v1.8.4 '"Entrypoint": ["coredns"]'

add_busybox
# `kubeadm upgrade` runs `/pause -v` in a Job.
printf '#!/bin/sh\n[ "$1" = -v ] || exec sleep 2147483647\n' >$root/pause
chmod +x $root/pause
pack pause registry.invalid/pause:3.10.1 '"Entrypoint": ["/pause"]'

add_busybox
pack busybox registry.invalid/busybox:1

add_busybox
add /usr/bin/env /usr/bin/env
add $host/nodejs/bin/node /usr/local/bin/node
cp -a $host/nodejs/lib/node_modules $root/usr/local/lib
ln -s ../lib/node_modules/npm/bin/npm-cli.js $root/usr/local/bin/npm
mkdir -p $root/usr/local/etc
printf 'offline=true\ncache=/npm-cache\nregistry=%s\n' "$npm_registry" >$root/usr/local/etc/npmrc
pack build-base docker.io/library/node:22-bookworm-slim

# Like the real one, it has no shell and no `env`.
add $host/nodejs/bin/node /nodejs/bin/node
pack run-base gcr.io/distroless/nodejs22-debian12:nonroot '"User": "65532", "Entrypoint": ["/nodejs/bin/node"]'

for base in build-base run-base; do buildah pull --quiet docker-archive:/tmp/images/$base.tar; done
cd $host/repository
dockerfile=apps/kube-controller-manager/deploy/Dockerfile
image=registry.invalid/kube-controller-manager-ts:0.1.0
buildah build --pull-never --isolation=chroot --volume=$host/npm-cache:/npm-cache:O \
  --file=$dockerfile --ignorefile=$dockerfile.dockerignore --tag=$image .
buildah push --quiet $image docker-archive:/tmp/images/kube-controller-manager-ts.tar:$image
