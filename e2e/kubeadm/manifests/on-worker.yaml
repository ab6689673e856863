# A StatefulSet with no volume, whose pod goes to the worker while there is one.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: single
spec:
  selector:
    matchLabels: { app: single }
  template:
    metadata:
      labels: { app: single }
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: kubernetes.io/hostname, operator: In, values: [worker] }
      tolerations:
        - { key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 5 }
      containers:
        - name: main
          image: registry.invalid/busybox:1
          command: [sh, -c, 'trap exit TERM; sleep 86400 & wait']
