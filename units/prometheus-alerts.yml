groups:
  - name: gpulib
    rules:
      - alert: GpulibHostInError
        expr: gpulib_findings{severity="error"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "GPU programs fail on {{ $labels.instance }}: {{ $labels.code }}"
          description: "gpulibctl doctor on that host gives the repair."

      - alert: GpulibGpuLostAtNextBoot
        expr: gpulib_findings{code="module-missing-for-next-kernel"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} will lose its GPU at the next boot"
          description: "Its newest kernel has no usable GPU module. Run gpulibctl doctor there before a reboot."

      # A day, so that a rolling upgrade raises nothing.
      - alert: GpulibDriverVersionsDiffer
        expr: count by (job, driver) (count by (job, driver, version) (gpulib_driver_info{version!=""})) > 1
        for: 1d
        labels:
          severity: info
        annotations:
          summary: "The hosts of {{ $labels.job }} run {{ $value }} versions of {{ $labels.driver }}"
          description: "gpulib_driver_info shows which host has which."

      # gpulibd waits up to 30 minutes for a package manager.
      - alert: GpulibChecksStale
        expr: time() - gpulib_last_check_timestamp_seconds > 40 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpulib has stopped checking {{ $labels.instance }}"
          description: "gpulibctl status on that host says why."

      - alert: GpulibChecksIncomplete
        expr: gpulib_check_complete == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gpulib cannot check all of {{ $labels.instance }}"
          description: "gpulibctl doctor on that host lists what it could not check."

      - alert: GpulibMetricsMissing
        expr: up == 1 and on (job, instance) gpulib_build_info offset 1d unless on (job, instance) gpulib_build_info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} had gpulib's metrics a day ago, and has none now"
          description: "Look at gpulibctl status, and at the link in node_exporter's textfile directory."

      # Only for the job of the Kubernetes DaemonSet, each target of which must have these metrics.
      - alert: GpulibNodeUnwatched
        expr: up{job="gpulib"} unless on (job, instance) gpulib_check_complete
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gpulib's pod on {{ $labels.instance }} gives no result"
          description: "kubectl describe on that pod says why."
