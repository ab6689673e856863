# conda-forge's etcd is older than the paths that kubeadm probes.
spec:
  containers:
    - name: etcd
      startupProbe: { httpGet: { path: /health } }
      livenessProbe: { httpGet: { path: /health } }
      readinessProbe: { httpGet: { path: /health } }
