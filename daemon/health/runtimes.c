/* The chain is: the engine's files, a passage that it offers, the toolkit's programs, its file, the driver.
 *
 * That a passage is not set up is a fault only after somebody has tried it. That one is set up and broken is
 * a warning. It is an error, and so blocks the node, only where every pod starts through it. */
#include "health/runtimes.h"

#include "base/path.h"

static bool is_users(const Engine *engine) {
    return !engine->kind->programs;
}

/* A restart may stop containers, so it is a command that `fix` leaves to a person. */
static void add_restart(RuntimeCheck *check, const Engine *engine, Hint *hint) {
    Arena *arena = check->checkup->arena;
    const char *unit = engine_unit(check->checkup->host, engine);
    if (!unit)
        return;
    hint->summary =
        arena_printf(arena, "%s The restart may stop the containers that are running.", hint->summary);
    if (!engine->kind->own_lines || hint->actions.n == 0)
        hint_add_command(arena, hint,
                         is_users(engine) ? STRINGS("systemctl", "--user", "restart", unit)
                                          : STRINGS("systemctl", "restart", unit));
}

static void add_configure(RuntimeCheck *check, const Engine *engine, Hint *hint, const char *option) {
    Arena *arena = check->checkup->arena;
    Strings words = text_words(arena, TOOLKIT_CTK " runtime configure", " ");
    VEC_PUSH(arena, words, arena_printf(arena, "--runtime=%s", engine->kind->ctk_name));
    if (is_users(engine))
        VEC_PUSH(arena, words, arena_printf(arena, "--config=%s", engine->file.path));
    /* For such a file, nvidia-ctk 1.20 writes a drop-in and no import of it. */
    if (engine->is_version_1) {
        VEC_PUSH(arena, words, "--drop-in-config=");
        hint->summary =
            arena_printf(arena, "%s With a toolkit before 1.18, leave out --drop-in-config.", hint->summary);
    }
    if (option)
        VEC_PUSH(arena, words, option);
    VEC_PUSH(arena, hint->actions, (Action){ACTION_RUN_COMMAND, .words = words});
}

static void add_registration(RuntimeCheck *check, const Engine *engine, Hint *hint, bool as_default) {
    Arena *arena = check->checkup->arena;
    const EngineKind *kind = engine->kind;
    if (kind->ctk_name)
        add_configure(check, engine, hint, as_default ? "--set-as-default" : NULL);
    if (kind->settings && as_default) {
        VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = kind->settings});
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_WRITE_FILE,
                          .path = path_join(arena, kind->settings, "90-nvidia-default-runtime.yaml"),
                          .value = "default-runtime: nvidia"});
    }
    for (const char *const *line = kind->own_lines; line && *line; line++)
        VEC_PUSH(arena, hint->actions, (Action){ACTION_RUN_COMMAND, .words = text_words(arena, *line, " ")});
    add_restart(check, engine, hint);
}

static const char *installed_runtime(Host *host, const Engine *engine) {
    return system_program(host, TOOLKIT_RUNTIME)
               ?: engine->kind->settings ? system_program(host, OPERATOR_RUNTIME)
                                         : NULL;
}

/* Root installs the toolkit, and cannot set up a user's engine in the same hint. */
static void advise_installation(RuntimeCheck *check, const Engine *engine, Finding *finding,
                                bool as_default) {
    if (is_users(engine) || !engine->kind->units) {
        advise_toolkit(check, finding, "");
        return;
    }
    const char *rest = arena_printf(check->checkup->arena, ", and restart %s with it", engine->kind->name);
    add_registration(check, engine, advise_toolkit(check, finding, rest), as_default);
}

