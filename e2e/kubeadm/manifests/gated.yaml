# A pod of any version but `old` is ready only once it has the file /tmp/ready, so the test paces the rollout.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gated
spec:
  replicas: 3
  progressDeadlineSeconds: 3600
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: gated }
  template:
    metadata:
      labels: { app: gated, version: old }
    spec:
      containers:
        - name: main
          image: registry.invalid/busybox:1
          command: [sh, -c]
          args:
            - '[ $VERSION = old ] || until [ -e /tmp/ready ]; do sleep 1; done; trap exit TERM; httpd -f & wait'
          env:
            - name: VERSION
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['version']" } }
          readinessProbe:
            tcpSocket: { port: 80 }
            periodSeconds: 2
            timeoutSeconds: 10
