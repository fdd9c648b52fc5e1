# Judges every node, and serves the result to Prometheus. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpulib
resources:
  - namespace.yaml
  - daemonset.yaml
configMapGenerator:
  - name: gpulib
    files:
      - gpulibd.conf
