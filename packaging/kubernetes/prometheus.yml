# A job for Prometheus's scrape_configs. The alerts name a host by its instance, so that is the node's name.
scrape_configs:
  - job_name: gpulib
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [gpulib]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
