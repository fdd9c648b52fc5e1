apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpulib-detector
automountServiceAccountToken: false
---
# The calls of pkg/exporters/k8sexporter/problemclient in kubernetes/node-problem-detector 6632ca6, checked on
# 2026-12-31.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpulib-detector
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpulib-detector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpulib-detector
subjects:
  - kind: ServiceAccount
    name: gpulib-detector
