gpulib-probe(1)

# NAME

gpulib-probe - run a tiny kernel on each CUDA and OpenCL device

# SYNOPSIS

*gpulib-probe* [_options_]

# DESCRIPTION

*gpulib-probe* loads each vendor's library in a child process, in the caller's
environment, and prints the result as JSON. *gpulibctl probe* shows it as text,
with the cause of a failure. *gpulib-probe.timer* runs it hourly once enabled.

# OPTIONS

*--timeout* _seconds_
	How long each vendor may take; 60 by default.

*--output* _file_
	Replace this file with the result, readable by everyone.

*--leave-asleep*
	Skip a vendor that would wake a sleeping GPU.

*--version*, *-h*, *--help*
	Print the version, or the help.

# EXIT STATUS

0 if a device computed and nothing failed, 1 if something failed, 2 for bad usage
or if nothing could be probed, and 3 if the result could not be written.

# SEE ALSO

*gpulibctl*(1), and probe.md in gpulib's documentation.
