apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: scenedex, key: REDIS_PASSWORD}
---
# A job keeps about one task waiting for each worker process, and a pod has two processes. One pod for
# each waiting task therefore doubles the pods, up to the maximum, for as long as the job has photos left.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1 # A detached job's orchestrator runs on a worker.
  maxReplicaCount: 50
  advanced:
    scalingModifiers:
      formula: segment + features + label + index
      target: "1"
      metricType: AverageValue
  triggers:
    - type: redis
      name: segment
      metadata: {address: "redis.scenedex:6379", listName: scenedex.segment, listLength: "1"}
      authenticationRef: {name: redis}
    - type: redis
      name: features
      metadata: {address: "redis.scenedex:6379", listName: scenedex.features, listLength: "1"}
      authenticationRef: {name: redis}
    - type: redis
      name: label
      metadata: {address: "redis.scenedex:6379", listName: scenedex.label, listLength: "1"}
      authenticationRef: {name: redis}
    - type: redis
      name: index
      metadata: {address: "redis.scenedex:6379", listName: scenedex.index, listLength: "1"}
      authenticationRef: {name: redis}
