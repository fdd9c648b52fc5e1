/* A package that is built for the CPU tries no GPU library, so no failure in the trace gives it away. */
#include "answer/finding.h"
#include "inquiry/python-view.h"
#include "python/findings.h"
#include "trace/parts.h"

enum {
    SITES_MAX = 4,
};

static bool was_imported(Inquiry *inquiry, const char *name, Strings paths) {
    const Package *package = package_named(inquiry_packages(inquiry), name);
    FOR_EACH (path, paths)
        if (package && package_with_file(inquiry->host, (Packages){&package, 1}, path))
            return true;
    return false;
}

static void judge_site(Judge *judge, const TracedProcess *process, const char *library, Strings paths) {
    Suspect suspect = suspect_of_open(judge->arena, process, NULL, FATE_LOADED);
    Inquiry *inquiry = inquiry_for(judge, &suspect);
    Findings findings = {0};
    if (take_python_around(inquiry, library, "from what the command loaded"))
        check_cpu_only_builds(inquiry, &findings);
    FOR_EACH (finding, findings) {
        if (!was_imported(inquiry, finding.library, paths))
            continue;
        finding_add_evidence(judge->arena, &finding, "%s (process %u) imported it.", process->program,
                             process->pid);
        merge_finding(judge->arena, &judge->answer.findings, finding);
    }
}

void judge_imports(Judge *judge) {
    Strings sites = {0};
    for (size_t i = 0; i < judge->run->trace.processes.n; i++) {
        const TracedProcess *process = &judge->run->trace.processes.items[i];
        Strings paths = loaded_before(judge->arena, process, NULL);
        FOR_EACH (path, paths) {
            const char *below = strstr(path, "-packages/");
            const char *top = below ? below + strlen("-packages/") : "";
            if (comes_in_cpu_build(top) && sites.n < SITES_MAX &&
                strings_add(judge->arena, &sites,
                            arena_strndup(judge->arena, path, (size_t)(top - path) + strcspn(top, "/"))))
                judge_site(judge, process, path, paths);
        }
    }
}