/* Installs the toolkit first where that is needed. */
static void advise_registration(RuntimeCheck *check, const Engine *engine, Finding *finding,
                                bool as_default) {
    Arena *arena = check->checkup->arena;
    Host *host = check->checkup->host;
    const char *name = engine->kind->name;
    Hint *hint;
    if (engine->kind->own_lines) {
        hint =
            finding_add_hint(arena, finding, true, "Have %s set up its own support for NVIDIA's GPUs.", name);
    } else if (installed_runtime(host, engine) && !as_default && engine->kind->settings) {
        hint = finding_add_hint(arena, finding, true,
                                "Restart %s, which looks for NVIDIA's runtime at each start.", name);
    } else if (installed_runtime(host, engine)) {
        hint = finding_add_hint(
            arena, finding, !is_users(engine), "%s, and restart %s.",
            as_default ? "Make NVIDIA's runtime the default" : "Register NVIDIA's runtime", name);
    } else if (engine->runs_pods && system_program(host, OPERATOR_RUNTIME)) {
        finding_add_hint(arena, finding, false,
                         "The GPU Operator's toolkit pod registers the runtime. Read its log, and see that "
                         "it is given this engine's file and socket.");
        return;
    } else {
        advise_installation(check, engine, finding, as_default);
        return;
    }
    add_registration(check, engine, hint, as_default);
}

static void report_no_toolkit(RuntimeCheck *check, const Engine *engine, const char *program,
                              bool as_default) {
    Finding *finding = runtime_fault(
        check, CAUSE_CONTAINER_TOOLKIT_MISSING, program,
        "%s cannot pass the GPU in: it needs %s of the NVIDIA Container Toolkit, which is not installed.",
        engine->kind->name, program);
    advise_installation(check, engine, finding, as_default);
}

static void report_syntax(RuntimeCheck *check, const Engine *engine, const char *error) {
    Arena *arena = check->checkup->arena;
    const char *path = engine->file.path;
    Finding *finding =
        runtime_fault(check, CAUSE_CONTAINER_CONFIG_INVALID, path, "%s cannot read %s%s.", engine->kind->name,
                      path, engine->kind->units ? ", so it will not start with it" : "");
    finding_add_evidence(arena, finding, "The error is: %s.", error);
    if (engine->kind->settings && streq(path, engine->kind->file))
        finding_add_hint(arena, finding, true,
                         "Correct the template beside it, from which %s writes it, and restart that.",
                         engine->kind->name);
    else
        finding_add_hint(arena, finding, !is_users(engine), "Correct the file%s.",
                         engine->kind->units ? ", and restart the engine" : "");
}

static bool check_default(RuntimeCheck *check, const Engine *engine) {
    if (!engine->default_name || engine->has_default || !strstr(engine->default_name, "nvidia"))
        return true;
    Finding *finding =
        runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, engine->default_file,
                      "%s makes \"%s\" the default runtime of %s, and no runtime of that name is defined.",
                      engine->default_file, engine->default_name, engine->kind->name);
    if (engine->ignored)
        finding_add_evidence(check->checkup->arena, finding, "%s", engine->ignored);
    advise_registration(check, engine, finding, !engine->kind->settings);
    return false;
}

static void check_handler(RuntimeCheck *check, const Engine *engine, const Handler *handler) {
    Arena *arena = check->checkup->arena;
    Host *host = check->checkup->host;
    const char *path = system_program(host, handler->program);
    if (path) {
        check_toolkit(check, path);
        return;
    }
    const char *named = path_is_absolute(handler->program) ? handler->program : NULL;
    if (named && (is_roots_alone(host, named) || host_resolve(host, named).error == EACCES ||
                  host_could_not_see(host, named)))
        return;
    bool is_default = handler == engine_default(engine);
    Finding *finding = runtime_fault(check, CAUSE_CONTAINER_TOOLKIT_MISSING, handler->program,
                                     "%s starts %s with %s, which is %s.", engine->kind->name,
                                     is_default ? "every container" : "a GPU's containers", handler->program,
                                     named && host_exists(host, named) ? "not executable" : "not installed");
    finding_add_evidence(arena, finding, "%s names it.", handler->file);
    bool is_operators = named && path_below(named, OPERATOR_TOOLKIT);
    if (is_operators)
        finding_add_hint(arena, finding, false,
                         "The GPU Operator's toolkit pod installs it. Read that pod's log, or take the "
                         "runtime out of the file if the Operator is gone.");
    else if (handler->name)
        advise_registration(check, engine, finding, is_default && !engine->kind->settings);
    else
        finding_add_hint(arena, finding, true, "Remove %s, and pass the GPU in by CDI.", handler->file);
    if (is_default && engine->kind->ctk_name && !is_operators)
        finding_add_hint(
            arena, finding, !is_users(engine),
            "If no container needs the GPU any more, take the default runtime out of %s, and restart %s.",
            engine->default_file, engine->kind->name);
}

