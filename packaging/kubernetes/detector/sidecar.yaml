# The container that sees the node's files has no token, and the one that has the token does not see those files.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpulib
spec:
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: gpulib
    spec:
      serviceAccountName: gpulib-detector
      containers:
        - name: detector
          image: registry.invalid/node-problem-detector
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/etc/gpulib-detector/plugin.json
            - --port=0
            - --prometheus-port=0
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 250m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: results
              mountPath: /results
              readOnly: true
            - name: detector
              mountPath: /etc/gpulib-detector
              readOnly: true
            - name: token
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
      volumes:
        - name: detector
          configMap:
            name: gpulib-detector
        - name: token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - {key: ca.crt, path: ca.crt}
