# docs/operations.md says how to make the secret `scenedex` that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: scenedex
resources:
  - redis.yaml
  - worker.yaml
  - flower.yaml
  - autoscaling.yaml
images:
  - name: scenedex
    newName: scenedex # Where you pushed the image of deploy/Dockerfile.
    newTag: 0.1.0
