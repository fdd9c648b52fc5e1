/* ROCm's HSA runtime comes in three kinds. The plain one knows only /dev/kfd. Up to ROCm 7.2, AMD has a build
 * for WSL, which goes through libdxcore. From 7.1, the plain one opens librocdxg instead. Their strings tell
 * them apart. Sources, checked on 2026-12-26: ROCm/librocdxg's README, thunk_loader.cpp in ROCR-Runtime,
 * ROCm/hip#3710. */
#include "attempt/wsl.h"

#include "base/path.h"
#include "health/rocm.h"
#include "loader/file-strings.h"

#define DXCORE "libdxcore.so"
#define ROCDXG "librocdxg.so"
#define DXG_SWITCH "HSA_ENABLE_DXG_DETECTION"

typedef enum Bridge {
    BRIDGE_UNKNOWN,
    BRIDGE_NONE,
    BRIDGE_DXCORE,
    BRIDGE_ROCDXG,
} Bridge;

static Bridge bridge_of(Host *host, const Node *file) {
    StringSearch marks[] = {search_for_text(ROCDXG), search_for_text(DXCORE), search_for_text(KFD_NODE),
                            search_for_text("libhsakmt.so")};
    if (!file_search(host, file, WHOLE_FILE, marks, ARRAY_SIZE(marks)))
        return BRIDGE_UNKNOWN;
    if (marks[0].found || marks[1].found)
        return marks[0].found ? BRIDGE_ROCDXG : BRIDGE_DXCORE;
    return marks[2].found || marks[3].found ? BRIDGE_NONE : BRIDGE_UNKNOWN;
}

/* Tries the names in turn, and blames the last. Returns the library, or NULL. */
static const Object *open_bridge(Attempt *attempt, const Object *opener, const char *const *names) {
    Object *requester = NULL;
    FOR_EACH (object, attempt->process->objects)
        requester = object == opener ? object : requester;
    Load load = {0};
    FOR_STRINGS (name, names) {
        if (has_slash(name) && !host_exists(attempt->world.host, name))
            continue;
        load = process_open(attempt->process, requester, name);
        if (load.root->object)
            break;
    }
    if (!load.root)
        return NULL;
    VEC_PUSH(attempt->inquiry->arena, attempt->later_loads, load);
    attempt_add_failures(attempt, &load,
                         (Fault){.stage = STAGE_USE, .severity = SEVERITY_ERROR, .opened_later = true});
    return load.failures.n == 0 ? load.root->object : NULL;
}

/* The newest that is installed, or NULL. */
static const char *runtime_for_wsl(Host *host) {
    FOR_STRINGS (pattern, STRINGS("/opt/rocm/lib/" HSA_LIBRARY, "/opt/rocm-*/lib/" HSA_LIBRARY)) {
        Strings paths = host_glob(host, pattern);
        for (size_t i = paths.n; i-- > 0;) {
            const Node *file = host_resolve(host, paths.items[i]).node;
            if (file && bridge_of(host, file) >= BRIDGE_DXCORE)
                return paths.items[i];
        }
    }
    return NULL;
}

static void advise_other_runtime(Checkup *checkup, Finding *finding, const Library *library,
                                 const char *other) {
    Arena *arena = checkup->arena;
    if (!strstr(library->path, "-packages/")) {
        const char *directory = path_dirname(arena, other);
        Hint *hint = finding_add_hint(arena, finding, false, "Put %s first in LD_LIBRARY_PATH.", directory);
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_PREPEND_VARIABLE, "LD_LIBRARY_PATH", .value = directory});
        return;
    }
    /* A wheel finds its own through its RPATH, before any variable. pip has no build for WSL to offer. */
    const Node *file = library->node;
    Hint *hint =
        finding_add_hint(arena, finding, file->uid == 0 && host_options(checkup->host)->caller != 0,
                         "Move the wheel's %s aside, and link to %s in its place.", file->name, other);
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_MOVE_FILE, .path = file->path,
                      .value = arena_printf(arena, "%s/linux-%s", file->parent->path, file->name)});
    VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_LINK, .path = file->path, .value = other});
    finding_add_evidence(arena, finding,
                         "It is part of a wheel, and comes back whenever that is installed again.");
}

