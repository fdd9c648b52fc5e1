# Completion for gpulibctl(1).

# The words before the cursor that are neither options nor their values.
function __gpulibctl_operands
    set -l words (commandline -opc)
    set -e words[1]
    while set -q words[1]
        switch $words[1]
            case --
                string join -- \n $words[2..]
                return
            case --for --arch --pid --unit --container --root --node --since --format --timeout --from --on --output -o
                set -e words[1]
            case '-*'
            case '*'
                printf '%s\n' $words[1]
        end
        set -e words[1]
    end
end

# Whether the cursor is at the first operand of one of these commands.
function __gpulibctl_follows
    set -l operands (__gpulibctl_operands)
    test (count $operands) -le 1; and contains -- "$operands" $argv
end

# Whether an option of these commands can stand here.
function __gpulibctl_takes
    set -l operands (__gpulibctl_operands)
    contains -- "$operands[1]" '' $argv
end

function __gpulibctl_runs
    set -l operands (__gpulibctl_operands)
    test "$operands[1]" = run; and test (count $operands) -gt $argv[1]
end

function __gpulibctl_ask
    set -l program (string replace -r '^~/' $HOME/ -- (commandline -opc)[1])
    command $program complete $argv 2>/dev/null </dev/null
end

function __gpulibctl_containers
    for engine in docker podman
        command -q $engine; and $engine ps --format '{{.Names}}' 2>/dev/null </dev/null
    end
    command -q flatpak; and flatpak ps --columns=application 2>/dev/null </dev/null
end

function __gpulibctl_units
    command -q systemctl; or return
    begin
        systemctl list-units --all --plain --no-legend --type=service
        systemctl list-unit-files --no-legend --type=service
    end 2>/dev/null | string replace -r ' .*' ''
end

function __gpulibctl_wrapped
    set -l words (commandline -opc)
    set -l operands (__gpulibctl_operands)
    set -l first (math (count $words) + 1)
    set -q operands[2]; and set first (contains -i -- $operands[2] $words)
    complete -C (string join ' ' -- (string escape -- $words[$first..]) (commandline -ct))
end

complete -c gpulibctl -f

set -l first complete -c gpulibctl -n "__gpulibctl_follows '' help"
$first -a why -d 'Does this library or program load and work? If not, why?'
$first -a resolve -d 'Print the path that the loader would take'
$first -a list -d 'List the GPU libraries here, and which copy wins'
$first -a doctor -d 'Everything that is wrong here'
$first -a fix -d 'Show the repair, ask, and apply it'
$first -a undo -d 'Take back the last fix'
$first -a explain -d 'What an error, a log file or a cause code means here'
$first -a run -d 'Run a command, and diagnose what it loaded and printed'
$first -a probe -d 'Start each real API, and compute on each CUDA and OpenCL device'
$first -a history -d 'What changed, and when'
$first -a watch -d 'Changes as they happen'
$first -a status -d "The service's own state"
$first -a report -d 'A summary in Markdown, without names'
$first -a snapshot -d 'Record this machine in one file'
$first -a diff -d 'What differs between snapshots'
$first -a clear -d 'Acknowledge lost GPUs and logged faults'
$first -a help -d 'What a command takes, with examples'

complete -c gpulibctl -n '__gpulibctl_follows why fix resolve report list history' -a '(__gpulibctl_ask libraries)'
complete -c gpulibctl -n '__gpulibctl_follows why fix resolve report; and string match -q -- "*/*" (commandline -ct)' -F
complete -c gpulibctl -n '__gpulibctl_follows why fix probe' -a '(__gpulibctl_ask apis)'
complete -c gpulibctl -n '__gpulibctl_follows explain' -F -a '(__gpulibctl_ask causes)'
complete -c gpulibctl -n '__gpulibctl_takes snapshot; and not __gpulibctl_follows ""' -F -a '(__gpulibctl_ask libraries; __gpulibctl_ask apis)'
complete -c gpulibctl -n '__gpulibctl_takes diff; and not __gpulibctl_follows ""' -F
complete -c gpulibctl -n '__gpulibctl_runs 0' -a '(__gpulibctl_wrapped)'

