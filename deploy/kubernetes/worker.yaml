apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: scenedex
          args: [worker, --concurrency, "2"]
          envFrom:
            - secretRef: {name: scenedex}
          readinessProbe:
            exec:
              command: [scenedex, worker, --check]
            periodSeconds: 30
            timeoutSeconds: 15
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 5Gi} # Two 200-megapixel photos at once.
