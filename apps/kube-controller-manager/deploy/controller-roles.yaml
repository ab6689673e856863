# `npm run generate` writes this file from the controllers' declared permissions and caches.
# Leave out the role and binding of each controller that you do not run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:deployment-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ apps ]
    resources: [ deployments ]
    verbs: [ get, list, update, watch ]
  - apiGroups: [ apps ]
    resources: [ deployments/finalizers ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ deployments/status ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ replicasets ]
    verbs: [ create, delete, get, list, patch, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:deployment-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:deployment-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:replicaset-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ apps ]
    resources: [ replicasets ]
    verbs: [ get, list, watch ]
  - apiGroups: [ apps ]
    resources: [ replicasets/finalizers ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ replicasets/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:replicaset-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:replicaset-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:endpointslice-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ services ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ services/finalizers ]
    verbs: [ update ]
  - apiGroups: [ discovery.k8s.io ]
    resources: [ endpointslices ]
    verbs: [ create, delete, list, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:endpointslice-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:endpointslice-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:garbage-collector-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "*" ]
    resources: [ "*" ]
    verbs: [ delete, get, list, patch, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:garbage-collector-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:garbage-collector-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:namespace-controller
rules:
  - apiGroups: [ "" ]
    resources: [ namespaces ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ namespaces/finalize ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ namespaces/status ]
    verbs: [ update ]
  - apiGroups: [ "*" ]
    resources: [ "*" ]
    verbs: [ delete, deletecollection, list ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:namespace-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:namespace-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:persistentvolume-attach-detach-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ nodes/status ]
    verbs: [ patch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumes ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ storage.k8s.io ]
    resources: [ csidrivers ]
    verbs: [ list, watch ]
  - apiGroups: [ storage.k8s.io ]
    resources: [ csinodes ]
    verbs: [ list, watch ]
  - apiGroups: [ storage.k8s.io ]
    resources: [ volumeattachments ]
    verbs: [ create, delete, get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:persistentvolume-attach-detach-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:persistentvolume-attach-detach-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:horizontal-pod-autoscaler-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "*" ]
    resources: [ "*/scale" ]
    verbs: [ get, update ]
  - apiGroups: [ apps ]
    resources: [ replicasets ]
    verbs: [ list, watch ]
  - apiGroups: [ autoscaling ]
    resources: [ horizontalpodautoscalers ]
    verbs: [ list, watch ]
  - apiGroups: [ autoscaling ]
    resources: [ horizontalpodautoscalers/status ]
    verbs: [ update ]
  - apiGroups: [ custom.metrics.k8s.io ]
    resources: [ "*" ]
    verbs: [ get, list ]
  - apiGroups: [ external.metrics.k8s.io ]
    resources: [ "*" ]
    verbs: [ get, list ]
  - apiGroups: [ metrics.k8s.io ]
    resources: [ pods ]
    verbs: [ list ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:horizontal-pod-autoscaler-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:horizontal-pod-autoscaler-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:serviceaccount-controller
rules:
  - apiGroups: [ "" ]
    resources: [ namespaces ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ serviceaccounts ]
    verbs: [ create, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:serviceaccount-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:serviceaccount-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:root-ca-certificate-publisher-controller
rules:
  - apiGroups: [ "" ]
    resources: [ configmaps ]
    verbs: [ create, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ namespaces ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:root-ca-certificate-publisher-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:root-ca-certificate-publisher-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:persistentvolumeclaim-protection-controller
rules:
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:persistentvolumeclaim-protection-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:persistentvolumeclaim-protection-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:persistentvolume-protection-controller
rules:
  - apiGroups: [ "" ]
    resources: [ persistentvolumes ]
    verbs: [ list, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:persistentvolume-protection-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:persistentvolume-protection-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:pod-garbage-collector-controller
rules:
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ delete, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:pod-garbage-collector-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:pod-garbage-collector-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
