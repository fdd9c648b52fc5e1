apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpulib
  labels:
    app.kubernetes.io/name: gpulib
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpulib
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpulib
    spec:
      # Not by a GPU label, which a node may lose together with its GPU.
      nodeSelector:
        kubernetes.io/os: linux
      # A node that was tainted for a fault must still be seen to recover.
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: gpulib
          image: registry.invalid/gpulib
          command: [gpulib-watch-node, /host, /results]
          env:
            - name: GPULIB_INTERVAL
              value: "60"
            # Where the node runs the service, that knows of faults in the kernel log, and of vanished cards.
            - name: GPULIB_SOCKET
              value: /host/run/gpulib/io.gpulib.Host
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: node
              mountPath: /host
              readOnly: true
              # A driver's container mounts /run/nvidia/driver later, and again at each upgrade.
              mountPropagation: HostToContainer
            - name: results
              mountPath: /results
            - name: configuration
              mountPath: /etc/gpulib
              readOnly: true
        - name: exporter
          image: registry.invalid/node-exporter
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/results
            - --web.disable-exporter-metrics
            - --web.listen-address=:9100
          ports:
            - name: metrics
              containerPort: 9100
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {cpu: 250m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: results
              mountPath: /results
              readOnly: true
      volumes:
        - name: node
          hostPath:
            path: /
            type: Directory
        # In memory, so that no result outlives a reboot.
        - name: results
          emptyDir:
            medium: Memory
            sizeLimit: 4Mi
        - name: configuration
          configMap:
            name: gpulib
