#include "ask/visit.h"

#include "answer/finding.h"
#include "ask/finish.h"
#include "ask/why.h"
#include "attempt/bundle.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/families.h"
#include "image/image.h"
#include "index/conda.h"
#include "index/python-imports.h"
#include "inquiry/python-view.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "loader/search.h"

#define TAR_MAGIC "ustar"
#define IMAGE_NAMES STRINGS("*.tar", "*.tar.*", "*.tgz", "*.oci", "*.sif")

enum {
    TAR_MAGIC_OFFSET = 257,
    LUGGAGE_SHOWN_MAX = 6,
};

static bool is_image(Host *host, const Node *node) {
    if (S_ISDIR(node->mode))
        return image_is_layout(node->path);
    _cleanup_(open_file_done) OpenFile file = {0};
    char magic[sizeof(TAR_MAGIC) - 1];
    return matches_any(node->name, IMAGE_NAMES) ||
           (host_open(host, node, &file) == 0 &&
            span_starts_with(reader_read(file.reader, TAR_MAGIC_OFFSET, magic, sizeof(magic)), TAR_MAGIC));
}

static const Python *environment_around(const Inquiry *here, const char *path) {
    Resolution way = host_resolve(here->host, path);
    for (const Node *above = way.node; above && above != above->parent; above = above->parent) {
        bool is_top = S_ISDIR(above->mode) && (!host_child(here->host, above, "pyvenv.cfg")->error ||
                                               !host_child(here->host, above, "conda-meta")->error);
        if (is_top)
            return python_at(here->host, above->path, here->question.environment, "around the file");
    }
    return NULL;
}

/* Those of the user's site, of PYTHONPATH, and of the system's own Python. */
static void take_loose_sites(Visit *visit) {
    const Python *python = visit->python;
    FOR_EACH (site, python->sites)
        if (python->kind == PYTHON_SYSTEM || !path_below(site, python->prefix))
            VEC_PUSH(visit->here->arena, visit->loose_sites, site);
}

static void take_file(Visit *visit, const char *path) {
    const Inquiry *here = visit->here;
    Environment environment = here->question.environment;
    VEC_PUSH(here->arena, visit->files, path);
    if (visit->python)
        return;

    const Inquiry *view = view_as_extension(inquiry_about(here, path));
    visit->python = view->question.python;
    if (visit->python &&
        (visit->python->kind == PYTHON_SYSTEM ||
         (view->question.package && !path_below(view->question.package->site, visit->python->prefix))))
        take_loose_sites(visit);
    const Python *started =
        python_at(here->host, program_open(here->host, path, environment, ELF_HEADERS).path, environment,
                  "from its interpreter");
    visit->python = visit->python ?: (started && started->kind != PYTHON_SYSTEM ? started : NULL)
                                  ?: environment_around(here, path);
}

static bool take_environment(Visit *visit, const char *path) {
    const Inquiry *here = visit->here;
    const Python *python = host_directory(here->host, path) && !bundle_at(here->host, path).top
                               ? python_at(here->host, path, here->question.environment, "by its name")
                               : NULL;
    if (!python)
        return false;
    visit->python = python;
    visit->is_environment = true;
    if (python->kind == PYTHON_SYSTEM)
        take_loose_sites(visit);
    return true;
}

static const char *take_path(Visit *visit, const char *path) {
    const Inquiry *here = visit->here;
    Resolution way = host_resolve(here->host, path);
    if (!way.node)
        return arena_printf(
            here->arena,
            "%s: %s. --on asks about a file of this machine, and --from about one of the snapshot's", path,
            strerror(way.error));
    _cleanup_(open_file_done) OpenFile file = {0};
    int r = S_ISREG(way.node->mode) ? host_open(here->host, way.node, &file) : 0;
    if (r < 0)
        return arena_printf(here->arena, "%s: %s", path, strerror(-r));

    if (is_image(here->host, way.node)) {
        visit->root = host_absolute(here->host, path);
        visit->name = NULL;
    } else if (take_environment(visit, path)) {
        return NULL;
    } else if (S_ISREG(way.node->mode) || bundle_at(here->host, path).program) {
        visit->name = luggage_path_of(here->host, has_slash(path) ? path : path_join(here->arena, ".", path));
        take_file(visit, visit->name);
    } else {
        return arena_printf(
            here->arena, "%s: it is no program, library, wheel, Python environment or image%s", path,
            S_ISDIR(way.node->mode) ? ". For a directory that is a system's root, give --root" : "");
    }
    return NULL;
}

