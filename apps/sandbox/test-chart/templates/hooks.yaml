apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: { helm.sh/hook: pre-install }
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - { name: migrate, image: example.com/migrate }
---
apiVersion: v1
kind: Pod
metadata:
  name: store-test
  annotations: { helm.sh/hook: test }
spec:
  restartPolicy: Never
  containers:
    - { name: test, image: example.com/test }
