#include "arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <time.h>

#include "answer/observation.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/path.h"
#include "base/times.h"
#include "commands.h"
#include "config.h"
#include "help.h"

static bool complain(const char *complaint, const char *word) {
    _cleanup_(arena_done) Arena arena = {0};
    log_error("%s%s. Try 'gpulibctl --help'.", complaint,
              word ? arena_printf(&arena, " '%s'", terminal_escape(&arena, word)) : "");
    return false;
}

const char *other_point_of_view(const Arguments *arguments) {
    const struct {
        bool given;
        const char *option;
    } views[] = {
        {arguments->program, "--for"}, {arguments->architecture, "--arch"},   {arguments->pid, "--pid"},
        {arguments->unit, "--unit"},   {arguments->container, "--container"}, {arguments->node, "--node"},
        {arguments->root, "--root"},   {arguments->from, "--from"},           {arguments->on, "--on"}};
    FOR_ROWS (view, views)
        if (view->given)
            return view->option;
    return NULL;
}

unsigned count_targets(const Arguments *arguments) {
    return (arguments->pid != 0) + (arguments->unit != NULL) + (arguments->container != NULL) +
           (arguments->root != NULL) + (arguments->node != NULL);
}

static bool check_live(const Arguments *arguments) {
    if (arguments->timeout && !arguments->live && !(arguments->command->takes & (TAKES_APIS | TAKES_COMMAND)))
        return complain("--timeout goes with probe, with run and with --live", NULL);
    if (arguments->live && other_point_of_view(arguments))
        return complain(
            "--live runs the drivers as a plain program of this shell would, so it does not go with",
            other_point_of_view(arguments));
    if (arguments->live && (arguments->format || arguments->blocking_only))
        return complain("--live is not for monitoring, which has gpulib-probe.timer; leave out",
                        arguments->format ? "--format" : "--blocking");
    FOR_EACH (operand, arguments->operands)
        if ((arguments->command->takes & TAKES_APIS) && api_named(operand) == API_NONE)
            return complain("there is no API", operand);
    return true;
}

static bool check_from(const Arguments *arguments) {
    unsigned takes = arguments->command->takes;
    if (takes & TAKES_YES)
        return complain(
            "fix and undo change this machine, and a snapshot is the record of another. 'why' and "
            "'doctor' with --from print the commands for that one",
            NULL);
    if (!(takes & TAKES_FROM) || arguments->live)
        return complain("a snapshot is only a record, in which nothing runs, so --from does not go with",
                        arguments->live ? "--live" : arguments->command->name);
    if (!*arguments->from)
        return complain("the file of a snapshot must follow", "--from");
    bool reads_text = (takes & TAKES_WORDS) && (!arguments->operand || streq(arguments->operand, "-"));
    if (reads_text && streq(arguments->from, "-"))
        return complain("standard input cannot be both the text and the snapshot", NULL);
    return true;
}

static bool check_snapshot(const Arguments *arguments) {
    if (!arguments->list)
        return !is_empty(arguments->output) ||
               complain("say where to write the snapshot, with -o FILE", NULL);
    const char *other = arguments->output        ? "-o"
                        : arguments->keeps_names ? "--keep-names"
                                                 : other_point_of_view(arguments);
    if (other)
        return complain("--list shows what a snapshot holds, and does not go with", other);
    if (arguments->operands.n != 1 || !*arguments->operand)
        return complain("the file of one snapshot must follow", "--list");
    return true;
}

static bool check_sides(const Arguments *arguments) {
    if (arguments->operands.n == 0)
        return complain("a snapshot must follow", arguments->command->name);
    if (strings_contain(arguments->operands, ""))
        return complain("an empty name follows", arguments->command->name);
    if (arguments->operands.n > 1 && other_point_of_view(arguments))
        return complain("each snapshot has its own point of view. Only this host, beside one snapshot, takes",
                        other_point_of_view(arguments));
    return true;
}

static bool check_on(const Arguments *arguments) {
    if (!(arguments->command->takes & TAKES_ON))
        return complain("--on does not go with", arguments->command->name);
    if (!*arguments->on)
        return complain("the file of a snapshot must follow", "--on");
    if (!(arguments->command->takes & NEEDS_OPERAND) && !arguments->root)
        return complain("doctor takes --on only with --root. For the snapshot's own machine, give", "--from");
    if (arguments->from)
        return complain("give only one of --on and --from", NULL);
    if (count_targets(arguments) > (arguments->root != NULL))
        return complain("--on asks about a file, so it does not go with --pid, --unit, --container or --node",
                        NULL);
    if (arguments->blocking_only || arguments->format)
        return complain("--on is not for monitoring; leave out",
                        arguments->format ? "--format" : "--blocking");
    return true;
}