static bool take_command(Visit *visit, bool takes_scripts) {
    const Inquiry *here = visit->here;
    const char *path = program_on_path(here->host, visit->name, here->question.environment);
    path = path ? program_behind_shim(here->host, path, here->question.environment) ?: path : NULL;
    Library file = path ? library_open(here->host, path, ELF_HEADERS) : (Library){0};
    if (!path || (is_script(&file) && !takes_scripts))
        return false;
    visit->name = luggage_path_of(here->host, path);
    visit->reading = "a command on this shell's PATH";
    take_file(visit, visit->name);
    return true;
}

static bool take_package(Visit *visit) {
    const Inquiry *here = visit->here;
    const Python *python =
        here->question.program && !here->question.python_is_named ? NULL : inquiry_python(here);
    if (!python)
        return false;
    Packages meant = packages_meant_by(here->host, inquiry_packages(here), visit->name);
    if (meant.n == 0 &&
        !(python->kind == PYTHON_CONDA && conda_record(here->host, python->prefix, visit->name).path))
        return false;
    visit->python = python;
    if (meant.n > 0 && (python->kind == PYTHON_SYSTEM || !path_below(meant.items[0]->site, python->prefix)))
        take_loose_sites(visit);
    return true;
}

/* In the order of reading.c. */
static const char *take_word(Visit *visit) {
    const Inquiry *here = visit->here;
    const char *word = visit->name;
    bool is_here = host_exists(here->host, word);
    if (is_here && (ends_with(word, ".whl") || matches_any(word, IMAGE_NAMES)))
        return take_path(visit, word);
    if (api_named(word) || is_library_name(word) || take_command(visit, false) || take_package(visit) ||
        take_command(visit, true))
        return NULL;
    if (is_here || ends_with(word, ".whl") || matches_any(word, IMAGE_NAMES))
        return take_path(visit, word);

    const Python *named = python_of_conda_name(here->host, word, here->question.environment);
    if (named && take_environment(visit, named->prefix))
        return NULL;
    if (!is_known_package(here->arena, word) && family_of(arena_printf(here->arena, "lib%s.so", word)))
        return NULL;
    return arena_printf(here->arena,
                        "%s: it is no command, Python package or file here. --on asks about what is on this "
                        "machine, and --from about what is on the snapshot's",
                        word);
}

static const char *take_program(Visit *visit, const char *given) {
    const Inquiry *here = visit->here;
    if (here->question.python_is_named) {
        visit->python = here->question.python;
        return NULL;
    }
    const char *path = has_slash(given) ? given : program_on_path(here->host, given, here->question.environment) ?: given;
    Resolution way = host_resolve(here->host, path);
    if (!way.node)
        return arena_printf(here->arena, "%s: %s", given, strerror(way.error));
    visit->program = luggage_path_of(here->host, host_absolute(here->host, path));
    take_file(visit, visit->program);
    return NULL;
}

const char *visit_find(Host *here, Question question, Visit *ret) {
    const char *root = question.root;
    const char *program = question.program;
    *ret = (Visit){.name = question.name, .program = root ? program : NULL, .root = root, .is_hopeful = true};
    question.root = NULL;
    question.program = root ? NULL : program;
    ret->here = inquiry_begin(here, question);
    if (root)
        return NULL;

    const char *problem = program ? take_program(ret, program) : NULL;
    problem = problem ?: has_slash(ret->name) ? take_path(ret, ret->name) : take_word(ret);
    if (!problem && ret->root)
        *ret = (Visit){ret->here, .program = program, .root = ret->root};
    return problem;
}

