# Bind these to whoever scrapes or debugs the manager.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:metrics-reader
rules:
  - nonResourceURLs: [/metrics, /metrics/slis]
    verbs: [get]
---
# These pages name objects in every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:debug-reader
rules:
  - nonResourceURLs: [/configz, /debug/explain, /debug/health, /debug/controllers/*]
    verbs: [get]
