#include "inquiry/inquiry.h"

#include "base/path.h"
#include "catalog/families.h"
#include "health/container.h"
#include "loader/program.h"

typedef struct PythonPackages {
    const Python *python;
    Packages packages;
} PythonPackages;

/* True for every variant. */
typedef struct MachineFacts {
    /* By the first question's word. */
    bool has_foreign_root;
    Environment environment;
    const Machine *machine;
    const Gpus *gpus;
    VEC(PythonPackages) packages;
} MachineFacts;

/* True while the architecture and the extra directories stay. */
typedef struct LoaderFacts {
    const Glibc *glibc;
    const Index *index;
} LoaderFacts;

/* True while the current directory and the variables stay, apart from the loader's own. */
typedef struct CallerFacts {
    const EnvironmentModules *modules;
    const Python *python;
    bool python_sought;
} CallerFacts;

void inquiry_refuse_named_paths(const Inquiry *inquiry, Strings indexed) {
    const Question *question = &inquiry->question;
    if (question->program || (question->name && has_slash(question->name)))
        host_refuse(inquiry->host, question->program ? question->program : question->name);

    const char *preloads = environment_get(question->environment, "LD_PRELOAD");
    if (preloads && has_slash(preloads))
        host_refuse(inquiry->host, "LD_PRELOAD");

    const char *list = environment_get(question->environment, "LD_LIBRARY_PATH");
    Strings directories = is_empty(list) ? (Strings){0} : text_split(inquiry->arena, list, ":;");
    FOR_EACH (directory, directories)
        if (!strings_contain(indexed, path_strip_slashes(inquiry->arena, directory)))
            host_refuse(inquiry->host, directory);
}

static const Architecture *architecture_of_system(Host *host) {
    if (!host_options(host)->foreign)
        return host_architecture(host);
    FOR_STRINGS (path, STRINGS("/bin/sh", "/usr/bin/env")) {
        const ElfFile *elf = library_open(host, path, ELF_HEADERS).elf;
        if (elf && elf->architecture)
            return elf->architecture;
    }

    const Architecture *architecture = host_architecture(host);
    for (size_t i = 0; architecture && !glibc_for(host, architecture)->file.elf; i++)
        architecture = architecture_at(i);
    return architecture ? architecture : host_architecture(host);
}

static bool is_program(const Library *file) {
    return file->elf && !file->elf->defect && elf_is_program(file->elf);
}

/* A program that is itself the question is started as the target's is, not opened by it. */
static void take_targets_view(Host *host, Question *question) {
    const Target *target = question->target;
    question->callers_environment = question->environment;
    /* Where the caller finds it, a process that lacks the caller's variables could. */
    question->likely_directories =
        text_words(host_arena(host), environment_get(question->environment, "LD_LIBRARY_PATH") ?: "", ":;");
    question->environment = target->environment;
    Library asked = question->name && has_slash(question->name)
                        ? program_open(host, question->name, target->environment, ELF_HEADERS)
                        : (Library){0};
    if (question->program || is_program(&asked))
        return;

    const char *path = target->program && !has_slash(target->program)
                           ? program_on_path(host, target->program, target->environment)
                           : target->program;
    Library program = path ? program_open(host, path, target->environment, ELF_HEADERS) : (Library){0};
    question->program = is_program(&program) ? path : NULL;
    FOR_EACH (directory, target->old_run_path)
        strings_add(host_arena(host), &question->last_resort, directory);
    FOR_EACH (library, target->loaded)
        if (!question->program)
            strings_add(host_arena(host), &question->last_resort, path_dirname(host_arena(host), library));
    question->loaded = target->loaded;
    question->is_observed = target->pid;
}

/* A shell completes the path as it is outside. */
static const char *inside_root(Host *host, const char *root, const char *path) {
    const char *below = path ? path_below(path, root) : NULL;
    return below && !host_entry(host, path) ? path_join(host_arena(host), "/", below) : path;
}

/* A script without an interpreter of its own, or the name that `conda activate` takes. */
static const Python *python_meant_by(Host *host, Environment environment, const char *word) {
    if (matches_any(word, STRINGS("*.py", "*.ipynb")))
        return host_exists(host, word) ? python_in_use(host, environment) : NULL;
    return has_slash(word) || host_exists(host, word) ? NULL : python_of_conda_name(host, word, environment);
}

