/* Which variables count follows internal/config/image/cuda_image.go of nvidia-container-toolkit, as of
 * 2026-12-31. The toolkit asks NVML for its facts, and files do not tell all of them. So each that is in
 * doubt has several candidates, and the result is known if they agree. */
#include "ask/image-requirements.h"

#include "answer/finding.h"
#include "attempt/image-use.h"
#include "base/escape.h"
#include "catalog/cuda.h"
#include "formats/nvidia-require.h"
#include "health/checkup.h"
#include "health/driver-advice.h"
#include "health/vgpu.h"
#include "index/releases.h"
#include "inquiry/report.h"

#define DISABLING_VARIABLE "NVIDIA_DISABLE_REQUIRE"
#define PAST_ALL "999"

enum {
    REQUIREMENTS_MAX = 32,
    SHOWN_BYTES_MAX = 60,
};

static Environment requirements_of(const Inquiry *inquiry) {
    Environment all = inquiry->question.image ? inquiry->question.environment : (Environment){0};
    Environment found = {0};
    if (matches_any(environment_get(all, DISABLING_VARIABLE) ?: "", STRINGS("[1tT]", "true", "True", "TRUE")))
        return found;
    FOR_EACH (variable, all)
        if (starts_with(variable.name, "NVIDIA_REQUIRE_") && *variable.value && found.n < REQUIREMENTS_MAX &&
            !starts_with(variable.name, "NVIDIA_REQUIRE_JETPACK"))
            VEC_PUSH(inquiry->arena, found, variable);
    const char *release = environment_get(all, "CUDA_VERSION");
    if (release && is_digit(*release) && is_empty(environment_get(all, "NVIDIA_REQUIRE_CUDA")))
        VEC_PUSH(inquiry->arena, found,
                 (Variable){"CUDA_VERSION", arena_printf(inquiry->arena, "cuda>=%s",
                                                         version_cut(inquiry->arena, release, 2))});
    return found;
}

bool has_requirements(const Inquiry *inquiry) {
    return requirements_of(inquiry).n > 0;
}

/* The names are those in the NVIDIA_REQUIRE_CUDA of NVIDIA's own images (2026-12-31). */
static const char *const *possible_brands(Host *host, const Card *card) {
    static const char *const geforce[] = {"geforce", "geforcertx", NULL};
    static const char *const others[] = {"tesla", "nvidia", "nvidiartx", "quadro", "quadrortx", NULL};
    static const char *const any[] = {"tesla",      "nvidia", "nvidiartx", "quadro",  "quadrortx", "geforce",
                                      "geforcertx", "titan",  "titanrtx",  "unknown", "grid",      NULL};
    const char *name = card_name(host, card);
    if (strstr(name, "GeForce"))
        return geforce;
    bool is_unnamed = strcasestr(name, arena_printf(host_arena(host), "%04x", card->device));
    return is_unnamed || strcasestr(name, "titan") || has_grid_driver(host) ? any : others;
}

/* A branch that the table lacks lies between its neighbours. */
static Strings possible_releases(Arena *arena, const char *driver) {
    const char *least = cuda_release_at_least(driver) ?: "0";
    Strings releases = strings_of_one(arena, least);
    size_t next = 0;
    while (cuda_release_at(next) && version_compare(cuda_release_at(next), least) <= 0)
        next++;
    if (!cuda_release_of_driver(driver))
        VEC_PUSH(arena, releases, cuda_release_at(next) ?: PAST_ALL);
    return releases;
}

static Strings possible_architectures(Arena *arena, const Card *card) {
    const GpuArchitecture *known = nvidia_architecture(card->device);
    if (known)
        return strings_of_one(arena,
                              arena_printf(arena, "%u.%u", known->capability / 10, known->capability % 10));
    return text_words(arena, "0 " PAST_ALL, " ");
}

typedef struct Results {
    bool has[REQUIRE_MET + 1];
} Results;

static void judge_for_card(const Inquiry *runner, const Card *card, const char *expression,
                           Results *results) {
    const char *driver = inquiry_machine(runner)->module_version;
    Strings releases = possible_releases(runner->arena, driver);
    Strings architectures = possible_architectures(runner->arena, card);
    FOR_STRINGS (brand, possible_brands(runner->host, card))
        FOR_EACH (release, releases)
            FOR_EACH (architecture, architectures)
                results->has[nvidia_require_judge(
                    expression, (RequireFacts){release, driver, architecture, brand})] = true;
}

/* A container need not be given every GPU, so cards that differ leave it open too. */
static Results judge_for_host(const Inquiry *runner, const char *expression) {
    Results results = {0};
    unsigned last_device = 0;
    FOR_EACH (card, inquiry_gpus(runner)->cards) {
        if (!streq_ptr(card.driver, "nvidia") || !inquiry_machine(runner)->module_version ||
            card.device == last_device)
            continue;
        last_device = card.device;
        judge_for_card(runner, &card, expression, &results);
    }
    return results;
}

