# `npm run generate` writes this file from the controllers' declared permissions and caches.
# The kustomization leaves it out. Copy from it for each controller that you add to manager.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:statefulset-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ create, delete, get, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, get, list, patch, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/finalizers ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ controllerrevisions ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ apps ]
    resources: [ statefulsets ]
    verbs: [ get, list, watch ]
  - apiGroups: [ apps ]
    resources: [ statefulsets/finalizers ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ statefulsets/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:statefulset-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:statefulset-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:daemonset-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ apps ]
    resources: [ controllerrevisions ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ apps ]
    resources: [ daemonsets ]
    verbs: [ get, list, watch ]
  - apiGroups: [ apps ]
    resources: [ daemonsets/finalizers ]
    verbs: [ update ]
  - apiGroups: [ apps ]
    resources: [ daemonsets/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:daemonset-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:daemonset-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:job-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ batch ]
    resources: [ jobs ]
    verbs: [ get, list, watch ]
  - apiGroups: [ batch ]
    resources: [ jobs/finalizers ]
    verbs: [ update ]
  - apiGroups: [ batch ]
    resources: [ jobs/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:job-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:job-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:cronjob-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ batch ]
    resources: [ cronjobs ]
    verbs: [ get, list, watch ]
  - apiGroups: [ batch ]
    resources: [ cronjobs/finalizers ]
    verbs: [ update ]
  - apiGroups: [ batch ]
    resources: [ cronjobs/status ]
    verbs: [ update ]
  - apiGroups: [ batch ]
    resources: [ jobs ]
    verbs: [ create, delete, get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:cronjob-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:cronjob-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:ttl-after-finished-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ batch ]
    resources: [ jobs ]
    verbs: [ delete, get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:ttl-after-finished-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:ttl-after-finished-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:resourcequota-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ resourcequotas ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ resourcequotas/status ]
    verbs: [ update ]
  - apiGroups: [ "*" ]
    resources: [ "*" ]
    verbs: [ list ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:resourcequota-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:resourcequota-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:validatingadmissionpolicy-status-controller
rules:
  - apiGroups: [ admissionregistration.k8s.io ]
    resources: [ validatingadmissionpolicies ]
    verbs: [ list, watch ]
  - apiGroups: [ admissionregistration.k8s.io ]
    resources: [ validatingadmissionpolicies/status ]
    verbs: [ patch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:validatingadmissionpolicy-status-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:validatingadmissionpolicy-status-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:ephemeral-volume-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ create, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/finalizers ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:ephemeral-volume-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:ephemeral-volume-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:selinux-warning-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:selinux-warning-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:selinux-warning-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:persistentvolume-binder-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ get, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims/status ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumes ]
    verbs: [ create, delete, get, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumes/status ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, get, list, watch ]
  - apiGroups: [ storage.k8s.io ]
    resources: [ storageclasses ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:persistentvolume-binder-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:persistentvolume-binder-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:persistentvolume-expander-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims/status ]
    verbs: [ patch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumes ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:persistentvolume-expander-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:persistentvolume-expander-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:volumeattributesclass-protection-controller
rules:
  - apiGroups: [ "" ]
    resources: [ persistentvolumeclaims ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ persistentvolumes ]
    verbs: [ list, watch ]
  - apiGroups: [ storage.k8s.io ]
    resources: [ volumeattributesclasses ]
    verbs: [ list, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:volumeattributesclass-protection-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:volumeattributesclass-protection-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:replicationcontroller-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ create, delete, list, patch, watch ]
  - apiGroups: [ "" ]
    resources: [ replicationcontrollers ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ replicationcontrollers/finalizers ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ replicationcontrollers/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:replicationcontroller-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:replicationcontroller-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:disruption-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
  - apiGroups: [ "" ]
    resources: [ replicationcontrollers ]
    verbs: [ list, watch ]
  - apiGroups: [ "*" ]
    resources: [ "*/scale" ]
    verbs: [ get ]
  - apiGroups: [ apps ]
    resources: [ deployments ]
    verbs: [ list, watch ]
  - apiGroups: [ apps ]
    resources: [ replicasets ]
    verbs: [ list, watch ]
  - apiGroups: [ apps ]
    resources: [ statefulsets ]
    verbs: [ list, watch ]
  - apiGroups: [ policy ]
    resources: [ poddisruptionbudgets ]
    verbs: [ list, watch ]
  - apiGroups: [ policy ]
    resources: [ poddisruptionbudgets/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:disruption-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:disruption-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:endpoints-controller
rules:
  - apiGroups: [ "" ]
    resources: [ endpoints ]
    verbs: [ create, delete, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ endpoints/restricted ]
    verbs: [ create ]
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ services ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:endpoints-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:endpoints-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:endpointslice-mirroring-controller
rules:
  - apiGroups: [ "" ]
    resources: [ endpoints ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ endpoints/finalizers ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ services ]
    verbs: [ list, watch ]
  - apiGroups: [ discovery.k8s.io ]
    resources: [ endpointslices ]
    verbs: [ create, delete, list, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:endpointslice-mirroring-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:endpointslice-mirroring-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:node-lifecycle-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ get, list, patch, watch ]
  - apiGroups: [ "" ]
    resources: [ nodes/status ]
    verbs: [ patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
  - apiGroups: [ coordination.k8s.io ]
    resources: [ leases ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:node-lifecycle-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:node-lifecycle-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:taint-eviction-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ delete, get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:taint-eviction-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:taint-eviction-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:ttl-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ list, patch, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:ttl-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:ttl-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:resourceclaim-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/finalizers ]
    verbs: [ update ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ resourceclaims ]
    verbs: [ create, delete, get, list, patch, watch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ resourceclaims/status ]
    verbs: [ update ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ resourceclaimtemplates ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:resourceclaim-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:resourceclaim-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:device-taint-eviction-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ delete, get, list, watch ]
  - apiGroups: [ "" ]
    resources: [ pods/status ]
    verbs: [ patch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ deviceclasses ]
    verbs: [ get, list, watch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ devicetaintrules ]
    verbs: [ get, list, watch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ resourceclaims ]
    verbs: [ get, list, watch ]
  - apiGroups: [ resource.k8s.io ]
    resources: [ resourceslices ]
    verbs: [ get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:device-taint-eviction-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:device-taint-eviction-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
  namespace: kube-system
rules:
  - apiGroups: [ coordination.k8s.io ]
    resources: [ leases ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
rules:
  - apiGroups: [ coordination.k8s.io ]
    resources: [ leases ]
    verbs: [ get ]
  - apiGroups: [ internal.apiserver.k8s.io ]
    resources: [ storageversions ]
    verbs: [ delete, list, watch ]
  - apiGroups: [ internal.apiserver.k8s.io ]
    resources: [ storageversions/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:storageversion-garbage-collector-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:storage-version-migrator-controller
rules:
  - apiGroups: [ "*" ]
    resources: [ "*" ]
    verbs: [ list, patch, watch ]
  - apiGroups: [ storagemigration.k8s.io ]
    resources: [ storageversionmigrations ]
    verbs: [ list, watch ]
  - apiGroups: [ storagemigration.k8s.io ]
    resources: [ storageversionmigrations/status ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:storage-version-migrator-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:storage-version-migrator-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:node-ipam-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ nodes ]
    verbs: [ list, patch, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:node-ipam-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:node-ipam-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:service-cidr-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ networking.k8s.io ]
    resources: [ ipaddresses ]
    verbs: [ list, watch ]
  - apiGroups: [ networking.k8s.io ]
    resources: [ servicecidrs ]
    verbs: [ list, patch, watch ]
  - apiGroups: [ networking.k8s.io ]
    resources: [ servicecidrs/status ]
    verbs: [ patch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:service-cidr-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:service-cidr-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-approving-controller
rules:
  - apiGroups: [ authorization.k8s.io ]
    resources: [ subjectaccessreviews ]
    verbs: [ create ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ certificatesigningrequests ]
    verbs: [ list, watch ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ certificatesigningrequests/approval ]
    verbs: [ update ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ signers ]
    resourceNames: [ kubernetes.io/kube-apiserver-client-kubelet ]
    verbs: [ approve ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-approving-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:certificatesigningrequest-approving-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-signing-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ certificatesigningrequests ]
    verbs: [ list, watch ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ certificatesigningrequests/status ]
    verbs: [ update ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ signers ]
    resourceNames:
      [
        kubernetes.io/kube-apiserver-client,
        kubernetes.io/kube-apiserver-client-kubelet,
        kubernetes.io/kubelet-serving,
        kubernetes.io/legacy-unknown
      ]
    verbs: [ sign ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-signing-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:certificatesigningrequest-signing-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-cleaner-controller
rules:
  - apiGroups: [ certificates.k8s.io ]
    resources: [ certificatesigningrequests ]
    verbs: [ delete, get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:certificatesigningrequest-cleaner-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:certificatesigningrequest-cleaner-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:serviceaccount-token-controller
rules:
  - apiGroups: [ "" ]
    resources: [ events ]
    verbs: [ create, patch ]
  - apiGroups: [ "" ]
    resources: [ secrets ]
    verbs: [ delete, list, update, watch ]
  - apiGroups: [ "" ]
    resources: [ serviceaccounts ]
    verbs: [ get, list, update, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:serviceaccount-token-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:serviceaccount-token-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:legacy-serviceaccount-token-cleaner-controller
rules:
  - apiGroups: [ "" ]
    resources: [ configmaps ]
    resourceNames: [ kube-apiserver-legacy-service-account-token-tracking ]
    verbs: [ get ]
  - apiGroups: [ "" ]
    resources: [ pods ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ secrets ]
    verbs: [ delete, list, patch, watch ]
  - apiGroups: [ "" ]
    resources: [ serviceaccounts ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:legacy-serviceaccount-token-cleaner-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:legacy-serviceaccount-token-cleaner-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-controller-manager-ts:bootstrap-signer-controller
  namespace: kube-public
rules:
  - apiGroups: [ "" ]
    resources: [ configmaps ]
    verbs: [ list, watch ]
  - apiGroups: [ "" ]
    resources: [ configmaps ]
    resourceNames: [ cluster-info ]
    verbs: [ update ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-controller-manager-ts:bootstrap-signer-controller
  namespace: kube-public
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-controller-manager-ts:bootstrap-signer-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-controller-manager-ts:bootstrap-signer-controller
  namespace: kube-system
rules:
  - apiGroups: [ "" ]
    resources: [ secrets ]
    verbs: [ list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-controller-manager-ts:bootstrap-signer-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-controller-manager-ts:bootstrap-signer-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-controller-manager-ts:token-cleaner-controller
  namespace: kube-system
rules:
  - apiGroups: [ "" ]
    resources: [ secrets ]
    verbs: [ delete, get, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-controller-manager-ts:token-cleaner-controller
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-controller-manager-ts:token-cleaner-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:kube-apiserver-serving-clustertrustbundle-publisher-controller
rules:
  - apiGroups: [ certificates.k8s.io ]
    resources: [ clustertrustbundles ]
    verbs: [ create, delete, list, update, watch ]
  - apiGroups: [ certificates.k8s.io ]
    resources: [ signers ]
    resourceNames: [ kubernetes.io/kube-apiserver-serving ]
    verbs: [ attest ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:kube-apiserver-serving-clustertrustbundle-publisher-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:kube-apiserver-serving-clustertrustbundle-publisher-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:podcertificaterequest-cleaner-controller
rules:
  - apiGroups: [ certificates.k8s.io ]
    resources: [ podcertificaterequests ]
    verbs: [ delete, list, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:podcertificaterequest-cleaner-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:podcertificaterequest-cleaner-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-controller-manager-ts:clusterrole-aggregation-controller
rules:
  - apiGroups: [ rbac.authorization.k8s.io ]
    resources: [ clusterroles ]
    verbs: [ escalate, list, patch, watch ]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-controller-manager-ts:clusterrole-aggregation-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-controller-manager-ts:clusterrole-aggregation-controller
subjects:
  - kind: ServiceAccount
    namespace: kube-system
    name: kube-controller-manager-ts
