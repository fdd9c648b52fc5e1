#include "service/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/path.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "config.h"
#include "host/error-words.h"
#include "host/host.h"

#define CONFIGURATION_FILE "/etc/gpulib/gpulibd.conf"
#define STATE_DIRECTORY "/var/lib/gpulib"

enum {
    CONFIGURATION_BYTES_MAX = 1 << 20,
};

static const char usage[] =
    "Usage: gpulibd [OPTIONS]\n"
    "\n"
    "Watches this host's GPU libraries, and answers questions about them. Ask with gpulibctl.\n"
    "\n"
    "  --socket PATH          The service's socket (" GPULIB_SOCKET_PATH ")\n"
    "  --config FILE          The configuration (" CONFIGURATION_FILE ")\n"
    "  --state-directory DIR  Where the history is kept (" STATE_DIRECTORY ")\n"
    "  --check-config         Report bad lines in the configuration, and exit\n"
    "  --private              Serve the connected socket on descriptor 3, and end with it\n"
    "  --namespace-file FILE  In a sandbox: the file that names the host's mount namespace\n"
    "  --record-namespace     Outside the sandbox: write that file, and exit\n"
    "  --boot-id ID           In a sandbox: this boot's id, as the journal has it\n"
    "  --version              Print the version\n"
    "  -h, --help             Print this help\n"
    "\n"
    "Example, as an ordinary user:\n"
    "  gpulibd --socket ~/gpulib.socket --state-directory ~/.local/state/gpulib &\n"
    "  GPULIB_SOCKET=~/gpulib.socket gpulibctl status\n";

enum {
    FIRST_MODE_OPTION = 0x100,
};

static const struct option long_options[] = {
    {"socket", required_argument, NULL, 's'},
    {"config", required_argument, NULL, 'c'},
    {"state-directory", required_argument, NULL, 'd'},
    {"namespace-file", required_argument, NULL, 'n'},
    {"boot-id", required_argument, NULL, 'b'},
    {"private", no_argument, NULL, FIRST_MODE_OPTION + MODE_PRIVATE},
    {"check-config", no_argument, NULL, FIRST_MODE_OPTION + MODE_CHECK_CONFIGURATION},
    {"record-namespace", no_argument, NULL, FIRST_MODE_OPTION + MODE_RECORD_NAMESPACE},
    /* These two are for the service's own children. */
    {"scan", no_argument, NULL, FIRST_MODE_OPTION + MODE_SCAN},
    {"survey", no_argument, NULL, FIRST_MODE_OPTION + MODE_SURVEY},
    {"version", no_argument, NULL, 'V'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

Options options_parse(Arena *arena, int argc, char **argv) {
    Options options = {MODE_SERVICE, GPULIB_SOCKET_PATH, CONFIGURATION_FILE, STATE_DIRECTORY};
    for (int option; (option = getopt_long(argc, argv, "h", long_options, NULL)) != -1;) {
        switch (option) {
        case 's':
            options.socket = optarg;
            break;
        case 'c':
            options.configuration_file = optarg;
            break;
        case 'd':
            options.state_directory = optarg;
            break;
        case 'n':
            options.namespace_file = optarg;
            break;
        case 'b':
            options.boot_id = optarg;
            break;
        case 'V':
        case 'h':
            fputs(option == 'h' ? usage : "gpulibd " GPULIB_VERSION "\n", stdout);
            return (Options){MODE_DONE};
        case '?':
            return (Options){MODE_BAD_USAGE};
        default:
            options.mode = (Mode)(option - FIRST_MODE_OPTION);
        }
    }

    for (; optind < argc; optind++)
        VEC_PUSH(arena, options.operands, argv[optind]);
    if ((options.mode == MODE_SCAN ? options.operands.n < 3 : options.operands.n > 0) ||
        (options.mode == MODE_RECORD_NAMESPACE && !options.namespace_file)) {
        fputs(usage, stderr);
        options.mode = MODE_BAD_USAGE;
    }
    return options;
}

static void load_file(Host *host, Configuration *configuration, const char *path, bool must_exist) {
    Arena *arena = host_arena(host);
    Span bytes = {0};
    int r = host_read(host, path, CONFIGURATION_BYTES_MAX, &bytes);
    if (r == 0)
        configuration_parse(arena, configuration, path, bytes);
    else if (r != -ENOENT || must_exist)
        VEC_PUSH(arena, configuration->complaints,
                 (Complaint){path, r == -ENXIO ? "Not a regular file" : error_words(-r)});
}

Configuration configuration_load(Arena *arena, const Options *options, const DiskOps *disk) {
    Configuration configuration = configuration_default();
    const char *path = options->configuration_file;
    _cleanup_(host_closep) Host *host = NULL;
    int r =
        host_new(arena, &(HostOptions){.root = "/", .directory = own_directory(arena), .disk = disk}, &host);
    if (r < 0) {
        VEC_PUSH(arena, configuration.complaints, (Complaint){path, strerror(-r)});
        return configuration;
    }

    load_file(host, &configuration, path, !streq(path, CONFIGURATION_FILE));
    Strings drop_ins = host_glob_in(host, arena_printf(arena, "%s.d", path), "*.conf");
    FOR_EACH (drop_in, drop_ins) {
        /* A link to /dev/null switches a drop-in off, as with systemd. */
        const Node *file = host_resolve(host, drop_in).node;
        if (!file || !streq(file->path, "/dev/null"))
            load_file(host, &configuration, drop_in, true);
    }
    return configuration;
}

bool configuration_log_complaints(const Configuration *configuration) {
    _cleanup_(arena_done) Arena arena = {0};
    FOR_EACH (complaint, configuration->complaints)
        log_error("%s: %s", terminal_escape(&arena, complaint.place),
                  terminal_escape(&arena, complaint.text));
    return configuration->complaints.n > 0;
}
