apiVersion: v1
kind: Namespace
metadata:
  name: limited
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: one-pod
  namespace: limited
spec:
  hard: { pods: 1 }
