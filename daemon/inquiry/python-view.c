#include "inquiry/python-view.h"

#include "attempt/attempt.h"
#include "base/path.h"
#include "catalog/families.h"
#include "index/prefixes.h"
#include "loader/program.h"

enum {
    REQUIRED_PACKAGES_MAX = 32,
    SUPPLIERS_MAX = 32,
};

static const char *const kind_names[] = {
    [PYTHON_VIRTUAL] = "virtual environment",
    [PYTHON_UV] = "uv environment",
    [PYTHON_CONDA] = "conda environment",
    [PYTHON_SYSTEM] = "installation",
};

static void use(Inquiry *inquiry, const Python *python) {
    if (inquiry->python && python && streq(inquiry->python->prefix, python->prefix) &&
        inquiry->python->sites.n >= python->sites.n)
        return;
    inquiry->python = python;
    inquiry->packages = NULL;
    inquiry->python_sought = true;
}

bool take_python_around(Inquiry *inquiry, const char *path, const char *found_by) {
    const Python *python = python_around(inquiry->host, path, inquiry->question.environment, found_by);
    if (python)
        use(inquiry, python);
    return python;
}

const Python *inquiry_python(Inquiry *inquiry) {
    const Question *question = &inquiry->question;
    if (!inquiry->python_sought && !question->unattended)
        use(inquiry, python_in_use(inquiry->host, question->environment));
    return inquiry->python;
}

Packages inquiry_packages(Inquiry *inquiry) {
    if (!inquiry->packages && inquiry_python(inquiry)) {
        Packages packages = packages_of(inquiry->host, inquiry->python);
        inquiry->packages = arena_copy(inquiry->arena, &packages, sizeof(packages));
    }
    return inquiry->packages ? *inquiry->packages : (Packages){0};
}

/* A script without an interpreter of its own, or the name that `conda activate` takes. */
static const Python *python_meant_by(Inquiry *inquiry, const char *word) {
    Environment environment = inquiry->question.environment;
    if (matches_any(word, STRINGS("*.py", "*.ipynb")))
        return host_exists(inquiry->host, word) ? python_in_use(inquiry->host, environment) : NULL;
    return has_slash(word) || host_exists(inquiry->host, word)
               ? NULL
               : python_of_conda_name(inquiry->host, word, environment);
}

void take_named_python(Inquiry *inquiry) {
    Question *question = &inquiry->question;
    Host *host = inquiry->host;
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
    python = python ? python : python_meant_by(inquiry, path);
    if (!python)
        return;

    use(inquiry, python);
    inquiry->python_is_named = true;
    if (!is_interpreter)
        question->program = python->interpreter ?: path_join(inquiry->arena, python->prefix, "bin/python");
}

static Strings all_wheel_directories(Inquiry *inquiry) {
    Strings all = {0};
    FOR_EACH (site, inquiry->python->sites) {
        Strings directories = wheel_directories(inquiry->host, site);
        FOR_EACH (directory, directories)
            VEC_PUSH(inquiry->arena, all, directory);
    }
    return all;
}

static void add_preludes(Inquiry *inquiry, const Package *package, bool only_global) {
    Strings entries = package_entries(inquiry->host, package);
    FOR_EACH (entry, entries) {
        bool global = matches_any(path_basename(entry), STRINGS(package->facts->global_entry));
        if (global || !only_global)
            VEC_PUSH(inquiry->arena, inquiry->question.preludes, (Prelude){entry, global});
    }
}

/* Python code often opens a package's own libraries by path, and those of the packages that it requires.
 * Files cannot show that, so it is assumed, except for CUDA's wheels, which most packages leave to the
 * loader. */
static void allow_preloading(Inquiry *inquiry, const Package *package, Strings *visited) {
    Question *question = &inquiry->question;
    if (visited->n >= REQUIRED_PACKAGES_MAX || !strings_add(inquiry->arena, visited, package->name))
        return;
    FOR_EACH (file, package->files) {
        strings_add(inquiry->arena, &question->last_resort, path_dirname(inquiry->arena, file.path));
        if (package == question->package && starts_with(path_basename(file.path), "lib") &&
            question->suppliers.n < SUPPLIERS_MAX)
            VEC_PUSH(inquiry->arena, question->suppliers, file.path);
    }

    Requirements requirements = package_requirements(inquiry->host, package);
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (other, packages) {
        bool is_required = starts_with(package->name, "tensorrt") && starts_with(other->name, "tensorrt");
        FOR_EACH (requirement, requirements)
            is_required |= streq(requirement.name, other->name);
        bool is_cudas = starts_with(other->name, "nvidia-") && is_library_wheel(other->name) &&
                        !starts_with(package->name, "lib");
        if (is_required && other->files.n > 0 && !is_cudas && !other->facts->libraries)
            allow_preloading(inquiry, other, visited);
    }
}

void view_as_package(Inquiry *inquiry, const Package *package, const char *library) {
    Question *question = &inquiry->question;
    const Package *framework = framework_of(inquiry->host, inquiry_packages(inquiry), package, library);
    question->program = question->program ?: inquiry->python->interpreter;
    question->package = package;
    question->framework = framework;
    question->preludes = (Preludes){0};
    if (framework)
        add_preludes(inquiry, framework, false);
    if (package && package != framework && package->facts->global_entry)
        add_preludes(inquiry, package, true);

    question->finds_wheels =
        (package && package->facts->finds_wheels) || (framework && framework->facts->finds_wheels);
    question->last_resort = question->finds_wheels ? all_wheel_directories(inquiry) : (Strings){0};
    question->suppliers = (Strings){0};
    if (package && !package->facts->entries)
        allow_preloading(inquiry, package, &(Strings){0});
}

