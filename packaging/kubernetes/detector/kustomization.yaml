# All of ../monitor, and a node-problem-detector that sets the node condition GPUProblem.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpulib
resources:
  - ../monitor
  - rbac.yaml
patches:
  - path: sidecar.yaml
configMapGenerator:
  - name: gpulib-detector
    files:
      - plugin.json
      - read-condition
