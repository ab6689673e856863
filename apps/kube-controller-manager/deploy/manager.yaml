# Not a Deployment: with Go's Deployment and ReplicaSet controllers disabled, nobody would make its pods.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
spec:
  replicas: 2
  podManagementPolicy: Parallel
  serviceName: kube-controller-manager-ts
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-controller-manager-ts
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kube-controller-manager-ts
    spec:
      serviceAccountName: kube-controller-manager-ts
      priorityClassName: system-cluster-critical
      # Writes get 20 s to drain before the Lease is released.
      terminationGracePeriodSeconds: 30
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
          effect: NoSchedule
        - key: CriticalAddonsOnly
          operator: Exists
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: kube-controller-manager-ts
        # Its token can delete anything, so keep it away from ordinary workloads where that is possible.
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              preference:
                matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: kube-controller-manager-ts
          args:
            - --leader-elect-resource-name=kube-controller-manager-ts
            - --controllers=deployment-controller,replicaset-controller,endpointslice-controller
            - --controllers=garbage-collector-controller,namespace-controller
            - --controllers=persistentvolume-attach-detach-controller
            - --controllers=horizontal-pod-autoscaler-controller
            - --controllers=serviceaccount-controller,root-ca-certificate-publisher-controller
            - --controllers=persistentvolumeclaim-protection-controller
            - --controllers=persistentvolume-protection-controller,pod-garbage-collector-controller
          ports:
            - name: https
              containerPort: 10257
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /livez }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /livez }
            periodSeconds: 10
            timeoutSeconds: 15
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 200m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
spec:
  clusterIP: None
  # A copy that is not ready is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: kube-controller-manager-ts
  ports:
    - name: https
      port: 10257
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kube-controller-manager-ts
  namespace: kube-system
spec:
  maxUnavailable: 1
  # A kind that cannot be listed makes both copies unready, and must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-controller-manager-ts
