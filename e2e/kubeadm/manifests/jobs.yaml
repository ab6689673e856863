apiVersion: batch/v1
kind: Job
metadata:
  name: indexed
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.invalid/busybox:1
          command: [sh, -c, 'echo $JOB_COMPLETION_INDEX']
---
apiVersion: batch/v1
kind: Job
metadata:
  name: fatal-exit-code
spec:
  podFailurePolicy:
    rules:
      - { action: FailJob, onExitCodes: { operator: In, values: [42] } }
  template:
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: registry.invalid/busybox:1, command: [sh, -c, exit 42] }
---
# Kubelet restarts this one's container, so only its restart count shows the failures.
apiVersion: batch/v1
kind: Job
metadata:
  name: crash-loop
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - { name: main, image: registry.invalid/busybox:1, command: ['false'] }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: too-slow
spec:
  activeDeadlineSeconds: 20
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 2
      containers:
        - { name: main, image: registry.invalid/busybox:1, command: [sleep, '86400'] }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: minutely
spec:
  schedule: '* * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - { name: main, image: registry.invalid/busybox:1, command: ['true'] }