static void advise_driver(const Inquiry *runner, const char *first, Finding *finding) {
    const char *release = starts_with(first, "cuda>=");
    unsigned branch = release ? cuda_branch_of_release(release) : 0;
    const char *own = cuda_release_at_least(inquiry_machine(runner)->module_version);
    if (branch)
        advise_newer_driver_than(runner->host, finding, arena_printf(runner->arena, "%u", branch));
    if (release && own)
        finding_add_hint(runner->arena, finding, false, "Build the image on a base for CUDA %s or earlier.",
                         own);
}

static void report_unmet(const Inquiry *inquiry, const HostNeed *need, const char *first, bool is_invalid,
                         Answer *answer) {
    Arena *arena = inquiry->arena;
    const Inquiry *runner = inquiry_of_gpus(inquiry);
    for (size_t i = 0; i < answer->findings.n && !is_invalid; i++) {
        Finding *known = &answer->findings.items[i];
        if (known->cause == CAUSE_DRIVER_TOO_OLD && known->severity == SEVERITY_ERROR && !known->from_text) {
            finding_add_evidence(arena, known, "The image's %s asks for %s too.", need->needed_by, first);
            return;
        }
    }

    Finding head = {CAUSE_IMAGE_REQUIREMENT_UNMET, SEVERITY_ERROR, NVIDIA_LIBRARY, need->needed_by};
    Finding finding = is_invalid
                          ? finding_new(arena, head, "The image's %s is malformed.", need->needed_by)
                          : finding_new(arena, head, "The image's %s asks for %s, and this host has %s.",
                                        need->needed_by, first, strings_join(arena, need->here, ", for "));
    finding_add_evidence(
        arena, &finding,
        "nvidia-container-cli refuses to start it, with \"requirement error: %s\". A runtime "
        "that uses CDI does not check it.",
        is_invalid ? "invalid expression" : "unsatisfied condition");
    if (is_invalid)
        finding_add_hint(arena, &finding, false,
                         "Correct its ENV line. Each condition compares cuda, driver, arch or brand, as in "
                         "cuda>=12.4; a comma joins them with \"and\", and a blank with \"or\".");
    else
        advise_driver(runner, first, &finding);
    Hint *hint =
        finding_add_hint(arena, &finding, false,
                         "Turn the check off. Programs may then fail where they need what is lacking.");
    hint->in_target = true;
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, DISABLING_VARIABLE, .value = "1"});
    report_add(answer, finding);
}

static Strings drivers_facts(const Inquiry *runner) {
    Arena *arena = runner->arena;
    const char *driver = inquiry_machine(runner)->module_version;
    Strings facts = driver ? strings_of_one(arena, arena_printf(arena, "driver %s", driver)) : (Strings){0};
    if (driver && cuda_release_of_driver(driver))
        VEC_PUSH(arena, facts, arena_printf(arena, "CUDA %s", cuda_release_of_driver(driver)));
    return facts;
}

static void judge_requirement(const Inquiry *inquiry, Variable variable, Answer *answer) {
    Arena *arena = inquiry->arena;
    const Inquiry *runner = inquiry_of_gpus(inquiry);
    HostNeed need = {NEED_REQUIREMENT, gpu_vendor_name(PCI_VENDOR_NVIDIA),
                     text_words(arena, variable.value, " "), variable.name, drivers_facts(runner)};
    if (need.needed.n == 0)
        return;
    Results results = judge_for_host(runner, variable.value);
    bool may_fail = results.has[REQUIRE_UNMET] || results.has[REQUIRE_INVALID];
    need.met = may_fail == results.has[REQUIRE_MET] ? MET_UNKNOWN : may_fail ? MET_NO : MET_YES;

    const char *first = utf8_shorten(arena, need.needed.items[0], SHOWN_BYTES_MAX);
    need.summary = arena_printf(
        arena, "%s%s, by %s%s", first,
        need.needed.n > 1 ? arena_printf(arena, " or one of %zu other conditions", need.needed.n - 1) : "",
        variable.name,
        need.met == MET_UNKNOWN && may_fail ? "; that turns on what only the driver can tell of the GPU"
                                            : "");
    VEC_PUSH(arena, answer->needs, need);
    if (need.met == MET_NO)
        report_unmet(inquiry, &need, first, !results.has[REQUIRE_UNMET], answer);
}

void judge_requirements(const Inquiry *inquiry, Answer *answer) {
    Environment requirements = requirements_of(inquiry);
    FOR_EACH (variable, requirements)
        judge_requirement(inquiry, variable, answer);
}
