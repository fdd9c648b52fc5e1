rule_files:
  - ../../units/prometheus-alerts.yml
evaluation_interval: 1m

tests:
  - name: an error fires once it has lasted, and clears; a note never fires
    interval: 1m
    input_series:
      - {series: 'gpulib_findings{instance="a",code="stale-cache",severity="error"}', values: 1x5 stale}
      - {series: 'gpulib_findings{instance="b",code="no-gpu",severity="note"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: GpulibHostInError}
      - eval_time: 3m
        alertname: GpulibHostInError
        exp_alerts:
          - exp_labels: {instance: a, code: stale-cache, severity: critical}
            exp_annotations:
              summary: "GPU programs fail on a: stale-cache"
              description: "gpulibctl doctor on that host gives the repair."
      - {eval_time: 7m, alertname: GpulibHostInError}

  - name: a kernel without the module
    interval: 1m
    input_series:
      - series: 'gpulib_findings{instance="a",code="module-missing-for-next-kernel",severity="warning"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 20m, alertname: GpulibHostInError}
      - eval_time: 20m
        alertname: GpulibGpuLostAtNextBoot
        exp_alerts:
          - exp_labels: {instance: a, code: module-missing-for-next-kernel, severity: warning}
            exp_annotations:
              summary: "a will lose its GPU at the next boot"
              description: "Its newest kernel has no usable GPU module. Run gpulibctl doctor there before a reboot."

  - name: versions are compared within one job and one driver
    interval: 5m
    input_series:
      - {series: 'gpulib_driver_info{job="x",instance="a",driver="nvidia",version="550.1"}', values: 1x300}
      - {series: 'gpulib_driver_info{job="x",instance="b",driver="nvidia",version="535.2"}', values: 1x300}
      - {series: 'gpulib_driver_info{job="y",instance="c",driver="nvidia",version="570.3"}', values: 1x300}
      - {series: 'gpulib_driver_info{job="y",instance="d",driver="nvidia",version="570.3"}', values: 1x300}
      - {series: 'gpulib_driver_info{job="y",instance="d",driver="amdgpu",version="6.8.5"}', values: 1x300}
    alert_rule_test:
      - {eval_time: 12h, alertname: GpulibDriverVersionsDiffer}
      - eval_time: 24h30m
        alertname: GpulibDriverVersionsDiffer
        exp_alerts:
          - exp_labels: {job: x, driver: nvidia, severity: info}
            exp_annotations:
              summary: "The hosts of x run 2 versions of nvidia"
              description: "gpulib_driver_info shows which host has which."

  - name: a time that stands still
    interval: 1m
    input_series:
      - {series: 'gpulib_last_check_timestamp_seconds{instance="a"}', values: 0x60}
      - {series: 'gpulib_last_check_timestamp_seconds{instance="b"}', values: 0+60x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: GpulibChecksStale}
      - eval_time: 50m
        alertname: GpulibChecksStale
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "gpulib has stopped checking a"
              description: "gpulibctl status on that host says why."

  - name: a check that stays incomplete, and metrics that go from a host that is up
    interval: 5m
    input_series:
      - {series: 'gpulib_check_complete{instance="a"}', values: 0x10}
      - {series: 'gpulib_check_complete{instance="b"}', values: 1x10}
      - {series: 'gpulib_build_info{job="x",instance="a",version="1"}', values: 1x280}
      - {series: 'gpulib_build_info{job="x",instance="b",version="1"}', values: 1x280}
      - {series: 'gpulib_build_info{job="x",instance="b",version="2"}', values: _x280 1x20}
      - {series: 'up{job="x",instance="a"}', values: 1x300}
      - {series: 'up{job="x",instance="b"}', values: 1x300}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpulibChecksIncomplete
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: "gpulib cannot check all of a"
              description: "gpulibctl doctor on that host lists what it could not check."
      - eval_time: 24h30m
        alertname: GpulibMetricsMissing
        exp_alerts:
          - exp_labels: {job: x, instance: a, severity: warning}
            exp_annotations:
              summary: "a had gpulib's metrics a day ago, and has none now"
              description: "Look at gpulibctl status, and at the link in node_exporter's textfile directory."

  - name: a pod of the DaemonSet that is down or has no result; other jobs need not have these metrics
    interval: 5m
    input_series:
      - {series: 'up{job="gpulib",instance="a"}', values: 0x10}
      - {series: 'up{job="gpulib",instance="b"}', values: 1x10}
      - {series: 'up{job="gpulib",instance="c"}', values: 1x10}
      - {series: 'gpulib_check_complete{job="gpulib",instance="c"}', values: 1x10}
      - {series: 'up{job="x",instance="d"}', values: 1x10}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpulibNodeUnwatched
        exp_alerts:
          - exp_labels: {job: gpulib, instance: a, severity: warning}
            exp_annotations:
              summary: "gpulib's pod on a gives no result"
              description: "kubectl describe on that pod says why."
          - exp_labels: {job: gpulib, instance: b, severity: warning}
            exp_annotations:
              summary: "gpulib's pod on b gives no result"
              description: "kubectl describe on that pod says why."
