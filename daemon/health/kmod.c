#include "health/kmod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text.h"

enum {
    CHILD_SECONDS_MAX = 8,
};

#define KMOD(function) ((typeof(&function))symbol(#function))

typedef struct Request {
    const char *const *directories;
    const char *subject;
} Request;

typedef void Worker(const Request *request, void *result);

/* The rest of this section runs in the child, which frees nothing and ends at the first trouble. */
static void *symbol(const char *name) {
    void *library = dlopen("libkmod.so.2", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        _exit(EXIT_FAILURE);
    return function;
}

static struct kmod_ctx *new_context(const char *const *directories) {
    struct kmod_ctx *context = KMOD(kmod_new)(NULL, directories);
    if (!context)
        _exit(EXIT_FAILURE);
    KMOD(kmod_set_log_priority)(context, 0);
    return context;
}

static void read_file(const Request *request, void *result) {
    KmodFile *file = result;
    struct kmod_module *module = NULL;
    struct kmod_list *list = NULL;
    if (KMOD(kmod_module_new_from_path)(new_context((const char *[]){NULL}), request->subject, &module) < 0 ||
        KMOD(kmod_module_get_info)(module, &list) < 0)
        _exit(EXIT_FAILURE);

    for (struct kmod_list *entry = list; entry; entry = KMOD(kmod_list_next)(list, entry)) {
        const char *key = KMOD(kmod_module_info_get_key)(entry);
        const char *value = KMOD(kmod_module_info_get_value)(entry);
        if (streq(key, "version"))
            snprintf(file->version, sizeof(file->version), "%s", value);
        else if (streq(key, "license"))
            snprintf(file->license, sizeof(file->license), "%s", value);
        file->has_signature |= streq(key, "sig_id");
    }
}

/* `values` are shell patterns, or NULL for a rule that has no value. */
static bool has_rule(struct kmod_config_iter *rules, const char *name, const char *const *values) {
    while (rules && KMOD(kmod_config_iter_next)(rules))
        if (streq(KMOD(kmod_config_iter_get_key)(rules), name))
            return !values || matches_any(KMOD(kmod_config_iter_get_value)(rules), values);
    return false;
}

static void read_rules(const Request *request, void *result) {
    struct kmod_ctx *context = new_context(request->directories);
    *(KmodRules *)result = (KmodRules){
        .blacklisted = has_rule(KMOD(kmod_config_get_blacklists)(context), request->subject, NULL),
        /* Debian's own install line is how its renamed module gets loaded. */
        .install_does_nothing = has_rule(
            KMOD(kmod_config_get_install_commands)(context), request->subject,
            STRINGS("false*", "true*", "/bin/false*", "/bin/true*", "/usr/bin/false*", "/usr/bin/true*")),
        .aliased_to_nothing =
            has_rule(KMOD(kmod_config_get_aliases)(context), request->subject, STRINGS("off", "null")),
    };
}

static bool run_in_child(Worker *work, const Request *request, void *result, size_t size) {
    int ends[2];
    memset(result, 0, size);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;

    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS_MAX);
        work(request, result);
        _exit(write(ends[1], result, size) == (ssize_t)size ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[1]);
    ssize_t got = child > 0 ? TEMP_FAILURE_RETRY(read(ends[0], result, size)) : 0;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return got == (ssize_t)size;
}

bool kmod_read_file(const char *path, KmodFile *ret) {
    return run_in_child(read_file, &(Request){.subject = path}, ret, sizeof(*ret));
}

bool kmod_read_rules(const char *const *directories, const char *name, KmodRules *ret) {
    return run_in_child(read_rules, &(Request){directories, name}, ret, sizeof(*ret));
}
