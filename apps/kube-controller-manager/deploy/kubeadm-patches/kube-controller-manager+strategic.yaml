# Makes kubeadm write this image into the controller manager's static pod. Name your own image below,
# and give this folder to every `kubeadm init`, `join` and `upgrade`: see docs/operating.md.
spec:
  containers:
    - name: kube-controller-manager
      image: registry.invalid/kube-controller-manager-ts:0.1.0
