apiVersion: v1
kind: Namespace
metadata:
  name: gpulib
  labels:
    # No stricter level admits a hostPath volume. In all else, the pod meets "restricted".
    pod-security.kubernetes.io/enforce: privileged