/* The severity is that of a survey if there is no request. */
static void check_handlers(RuntimeCheck *check, const Engine *engine) {
    Severity severity = check->severity;
    const Handler *standard = engine_default(engine);
    if (engine->kind->is_confined)
        return;
    if (standard && engine->runs_pods && !check->request)
        check->severity = SEVERITY_ERROR;
    if (standard)
        check_handler(check, engine, standard);
    check->severity = severity;
    for (size_t i = 0; i < engine->handlers.n; i++) {
        const Handler *handler = &engine->handlers.items[i];
        /* MicroK8s lists NVIDIA's runtime on every host. */
        bool is_shipped = engine->kind->own_lines && !path_is_absolute(handler->program);
        if (handler != standard && !is_shipped)
            check_handler(check, engine, handler);
    }
}

static const char *dockers_hook(Host *host, const Engine *engine) {
    bool looks = engine->kind->family == FAMILY_DOCKER && engine_offers(engine, PASSAGE_HOOK);
    return looks ? system_program(host, TOOLKIT_HOOK) : NULL;
}

static void survey_engine(RuntimeCheck *check, const Engine *engine) {
    Host *host = check->checkup->host;
    const char *hook = dockers_hook(host, engine);
    check->severity = SEVERITY_WARNING;
    if (admit_unknown_file(check, &engine->file)) {
        /* The hook needs no entry in it. */
        if (hook)
            check_toolkit(check, hook);
        return;
    }
    if (engine->file.error) {
        if (hook || engine->file.mentions_nvidia)
            report_syntax(check, engine, engine->file.error);
        return;
    }
    check->severity = engine->runs_pods ? SEVERITY_ERROR : SEVERITY_WARNING;
    if (!check_default(check, engine))
        return;
    check->severity = SEVERITY_WARNING;
    check_handlers(check, engine);
    if (hook)
        check_toolkit(check, hook);

    check->severity = SEVERITY_NOTE;
    if (engine->kind->family == FAMILY_DOCKER && !engine->kind->is_confined && !hook &&
        engine->handlers.n == 0 && !system_program(host, TOOLKIT_CTK) &&
        !host_directory(host, OPERATOR_TOOLKIT))
        report_no_toolkit(check, engine, TOOLKIT_HOOK, false);
}

/* An engine reads its files and looks for the hook once, when it starts. */
static void check_restart(RuntimeCheck *check, const Engine *engine, const char *what, int64_t changed) {
    Arena *arena = check->checkup->arena;
    const char *name = engine->kind->name;
    int64_t started = engine_start_time(check->checkup->host, engine);
    if (!has_stopped_at(check, STOP_REFUSED))
        return;
    Hint hint = {arena_printf(arena, "Restart %s, which looks for that only when it starts.", name),
                 .needs_root = !is_users(engine)};
    add_restart(check, engine, &hint);
    if (started == 0 || engine->kind->settings) {
        runtime_suggest(check, hint);
    } else if (started < changed) {
        Finding *finding = runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, name,
                                         "%s has been running since before %s.", name, what);
        VEC_PUSH(arena, finding->hints, hint);
    }
}

static void remark(RuntimeCheck *check, const Engine *engine, const char *what) {
    Arena *arena = check->checkup->arena;
    strings_add(arena, &check->remarks,
                arena_printf(arena, "On this host, %s %s.", engine->kind->name, what));
}

