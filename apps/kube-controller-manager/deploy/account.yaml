# The manager's account, and what it needs whichever controllers run.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-controller-manager-ts]
    verbs: [get, update, watch]
  # The authorities of client certificates.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-controller-manager-ts
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
# Token and access reviews, for callers of /metrics and /debug.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:auth-delegator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
# Events show when another program runs one of our controllers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:event-reader
rules:
  - apiGroups: ['']
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:event-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:event-reader
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
