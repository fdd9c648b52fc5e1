#include "attempt/limits.h"

#include "answer/finding.h"
#include "catalog/intel.h"
#include "catalog/nvenc.h"
#include "health/modules.h"
#include "loader/file-strings.h"

/* From Linux 6.8 on, i915 keeps back a page of the address space on Gen12.5 (gen8_init_rsvd()), and a runtime
 * that expects all 48 bits gives the GPU up. These are the first tags of intel/compute-runtime with "handle
 * not aligned gtt size reported by i915"; 2026-12-26. */
#define KERNEL_WITH_SHORT_ADDRESS_SPACE "6.8"
#define RUNTIME_WITH_FIX "24.09.28717.14"
#define OLDER_RUNTIME_WITH_FIX "23.43.27642.55"
#define RUNTIME_VERSION "[12][0-9].[0-5][0-9].[0-9][0-9][0-9][0-9][0-9]*"

enum {
    GENERATION_WITH_SHORT_ADDRESS_SPACE = 125,
};

/* One of the vendor's cards if the test holds for all of them, or else NULL. */
static const Card *all_cards_are(const Inquiry *inquiry, unsigned vendor, bool (*test)(const Card *)) {
    Cards cards = inquiry_gpus(inquiry)->cards;
    const Card *first = NULL;
    for (size_t i = 0; i < cards.n; i++) {
        const Card *card = &cards.items[i];
        if (card->vendor != vendor || card->passthrough)
            continue;
        if (!test(card))
            return NULL;
        first = first ?: card;
    }
    return first;
}

static bool lacks_encoder(const Card *card) {
    return nvidia_lacks_encoder(card->device);
}

/* The library comes with every driver, so only whoever asks for it is hurt. */
static void check_encoder(Attempt *attempt, const Object *object) {
    const Inquiry *inquiry = attempt->inquiry;
    const Card *card = all_cards_are(inquiry, PCI_VENDOR_NVIDIA, lacks_encoder);
    if (!card)
        return;
    bool is_asked_for = !inquiry->question.is_survey && attempt->root && attempt->root->object == object;
    Finding finding =
        finding_new(inquiry->arena,
                    (Finding){CAUSE_NO_VIDEO_ENCODER, is_asked_for ? SEVERITY_ERROR : SEVERITY_NOTE,
                              library_name(&object->library), card->address},
                    "The GPU %s (%s) has no video encoder.", card->address, card_name(inquiry->host, card));
    finding_add_evidence(inquiry->arena, &finding, "NVENC loads, and then finds no device that it can use.");
    finding_add_hint(
        inquiry->arena, &finding, false,
        "Encode on the CPU, as with FFmpeg's libx264, or on a machine with another GPU. No driver "
        "helps.");
    attempt_add_finding(attempt, object, &finding);
}

/* A distribution's build leaves the last number out, and so may have the fix of its series. */
static bool may_have_fix(const char *version) {
    return version_compare(version, RUNTIME_WITH_FIX) >= 0 ||
           (starts_with(version, "23.43.") && version_compare(version, OLDER_RUNTIME_WITH_FIX) >= 0) ||
           matches_any(version, STRINGS("23.43.*27642", "24.09.*28717"));
}

static bool has_short_address_space(const Card *card) {
    const IntelChip *chip = intel_chip(card->device);
    return chip && chip->generation == GENERATION_WITH_SHORT_ADDRESS_SPACE && streq_ptr(card->driver, "i915");
}

static bool overrides_address_space(Environment environment) {
    return streq_ptr(environment_get(environment, "NEOReadDebugKeys"), "1") &&
           streq_ptr(environment_get(environment, "OverrideGpuAddressSpace"), "48");
}

static void report_old_runtime(Attempt *attempt, const Object *object, const Card *card,
                               const char *version) {
    Arena *arena = attempt->inquiry->arena;
    Finding finding = finding_new(
        arena,
        (Finding){CAUSE_RUNTIME_TOO_OLD, SEVERITY_ERROR, library_name(&object->library),
                  "Intel's compute runtime"},
        "Intel's compute runtime %s does not see the %s GPU %s on Linux " KERNEL_WITH_SHORT_ADDRESS_SPACE
        " or later.",
        version, intel_chip(card->device)->name, card->address);
    finding_add_evidence(arena, &finding, "%s is of that release, and the running kernel is %s.",
                         object->library.node->path, running_kernel(attempt->world.host));
    Hint *hint = finding_add_hint(arena, &finding, false,
                                  "Tell the runtime the size of the GPU's address space, in this shell.");
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, "NEOReadDebugKeys", .value = "1"});
    VEC_PUSH(arena, hint->actions, (Action){ACTION_SET_VARIABLE, "OverrideGpuAddressSpace", .value = "48"});
    finding_add_hint(arena, &finding, true,
                     "Upgrade Intel's compute runtime to " RUNTIME_WITH_FIX " or later.");
    attempt_add_finding(attempt, object, &finding);
}

static void check_intel_runtime(Attempt *attempt, const Object *object) {
    Host *host = attempt->world.host;
    FOR_EACH (card, inquiry_gpus(attempt->inquiry)->cards) {
        if (card.vendor != PCI_VENDOR_INTEL || !has_short_address_space(&card))
            continue;
        const char *kernel = running_kernel(host);
        if (!kernel || version_compare(kernel, KERNEL_WITH_SHORT_ADDRESS_SPACE) < 0 ||
            overrides_address_space(attempt->world.environment))
            return;
        const char *version = file_version_like(host, object->library.node, RUNTIME_VERSION);
        if (version && !may_have_fix(version))
            report_old_runtime(attempt, object, &card, version);
        return;
    }
}

void check_driver_limits(Attempt *attempt, const Object *object) {
    const char *soname = library_name(&object->library);
    if (streq(soname, api_facts(API_NVENC)->loader))
        check_encoder(attempt, object);
    else if (matches_any(soname, STRINGS("libigdrcl.so", "libze_intel_gpu.so.1")))
        check_intel_runtime(attempt, object);
}
