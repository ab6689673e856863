# Disable these controllers in Go's kube-controller-manager first: see docs/operating.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: kube-controller-manager-ts
resources:
  - account.yaml
  - controller-roles.yaml
  - reader-roles.yaml
  - manager.yaml
images:
  # No image is published. Build one from the Dockerfile, and name it here.
  - name: kube-controller-manager-ts
    newName: registry.invalid/kube-controller-manager-ts
    newTag: 0.1.0