static void try_hook(RuntimeCheck *check, const Engine *engine) {
    Host *host = check->checkup->host;
    const char *hook = dockers_hook(host, engine);
    /* Newer releases of Docker serve --gpus by CDI, and older ones refuse it. */
    if (!hook && system_program(host, "nvidia-cdi-hook") && !has_stopped_at(check, STOP_REFUSED)) {
        check_cdi_devices(check, engine->kind->name, engine->spec_directories);
        return;
    }
    if (!hook) {
        report_no_toolkit(check, engine, TOOLKIT_HOOK, false);
        return;
    }
    remark(check, engine, "has NVIDIA's hook");
    check_restart(check, engine, "NVIDIA's hook was installed", host_resolve(host, hook).node->changed);
    check_toolkit(check, hook);
}

static void report_no_runtime(RuntimeCheck *check, const Engine *engine, bool as_default) {
    Arena *arena = check->checkup->arena;
    Host *host = check->checkup->host;
    if (!engine->kind->own_lines && !installed_runtime(host, engine) &&
        !system_program(host, OPERATOR_RUNTIME)) {
        report_no_toolkit(check, engine, TOOLKIT_RUNTIME, as_default);
        return;
    }
    Finding *finding = runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, engine->file.path,
                                     "%s has no runtime named nvidia.", engine->kind->name);
    if (engine->ignored)
        finding_add_evidence(arena, finding, "%s", engine->ignored);
    else
        finding_add_evidence(arena, finding,
                             engine->file.is_read ? "%s does not define one." : "%s does not exist.",
                             engine->file.path);
    FOR_EACH (handler, engine->handlers)
        finding_add_evidence(arena, finding, "It has NVIDIA's runtime under the name %s.", handler.name);
    advise_registration(check, engine, finding, as_default);
}

static void try_named_runtime(RuntimeCheck *check, const Engine *engine) {
    const Handler *handler = engine_handler(engine, "nvidia");
    if (!handler) {
        report_no_runtime(check, engine, false);
        return;
    }
    remark(check, engine, "has a runtime named nvidia");
    check_restart(check, engine, arena_printf(check->checkup->arena, "%s was changed", handler->file),
                  engine->changed);
    if (!engine->kind->is_confined)
        check_handler(check, engine, handler);
}

static void report_not_selected(RuntimeCheck *check, const Engine *engine, const Handler *handler) {
    Arena *arena = check->checkup->arena;
    const char *name = engine->kind->name;
    Finding *finding = runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_SELECTED, engine->file.path,
                                     "%s has NVIDIA's runtime, and gives it only to a %s that asks for it.",
                                     name, engine->kind->family == FAMILY_DOCKER ? "container" : "pod");
    finding_add_evidence(arena, finding, "%s defines \"%s\", and %s%s.", handler->file, handler->name,
                         engine->default_name ? "the default is " : "no file makes it the default",
                         engine->default_name ?: "");
    if (has_stopped_at(check, STOP_SCHEDULER)) {
        finding->severity = SEVERITY_WARNING;
        finding_add_evidence(arena, finding,
                             "If NVIDIA's device plugin does not ask for it, the node offers no GPU. "
                             "Otherwise other pods hold them all.");
    }
    if (engine->kind->family != FAMILY_DOCKER)
        finding_add_hint(
            arena, finding, false,
            "Put `runtimeClassName: %s` into the spec of the pod, and of NVIDIA's device plugin, whose chart "
            "takes `--set runtimeClassName=%s`. The cluster needs a RuntimeClass with that handler.",
            handler->name, handler->name);
    else if (!engine->runs_pods)
        finding_add_hint(arena, finding, false, "%s", engine_usage(arena, engine));
    /* The GPU Operator writes the default itself, at each start of its toolkit's pod. */
    if (!engine->kind->is_confined && !path_below(handler->program, OPERATOR_TOOLKIT))
        advise_registration(check, engine, finding, true);
}

