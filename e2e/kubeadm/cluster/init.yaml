# Nothing here is about the controller manager but the folder of patches.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 10.200.0.1
nodeRegistration:
  imagePullPolicy: Never
  # With two nodes, pods need this one to move to.
  taints: []
patches:
  directory: /etc/kubernetes/patches
timeouts:
  controlPlaneComponentHealthCheck: 10m
  kubernetesAPICall: 5m
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
imageRepository: registry.invalid
controlPlaneEndpoint: 10.200.0.1:6443
networking:
  podSubnet: 10.244.0.0/16
apiServer:
  extraArgs:
    # So `kubectl logs` and `exec` work only if the manager signed the kubelets' serving certificates well.
    - { name: kubelet-certificate-authority, value: /etc/kubernetes/pki/ca.crt }
etcd:
  local:
    imageTag: 3.4.16-0
    extraArgs:
      - { name: unsafe-no-fsync, value: 'true' }
dns:
  imageTag: v1.8.4
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
serverTLSBootstrap: true
cgroupDriver: cgroupfs
# These leave the host's kernel settings alone, and make no demand on its swap, limits or free disk.
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: 4096
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 100Mi
resolvConf: /etc/resolv.conf
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# Zero keeps kube-proxy from writing settings that the whole host shares.
oomScoreAdj: 0
conntrack:
  maxPerCore: 0
  tcpEstablishedTimeout: 0s
  tcpCloseWaitTimeout: 0s
