gpulib-enable-metrics(8)

# NAME

gpulib-enable-metrics - hand gpulibd's metrics to Prometheus's node_exporter

# SYNOPSIS

*gpulib-enable-metrics* [_directory_]

# DESCRIPTION

Run as root, it writes _/etc/gpulib/gpulibd.conf.d/metrics.conf_, which makes
*gpulibd* keep its metrics in _/var/lib/gpulib/gpulib.prom_. It links that file
into _directory_ and reloads the service. To undo this, remove the drop-in and
the link.

_directory_ is node_exporter's *--collector.textfile.directory*. The default is
the first of these that exists: _/var/lib/prometheus/node-exporter_,
_/var/lib/node\_exporter/textfile\_collector_, _/var/lib/node\_exporter_.

# SEE ALSO

*gpulibd.conf*(5), and monitoring.md in gpulib's documentation.
