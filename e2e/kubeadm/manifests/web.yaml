apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: { app: web }
          matchLabelKeys: [pod-template-hash]
      # The default is five minutes.
      tolerations:
        - { key: node.kubernetes.io/unreachable, effect: NoExecute, tolerationSeconds: 5 }
      containers:
        - name: web
          image: registry.invalid/busybox:1
          command: [sh, -c]
          # It listens late, so a pod that is an endpoint before it is ready fails requests.
          args:
            - echo $VERSION >/tmp/index.html; sleep 2; trap exit TERM; httpd -f -h /tmp & wait
          env:
            - { name: VERSION, value: v1 }
          readinessProbe:
            httpGet: { port: 80 }
            periodSeconds: 2
            timeoutSeconds: 10
          lifecycle:
            # The time that the manager and kube-proxy have to take it out of the Service.
            preStop: { sleep: { seconds: 10 } }
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: { app: web }
  ports:
    - port: 80
---
# Prints one line for each request. It looks the name up once, which leaves CoreDNS free to move.
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  nodeName: control-plane
  terminationGracePeriodSeconds: 0
  containers:
    - name: client
      image: registry.invalid/busybox:1
      command: [sh, -c]
      args:
        - |
          until nslookup -type=a web.default.svc.cluster.local >/tmp/answer; do sleep 1; done
          address=$(awk '/^Address/ { last = $2 } END { print last }' /tmp/answer)
          while sleep 0.2; do timeout 20 wget -qO- "http://$address" 2>&1 || echo "failed at $(date +%T)"; done