set -l common complete -c gpulibctl -n 'not __gpulibctl_runs 1'
$common -s v -l verbose -d 'Show each path that is tried, and the dependency tree'
$common -l json -d 'Print the answer as JSON'
$common -l version -d 'Print the version'
$common -s h -l help -d 'Print the help'

set -l view complete -c gpulibctl -n '__gpulibctl_takes why resolve list doctor explain report snapshot diff' -x
$view -l pid -a '(__fish_complete_pids)' -d 'Ask as this running process'
$view -l unit -a '(__gpulibctl_units)' -d 'Ask as this systemd service'
complete -c gpulibctl -n '__gpulibctl_takes why resolve list doctor explain report snapshot diff' -l root -r -F -d 'Ask inside this image'
$view -l node -a '(__fish_complete_directories)' -d 'Ask about the node whose root is mounted there'
$view -l container -a '(__gpulibctl_containers)' -d 'Ask as the program of this running container'

complete -c gpulibctl -n '__gpulibctl_takes why fix resolve list doctor explain report snapshot diff' -l arch -x -a 'x86_64 i386 x32 aarch64 arm ppc64le ppc64 s390x riscv64 loongarch64' -d 'Ask as a program for this processor'
complete -c gpulibctl -n '__gpulibctl_takes why fix resolve doctor explain report snapshot diff' -l for -r -F -a '(__fish_complete_command)' -d 'Ask as this program would'
complete -c gpulibctl -n '__gpulibctl_takes history' -l since -x -a 'today yesterday 1h 1d 7d' -d 'Leave out older events'
complete -c gpulibctl -n '__gpulibctl_takes doctor' -l format -x -a 'text json prometheus nagios npd' -d 'How to print the answer'
complete -c gpulibctl -n '__gpulibctl_takes doctor' -l blocking -d 'Only the faults that make the host unfit for GPU work'
complete -c gpulibctl -n '__gpulibctl_takes why doctor explain' -l live -d 'Also ask the real drivers'
complete -c gpulibctl -n '__gpulibctl_takes why doctor explain probe' -l timeout -x -a '10 30 60' -d 'How long each driver may take'
complete -c gpulibctl -n '__gpulibctl_takes fix undo' -s y -l yes -d 'Do not ask'
complete -c gpulibctl -n '__gpulibctl_takes fix' -l dry-run -d 'Show the plans, and change nothing'
complete -c gpulibctl -n '__gpulibctl_takes fix' -l shell -f -a 'sh fish csh' -d 'Print variables for the shell to take'
complete -c gpulibctl -n '__gpulibctl_takes undo' -l list -d 'List the fixes on record'
complete -c gpulibctl -n '__gpulibctl_takes why resolve list doctor explain report history' -l from -r -F -d 'Answer from this snapshot'
complete -c gpulibctl -n '__gpulibctl_takes why doctor' -l on -r -F -d 'Ask about a local thing on the machine of this snapshot'
complete -c gpulibctl -n '__gpulibctl_takes snapshot' -s o -l output -r -F -d 'Where to write the snapshot'
complete -c gpulibctl -n '__gpulibctl_takes snapshot' -l keep-names -d 'Leave the names of the user and the host in'
complete -c gpulibctl -n '__gpulibctl_takes snapshot' -l list -d 'List what a snapshot holds'

set -l run complete -c gpulibctl -n '__gpulibctl_takes run; and not __gpulibctl_runs 1'
$run -l pass-status -d "End with the command's own status or signal"
$run -l no-capture -d 'Do not read what the command prints'
$run -l no-live -d 'Do not ask the real drivers after a failure'
$run -l timeout -x -a '10 30 60' -d 'How long each driver may take'