static void try_default_runtime(RuntimeCheck *check, const Engine *engine) {
    size_t n_findings = check->checkup->findings.n;
    const Handler *standard = engine_default(engine);
    const Handler *handler = standard ?: engine_handler(engine, "nvidia");
    for (size_t i = 0; !handler && !engine->kind->own_lines && i < engine->handlers.n; i++)
        handler = &engine->handlers.items[i];
    if (!handler) {
        report_no_runtime(check, engine, true);
        return;
    }
    if (!engine->kind->is_confined)
        check_handler(check, engine, handler);
    if (standard)
        remark(check, engine, "has NVIDIA's runtime as its default");
    else if (check->checkup->findings.n == n_findings)
        report_not_selected(check, engine, handler);
}

static void try_cdi(RuntimeCheck *check, const Engine *engine) {
    Arena *arena = check->checkup->arena;
    if (!check_cdi_devices(check, engine->kind->name, engine->spec_directories))
        return;
    if (engine->kind->family != FAMILY_DOCKER || !has_stopped_at(check, STOP_REFUSED))
        return;
    if (engine->cdi == PRESENCE_PRESENT) {
        check_restart(check, engine, "CDI was switched on", engine->changed);
        return;
    }
    Finding *finding = runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, engine->file.path,
                                     "CDI is not switched on in %s.", engine->kind->name);
    finding_add_evidence(arena, finding, "%s does not set features.cdi, which is off before Docker 28.2.",
                         engine->file.path);
    Hint *hint = finding_add_hint(arena, finding, !is_users(engine), "Switch it on, and restart the engine.");
    add_configure(check, engine, hint, "--cdi.enabled");
    add_restart(check, engine, hint);
}

/* Apptainer and enroot are installed under any prefix, so only a directory that has lost the file tells. */
static void try_own_way(RuntimeCheck *check, const Engine *engine) {
    Arena *arena = check->checkup->arena;
    Host *host = check->checkup->host;
    const char *file = engine->kind->file;
    const char *cli = system_program(host, TOOLKIT_CLI);
    if (host_directory(host, path_dirname(arena, file)) && host_resolve(host, file).error == ENOENT) {
        Finding *finding =
            runtime_fault(check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, file,
                          "%s passes the GPU in by means of %s, which is missing.", engine->kind->name, file);
        finding_add_hint(arena, finding, true, "Put it back from %s's package.", engine->kind->name);
    } else if (engine_offers(engine, PASSAGE_CACHE)) {
        check->needs_cache = true;
    } else if (cli) {
        check_toolkit(check, cli);
    } else {
        report_no_toolkit(check, engine, TOOLKIT_CLI, false);
    }
}

/* The passage that a container of this engine most likely took. */
static Passage usual_passage(RuntimeCheck *check, const Engine *engine) {
    bool has_cdi = engine_offers(engine, PASSAGE_CDI) &&
                   may_have_cdi_file(check->checkup->host, engine->spec_directories);
    if (engine->kind->family == FAMILY_KUBERNETES)
        return engine->handlers.n == 0 && has_cdi ? PASSAGE_CDI : PASSAGE_DEFAULT_RUNTIME;
    if (engine->kind->family == FAMILY_PODMAN)
        return engine->handlers.n > 0 && !has_cdi ? PASSAGE_HOOK : PASSAGE_CDI;
    if (engine->kind->is_confined)
        return PASSAGE_NAMED_RUNTIME;
    if (engine->kind->family != FAMILY_DOCKER)
        return engine_offers(engine, PASSAGE_CLI) ? PASSAGE_CLI : PASSAGE_CACHE;
    if (dockers_hook(check->checkup->host, engine))
        return PASSAGE_HOOK;
    return engine->handlers.n > 0 ? PASSAGE_NAMED_RUNTIME : has_cdi ? PASSAGE_CDI : PASSAGE_HOOK;
}

