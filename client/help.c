#include "help.h"

#include <stdio.h>

#include "base/spelling.h"

enum {
    USAGE_WIDTH = 19,
};

static const struct {
    const char *name;
    const char *operands;
    const char *summary;
    const char *details;
    const char *const *examples;
} topics[] = {
    {"why", "THING", "Does it load and get the GPU? If not, why?",
     "THING is a library's name, a path, a command on PATH, a Python package, a wheel,\n"
     "or an API: cuda, nvml, nvenc, nvdec, rocm, level-zero, opencl, vulkan, opengl,\n"
     "egl, gbm, vaapi or vdpau.",
     STRINGS("torch", "libcuda.so.1", "vulkan --live", "libcudnn.so.9 --unit ollama",
             "./app --on node7.gpulib")},
    {"resolve", "NAME", "Print the path that the loader would take", NULL, STRINGS("libcuda.so.1")},
    {"list", "[PATTERN]", "List the GPU libraries here, and which copy wins", NULL, STRINGS("'libcudnn*'")},
    {"doctor", "", "Each GPU, API and toolkit, and everything that is wrong here",
     "It is what runs when no command is given.", STRINGS("--for .venv", "--live")},
    {"fix", "[THING]", "Show the repair for why THING, or for doctor; ask; apply it",
     "It then asks the question again, and rolls the repair back if the fault is still there.\n"
     "It takes repairs that were checked by simulation. A package manager's command it runs\n"
     "only after you have confirmed it at the terminal. Exit status: 0 no fault is left,\n"
     "1 one is, 2 bad usage or no answer.",
     STRINGS("libcuda.so.1", "--dry-run", "torch --for .venv", "libcudnn.so.9 --shell=fish")},
    {"undo", "", "Take back the last fix", NULL, STRINGS("--list")},
    {"explain", "[TEXT]", "What a pasted error, a log file or standard input means here",
     "TEXT may also be your own description, or a cause's code for its manual entry.",
     STRINGS("job.log", "'torch.cuda.is_available() returns False'")},
    {"run", "-- COMMAND", "Run it, and diagnose what it loaded and printed",
     "The answer goes to standard error, unless it is JSON.",
     STRINGS("-- python train.py", "--pass-status -- ./job.sh")},
    {"probe", "[API...]", "Start each real API; compute on each CUDA and OpenCL device",
     "This runs the drivers' code, and wakes GPUs.", STRINGS("cuda opencl")},
    {"history", "[NAME]", "What changed, and when (without the service: only fix and undo)", NULL,
     STRINGS("libcuda.so.1 --since yesterday")},
    {"watch", "", "Changes as they happen (needs the service)"},
    {"status", "", "The service's own state"},
    {"report", "[NAME]", "A summary in Markdown, without names, for a forum or an administrator"},
    {"snapshot", "[THING...]", "Record this machine in one file, which --from answers from",
     "The file holds what doctor, list, and why of every GPU library, API and THING read: names,\n"
     "modes, links, small texts and the tables of binaries, and no code. The names of the user\n"
     "and the host are replaced. Exit status: 0 it is written, 2 it is not.",
     STRINGS("-o node7.gpulib", "-o train.gpulib --for .venv torch", "--list node7.gpulib")},
    {"diff", "A [B...]", "What differs that matters, between snapshots, or one and this host",
     "It leads with what works on one side and not on the other, and why. Given more than two,\n"
     "it names the odd ones out. --for and the other points of view are for this host.\n"
     "Exit status: 0 nothing differs, 1 something does, 2 a file could not be read.",
     STRINGS("good.gpulib bad.gpulib", "yesterday.gpulib", "nodes/*.gpulib")},
    {"clear", "[ADDRESS]", "As root: acknowledge lost GPUs, lost APIs and logged faults", NULL,
     STRINGS("0000:01:00.0")},
    {"help", "[COMMAND]", "What a command takes, with examples", NULL, STRINGS("run")},
};

