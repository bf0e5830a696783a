apiVersion: apps/v1
kind: Deployment
metadata:
  name: flower
spec:
  selector:
    matchLabels: {app: flower}
  template:
    metadata:
      labels: {app: flower}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "5555"}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: flower
          image: scenedex
          args: [flower, --host, 0.0.0.0]
          env:
            - name: SCENEDEX_BROKER
              valueFrom:
                secretKeyRef: {name: scenedex, key: SCENEDEX_BROKER}
            - name: SCENEDEX_FLOWER_AUTH
              valueFrom:
                secretKeyRef: {name: scenedex, key: SCENEDEX_FLOWER_AUTH}
          readinessProbe:
            httpGet: {path: /healthcheck, port: 5555}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: flower
spec:
  selector: {app: flower}
  ports:
    - port: 5555