/* Turns a program that names an environment into its interpreter. */
static void take_named_python(Host *host, Question *question) {
    if (!question->program || host_options(host)->public_only)
        return;
    const char *path = question->program;
    if (!has_slash(path) && !host_directory(host, path))
        path = program_on_path(host, path, question->environment) ?: path;
    if (!host_directory(host, path))
        path = program_open(host, path, question->environment, ELF_HEADERS).path;

    const Python *python =
        python_at(host, path, question->environment, question->target ? "from its program" : "from --for");
    bool is_interpreter = python && !host_directory(host, path);
    python = python ? python : python_meant_by(host, question->environment, path);
    if (!python)
        return;
    question->python = python;
    question->python_is_named = true;
    if (python->lacks_python)
        question->program = NULL;
    else if (!is_interpreter)
        question->program = python->interpreter ?: path_join(host_arena(host), python->prefix, "bin/python");
}

const Inquiry *inquiry_begin(Host *host, Question question) {
    Arena *arena = host_arena(host);
    if (question.target)
        take_targets_view(host, &question);
    if (question.root) {
        question.name = inside_root(host, question.root, question.name);
        question.program = inside_root(host, question.root, question.program);
    }
    take_named_python(host, &question);

    bool has_foreign_root = question.target && question.target->foreign;
    return ARENA_NEW(arena, Inquiry, host, arena, question, architecture_of_system(host),
                     ARENA_NEW(arena, MachineFacts, has_foreign_root, question.environment),
                     arena_alloc(arena, 1, sizeof(LoaderFacts)), arena_alloc(arena, 1, sizeof(CallerFacts)));
}

static const Inquiry *variant_of(const Inquiry *base, Host *host, Question question) {
    Arena *arena = base->arena;
    Inquiry *variant = arena_copy(arena, base, sizeof(*base));
    variant->host = host;
    variant->question = question;
    if (question.architecture != base->question.architecture ||
        !strings_equal(question.extra_directories, base->question.extra_directories))
        variant->of_loader = arena_alloc(arena, 1, sizeof(LoaderFacts));
    if (host != base->host ||
        !environment_equals(question.environment, base->question.environment, STRINGS("LD_*")))
        variant->of_caller = arena_alloc(arena, 1, sizeof(CallerFacts));
    return variant;
}

const Inquiry *inquiry_vary(const Inquiry *inquiry, Question question) {
    return variant_of(inquiry, inquiry->host, question);
}

const Inquiry *inquiry_about(const Inquiry *inquiry, const char *name) {
    Question question = inquiry->question;
    question.name = name;
    return inquiry_vary(inquiry, question);
}

const Inquiry *inquiry_in_directory(const Inquiry *inquiry, const char *directory) {
    if (!directory || streq_ptr(directory, host_options(inquiry->host)->directory))
        return inquiry;
    return variant_of(inquiry, host_in_directory(inquiry->host, directory), inquiry->question);
}

const Inquiry *inquiry_for_program(const Inquiry *inquiry, const char *program) {
    Question question = inquiry->question;
    question.program = program;
    take_named_python(inquiry->host, &question);
    return inquiry_vary(inquiry, question);
}

const Inquiry *inquiry_with_python(const Inquiry *inquiry, const Python *python) {
    /* Of two views of one environment, the one that shows more sites is better. */
    const Python *known = inquiry->question.python;
    if (!python || (known && streq(known->prefix, python->prefix) && known->sites.n >= python->sites.n))
        return inquiry;
    Question question = inquiry->question;
    question.python = python;
    return inquiry_vary(inquiry, question);
}

bool inquiry_can_run(const Inquiry *inquiry, const Architecture *architecture) {
    return architecture == inquiry->native || streq_ptr(inquiry->native->companion, architecture->name);
}

const Architecture *inquiry_architecture(const Inquiry *inquiry) {
    return inquiry->question.architecture ? inquiry->question.architecture : inquiry->native;
}

