gpulibd(8)

# NAME

gpulibd - watch a host's GPU libraries and answer questions about them

# SYNOPSIS

*gpulibd* [_options_]

# DESCRIPTION

*gpulibd* keeps a live index and a history of the host's GPU libraries, and
serves the Varlink interface io.gpulib.Host. Ask it with *gpulibctl*. It changes
nothing on the host and runs none of the files that it examines.

*SIGHUP* makes it read its configuration again.

# OPTIONS

*--socket* _path_
	The service's socket.

*--config* _file_
	The configuration. Drop-ins are read from _file_.d/\*.conf.

*--state-directory* _directory_
	Where the history is kept.

*--check-config*
	Report bad lines in the configuration, and exit with 1 if there are any.

*--private*
	Serve the connected socket on descriptor 3 with the caller's own rights, and
	end with it. *gpulibctl* starts such an instance when it needs one.

*--boot-id* _id_
	The id of this boot as the journal has it, for a sandbox whose _/proc_ shows
	another.

*--namespace-file* _file_, *--record-namespace*
	A sandbox has a mount namespace of its own. Run outside it with both options,
	*gpulibd* writes the host's to _file_. Inside, it serves the callers that are
	in that namespace.

*--version*, *-h*, *--help*
	Print the version, or a summary of these options.

# FILES

/etc/gpulib/gpulibd.conf
	Optional; see *gpulibd.conf*(5).

/run/gpulib/io.gpulib.Host
	The socket.

/var/lib/gpulib/history.db
	The history.

# SEE ALSO

*gpulibctl*(1), *gpulibd.conf*(5), and service.md in gpulib's documentation.
