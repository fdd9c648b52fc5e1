gpulib-slurm-check(8)

# NAME

gpulib-slurm-check - drain a Slurm node while it is unfit for GPU work

# SYNOPSIS

*HealthCheckProgram=*/usr/bin/gpulib-slurm-check

# DESCRIPTION

*slurmd* runs it. It drains the node while *gpulibctl doctor --blocking* finds a
fault, and resumes it once the fault is gone. It leaves alone a node that is
drained or down for any other reason.

# FILES

/etc/gpulib/slurm-check.env
	Optional shell assignments, such as PATH and SLURM_CONF.

# SEE ALSO

*gpulibctl*(1), *slurm.conf*(5), and monitoring.md in gpulib's documentation.
