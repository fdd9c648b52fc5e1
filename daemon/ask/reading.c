#include "ask/reading.h"

#include "ask/compilers.h"
#include "ask/package.h"
#include "ask/wheel.h"
#include "attempt/attempt.h"
#include "base/path.h"
#include "catalog/families.h"
#include "inquiry/list.h"
#include "inquiry/report.h"
#include "loader/icd.h"
#include "loader/plugins.h"
#include "loader/program.h"
#include "loader/search.h"

/* HIP needs the HSA runtime, so it is the longer chain. */
static const char *rocm_library(const Inquiry *inquiry) {
    ListedLibraries libraries = list_host_libraries(inquiry);
    FOR_STRINGS (pattern, STRINGS("libamdhip64.so.*", "libhsa-runtime64.so.*"))
        FOR_EACH (library, libraries)
            if (library.wins && library.asked_for && matches_any(library.name, STRINGS(pattern)))
                return library.name;
    const char *top = loader_variable(inquiry->host, inquiry->question.environment, "ROCM_PATH");
    Strings own = host_glob_in(inquiry->host, is_empty(top) ? "/opt/rocm" : top, "lib/libamdhip64.so.[0-9]");
    return own.n > 0 ? own.items[0] : api_facts(API_ROCM)->loader;
}

const Inquiry *inquiry_about_api(const Inquiry *inquiry, Api api) {
    Question question = inquiry->question;
    question.api = question.is_survey ? API_NONE : api;
    question.name = api == API_ROCM ? rocm_library(inquiry) : api_facts(api)->loader;
    return inquiry_vary(inquiry, question);
}

/* `loader` is the soname of the library that opens the file. */
typedef struct PluginPlace {
    const char *path;
    const char *loader;
} PluginPlace;

static PluginPlace place_by_name(const Inquiry *inquiry, const Process *plain) {
    const char *name = NULL;
    PluginKind kind = plugin_kind_of(inquiry->arena, inquiry->question.name, &name);
    if (kind == PLUGIN_COUNT || !plugin_rule(kind)->directories)
        return (PluginPlace){0};

    const char *const *loaders = kind == PLUGIN_DRI
                                     ? STRINGS("libGLX_mesa.so.0", "libEGL_mesa.so.0", "libGL.so.1")
                                     : STRINGS(api_facts(plugin_rule(kind)->api)->loader);
    FOR_STRINGS (soname, loaders) {
        const Library *loader = search_winner(plain, soname);
        Strings paths = loader
                            ? plugin_paths(inquiry->host, kind, loader, inquiry->question.environment, name)
                            : (Strings){0};
        FOR_EACH (path, paths)
            if (has_slash(path) && host_entry(inquiry->host, path))
                return (PluginPlace){path, soname};
    }
    return (PluginPlace){0};
}

static PluginPlace place_by_manifest(const Inquiry *inquiry, const Process *plain) {
    FOR_APIS (api) {
        const Library *library = stack_of_manifest(api, inquiry->question.name, NULL)
                                     ? search_winner(plain, api_facts(api)->loader)
                                     : NULL;
        if (!library)
            continue;
        IcdLoader loader = icd_loader_identify(inquiry->host, api, library);
        Registrations registrations =
            icd_registrations(inquiry->host, &loader, inquiry->question.environment);
        FOR_EACH (registration, registrations) {
            const char *path = registration.manifest.library;
            if (path && has_slash(path) && streq(path_basename(path), inquiry->question.name) &&
                host_exists(inquiry->host, path))
                return (PluginPlace){path, api_facts(api)->loader};
        }
    }
    return (PluginPlace){0};
}

static bool may_be_plugin(Arena *arena, const char *file) {
    const char *name = NULL;
    FOR_APIS (api)
        if (stack_of_manifest(api, file, NULL))
            return true;
    return plugin_kind_of(arena, file, &name) != PLUGIN_COUNT;
}

static bool is_found_by_loader(const Inquiry *asked) {
    return attempt_run(asked, ELF_HEADERS)->load.closure.n > 0;
}

static const Inquiry *as_api(const Inquiry *asked, Answer *answer) {
    Api api = api_named(asked->question.name);
    if (!api)
        return NULL;
    const Inquiry *inquiry = inquiry_about_api(asked, api);
    report_reading(answer, "the name of an API, which programs reach through %s", inquiry->question.name);
    return inquiry;
}

static const Inquiry *as_plugin(const Inquiry *asked, Answer *answer) {
    if (!may_be_plugin(asked->arena, asked->question.name) || is_found_by_loader(asked))
        return NULL;
    const Process *plain = inquiry_plain_process(asked);
    PluginPlace place = place_by_name(asked, plain);
    place = place.path ? place : place_by_manifest(asked, plain);
    if (!place.path)
        return NULL;
    report_reading(answer, "a driver that %s opens by its path", place.loader);
    return inquiry_about(asked, place.path);
}

/* A library need not have ".so" in its name. */
static const Inquiry *as_library(const Inquiry *asked, Answer *answer) {
    (void)answer;
    return is_found_by_loader(asked) ? asked : NULL;
}