bool visit_is_empty(const Visit *visit) {
    return !visit->root && !visit->python && visit->files.n == 0;
}

/* As if it were activated in the snapshot's shell. */
static Environment with_python(const Visit *visit, Environment environment) {
    Arena *arena = visit->here->arena;
    const Python *python = visit->python;
    bool is_conda = python->kind == PYTHON_CONDA;
    environment = environment_with(arena, environment, "CONDA_PREFIX", is_conda ? python->prefix : NULL);
    environment = environment_with(arena, environment, "VIRTUAL_ENV",
                                   python->kind <= PYTHON_UV ? python->prefix : NULL);

    const struct {
        const char *name;
        Strings first;
    } lists[] = {{"PYTHONPATH", visit->loose_sites},
                 {"PATH", python->kind == PYTHON_SYSTEM
                              ? (Strings){0}
                              : strings_of_one(arena, path_join(arena, python->prefix, "bin"))}};
    FOR_ROWS (list, lists) {
        Strings elements = VEC_CLONE(list->first);
        if (!is_empty(environment_get(environment, list->name)))
            VEC_PUSH(arena, elements, environment_get(environment, list->name));
        if (list->first.n > 0)
            environment =
                environment_with(arena, environment, list->name, strings_join(arena, elements, ":"));
    }
    return environment;
}

bool visit_arrive(Visit *visit, Host *there, HostOptions *options, Question *question) {
    if (visit->root) {
        host_set_cpu(there, host_facts(question->runner->host)->cpu);
        return false;
    }
    Luggage *luggage = visit->luggage = luggage_new(visit->here, there, visit->is_hopeful);
    if (visit->python) {
        luggage_add_python(luggage, visit->python);
        question->environment = with_python(visit, question->environment);
    }
    FOR_EACH (site, visit->loose_sites)
        luggage_add_site(luggage, site);
    FOR_EACH (path, visit->files)
        luggage_add_file(luggage, path);

    options->disk = graft_disk(luggage->graft);
    options->directory = host_options(visit->here->host)->directory;
    if (options->directory)
        luggage_add_directory(luggage, options->directory);
    return true;
}

const Inquiry *visit_inquiry(const Visit *visit, const Inquiry *there) {
    const Python *local = visit->python;
    if (!local)
        return there;
    Question question = there->question;
    question.python = python_at(there->host, local->prefix, question.environment, local->found_by);
    if (question.python && visit->here->question.python_is_named) {
        question.python_is_named = true;
        question.program = question.python->interpreter;
    }
    return inquiry_vary(there, question);
}

bool visit_cannot_start_python(const Visit *visit, const Inquiry *there, Answer *ret) {
    const Python *python = there->question.python;
    if (!visit->python || visit->files.n > 0 || !python || !python->interpreter)
        return false;
    Question question = there->question;
    question.name = python->interpreter;
    question.program = NULL;
    question.loading_only = true;
    *ret = why(inquiry_vary(there, question));
    return ret->verdict == VERDICT_FAILS;
}

bool visit_was_too_hopeful(const Visit *visit, const Answer *answer) {
    bool misses = false;
    FOR_EACH (finding, answer->findings)
        misses |= cause_has(finding_on_the_surface(&finding)->cause, TRAIT_SEARCH_MISS);
    return misses && visit->luggage && graft_guesses(visit->luggage->graft).n > 0;
}

static void insist_on_gpu(Answer *answer, Finding *finding) {
    finding->severity = SEVERITY_ERROR;
    finding->hints = (Hints){0};
    finding_add_hint(
        answer->arena, finding, false,
        "Run it on a machine that has one. For a cluster, take the snapshot on a node with a GPU.");
}

/* A tick would say nothing of the driver that it needs. A program may have another way to another vendor's
 * GPU. */
