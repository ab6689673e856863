apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: disk
spec:
  storageClassName: local
  capacity: { storage: 1Mi }
  accessModes: [ReadWriteOnce]
  local: { path: /opt/disk }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - { key: kubernetes.io/hostname, operator: In, values: [control-plane] }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
spec:
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
    spec:
      containers:
        - name: store
          image: registry.invalid/busybox:1
          # Each pod adds its own uid to the file.
          command: [sh, -c, 'echo $UID >>/data/pods; trap exit TERM; sleep 86400 & wait']
          env:
            - { name: UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        storageClassName: local
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Mi }
