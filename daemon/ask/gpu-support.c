#include "ask/gpu-support.h"

#include "answer/finding.h"
#include "attempt/built-in.h"
#include "catalog/back-ends.h"
#include "catalog/families.h"
#include "catalog/toolkit-parts.h"
#include "health/fitness.h"
#include "inquiry/report.h"

static bool is_part_of_libc(const Object *object) {
    return matches_any(library_name(&object->library),
                       STRINGS("libc.so*", "libdl.so*", "ld-*", "libc.musl*"));
}

static bool imports_any(const Object *object, const char *const *names) {
    FOR_STRINGS (name, names)
        if (imports_symbol(object->library.elf, name))
            return true;
    return false;
}

static bool opens_libraries(const Object *object) {
    return imports_any(object, STRINGS("dlopen", "dlmopen"));
}

static bool may_use_gpu(Host *host, const Object *object) {
    const char *name = library_name(&object->library);
    if (family_of(name) || back_end_kind_of(name) || matches_any(name, STRINGS("libdrm*")))
        return true;
    NamedApis named = opens_libraries(object) ? apis_named_by(host, &object->library) : (NamedApis){true};
    return !named.is_known || named.apis.n > 0;
}

void note_lack_of_gpu_support(const Attempt *attempt, Answer *answer) {
    const Question *question = &attempt->inquiry->question;
    if (!attempt->process || attempt->load.root || !question->reads_gpu_code || question->is_observed ||
        answer->verdict != VERDICT_LOADS || attempt->faults.n + attempt->later_loads.n > 0 ||
        attempt->gpu_vendor)
        return;
    const Library *program = &attempt->process->program->library;
    /* Of a script, only the interpreter was seen. A compiler is not meant to use the GPU itself. */
    if (!streq_ptr(program->node->path, answer->real_path) || toolkit_part_named(program->node->name))
        return;

    bool opens = false;
    FOR_EACH (object, attempt->load.closure) {
        if (!object->library.elf || is_part_of_libc(object))
            continue;
        if (may_use_gpu(attempt->world.host, object))
            return;
        opens |= opens_libraries(object);
    }
    bool starts = imports_any(attempt->process->program,
                              STRINGS("execv", "execve", "execvp", "execvpe", "execl", "execlp",
                                      "posix_spawn", "posix_spawnp", "system", "popen"));
    report_add(
        answer,
        finding_new(answer->arena,
                    (Finding){CAUSE_NO_GPU_SUPPORT, SEVERITY_NOTE, program->node->name, program->node->path},
                    "%s has no GPU support%s: it neither links nor names a GPU library. %s",
                    program->node->name, opens || starts ? " of its own" : "",
                    opens || starts
                        ? "A plugin or a program that it starts could have, which `gpulibctl run` shows."
                        : "No driver or setting changes that; another build may."));
}