void visit_judge_thing(const Visit *visit, const Inquiry *there, Answer *answer) {
    bool may_be_served = false;
    FOR_EACH (chain, answer->chains)
        may_be_served |= chain.reach == REACH_GPU || chain.reach == REACH_UNKNOWN;
    for (size_t i = 0; i < answer->findings.n && answer->verdict == VERDICT_LOADS && !may_be_served; i++) {
        if (answer->findings.items[i].cause != CAUSE_NO_GPU ||
            inquiry_gpus(there)->nvidia == PRESENCE_PRESENT ||
            (visit->files.n > 0 && inquiry_gpus(there)->other_vendors.n > 0))
            continue;
        insist_on_gpu(answer, &answer->findings.items[i]);
        answer->verdict = VERDICT_UNUSABLE;
        report_rank(answer);
    }
}

/* Whoever names a machine means to run the image on it, and not to build it there. */
void visit_judge_image(const Visit *visit, Answer *answer) {
    answer->query = visit->here->question.name;
    answer->verdict = answer->is_incomplete ? VERDICT_UNKNOWN : VERDICT_LOADS;
    bool lacks_gpu = false;
    bool needs_gpu = false;
    FOR_EACH (need, answer->needs) {
        needs_gpu |= need.kind != NEED_PROCESSOR;
        lacks_gpu |= need.kind == NEED_GPU && need.met == MET_NO;
        if (need.met == MET_UNKNOWN)
            answer->verdict = VERDICT_UNKNOWN;
    }
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        if (finding->cause == CAUSE_WRONG_ARCHITECTURE && streq_ptr(finding->subject, visit->root)) {
            finding->severity = SEVERITY_ERROR;
            answer->verdict = VERDICT_FAILS;
        } else if (finding->cause == CAUSE_NO_GPU && lacks_gpu) {
            insist_on_gpu(answer, finding);
        }
        if (finding->severity == SEVERITY_ERROR && answer->verdict != VERDICT_FAILS)
            answer->verdict = VERDICT_UNUSABLE;
    }
    if (!needs_gpu && answer->verdict == VERDICT_LOADS)
        VEC_PUSH(
            answer->arena, answer->viewpoint,
            "Nothing that needs a GPU was found in it. To have a program of it judged, ask `gpulibctl why "
            "PROGRAM --root IMAGE --on FILE`.");
    report_rank(answer);
}

/* Nothing else can be met before it. */
static void add_first_fault(Answer *answer, Finding finding) {
    finding.affects_python = true;
    finding_add_hint(
        answer->arena, &finding, false,
        "Install the packages anew on that machine, for its own Python. Or make an environment with uv or "
        "conda, whose interpreter can be copied along.");
    size_t position = report_add(answer, finding);
    for (Finding *findings = answer->findings.items; position > 0; position--) {
        finding = findings[position];
        findings[position] = findings[position - 1];
        findings[position - 1] = finding;
    }
    answer->verdict = VERDICT_FAILS;
    answer->checked.n = 0;
}

/* A link into the system travels, and its target does not. */
static void check_interpreter(const Visit *visit, const Inquiry *there, Answer *answer) {
    Arena *arena = answer->arena;
    const Python *python = visit->python;
    if (!python || !python->interpreter || (visit->files.n > 0 && !answer->python))
        return;
    const char *own = host_resolve(visit->here->host, python->interpreter).node->path;
    const char *needed = python->kind == PYTHON_SYSTEM ? own : python->interpreter;
    if (graft_holds(visit->luggage->graft, own) || host_exists(there->host, needed) ||
        host_could_not_see(there->host, needed))
        return;

    /* The same version will do for packages that are in no environment. */
    const Python *theirs = there->question.python;
    if (python->kind == PYTHON_SYSTEM && theirs && streq_ptr(theirs->version, python->version))
        return;
    Finding finding = finding_new(arena, (Finding){CAUSE_NOT_INSTALLED, SEVERITY_ERROR, "python", own},
                                  "Its interpreter is %s, which that machine does not have.", own);
    finding_add_evidence(arena, &finding, "It is part of the system where you ask, and so does not travel.");
    add_first_fault(answer, finding);
}

