# Completion for gpulibctl(1). It works with and without the bash-completion package.
# shellcheck shell=bash

# Offers the lines of standard input that fit the word. compgen -W would run a $(...) in a name, and
# -o filenames leaves one unquoted unless a file of that name is here.
_gpulibctl_offer() {
    local line
    while IFS= read -r line; do
        [[ $line == "$typed"* ]] || continue
        if [[ ! $in_quotes ]]; then
            printf -v line %q "$line"
        elif [[ $line == *[\$\`\"\'\\!]* ]]; then
            continue
        fi
        COMPREPLY+=("$line")
    done
}

_gpulibctl_words() {
    _gpulibctl_offer < <(printf '%s\n' "$@")
}

_gpulibctl_paths() {
    compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$typed")
}

_gpulibctl_ask() {
    _gpulibctl_offer < <("${COMP_WORDS[0]/#\~\//$HOME/}" complete "$1" 2>/dev/null </dev/null)
}

_gpulibctl_units() {
    local unit
    _gpulibctl_offer < <({ systemctl list-units --all --plain --no-legend --type=service
        systemctl list-unit-files --no-legend --type=service; } 2>/dev/null |
        while read -r unit _; do printf '%s\n' "$unit"; done)
}

_gpulibctl_containers() {
    _gpulibctl_offer < <({ docker ps --format '{{.Names}}'
        podman ps --format '{{.Names}}'
        flatpak ps --columns=application; } 2>/dev/null </dev/null)
}

_gpulibctl_value() {
    local processes
    case $1 in
    --for) _gpulibctl_paths -c && _gpulibctl_paths -d ;;
    --arch) _gpulibctl_words x86_64 i386 x32 aarch64 arm ppc64le ppc64 s390x riscv64 loongarch64 ;;
    --pid) processes=(/proc/[0-9]*) && _gpulibctl_words "${processes[@]#/proc/}" ;;
    --unit) _gpulibctl_units ;;
    --container) _gpulibctl_containers ;;
    --root | --from | --on | --output | -o) _gpulibctl_paths -f ;;
    --node) _gpulibctl_paths -d ;;
    --shell) _gpulibctl_words sh fish csh ;;
    --since) _gpulibctl_words today yesterday 1h 1d 7d ;;
    --timeout) _gpulibctl_words 10 30 60 ;;
    --format) _gpulibctl_words text json prometheus nagios npd ;;
    esac
}

_gpulibctl_options() {
    local view=(--arch --pid --unit --container --root --node) run=(--pass-status --no-capture --no-live)
    _gpulibctl_words --verbose --json --version --help
    case $1 in
    '') _gpulibctl_words --for "${view[@]}" --since --format --blocking --live --timeout "${run[@]}" \
        --yes --dry-run --shell --list --from --on --output --keep-names ;;
    fix) _gpulibctl_words --for --arch --yes --dry-run --shell ;;
    undo) _gpulibctl_words --yes --list ;;
    why) _gpulibctl_words --for "${view[@]}" --from --on --live --timeout ;;
    explain) _gpulibctl_words --for "${view[@]}" --from --live --timeout ;;
    resolve | report) _gpulibctl_words --for "${view[@]}" --from ;;
    doctor) _gpulibctl_words --for "${view[@]}" --from --on --format --blocking --live --timeout ;;
    probe) _gpulibctl_words --timeout ;;
    run) _gpulibctl_words --timeout "${run[@]}" ;;
    list) _gpulibctl_words "${view[@]}" --from ;;
    history) _gpulibctl_words --since --from ;;
    diff) _gpulibctl_words --for "${view[@]}" ;;
    snapshot) _gpulibctl_words --for "${view[@]}" --output --keep-names --list ;;
    esac
}

_gpulibctl_operand() {
    case $1 in
    '' | help) _gpulibctl_words why resolve list doctor fix undo explain run probe history watch status report snapshot diff clear help ;;
    probe) _gpulibctl_ask apis ;;
    why | fix | resolve | report)
        if [[ $typed == */* ]]; then _gpulibctl_paths -f; else _gpulibctl_ask libraries; fi
        [[ $1 != why && $1 != fix ]] || _gpulibctl_ask apis ;;
    list | history) _gpulibctl_ask libraries ;;
    explain) _gpulibctl_ask causes && _gpulibctl_paths -f ;;
    snapshot) _gpulibctl_ask libraries && _gpulibctl_ask apis && _gpulibctl_paths -f ;;
    diff) _gpulibctl_paths -f ;;
    run) _gpulibctl_paths -c ;;
    esac
}

# The command that `run` runs begins at this word.
_gpulibctl_wrapped() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    else
        _gpulibctl_paths -f
    fi
}

_gpulibctl() {
    # $2 is the word up to the cursor, without an opening quote. read takes its backslashes out.
    local typed i word command='' in_quotes='' option='' has_operand='' options_ended=''
    # shellcheck disable=SC2162
    IFS= read typed <<<"$2"
    [[ ${COMP_WORDS[COMP_CWORD]} != *[\"\']* ]] || in_quotes=yes
    COMPREPLY=()

    # bash makes three words of --root=DIR.
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $option ]]; then
            [[ $word == = ]] || option=''
        elif [[ $word == -* && ! $options_ended ]]; then
            case $word in
            --) options_ended=yes ;;
            --for | --arch | --pid | --unit | --container | --root | --node | --since | --format | --timeout) option=$word ;;
            --from | --on | --output | -o) option=$word ;;
            --shell) [[ ${COMP_WORDS[i + 1]} != = ]] || option=$word ;;
            esac
        elif [[ ! $command ]]; then
            command=$word
        elif [[ $command == run ]]; then
            _gpulibctl_wrapped "$i"
            return
        else
            has_operand=yes
        fi
    done

    if [[ $option ]]; then
        _gpulibctl_value "$option"
    elif [[ $typed == -* && ! $options_ended ]]; then
        _gpulibctl_options "$command"
    elif [[ ! $has_operand || $command == probe || $command == snapshot || $command == diff ]]; then
        _gpulibctl_operand "$command"
    fi
}

complete -F _gpulibctl gpulibctl