/* Only a warning, since `docker` may be talking to another engine. */
static void report_virtual_machine(RuntimeCheck *check, const Engine *engine) {
    Arena *arena = check->checkup->arena;
    Finding *finding = runtime_fault(
        check, CAUSE_CONTAINER_RUNTIME_NOT_CONFIGURED, engine->program,
        "%s for Linux runs its containers in a virtual machine, which has no GPU.", engine->kind->name);
    finding->severity = SEVERITY_WARNING;
    finding_add_evidence(arena, finding,
                         "It is installed here. `docker context ls` shows whether it is the engine in use.");
    Hint *hint = finding_add_hint(arena, finding, false, "%s Its images and containers are separate.",
                                  system_program(check->checkup->host, "dockerd")
                                      ? "Use the host's own Docker Engine."
                                      : "Install Docker Engine on the host, and use that.");
    hint_add_command(arena, hint, STRINGS("docker", "context", "use", "default"));
}

static void try_engine(RuntimeCheck *check, const Engine *engine) {
    Arena *arena = check->checkup->arena;
    if (!engine->kind->passages) {
        if (!has_stopped_at(check, STOP_ENGINE_FILE))
            report_virtual_machine(check, engine);
        return;
    }
    Passage passage = check->request->passage ?: usual_passage(check, engine);
    bool is_unknown = admit_unknown_file(check, &engine->file);
    if (engine->has_options && engine->kind->family == FAMILY_DOCKER &&
        has_stopped_at(check, STOP_ENGINE_FILE))
        runtime_suggest(
            check,
            (Hint){arena_printf(
                       arena,
                       "Correct what the message names. A setting may stand in %s or in %s, and not in both.",
                       engine->file.path, engine->kind->file),
                   .needs_root = true});
    /* Those two passages need no entry in it. */
    if (is_unknown && passage != PASSAGE_HOOK && passage != PASSAGE_CDI)
        return;
    bool is_blank = engine->file.is_blank;
    if (engine->file.error || (is_blank && has_stopped_at(check, STOP_ENGINE_FILE))) {
        report_syntax(check, engine,
                      engine->file.error ?: "it is empty, and older releases want at least {}");
        return;
    }
    if ((!is_unknown && !check_default(check, engine)) || has_stopped_at(check, STOP_ENGINE_FILE))
        return;
    if (check->request->passage == PASSAGE_ANY)
        runtime_suggest(check, (Hint){arena_printf(arena, "%s Install no driver inside it.",
                                                   engine_usage(arena, engine))});

    if (passage == PASSAGE_DEFAULT_RUNTIME || !engine_offers(engine, passage))
        try_default_runtime(check, engine);
    else if (passage == PASSAGE_NAMED_RUNTIME)
        try_named_runtime(check, engine);
    else if (passage == PASSAGE_CDI)
        try_cdi(check, engine);
    else if (passage == PASSAGE_HOOK && engine->kind->family == FAMILY_DOCKER)
        try_hook(check, engine);
    else if (passage == PASSAGE_HOOK)
        check_handlers(check, engine);
    else
        try_own_way(check, engine);
}

/* How likely it is that the message is this engine's; 0 if it cannot be. */
static int likelihood(const RuntimeCheck *check, const Engine *engine, bool has_docker) {
    unsigned families = check->request->families;
    bool for_pods = engine->runs_pods && families & FAMILY_KUBERNETES;
    /* Docker brings a containerd, which starts no pods. */
    bool is_dockers = engine->kind->family == FAMILY_KUBERNETES && !engine->runs_pods &&
                      !engine->lists_runtimes && has_docker;
    if ((!(families & engine->kind->family) && !for_pods) || is_dockers)
        return 0;
    if (is_users(engine) || (for_pods && engine->kind->family != FAMILY_KUBERNETES))
        return 4;
    /* A node that has k3s may still have the containerd and the kubelet of an earlier life. */
    return 1 + for_pods + (for_pods && !engine->kind->ctk_name);
}

