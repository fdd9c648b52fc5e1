# An example: the workload starts only if CUDA would work in its pod. See docs/kubernetes.md.
apiVersion: v1
kind: Pod
metadata:
  name: gpu-workload
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    seccompProfile:
      type: RuntimeDefault
  initContainers:
    - name: gpulib
      image: registry.invalid/gpulib
      command: [gpulib-check-pod, cuda]
      resources:
        limits:
          # As many as the workload has. Init containers run first, so the pod needs no more for this.
          nvidia.com/gpu: 1
          cpu: "1"
          memory: 256Mi
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
  containers:
    - name: workload
      image: registry.invalid/workload
      resources:
        limits:
          nvidia.com/gpu: 1
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