static bool lies_on_run_path(Host *host, const char *path, const ElfFile *elf, const char *name) {
    Arena *arena = host_arena(host);
    const char *origin = path_dirname(arena, host_absolute(host, path));
    Strings directories = text_words(arena, run_path_at(arena, elf, origin), ":");
    FOR_EACH (directory, directories)
        if (host_exists(host, path_join(arena, directory, name)))
            return true;
    return false;
}

/* One that is part of a framework, or finds its own, has nothing to do with the Python that is in use. */
static bool relies_on_an_import(Host *host, const char *path, const ElfFile *elf) {
    FOR_EACH (need, elf->needs)
        if (framework_with_library(need.name) && !lies_on_run_path(host, path, elf, need.name))
            return !framework_with_library(path_basename(path));
    return false;
}

void take_extensions_view(Inquiry *inquiry) {
    Question *question = &inquiry->question;
    if (!has_slash(question->name) || host_refusal(inquiry->host) || question->preludes.n > 0)
        return;
    const ElfFile *elf = library_open(inquiry->host, question->name, ELF_HEADERS).elf;
    bool is_for_other_program = question->program && !inquiry->python_is_named;
    if (!elf || elf->defect || elf_is_program(elf) || is_for_other_program)
        return;

    /* A process shows its interpreter with the links resolved, which is the system's as a rule. */
    bool is_named = question->program && inquiry->python && inquiry->python->kind != PYTHON_SYSTEM &&
                    !question->is_observed;
    bool around = !is_named && take_python_around(inquiry, question->name, "from the library's path");
    if (!inquiry->python &&
        !(relies_on_an_import(inquiry->host, question->name, elf) && inquiry_python(inquiry)))
        return;

    const Package *package = package_with_file(inquiry->host, inquiry_packages(inquiry), question->name);
    if (around || package || framework_of(inquiry->host, inquiry_packages(inquiry), NULL, question->name))
        view_as_package(inquiry, package, question->name);
    if (question->is_observed) {
        question->preludes = (Preludes){0};
        question->last_resort = question->suppliers = (Strings){0};
    }
}

/* A library such as cuDNN opens its own parts, through its own run path. */
static bool has_reached(Process *process, const char *name) {
    Objects objects = process->objects;
    FOR_EACH (object, objects)
        if (object->found_by &&
            (object_has_name(object, name) ||
             (family_of(name) && family_of(library_name(&object->library)) == family_of(name) &&
              process_open(process, object, name).root->object)))
            return true;
    return false;
}

static bool package_reaches(Inquiry *inquiry, const Package *package, const char *name) {
    Strings entries = package_entries(inquiry->host, package);
    if (entries.n == 0)
        return false;

    Inquiry own = *inquiry;
    own.question.name = entries.items[0];
    own.question.program = own.question.opener = NULL;
    view_as_package(&own, package, entries.items[0]);
    Process *process = attempt_run(&own, (World){own.host, own.question.environment}, ELF_HEADERS)->process;
    FOR_EACH (entry, entries)
        if (process)
            process_open(process, process->program, entry);
    FOR_STRINGS (opened, process && own.question.finds_wheels
                             ? libraries_opened_by(package->name, package->version)
                             : NULL)
        process_open(process, process->program, opened);
    return process && has_reached(process, name);
}

Strings packages_that_reach(Inquiry *inquiry, const char *name) {
    Packages packages = inquiry_packages(inquiry);
    Strings names = {0};
    FOR_EACH (package, packages)
        if (package_reaches(inquiry, package, name))
            VEC_INSERT(inquiry->arena, names, package->facts->libraries ? 0 : names.n, package->name);
    return names;
}

const char *package_with_rival_wheel(Inquiry *inquiry, const char *name) {
    const char *stem = arena_printf(inquiry->arena, "%s.so.", library_stem(inquiry->arena, name));
    const Package *own = inquiry->question.framework ?: inquiry->question.package;
    Packages packages = inquiry_packages(inquiry);
    FOR_EACH (wheel, packages) {
        FOR_EACH (file, wheel->files) {
            const char *rival = path_basename(file.path);
            Strings users =
                is_library_wheel(wheel->name) && starts_with(rival, stem) && !starts_with(rival, name)
                    ? packages_that_reach(inquiry, rival)
                    : (Strings){0};
            FOR_EACH (user, users)
                if (!own || !streq(user, own->name) || own != inquiry->question.package)
                    return user;
        }
    }
    return NULL;
}

void describe_python(const Inquiry *inquiry, Answer *answer) {
    const Python *python = inquiry->python;
    if (python && (python->is_chosen || inquiry->python_mattered))
        VEC_PUSH(inquiry->arena, answer->viewpoint,
                 arena_printf(inquiry->arena, "With the Python %s %s, found %s.", kind_names[python->kind],
                              python->prefix, python->found_by));
}