static const Inquiry *as_command(const Inquiry *asked, Answer *answer, bool takes_scripts) {
    Question question = asked->question;
    const char *path = program_on_path(asked->host, question.name, question.environment);
    Library file = path ? library_open(asked->host, path, ELF_HEADERS) : (Library){0};
    if (!path || (is_script(&file) && !takes_scripts))
        return NULL;
    report_reading(answer, "a command on PATH");
    /* It is started, not opened by another program. */
    question.name = path;
    question.program = NULL;
    question.loaded = (Strings){0};
    return inquiry_vary(asked, question);
}

static const Inquiry *as_program(const Inquiry *asked, Answer *answer) {
    return as_command(asked, answer, false);
}

static const Inquiry *as_script(const Inquiry *asked, Answer *answer) {
    return as_command(asked, answer, true);
}

/* "cudnn" is the copy that the user's programs get: the active environment's, or else the loader's. */
static const Inquiry *as_product(const Inquiry *asked, Answer *answer) {
    const char *stem = arena_printf(asked->arena, "lib%s", asked->question.name);
    if (strpbrk(stem, "*?[\\"))
        return NULL;
    ListedLibraries libraries = list_libraries(asked, arena_printf(asked->arena, "%s.so*", stem));
    const ListedLibrary *best = NULL;
    for (size_t i = 0; i < libraries.n; i++) {
        const ListedLibrary *library = &libraries.items[i];
        bool is_better = !best || (!best->environment && (library->environment || library->wins));
        if (library->asked_for && is_better)
            best = library;
    }
    if (!best)
        return NULL;
    report_reading(answer, "the library %s", best->name);
    return inquiry_about(asked, best->environment ? best->path : best->name);
}

static const Inquiry *as_directory(const Inquiry *asked, Answer *answer) {
    (void)answer;
    const char *name = asked->question.name;
    return streq(name, ".") || streq(name, "..")
               ? inquiry_about(asked, arena_printf(asked->arena, "%s/", name))
               : NULL;
}

static const Inquiry *as_file_here(const Inquiry *asked, Answer *answer) {
    Host *host = asked->host;
    if (!host_options(host)->directory)
        return NULL;
    host_refuse(host, "the current directory");
    const char *path = path_join(asked->arena, ".", asked->question.name);
    Library file = host_refusal(host) ? (Library){0} : library_open(host, path, ELF_HEADERS);
    bool is_program = file.elf && (is_script(&file) || (!file.elf->defect && elf_is_program(file.elf)));
    if (!is_program && !(file.node && bundle_at(host, path).program))
        return NULL;
    report_reading(answer, "a program in the current directory");
    return inquiry_about(asked, path);
}

typedef enum NameForm {
    FORM_WORD = 1 << 0,    /* torch */
    FORM_LIBRARY = 1 << 1, /* libcuda.so.1 */
    FORM_PATH = 1 << 2,    /* anything with a slash */
} NameForm;

/* The first that fits counts. Each has one of the two functions, which calls report_reading() if it fits. */
static const struct {
    unsigned forms;
    /* The question that the name stands for, or NULL. */
    const Inquiry *(*restate)(const Inquiry *asked, Answer *answer);
    /* Whether it has written the whole answer, with its verdict. What one that has not adds is kept. */
    bool (*answer)(const Inquiry *asked, Answer *answer);
} readings[] = {
    {FORM_WORD, as_directory},
    {FORM_WORD, as_api},
    {FORM_WORD, .answer = why_compiler},
    {FORM_LIBRARY, as_plugin},
    {FORM_WORD, as_library},
    {FORM_WORD, as_program},
    {FORM_WORD, .answer = why_package},
    /* A script comes after a Python package, since a package's command often has the package's name. */
    {FORM_WORD, as_script},
    {FORM_WORD | FORM_PATH, .answer = answer_wheel},
    {FORM_WORD, as_product},
    {FORM_WORD, as_file_here},
};

const Inquiry *read_name(const Inquiry *asked, Answer *answer) {
    const Question *question = &asked->question;
    /* A program that has passed this very name to dlopen() gets what the search gives. A running target has
     * passed nothing, and may be asked about an API. */
    if (question->is_observed || question->unattended)
        return (question->target ? as_api(asked, answer) : NULL) ?: asked;

    NameForm form = has_slash(question->name)         ? FORM_PATH
                    : is_library_name(question->name) ? FORM_LIBRARY
                                                      : FORM_WORD;
    size_t n_unseen = host_blind_spots(asked->host).n;
    FOR_ROWS (reading, readings) {
        if (!(reading->forms & form))
            continue;
        const Inquiry *inquiry = reading->restate ? reading->restate(asked, answer) : NULL;
        if (inquiry || (reading->answer && reading->answer(asked, answer)))
            return inquiry;
    }
    /* It may be a command or a package that could not be seen. */
    if (form == FORM_WORD && host_blind_spots(asked->host).n > n_unseen) {
        answer->verdict = VERDICT_UNKNOWN;
        return NULL;
    }
    return asked;
}