const Glibc *inquiry_ldconfig_glibc(const Inquiry *inquiry) {
    bool native = inquiry_architecture(inquiry) == inquiry->native;
    return native ? inquiry_glibc(inquiry) : glibc_for(inquiry->host, inquiry->native);
}

const Glibc *inquiry_glibc(const Inquiry *inquiry) {
    LoaderFacts *facts = inquiry->of_loader;
    if (!facts->glibc)
        facts->glibc = glibc_for(inquiry->host, inquiry_architecture(inquiry));
    return facts->glibc;
}

Process *inquiry_plain_process(const Inquiry *inquiry) {
    return process_start(inquiry->host, &(Launch){.glibc = inquiry_glibc(inquiry),
                                                  .environment = inquiry->question.environment});
}

const Index *inquiry_index(const Inquiry *inquiry) {
    LoaderFacts *facts = inquiry->of_loader;
    if (!facts->index) {
        Index index = index_build(inquiry->host, inquiry_glibc(inquiry), inquiry->question.extra_directories);
        facts->index = arena_copy(inquiry->arena, &index, sizeof(index));
    }
    return facts->index;
}

const Machine *inquiry_machine(const Inquiry *inquiry) {
    MachineFacts *facts = inquiry->of_machine;
    if (!facts->machine) {
        Machine machine = machine_read(inquiry->host);
        machine.container = container_of(inquiry->host, facts->environment, machine.wsl);
        if (!machine.container && facts->has_foreign_root)
            machine.container = &container_kinds[CONTAINER_UNKNOWN];
        machine.visible_devices = environment_get(facts->environment, "NVIDIA_VISIBLE_DEVICES");
        machine.driver_capabilities = environment_get(facts->environment, "NVIDIA_DRIVER_CAPABILITIES");
        facts->machine = arena_copy(inquiry->arena, &machine, sizeof(machine));
    }
    return facts->machine;
}

const Gpus *inquiry_gpus(const Inquiry *inquiry) {
    MachineFacts *facts = inquiry->of_machine;
    if (!facts->gpus) {
        Gpus gpus = machine_gpus(inquiry->host, inquiry_machine(inquiry));
        facts->gpus = arena_copy(inquiry->arena, &gpus, sizeof(gpus));
    }
    return facts->gpus;
}

const PackageManager *inquiry_package_manager(const Inquiry *inquiry) {
    return package_manager_of(machine_system(inquiry->host).distribution);
}

EnvironmentModules inquiry_modules(const Inquiry *inquiry) {
    CallerFacts *facts = inquiry->of_caller;
    if (!facts->modules) {
        EnvironmentModules modules = environment_modules(inquiry->host, inquiry->question.environment);
        facts->modules = arena_copy(inquiry->arena, &modules, sizeof(modules));
    }
    return *facts->modules;
}

const Python *inquiry_consulted_python(const Inquiry *inquiry) {
    return inquiry->question.python ?: inquiry->of_caller->python;
}

const Python *inquiry_python(const Inquiry *inquiry) {
    CallerFacts *facts = inquiry->of_caller;
    if (!inquiry->question.python && !inquiry->question.unattended && !facts->python_sought) {
        facts->python = python_in_use(inquiry->host, inquiry->question.environment);
        facts->python_sought = true;
    }
    return inquiry_consulted_python(inquiry);
}

const Python *inquiry_python_for(const Inquiry *inquiry, const char *library) {
    bool could_supply =
        (family_of(library) || framework_with_library(library)) && !has_role(library, ROLE_NVIDIA_DRIVER);
    return could_supply ? inquiry_python(inquiry) : inquiry->question.python;
}

Packages inquiry_packages(const Inquiry *inquiry) {
    const Python *python = inquiry_python(inquiry);
    MachineFacts *facts = inquiry->of_machine;
    if (!python)
        return (Packages){0};
    FOR_EACH (known, facts->packages)
        if (strings_equal(known.python->sites, python->sites))
            return known.packages;
    VEC_PUSH(inquiry->arena, facts->packages, (PythonPackages){python, packages_of(inquiry->host, python)});
    return VEC_LAST(facts->packages).packages;
}