static const struct {
    const char *usage;
    unsigned needed; /* any of these in a command's `takes`; 0 if every command has the option */
    const char *summary;
} options[] = {
    {"--for PROGRAM", TAKES_PROGRAM, "Ask as this program or Python environment would"},
    {"--arch ARCH", TAKES_ARCHITECTURE, "Ask as a program for this processor, such as i386"},
    {"--pid PID", TAKES_TARGET, "Ask as this running process, also one in a container"},
    {"--unit UNIT", TAKES_TARGET, "Ask as this systemd service, running or not"},
    {"--container NAME", TAKES_TARGET, "Ask as the program of this running container or Flatpak"},
    {"--root IMAGE", TAKES_TARGET, "Ask inside this image: an archive, a layout or a directory"},
    {"--node DIR", TAKES_TARGET, "In a pod: ask about the node whose root is mounted there"},
    {"--from FILE", TAKES_FROM, "Answer from this snapshot, as its machine would have"},
    {"--on FILE", TAKES_ON, "For why, and doctor --root: would this local thing work on that machine?"},
    {"--live", TAKES_LIVE, "For why, doctor and explain: also ask the real drivers"},
    {"--timeout TIME", TAKES_LIVE | TAKES_APIS | TAKES_COMMAND,
     "For probe, run and --live: how long each driver may take"},
    {"--pass-status", TAKES_COMMAND, "For run: end with the command's own status or signal"},
    {"--no-capture", TAKES_COMMAND, "For run: do not read what the command prints"},
    {"--no-live", TAKES_COMMAND, "For run: do not ask the real drivers after a failure"},
    {"-y, --yes", TAKES_YES, "For fix and undo: do not ask, except before a package manager's command"},
    {"--dry-run", TAKES_REPAIRS, "For fix: show the plans, and change nothing"},
    {"--shell", TAKES_REPAIRS, "For fix: print variables for eval; also --shell=fish and --shell=csh"},
    {"--list", TAKES_LIST, "For undo: list the fixes on record. For snapshot: what a FILE holds"},
    {"-o, --output FILE", TAKES_OUTPUT, "For snapshot: where to write it; - is standard output"},
    {"--keep-names", TAKES_OUTPUT, "For snapshot: leave the names of the user and the host in"},
    {"--since TIME", TAKES_SINCE, "For history: 2h, 3d, today, yesterday or 2026-03-14 09:30"},
    {"--format FORMAT", TAKES_MONITORING, "For doctor: text, json, prometheus, nagios or npd"},
    {"--blocking", TAKES_MONITORING, "For doctor: only the faults that make the host unfit for GPU work"},
    {"-v, --verbose", 0, "Show all: each path tried, the dependency tree, what was not checked"},
    {"--json", 0, "Print the answer as JSON"},
    {"--version", 0, "Print the version"},
    {"-h, --help", 0, "Print this help"},
};

static void print_options(unsigned takes) {
    puts("\nOptions:");
    FOR_ROWS (option, options)
        if (!option->needed || (option->needed & takes))
            printf("  %-*s %s\n", USAGE_WIDTH, option->usage, option->summary);
}

static void print_overall_help(void) {
    puts("Usage: gpulibctl [OPTIONS] [COMMAND]\n"
         "\n"
         "Says why a program does not get the GPU, and what repairs it.\n"
         "Without a command it runs doctor.\n"
         "\n"
         "Commands:");
    FOR_ROWS (topic, topics)
        printf("  %s %-*s %s\n", topic->name, USAGE_WIDTH - 1 - (int)strlen(topic->name), topic->operands,
               topic->summary);
    print_options(~0U);
    puts("\nExit status: 0 no error was found, 1 one was, 2 bad usage or no answer.\n"
         "\n"
         "Examples:");
    FOR_ROWS (topic, topics)
        if (topic->details)
            printf("  gpulibctl %s %s\n", topic->name, topic->examples[0]);
}

void print_help(const Command *command) {
    FOR_ROWS (topic, topics) {
        if (!command || !streq(topic->name, command->name))
            continue;
        printf("Usage: gpulibctl %s [OPTIONS]%s%s\n\n%s\n", topic->name, *topic->operands ? " " : "",
               topic->operands, topic->summary);
        if (topic->details)
            printf("\n%s\n", topic->details);
        print_options(command->takes);
        if (topic->examples)
            puts("\nExamples:");
        FOR_STRINGS (example, topic->examples)
            printf("  gpulibctl %s %s\n", topic->name, example);
        return;
    }
    print_overall_help();
}

const char *command_like(const char *word) {
    const char *best = NULL;
    size_t best_distance = MAX(typos_allowed(word), 1) + 1;
    FOR_ROWS (topic, topics) {
        size_t distance =
            strlen(word) > 2 && starts_with(topic->name, word) ? 0 : edit_distance(word, topic->name);
        if (distance < best_distance) {
            best = topic->name;
            best_distance = distance;
        }
    }
    return best;
}