static bool check_options(const Arguments *arguments) {
    if (arguments->on && !check_on(arguments))
        return false;
    if (arguments->from && !check_from(arguments))
        return false;
    if ((arguments->command->takes & TAKES_REPAIRS) && arguments->root)
        return complain(
            "fix repairs only what this shell sees, and never changes an image. 'why' and 'doctor' "
            "print the lines for an archive's Dockerfile, or the commands for inside a directory",
            NULL);
    if ((arguments->command->takes & TAKES_REPAIRS) && count_targets(arguments) > 0)
        return complain("fix repairs only what this shell sees. For a process or a service, "
                        "'why' and 'doctor' print the commands",
                        NULL);
    const struct {
        bool given;
        unsigned needed;
        const char *complaint;
    } rules[] = {
        {arguments->program, TAKES_PROGRAM, "--for does not go with"},
        {arguments->architecture, TAKES_ARCHITECTURE, "--arch does not go with"},
        {arguments->pid, TAKES_TARGET, "--pid does not go with"},
        {arguments->unit, TAKES_TARGET, "--unit does not go with"},
        {arguments->container, TAKES_TARGET, "--container does not go with"},
        {arguments->node, TAKES_TARGET, "--node does not go with"},
        {arguments->root, TAKES_TARGET, "--root does not go with"},
        {arguments->output, TAKES_OUTPUT, "-o does not go with"},
        {arguments->keeps_names, TAKES_OUTPUT, "--keep-names does not go with"},
        {arguments->has_since, TAKES_SINCE, "--since does not go with"},
        {arguments->format, TAKES_MONITORING, "that --format does not go with"},
        {arguments->blocking_only, TAKES_MONITORING, "--blocking does not go with"},
        {arguments->live, TAKES_LIVE, "--live does not go with"},
        {arguments->no_live, TAKES_COMMAND, "--no-live does not go with"},
        {arguments->no_capture, TAKES_COMMAND, "--no-capture does not go with"},
        {arguments->pass_status, TAKES_COMMAND, "--pass-status does not go with"},
        {arguments->yes, TAKES_YES, "--yes does not go with"},
        {arguments->dry_run, TAKES_REPAIRS, "--dry-run does not go with"},
        {arguments->shell, TAKES_REPAIRS, "--shell does not go with"},
        {arguments->list, TAKES_LIST, "--list does not go with"},
    };
    FOR_ROWS (rule, rules)
        if (rule->given && !(arguments->command->takes & rule->needed))
            return complain(rule->complaint, arguments->command->name);
    if (count_targets(arguments) > 1)
        return complain("give only one of --pid, --unit, --container, --root and --node", NULL);
    if (streq_ptr(arguments->node, ""))
        return complain("a directory must follow", "--node");
    if (arguments->format && arguments->json)
        return complain("give only one of --json and --format", NULL);
    if (arguments->shell && arguments->json)
        return complain("give only one of --json and --shell", NULL);
    if (streq_ptr(arguments->root, ""))
        return complain("an image or a directory must follow", "--root");
    if (streq_ptr(arguments->container, ""))
        return complain("a name or an id must follow", "--container");
    if ((arguments->command->takes & TAKES_OUTPUT) && !check_snapshot(arguments))
        return false;
    return check_live(arguments);
}

static bool complain_of_command(const char *word) {
    _cleanup_(arena_done) Arena arena = {0};
    const char *shown = terminal_escape(&arena, word);
    const char *meant = command_like(word);
    if (meant)
        log_error("there is no command '%s'. Did you mean '%s'?", shown, meant);
    else if (strstr(word, ".so") || has_slash(word) || api_named(word))
        complain("put 'why' before", word);
    else
        log_error("there is no command '%s'. To ask about it: gpulibctl why %s. Or try 'gpulibctl --help'.",
                  shown, terminal_escape(&arena, shell_quote(&arena, word)));
    return false;
}

