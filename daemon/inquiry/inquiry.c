#include "inquiry/inquiry.h"

#include "base/path.h"
#include "inquiry/python-view.h"
#include "loader/program.h"

void inquiry_refuse_named_paths(Inquiry *inquiry, Strings indexed) {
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

Inquiry inquiry_begin(Host *host, Question question) {
    if (question.target && question.environment.items != question.target->environment.items)
        take_targets_view(host, &question);
    if (question.root) {
        question.name = inside_root(host, question.root, question.name);
        question.program = inside_root(host, question.root, question.program);
    }
    Inquiry inquiry = {.host = host,
                       .arena = host_arena(host),
                       .question = question,
                       .native = architecture_of_system(host)};
    take_named_python(&inquiry);
    return inquiry;
}

bool inquiry_can_run(const Inquiry *inquiry, const Architecture *architecture) {
    return architecture == inquiry->native || streq_ptr(inquiry->native->companion, architecture->name);
}

const Architecture *inquiry_architecture(const Inquiry *inquiry) {
    return inquiry->question.architecture ? inquiry->question.architecture : inquiry->native;
}

const Glibc *inquiry_glibc(Inquiry *inquiry) {
    if (!inquiry->plain_glibc)
        inquiry->plain_glibc = glibc_for(inquiry->host, inquiry_architecture(inquiry));
    return inquiry->plain_glibc;
}

const Index *inquiry_index(Inquiry *inquiry) {
    if (!inquiry->index) {
        Index index = index_build(inquiry->host, inquiry_glibc(inquiry), inquiry->question.extra_directories);
        inquiry->index = arena_copy(inquiry->arena, &index, sizeof(index));
    }
    return inquiry->index;
}

const Machine *inquiry_machine(Inquiry *inquiry) {
    if (!inquiry->machine) {
        Machine machine = machine_read(inquiry->host);
        machine.container |=
            (inquiry->question.target && inquiry->question.target->foreign) ||
            !is_empty(environment_get(inquiry->question.environment, "KUBERNETES_SERVICE_HOST"));
        inquiry->machine = arena_copy(inquiry->arena, &machine, sizeof(machine));
    }
    return inquiry->machine;
}

const Gpus *inquiry_gpus(Inquiry *inquiry) {
    if (!inquiry->gpus) {
        Gpus gpus = machine_gpus(inquiry->host, inquiry_machine(inquiry));
        inquiry->gpus = arena_copy(inquiry->arena, &gpus, sizeof(gpus));
    }
    return inquiry->gpus;
}

const Glibc *inquiry_ldconfig_glibc(Inquiry *inquiry) {
    bool native = inquiry_architecture(inquiry) == inquiry->native;
    return native ? inquiry_glibc(inquiry) : glibc_for(inquiry->host, inquiry->native);
}

EnvironmentModules inquiry_modules(Inquiry *inquiry) {
    if (!inquiry->modules) {
        EnvironmentModules modules = environment_modules(inquiry->host, inquiry->question.environment);
        inquiry->modules = arena_copy(inquiry->arena, &modules, sizeof(modules));
    }
    return *inquiry->modules;
}
