apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:8
          command:
            - sh
            - -c
            - |
              exec redis-server - --appendonly yes --maxmemory-policy noeviction <<END
              requirepass $REDISCLI_AUTH
              END
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: scenedex, key: REDIS_PASSWORD}
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - port: 6379
