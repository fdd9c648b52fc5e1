#include "explain/origin.h"

#include "answer/finding.h"
#include "health/runtime-request.h"

bool is_about_python(const Mentions *mentions) {
    FOR_EACH (mention, mentions->all)
        if (mention.kind == MENTION_SITE || (mention.kind == MENTION_PACKAGE && mention.in_trouble))
            return true;
    return false;
}

/* A whole journal names many units, and does not tell which of them printed what. Beside Python's trouble, a
 * unit that does not speak is named in passing. */
const char *unit_of_text(Arena *arena, const Mentions *mentions) {
    Strings named = {0};
    Strings usual = {0};
    bool must_speak = is_about_python(mentions);
    FOR_EACH (mention, mentions->all) {
        if (must_speak && !mention.speaks)
            continue;
        if (mention.kind == MENTION_UNIT)
            VEC_PUSH(arena, named, mention.name);
        if (mention.is_service)
            VEC_PUSH(arena, usual, arena_printf(arena, "%s.service", mention.name));
    }
    return usual.n == 1 ? usual.items[0] : named.n == 1 ? named.items[0] : NULL;
}

static bool mentions_container(const Explainer *explainer) {
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (mention.kind == MENTION_CONTAINER)
            return true;
    return false;
}

const ContainerKind *container_of_text(const Explainer *explainer) {
    static const struct {
        EngineFamily family;
        ContainerId id;
    } engines[] = {
        /* Those come first that are named together with a later one, as Apptainer is with docker://. */
        {FAMILY_APPTAINER, CONTAINER_APPTAINER},   {FAMILY_ENROOT, CONTAINER_ENROOT},
        {FAMILY_KUBERNETES, CONTAINER_KUBERNETES}, {FAMILY_PODMAN, CONTAINER_PODMAN},
        {FAMILY_DOCKER, CONTAINER_DOCKER},         {FAMILY_LXC, CONTAINER_LXC},
    };
    FOR_ROWS (engine, engines)
        FOR_EACH (mention, explainer->symptoms.mentions.all)
            if (mention.engines & engine->family)
                return &container_kinds[engine->id];
    return NULL;
}

void ask_for_origin(const Explainer *explainer, Finding *finding) {
    Arena *arena = explainer->arena;
    const Question *question = &explainer->inquiry->question;
    if (explainer->symptoms.are_from_run || question->is_observed || question->target || question->root) {
        finding_add_hint(
            arena, finding, false,
            "Try the program again: the fault may have passed. If another process or machine printed "
            "this, explain it there.");
        return;
    }
    if (mentions_container(explainer) && !inquiry_machine(explainer->inquiry)->container)
        finding_add_hint(arena, finding, false,
                         "If a container printed this, it has files and devices of its own. Explain the text "
                         "again with --pid and one of its processes, or with --root and its image.");
    else
        finding_add_hint(
            arena, finding, false,
            "Where did the message come from? For a service, a container or another Python, explain "
            "it again with --unit NAME, --pid PID or --for PATH. For another machine, explain it there.");
    finding_add_hint(
        arena, finding, false,
        "If it came from this shell, `gpulibctl run -- COMMAND` watches what the program really does.");
}
