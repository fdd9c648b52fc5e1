gpulibctl(1)

# NAME

gpulibctl - say why a GPU library does not load or work, and what repairs it

# SYNOPSIS

*gpulibctl* [_options_] [_command_ [_argument_...]]

# DESCRIPTION

*gpulibctl* predicts what the dynamic loader does with a CUDA, OpenCL, Vulkan or
ROCm library, checks the kernel driver and the devices behind it, and names the
cause of a failure with a repair. It needs neither root nor the *gpulibd*(8)
service. Only *run*, *probe* and *--live* execute what is examined, and only *fix*
applies a repair.

# COMMANDS

*why* _name_|_path_
	Whether this library or program loads and works, and if not, why. A bare name
	stands for *dlopen*(3) from a plain program in your environment.

*resolve* _name_
	The path that the loader would take, alone on a line.

*list* [_pattern_]
	The GPU libraries here, and which copy wins.

*doctor*
	Everything that is wrong here: libraries, ICDs, the kernel driver, and the
	packages of a Python environment. It is what runs when no command is given.

*fix* [_thing_]
	Shows the repair for *why* _thing_, or for *doctor*; asks; applies it; and asks
	the question again. If the fault is still there, it rolls the repair back. It
	takes repairs that were checked by simulation, and a package manager's commands
	once you have confirmed them at the terminal. It never reboots, unloads a module
	or raises its own rights.

*undo*
	Takes back the last *fix* of this user. It overwrites nothing that has changed
	since, and says what it cannot take back.

*explain* [_text_|_file_...|_code_]
	What an error message, a log, a description in your own words or standard
	input means on this host. Given a cause code, that cause's manual entry.

*run* -- _command_...
	Runs it, and diagnoses what it and its children loaded and printed. If it
	fails and the files show no cause, the real drivers of the APIs that it used
	are asked. Without *--json*, the answer goes to standard error.

*probe* [_api_...]
	Starts each real API and lists its devices, and runs a tiny compute kernel on
	each CUDA and OpenCL device. Unless it is named, an API other than those two
	that fails gets only a warning.

*history* [_name_]
	What changed, and when. One run of a package manager is one entry, and *-v* adds
	its files. Without the service it shows only what *fix* and *undo* did.

*watch*
	Changes as they happen. It needs the service.

*status*
	The service's own state.

*report* [_name_]
	A summary in Markdown for a forum or an administrator, without the names of
	the user and the host.

*snapshot* *-o* _file_ [_thing_...]
	Records what *doctor*, *list*, and *why* of every GPU library, API and _thing_
	read, so that *--from* gives their answers on any other machine. The file holds
	names, modes, links, small texts and the tables of binaries, and no code. The names
	of the user and the host are replaced.

*snapshot* *--list* _file_
	What a snapshot holds. *-v* adds every name.

*diff* _snapshot_...
	What differs that matters: first what works on one side and not on the other, and
	why; then the driver, modules and their options, the system, GPUs, libraries and
	variables. One snapshot is compared with this host, which takes *--for* and the other
	points of view. Among more than two it names the odd ones out. It exits with 0 if
	nothing differs, 1 if something does, and 2 if a file could not be read.

*clear* [_address_]
	As root: acknowledges lost GPUs, logged faults and APIs that have stopped
	working, or those of the card at this PCI address.

*help* [_command_]
	What a command takes, with examples. _command_ *--help* does the same.

# OPTIONS

*--for* _program_
	Ask as this program, or this Python environment, would.

*--arch* _architecture_
	Ask as a program for this processor, such as i386.

*--pid* _pid_
	Ask as this running process, also one in a container.

*--unit* _unit_
	Ask as this systemd service, running or not.

*--container* _name_
	Ask as the program of this running container, pod, machine or Flatpak. An id, or
	the start of one, will do too.

*--root* _image_
	Ask inside this image: an archive of *docker save* or *podman save*, an OCI
	layout, or an unpacked root. The answer says what it needs of a host, and whether
	this host has that. For a SIF, a squashfs or an image's name, the error gives the
	command that makes it readable.