static void advise_taking_along(const Visit *visit, const Inquiry *there, Finding *finding) {
    Arena *arena = there->arena;
    const char *name = finding->library;
    if (!cause_has(finding->cause, TRAIT_SEARCH_MISS) || !name || has_slash(name) ||
        has_role(name, ROLE_NVIDIA_DRIVER))
        return;
    /* Only a name that a travelling file gives is sought here, and none that the snapshot does. */
    const char *user = finding->needed_by.n > 0 ? finding->needed_by.items[0] : NULL;
    const Node *file = user ? host_resolve(there->host, user).node : NULL;
    if (!file || !graft_holds(visit->luggage->graft, file->path) ||
        !elf_needs(sound_headers(there->host, user), name))
        return;
    const Library *own = search_winner(inquiry_plain_process(visit->here), name);
    if (!own || !own->node || graft_holds(visit->luggage->graft, own->node->path))
        return;
    finding_add_evidence(arena, finding, "Where you ask, the loader finds %s, which does not travel with it.",
                         own->path);
    if (visit->python)
        return;
    Hint hint = {arena_printf(
        arena, "Take %s along: put it beside what needs it, and link that with -Wl,-rpath,'$ORIGIN'.", name)};
    VEC_INSERT(arena, finding->hints, finding->cause == CAUSE_NOT_INSTALLED ? 0 : finding->hints.n, hint);
}

static void say_how_to_record(const Inquiry *there, Answer *answer) {
    Strings names = {0};
    FOR_EACH (dependency, answer->dependencies)
        if (!dependency.path && answer->verdict == VERDICT_UNKNOWN && !report_names(answer, dependency.name))
            strings_add(there->arena, &names, shell_quote(there->arena, dependency.name));
    if (names.n > 0)
        VEC_PUSH(there->arena, answer->viewpoint,
                 arena_printf(
                     there->arena,
                     "To have all of it judged, take the snapshot with `gpulibctl snapshot -o FILE -- %s`.",
                     strings_join(there->arena, names, " ")));
}

static const char *luggage_words(const Visit *visit, Arena *arena) {
    Strings all = {0};
    FOR_EACH (tree, visit->luggage->trees)
        VEC_PUSH(arena, all, arena_printf(arena, "%s/", tree));
    FOR_EACH (file, visit->luggage->files)
        VEC_PUSH(arena, all, file);
    return strings_summarize(arena, all, LUGGAGE_SHOWN_MAX);
}

void visit_describe(const Visit *visit, const Inquiry *there, Answer *answer) {
    Arena *arena = answer->arena;
    if (visit->root) {
        VEC_PUSH(arena, answer->viewpoint,
                 "As if it were run on the snapshot's machine, which is what \"this host\" means.");
        return;
    }

    answer->query = visit->here->question.name;
    if (visit->reading)
        report_reading(answer, "%s", visit->reading);
    VEC_PUSH(arena, answer->viewpoint,
             arena_printf(arena,
                          "As if copied to the snapshot's machine: %s. All else is that machine's own, and "
                          "\"here\" means there.",
                          luggage_words(visit, arena)));
    say_how_to_record(there, answer);
    check_interpreter(visit, there, answer);
    for (size_t i = 0; i < answer->findings.n; i++)
        advise_taking_along(visit, there, &answer->findings.items[i]);
    Strings guesses = graft_guesses(visit->luggage->graft);
    FOR_EACH (directory, guesses)
        unchecked_add_entry(arena, &answer->unchecked,
                            (Unchecked){directory, "a run path names it, and the snapshot does not hold it",
                                        .is_minor = true});
}

/* Once a fault is certain, what else the snapshot lacks was wanted only in the search for a repair. */
void visit_finish(const Visit *visit, const Inquiry *there, Answer *answer) {
    size_t n_of_verdict = answer->unchecked.n;
    answer_finish(there, answer);
    if (!visit->luggage || (answer->verdict != VERDICT_FAILS && answer->verdict != VERDICT_UNUSABLE))
        return;
    for (size_t i = n_of_verdict; i < answer->unchecked.n; i++)
        answer->unchecked.items[i].is_minor |=
            !graft_holds(visit->luggage->graft, answer->unchecked.items[i].what);
}