static void remark_no_engine(RuntimeCheck *check) {
    Arena *arena = check->checkup->arena;
    strings_add(
        arena, &check->remarks,
        "No engine that prints this was found here, so ask on the machine that starts the container.");
    if (check->checkup->machine->wsl && check->request->families == FAMILY_DOCKER)
        runtime_suggest(
            check, (Hint){"If the engine is Docker Desktop, a toolkit in this distribution does not help. "
                          "Switch on its WSL 2 backend, and update it, WSL and the driver of Windows."});
}

/* Of several engines that may have been meant, one that is in order clears the others. */
static void try_likeliest(RuntimeCheck *check, Engines engines) {
    bool has_docker = false;
    FOR_EACH (engine, engines)
        has_docker |= engine.kind->family == FAMILY_DOCKER;
    int best = 0;
    FOR_EACH (engine, engines)
        best = MAX(best, likelihood(check, &engine, has_docker));
    if (best == 0 && !check->request->is_presumed && check->request->families != FAMILY_LXC)
        remark_no_engine(check);
    Findings *findings = &check->checkup->findings;
    size_t n_before = findings->n;
    bool one_works = false;
    for (size_t i = 0; best > 0 && i < engines.n; i++) {
        size_t n = findings->n;
        if (likelihood(check, &engines.items[i], has_docker) != best)
            continue;
        try_engine(check, &engines.items[i]);
        one_works |= findings->n == n || VEC_LAST(*findings).severity == SEVERITY_NOTE;
    }
    if (one_works && has_stopped_at(check, STOP_UNKNOWN) && check->request->families == FAMILY_ANY)
        findings->n = n_before;
}

/* The host's driver loads, so the toolkit that missed it is one that cannot see it. */
static void try_confined(RuntimeCheck *check, Engines engines) {
    for (size_t i = 0; check->request->families & FAMILY_DOCKER && i < engines.n; i++) {
        const Engine *engine = &engines.items[i];
        if (!engine->kind->passages)
            report_virtual_machine(check, engine);
        else if (engine->kind->is_confined && !admit_unknown_file(check, &engine->file) &&
                 !engine->file.error)
            try_default_runtime(check, engine);
    }
    runtime_suggest(check,
                    (Hint){"Find out which engine printed this, as by `docker context ls` and `docker info`. "
                           "Docker Desktop, Docker's snap and the engine of another machine do not see this "
                           "host's driver."});
}

/* The message shows that an engine has come as far as the toolkit. */
static void try_toolkits(RuntimeCheck *check, Engines engines) {
    Host *host = check->checkup->host;
    size_t n_findings = check->checkup->findings.n;
    for (size_t i = 0; i < engines.n; i++)
        if (!engines.items[i].file.unknown && !engines.items[i].file.error)
            check_handlers(check, &engines.items[i]);
    const char *program = NULL;
    FOR_STRINGS (name, STRINGS(OPERATOR_RUNTIME, TOOLKIT_HOOK, TOOLKIT_RUNTIME, TOOLKIT_CLI))
        program = program ?: system_program(host, name);
    if (program)
        check_toolkit(check, program);
    else if (has_stopped_at(check, STOP_PROGRAM) && check->checkup->findings.n == n_findings)
        try_likeliest(check, engines);
    if (has_stopped_at(check, STOP_DRIVER) && check->checkup->findings.n == n_findings)
        try_confined(check, engines);
}

void check_runtimes(RuntimeCheck *check) {
    const Request *request = check->request;
    Engines engines = engines_find(check->checkup, request, check->environment);
    FOR_EACH (engine, engines)
        check->is_rootless |= is_users(&engine) || engine.kind->family == FAMILY_PODMAN;
    if (!request) {
        for (size_t i = 0; i < engines.n; i++)
            survey_engine(check, &engines.items[i]);
        return;
    }
    check->severity = request->is_presumed ? SEVERITY_WARNING : SEVERITY_ERROR;
    if (request->stop >= STOP_PROGRAM)
        try_toolkits(check, engines);
    else
        try_likeliest(check, engines);
}