*--node* _directory_
	In a pod: ask about the node whose root is mounted at this directory.

*--from* _file_
	For *why*, *resolve*, *list*, *doctor*, *explain*, *report* and *history*: answer from
	this snapshot alone, with its environment, directory, user and point of view. What it
	does not hold is unknown.

*--on* _file_
	For *why*, and for *doctor* with *--root*: would this local program, library, wheel,
	Python package, environment or image work on the machine of this snapshot? Its own
	files are read here. The system, the driver, the GPUs, the user and the loader's
	variables are that machine's.

*--live*
	For *why*, *doctor* and *explain*: also ask the real drivers, in your
	environment. This runs their code and wakes GPUs. It takes none of the
	options above, and neither *--format* nor *--blocking*.

*--timeout* _time_
	How long each driver may take: 60 seconds for *probe* and 30 for *--live* and
	*run* by default.

*--pass-status*
	For *run*: end with the command's own exit status, or by its signal.

*--no-capture*
	For *run*: do not read what the command prints.

*--no-live*
	For *run*: do not ask the real drivers after a failure.

*-y*, *--yes*
	For *fix* and *undo*: do not ask. It does not cover a package manager's command.

*--dry-run*
	For *fix*: show the plans, and change nothing.

*--shell*[=_shell_]
	For *fix*: also take repairs that change variables, and print those for *eval*.
	All else goes to standard error. _shell_ is sh, which is the default, fish or csh.

*--list*
	For *undo*: list the fixes on record. For *snapshot*: list what a file holds.

*-o*, *--output* _file_
	For *snapshot*: where to write it. *-* is standard output, unless that is a terminal.

*--keep-names*
	For *snapshot*: leave the names of the user and the host in.

*--since* _time_
	For *history*: such as 2h, 3d, today, yesterday or 2026-03-14 09:30.

*--format* _format_
	For *doctor*: text, json, prometheus, nagios or npd.

*--blocking*
	For *doctor*: only the faults that make the host unfit for GPU work; see
	*gpulibd.conf*(5).

*-v*, *--verbose*
	Show each path that is tried, the dependency tree, and all that was and was
	not checked.

*--json*
	Print the answer as JSON.

*--version*, *-h*, *--help*
	Print the version, or a summary of this page.

# EXIT STATUS

0 if no finding is an error. 1 if one is, or if *resolve* found nothing. 2 for bad
usage, no answer, the verdict unknown, or a root in which nothing could be checked.
The formats nagios and npd have the
statuses of those systems, and *run --pass-status* has the command's.

*fix* gives 0 only if no error and no warning is left. *undo* gives 1 if you decline,
or if it would overwrite a later change. *snapshot* gives 0 once the file is written,
whatever faults the host has.

# ENVIRONMENT

*LD_LIBRARY_PATH* and the other variables that loaders read are part of the
question.

*GPULIB_SOCKET*
	The service's socket, instead of _/run/gpulib/io.gpulib.Host_.

*XDG_STATE_HOME*
	Where the journals of a user's fixes are kept, below _gpulib/undo_. Root's are in
	_/var/lib/gpulib-undo_.

*NO_COLOR*, *COLUMNS*
	No colour; the width that prose is wrapped to.

# EXAMPLES

```
gpulibctl why libcuda.so.1
gpulibctl doctor --for .venv
gpulibctl why vulkan --live
sudo gpulibctl fix libcuda.so.1
eval "$(gpulibctl fix --shell libcudnn.so.9)"
gpulibctl run -- python train.py
journalctl -k | gpulibctl explain
gpulibctl snapshot -o node7.gpulib torch
gpulibctl why torch --from node7.gpulib
```

# SEE ALSO

*gpulibd*(8), *gpulibd.conf*(5), *ld.so*(8), and gpulib's documentation in
_share/doc/gpulib_, starting with symptoms.md.