static bool take_operands(Strings words, Arguments *arguments) {
    static const char *bare[] = {"doctor"};
    if (words.n == 0)
        words = (Strings){bare, ARRAY_SIZE(bare)};
    const Command *command = arguments->command = command_by_name(words.items[0]);
    if (!command)
        return complain_of_command(words.items[0]);
    size_t n_words_max = command->operand_key ? 2 : 1;
    if (words.n > n_words_max &&
        !(command->takes & (TAKES_WORDS | TAKES_COMMAND | TAKES_APIS | TAKES_SNAPSHOTS | TAKES_OUTPUT)))
        return complain("one argument too many:", words.items[n_words_max]);
    arguments->operands = (Strings){.items = words.items + 1, .n = words.n - 1};
    arguments->operand = words.n > 1 ? words.items[1] : NULL;
    if ((command->takes & NEEDS_OPERAND) && is_empty(arguments->operand))
        return complain(command->takes & TAKES_COMMAND ? "a command must follow"
                                                       : "a library's name or a path must follow",
                        command->name);
    /* An unset variable in a script must not widen one repair to those of the whole host. */
    if ((command->takes & TAKES_REPAIRS) && streq_ptr(arguments->operand, ""))
        return complain("an empty name follows", command->name);
    if ((command->takes & TAKES_TOPIC) && arguments->operand && !command_by_name(arguments->operand))
        return complain_of_command(arguments->operand);
    return check_options(arguments) && (!(command->takes & TAKES_SNAPSHOTS) || check_sides(arguments));
}

static bool has_begun_command(Strings words) {
    const Command *command = words.n > 1 ? command_by_name(words.items[0]) : NULL;
    return command && (command->takes & TAKES_COMMAND);
}

/* A text may be an error's number, such as -1001, or a line such as CMake's "-- The compiler ...". */
static bool is_text_with_dash(const char *word) {
    return word[0] == '-' && (is_digit(word[1]) || word[strcspn(word, "= ")] == ' ');
}

static int next_option(int argc, char **argv, Strings words, const struct option *known) {
    const Command *command = words.n > 0 ? command_by_name(words.items[0]) : NULL;
    if (command && (command->takes & TAKES_WORDS) && optind < argc && is_text_with_dash(argv[optind])) {
        optarg = argv[optind++];
        return 1;
    }
    /* The leading "-" lets options follow the command even under POSIXLY_CORRECT. */
    return getopt_long(argc, argv, "-:vhyo:", known, NULL);
}

static bool parse_pid(const char *text, pid_t *ret) {
    size_t length = strspn(text, DIGITS);
    *ret = length < sizeof("2147483647") - 1 && !text[length] ? (pid_t)leading_number(text) : 0;
    return *ret > 0;
}

bool parse_since(Arena *arena, const char *text, int64_t now, int64_t *ret) {
    int64_t ago = 0;
    if (streq(text, "today") || streq(text, "yesterday")) {
        struct tm day = {0};
        localtime_r(&(time_t){now}, &day);
        *ret = mktime(&(struct tm){.tm_year = day.tm_year,
                                   .tm_mon = day.tm_mon,
                                   .tm_mday = day.tm_mday - streq(text, "yesterday"),
                                   .tm_isdst = -1});
    } else if (text[0] == '@' && is_digit(text[1]) && !text[1 + strspn(text + 1, DIGITS)]) {
        *ret = leading_number(text + 1);
    } else if (duration_parse(ends_with(text, " ago")
                                  ? arena_strndup(arena, text, strlen(text) - strlen(" ago"))
                                  : text + (text[0] == '-'),
                              &ago)) {
        *ret = now - ago;
    } else if (!streq_ptr(time_parse(text, ret), "")) {
        return false;
    }
    *ret = MAX(*ret, 0);
    return true;
}

static bool is_timeout(const char *text) {
    int64_t seconds = 0;
    return duration_parse(text, &seconds) && seconds >= 1 && seconds <= PROBE_SECONDS_MAX;
}

