#compdef gpulibctl

local curcontext=$curcontext state state_descr line expl
local program=${${(Q)words[1]}/#\~\//$HOME/}
typeset -A opt_args

_gpulibctl_ask() {
  local -a found=(${(f)"$($program complete $1 2>/dev/null </dev/null)"})
  _wanted $1 expl $1 compadd -a found
}

_gpulibctl_library() {
  if [[ $PREFIX == */* ]]; then _files; else _gpulibctl_ask libraries; fi
}

_gpulibctl_containers() {
  local -a names=(${(f)"$({ docker ps --format '{{.Names}}'; podman ps --format '{{.Names}}'
    flatpak ps --columns=application } 2>/dev/null </dev/null)"}) expl
  _wanted containers expl container compadd -a names
}

_gpulibctl_units() {
  local -a units=(${${(f)"$({
    systemctl list-units --all --plain --no-legend --type=service
    systemctl list-unit-files --no-legend --type=service
  } 2>/dev/null)"}%% *})
  _wanted units expl service compadd -a units
}

_gpulibctl_program() {
  _alternative 'commands:program:_command_names -e' 'files:file:_files'
}

local -a subcommands=(
  'why:does this library or program load and work? If not, why?'
  'resolve:print the path that the loader would take'
  'list:list the GPU libraries here, and which copy wins'
  'doctor:everything that is wrong here'
  'fix:show the repair, ask, and apply it'
  'undo:take back the last fix'
  'explain:what an error, a log file or a cause code means here'
  'run:run a command, and diagnose what it loaded and printed'
  'probe:start each real API, and compute on each CUDA and OpenCL device'
  'history:what changed, and when'
  'watch:changes as they happen'
  "status:the service's own state"
  'report:a summary in Markdown, without names'
  'snapshot:record this machine in one file'
  'diff:what differs between snapshots'
  'clear:acknowledge lost GPUs and logged faults'
  'help:what a command takes, with examples'
)
local -a common=(
  '(-v --verbose)'{-v,--verbose}'[show each path that is tried, and the dependency tree]'
  '--json[print the answer as JSON]'
  '(- *)--version[print the version]'
  '(- *)'{-h,--help}'[print the help]'
)
local arch='--arch=[ask as a program for this processor]:processor:(x86_64 i386 x32 aarch64 arm ppc64le ppc64 s390x riscv64 loongarch64)'
local -a view=(
  $arch
  '(--unit --container --root)--pid=[ask as this running process]:process:_pids'
  '(--pid --container --root)--unit=[ask as this systemd service]: :{_gpulibctl_units}'
  '(--pid --unit --root)--container=[ask as the program of this running container]: :{_gpulibctl_containers}'
  '(--pid --unit --container)--root=[ask inside this image]:archive or directory:_files'
  '(--pid --unit --container --root)--node=[ask about the node whose root is mounted there]:directory:_directories'
)
local asker='--for=[ask as this program would]: :{_gpulibctl_program}'
local since='--since=[leave out older events]:time:(today yesterday 1h 1d 7d)'
local timeout='--timeout=[how long each driver may take]:seconds:(10 30 60)'
local -a live=('--live[also ask the real drivers]' $timeout)
local -a run=(
  "--pass-status[end with the command's own status or signal]"
  '--no-capture[do not read what the command prints]'
  '--no-live[do not ask the real drivers after a failure]'
)
local -a yes=('(-y --yes)'{-y,--yes}'[do not ask]')
local -a fix=(
  '--dry-run[show the plans, and change nothing]'
  '--shell=-[print variables for eval]::shell:(sh fish csh)'
)
local list='--list[list the fixes on record, or what a snapshot holds]'
local from='--from=[answer from this snapshot]:snapshot:_files'
local on='--on=[ask about a local thing on the machine of this snapshot]:snapshot:_files'
local -a output=(
  '(-o --output)'{-o+,--output=}'[where to write the snapshot]:file:_files'
  '--keep-names[leave the names of the user and the host in]'
)
local thing='1: :{_alternative "apis: :{_gpulibctl_ask apis}" "libraries: :{_gpulibctl_library}"}'
local -a monitoring=(
  '--format=[how to print the answer]:format:(text json prometheus nagios npd)'
  '--blocking[only the faults that make the host unfit for GPU work]'
)

# Options before the command are found by the first call, and those after it by the second.
_arguments -C -S -A '-*' $common $view $asker $since $monitoring $live $run $yes $fix $list $from $on $output \
  '1: :{_describe command subcommands}' '*:: :->command' && return
[[ $state == command ]] || return

case $words[1] in
  why) _arguments -S $common $view $from $on $asker $live $thing ;;
  fix) _arguments -S $common $arch $asker $yes $fix $thing ;;
  undo) _arguments -S $common $yes $list ;;
  probe) _arguments -S $common $timeout '*: :{_gpulibctl_ask apis}' ;;
  resolve|report) _arguments -S $common $view $from $asker '1: :{_gpulibctl_library}' ;;
  list) _arguments -S $common $view $from '1: :{_gpulibctl_ask libraries}' ;;
  doctor) _arguments -S $common $view $from $on $asker $monitoring $live ;;
  explain) _arguments -S $common $view $from $asker $live '1: :{_alternative "causes: :{_gpulibctl_ask causes}" "files:log:_files"}' ;;
  history) _arguments -S $common $since $from '1: :{_gpulibctl_ask libraries}' ;;
  snapshot) _arguments -S $common $view $asker $output $list \
    '*: :{_alternative "apis: :{_gpulibctl_ask apis}" "libraries: :{_gpulibctl_ask libraries}" "files:file:_files"}' ;;
  diff) _arguments -S $common $view $asker '*:snapshot:_files' ;;
  run) _arguments -S -A '-*' $common $run $timeout '*::: :_normal' ;;
  help) _arguments -S $common '1: :{_describe command subcommands}' ;;
  *) _arguments -S $common ;;
esac