static void report_linux_runtime(Checkup *checkup, const Library *library) {
    Arena *arena = checkup->arena;
    Finding *finding = findings_add(
        arena, &checkup->findings,
        (Finding){CAUSE_WRONG_BUILD_FOR_WSL, SEVERITY_ERROR, library_name(library), library->path},
        "%s is built for Linux's own driver, and finds no GPU under WSL.", library->path);
    finding_add_evidence(arena, finding,
                         "It opens " KFD_NODE ". Here a GPU is reached through " WSL_NODE ".");
    const char *other = runtime_for_wsl(checkup->host);
    if (other)
        advise_other_runtime(checkup, finding, library, other);
    else
        finding_add_hint(
            arena, finding, false,
            "Use ROCm 7.1 or later with AMD's librocdxg, or AMD's build of libhsa-runtime64 for WSL. "
            "The GPU's driver belongs in Windows.");
}

/* ROCm 7.1 and 7.2 have to be told. Later ones have only to be let, and a wheel's does not show its release.
 */
static bool looks_for_dxg(const Attempt *attempt, const Library *library, Checkup *checkup) {
    Arena *arena = checkup->arena;
    const char *value = environment_get(attempt->world.environment, DXG_SWITCH);
    bool must_be_told = matches_any(library->node->name, STRINGS("*.70[12][0-9][0-9]"));
    if (!streq_ptr(value, "0") && (!must_be_told || streq_ptr(value, "1"))) {
        if (!streq_ptr(value, "1"))
            unchecked_add(arena, &checkup->unchecked, DXG_SWITCH, "it is not 1, which ROCm 7.1 and 7.2 need");
        return true;
    }
    Finding *finding =
        findings_add(arena, &checkup->findings,
                     (Finding){CAUSE_DEVICE_HIDDEN, SEVERITY_ERROR, library_name(library), DXG_SWITCH},
                     DXG_SWITCH " is not 1, so ROCm does not look for the GPUs of WSL.");
    Hint *hint = finding_add_hint(arena, finding, false, "Set " DXG_SWITCH " in this shell.");
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, DXG_SWITCH, .value = "1"});
    return false;
}

void check_wsl_bridge(Attempt *attempt, const Object *object, Checkup *checkup) {
    Arena *arena = checkup->arena;
    const Library *library = &object->library;
    bool is_hsa = starts_with(library_name(library), "libhsa-runtime64.so");
    bool is_loader = path_below(library->node->path, WSL_LIBRARIES);
    Bridge bridge = is_hsa || is_loader ? bridge_of(checkup->host, library->node) : BRIDGE_UNKNOWN;

    if (is_hsa && bridge == BRIDGE_NONE)
        report_linux_runtime(checkup, library);
    if (is_hsa && bridge == BRIDGE_UNKNOWN)
        unchecked_add(arena, &checkup->unchecked, library->path,
                      "whether it is built for WSL could not be told");
    if (bridge == BRIDGE_ROCDXG && looks_for_dxg(attempt, library, checkup)) {
        const char *beside = path_join(arena, path_dirname(arena, library->path), ROCDXG);
        object = open_bridge(attempt, object,
                             STRINGS("librocdxg.so.1", arena_printf(arena, "%s.1", beside), beside, ROCDXG));
        bridge = object ? BRIDGE_DXCORE : BRIDGE_UNKNOWN;
    }
    if (bridge == BRIDGE_DXCORE)
        open_bridge(attempt, object, STRINGS(WSL_LIBRARIES "/" DXCORE, DXCORE));
    if (is_loader && streq(library_name(library), NVIDIA_LIBRARY))
        check_wsl_driver_store(checkup, NVIDIA_LIBRARY);
}
