#!/bin/bash
# boot.sh DIRECTORY HOSTNAME ADDRESS NAME=FOLDER...
# The first process of a machine. It hides whatever kubelet and containerd write to behind mounts of
# its own, and then starts them. Each FOLDER of the host appears, read-only, as /run/host/NAME.
set -euo pipefail
[ $$ = 1 ] || { echo 'boot.sh must be started by supervise.sh' >&2; exit 1; }
directory=$1 hostname=$2 address=$3
shift 3
disk=/run/disk

mount_files() {
  mount -n -t tmpfs tmpfs /run
  mkdir $disk
  mount --bind "$directory" $disk
  for share in "$@"; do
    mkdir -p "/run/host/${share%%=*}"
    mount --bind -o ro "${share#*=}" "/run/host/${share%%=*}"
  done
  for path in /etc /usr; do
    mkdir -p $disk/upper$path $disk/work$path
    mount -t overlay overlay $path \
      -o lowerdir=/run/host/debian$path:$path,upperdir=$disk/upper$path,workdir=$disk/work$path
  done
  for path in /var/lib /var/log /var/tmp /var/cache /opt /root /tmp; do
    mkdir -p $disk$path
    mount --bind $disk$path $path
  done
  # The host may be a node itself.
  rm -rf /etc/kubernetes /etc/cni /etc/containerd
  for name in iptables{,-save,-restore} ip6tables{,-save,-restore}; do
    ln -sf /usr/sbin/xtables-nft-multi /usr/local/sbin/$name
  done
}

mount_cgroups() {
  local hierarchies
  hierarchies=$(findmnt --noheadings --raw --output TARGET,FSTYPE,FS-OPTIONS --types cgroup,cgroup2)
  # Kubelet reads the list of mounts, where the host's must not show.
  umount --recursive /sys/fs/cgroup
  mount -t sysfs -o ro sysfs /sys
  if [[ $hierarchies == '/sys/fs/cgroup cgroup2 '* ]]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init
    for pid in $(</sys/fs/cgroup/cgroup.procs); do echo "$pid" >/sys/fs/cgroup/init/cgroup.procs || true; done
    sed 's/[a-z]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r target type options; do
    mkdir -p "$target"
    mount -t "$type" -o "$options" "$type" "$target"
  done <<<"$hierarchies"
}

# Only `net` belongs to a namespace. Kubelet insists on six other values, and is shown plain files.
protect_kernel_settings() {
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  mkdir /run/sysctl
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    local path=${setting%=*}
    echo "${setting#*=}" >"/run/sysctl/${path##*/}"
    mount --bind "/run/sysctl/${path##*/}" "/proc/sys/$path"
  done
  [ ! -w /proc/sys/vm/swappiness ]
}

# The default route ends at a bridge that leads nowhere.
set_up_network() {
  ip link set lo up
  ip link add lan type bridge
  ip address add "$address/24" dev lan
  ip link set lan up
  ip route add default dev lan
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  hostname "$hostname"
  rm -f /etc/hosts /etc/resolv.conf /etc/machine-id
  printf '127.0.0.1 localhost\n%s %s\n' "$address" "$hostname" >/etc/hosts
  echo "nameserver $address" >/etc/resolv.conf
  tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
}

# What kubeadm's systemd unit does.
run_kubelet() {
  while sleep 1; do
    [ -e /var/lib/kubelet/config.yaml ] && . /var/lib/kubelet/kubeadm-flags.env || continue
    kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
      --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS || true
  done
}

mount_files "$@"
mount_cgroups
protect_kernel_settings
mount --make-rshared /
set_up_network
cd /
containerd --config /run/host/repository/e2e/kubeadm/machine/containerd.toml &>/var/log/containerd.log &
run_kubelet &>/var/log/kubelet.log &
touch $disk/booted
wait
