apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
spec:
  replicas: 2
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
    spec:
      containers:
        - name: store
          image: example.com/store
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  type: LoadBalancer
  selector: { app: store }
  ports:
    - { port: 80 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: store
spec:
  # prettier-ignore
  minAvailable: {{ .Values.minAvailable }}
  selector:
    matchLabels: { app: store }