static const struct option options[] = {
    {"for", required_argument, NULL, 'f'},   {"arch", required_argument, NULL, 'a'},
    {"since", required_argument, NULL, 's'}, {"format", required_argument, NULL, 'F'},
    {"blocking", no_argument, NULL, 'b'},    {"live", no_argument, NULL, 'l'},
    {"no-live", no_argument, NULL, 'L'},     {"no-capture", no_argument, NULL, 'C'},
    {"pass-status", no_argument, NULL, 'S'}, {"timeout", required_argument, NULL, 't'},
    {"verbose", no_argument, NULL, 'v'},     {"json", no_argument, NULL, 'j'},
    {"version", no_argument, NULL, 'V'},     {"help", no_argument, NULL, 'h'},
    {"pid", required_argument, NULL, 'p'},   {"unit", required_argument, NULL, 'u'},
    {"root", required_argument, NULL, 'r'},  {"yes", no_argument, NULL, 'y'},
    {"dry-run", no_argument, NULL, 'n'},     {"shell", optional_argument, NULL, 'e'},
    {"list", no_argument, NULL, 'i'},        {"container", required_argument, NULL, 'c'},
    {"node", required_argument, NULL, 'N'},  {"from", required_argument, NULL, 'R'},
    {"on", required_argument, NULL, 'O'},    {"output", required_argument, NULL, 'o'},
    {"keep-names", no_argument, NULL, 'K'},  {0},
};

static void set_flag(int option, Arguments *arguments) {
    const struct {
        int option;
        bool *flag;
    } flags[] = {{'b', &arguments->blocking_only}, {'l', &arguments->live},        {'L', &arguments->no_live},
                 {'C', &arguments->no_capture},    {'S', &arguments->pass_status}, {'y', &arguments->yes},
                 {'n', &arguments->dry_run},       {'i', &arguments->list},        {'v', &arguments->verbose},
                 {'j', &arguments->json},          {'K', &arguments->keeps_names}};
    FOR_ROWS (row, flags)
        *row->flag |= row->option == option;
}

/* Returns the complaint about a value that is not usable, or NULL. */
static const char *take_option(Arena *arena, int option, const char *value, Arguments *arguments) {
    switch (option) {
    case 'f':
        arguments->program = value;
        break;
    case 'a':
        arguments->architecture = value;
        break;
    case 'p':
        return parse_pid(value, &arguments->pid) ? NULL : "--pid takes one process id, not";
    case 'u':
        arguments->unit = value;
        break;
    case 'c':
        arguments->container = value;
        break;
    case 'r':
        arguments->root = value;
        break;
    case 'N':
        arguments->node = value;
        break;
    case 'R':
        arguments->from = value;
        break;
    case 'O':
        arguments->on = value;
        break;
    case 'o':
        arguments->output = value;
        break;
    case 's':
        arguments->has_since = true;
        arguments->since_text = value;
        return parse_since(arena, value, time(NULL), &arguments->since)
                   ? NULL
                   : "--since takes a time such as 2h, yesterday or 2026-03-14, not";
    case 'F':
        arguments->json |= streq(value, "json");
        arguments->format = format_by_name(value);
        return arguments->format || matches_any(value, STRINGS("text", "json"))
                   ? NULL
                   : "--format takes text, json, prometheus, nagios or npd, not";
    case 't':
        arguments->timeout = value;
        return is_timeout(value) ? NULL : "--timeout takes 1 to 3600 seconds, not";
    case 'e':
        arguments->shell = dialect_by_name(value);
        return arguments->shell ? NULL : "--shell= takes sh, fish or csh, not";
    default:
        set_flag(option, arguments);
    }
    return NULL;
}

static bool complain_of_option(int option, const char *word) {
    if (option == ':')
        return complain("a value must follow", word);
    return complain("there is no option",
                    optopt && !starts_with(word, "--") ? (char[]){'-', (char)optopt, '\0'} : word);
}

bool arguments_parse(Arena *arena, int argc, char **argv, Arguments *ret, int *ret_status) {
    Strings words = {0};
    bool usable = true;
    *ret_status = EXIT_NO_ANSWER;

    /* After a bad option we read on, since a --format decides how the failure is told. */
    for (int option; !has_begun_command(words) && (option = next_option(argc, argv, words, options)) != -1;) {
        const char *complaint = NULL;
        if (option == 1) {
            VEC_PUSH(arena, words, optarg);
        } else if (usable && (option == 'h' || option == 'V')) {
            if (option == 'h')
                print_help(words.n > 0 ? command_by_name(words.items[0]) : NULL);
            else
                puts("gpulibctl " GPULIB_VERSION);
            *ret_status = EXIT_FINE;
            return false;
        } else if (option == ':' || option == '?') {
            usable = usable && complain_of_option(option, argv[optind - 1]);
        } else if ((complaint = take_option(arena, option, optarg, ret))) {
            usable = usable && complain(complaint, optarg);
        }
    }
    for (; optind < argc; optind++)
        VEC_PUSH(arena, words, argv[optind]);
    return usable && take_operands(words, ret);
}
