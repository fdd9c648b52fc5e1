#include "compare/verdicts.h"

#include "answer/finding.h"
#include "ask/finish.h"
#include "ask/standing.h"
#include "ask/why.h"
#include "attempt/attempt.h"
#include "attempt/vendor.h"
#include "base/path.h"
#include "catalog/driver-parts.h"
#include "compare/neutral.h"
#include "health/kernel-events.h"
#include "inquiry/list.h"
#include "inquiry/report.h"

enum {
    LACKED_MAX = 64,
};

/* All that lie in one directory come onto the search path together. NULL for any other finding. */
static const char *directory_passed_over(const Inquiry *inquiry, const Finding *finding) {
    if (finding->cause != CAUSE_NOT_ON_SEARCH_PATH)
        return NULL;
    ListedLibraries libraries = list_host_libraries(inquiry);
    FOR_EACH (library, libraries)
        if (library.asked_for && !library.on_search_path && streq_ptr(library.name, finding->library))
            return neutral_text(inquiry->arena, person_of(inquiry),
                                path_dirname(inquiry->arena, library.path));
    return NULL;
}

static const char *identity_of(const Inquiry *inquiry, const Finding *finding) {
    Arena *arena = inquiry->arena;
    const char *directory = directory_passed_over(inquiry, finding);
    if (directory)
        return arena_printf(arena, "%s %s", cause_code(finding->cause), directory);
    /* A fault of the driver is one finding, whichever of its parts showed it first. */
    bool is_of_card = finding->about_device || cause_area(finding->cause) == AREA_HARDWARE;
    /* To doctor, a part that an installed driver misses is a fault by itself. NVML is no such part. */
    bool is_lost_part = finding->cause == CAUSE_NOT_INSTALLED && finding->library &&
                        driver_part_loss(finding->library) && !api_of_loader(finding->library);
    bool is_drivers = (!is_of_card || finding->cause == CAUSE_NO_GPU) && !is_lost_part &&
                      streq_ptr(finding->kit ?: library_kit(finding->library), DRIVER_KIT);
    const char *subject = is_drivers              ? DRIVER_KIT
                          : finding->about_device ? "a GPU"
                                                  : neutral_text(arena, person_of(inquiry), finding->subject);
    return arena_printf(arena, "%s %s %s", cause_code(finding->cause), finding->event ?: "", subject);
}

static RootCause root_cause_of(const Inquiry *inquiry, const Finding *finding, const char *query) {
    return (RootCause){identity_of(inquiry, finding), cause_code(finding->cause), finding->summary, query,
                       finding->event != NULL};
}

static RootCause first_cause(const Inquiry *inquiry, Answer *answer) {
    report_rank(answer);
    return answer->findings.n > 0 ? root_cause_of(inquiry, answer->findings.items, inquiry->question.name)
                                  : (RootCause){0};
}

Property verdict_property(const Inquiry *inquiry, Answer *answer, Topic topic, const char *key) {
    RootCause cause = first_cause(inquiry, answer);
    if (answer->obstacle.kind || answer->verdict == VERDICT_UNKNOWN)
        return (Property){topic, key};
    if (answer->verdict != VERDICT_LOADS)
        return (Property){topic, key, FAILS, .cause = cause};
    FOR_EACH (finding, answer->findings) {
        /* To `why` that is a note, since the program starts. Another vendor's GPU may serve it. */
        if (finding.cause == CAUSE_NO_GPU && topic == TOPIC_THING_VERDICT &&
            inquiry_gpus(inquiry)->nvidia != PRESENCE_PRESENT && inquiry_gpus(inquiry)->other_vendors.n == 0)
            return (Property){topic, key, IS_IDLE,
                              .cause = root_cause_of(inquiry, &finding, inquiry->question.name)};
        if (finding.cause == CAUSE_CPU_ONLY_BUILD)
            return (Property){topic, key, WORKS_ON_CPU,
                              .cause = root_cause_of(inquiry, &finding, inquiry->question.name)};
        if (finding.cause == CAUSE_NO_GPU_SUPPORT)
            return (Property){topic, key, WORKS_ON_CPU};
    }
    return (Property){topic, key, WORKS};
}

static void add_unchecked(const Inquiry *inquiry, UncheckedList unchecked, Profile *profile) {
    admit_blind_spots(inquiry, &unchecked);
    FOR_EACH (entry, unchecked) {
        entry.what = neutral_text(inquiry->arena, person_of(inquiry), entry.what);
        unchecked_add_entry(inquiry->arena, &profile->unchecked, entry);
    }
}

void profile_survey(const Inquiry *inquiry, const Answer *survey, Profile *profile) {
    FOR_EACH (finding, survey->findings) {
        RootCause cause = root_cause_of(inquiry, &finding, NULL);
        if (finding.severity != SEVERITY_NOTE)
            profile_add(profile,
                        (Property){finding.event ? TOPIC_LOGGED_FAULT : TOPIC_FINDING, cause.identity,
                                   finding.severity == SEVERITY_ERROR ? "error" : "warning", cause.code,
                                   .cause = cause});
    }

    add_unchecked(inquiry, VEC_CLONE(survey->unchecked), profile);
    profile->is_unseen[TOPIC_FINDING] |= survey->is_incomplete || survey->is_blank;
    profile->is_unseen[TOPIC_LOGGED_FAULT] |= inquiry->question.root || kernel_log(inquiry->host)->gap.what;
    profile->is_unseen[TOPIC_LIBRARY_VERDICT] |= profile->is_unseen[TOPIC_LIBRARY];
    profile->is_unseen[TOPIC_API_VERDICT] |= profile->is_unseen[TOPIC_LIBRARY];

    /* For a program or a service, doctor does not look into the user's environment. */
    if (!survey->python && (inquiry->question.program || inquiry->question.target))
        profile->is_unseen[TOPIC_PACKAGE] = profile->is_unseen[TOPIC_PACKAGE_VERDICT] = true;

    BlindSpots spots = host_blind_spots(inquiry->host);
    Strings sites = survey->python ? survey->python->sites : (Strings){0};
    FOR_EACH (spot, spots)
        FOR_EACH (site, sites)
            if (path_below(spot.path, site) || path_below(site, spot.path))
                profile->is_unseen[TOPIC_PACKAGE] = profile->is_unseen[TOPIC_PACKAGE_VERDICT] = true;
}

const char *survey_spelling(const Inquiry *inquiry, const Answer *survey, const Profile *profile) {
    Arena *arena = inquiry->arena;
    Strings parts = {0};
    FOR_EACH (finding, survey->findings)
        VEC_PUSH(arena, parts,
                 arena_printf(arena, "%zu %s", finding.absorbed.n, identity_of(inquiry, &finding)));
    FOR_EACH (chain, survey->chains)
        VEC_PUSH(arena, parts, arena_printf(arena, "%u %u %s", chain.api, chain.reach, chain.driver ?: ""));
    FOR_EACH (software, survey->software)
        VEC_PUSH(arena, parts, arena_printf(arena, "%u %s", software.standing, software.name));
    ListedLibraries libraries = list_host_libraries(inquiry);
    FOR_EACH (library, libraries)
        VEC_PUSH(arena, parts,
                 arena_printf(arena, "%d %s %s", library.wins, library.problem ?: "",
                              neutral_text(arena, person_of(inquiry), library.path)));
    VEC_SORT(parts, string_compare);
    VEC_PUSH(arena, parts, profile_spelling(profile));
    return strings_join(arena, parts, "\n");
}

static unsigned vendor_at(const Inquiry *inquiry, const char *address) {
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (streq_ptr(card.address, address))
            return card.vendor;
    return 0;
}

static bool is_told_by_vendor(const Inquiry *inquiry, Api api) {
    const Gpus *gpus = inquiry_gpus(inquiry);
    return !api_facts(api)->vendor && gpus->other_vendors.n + (gpus->nvidia == PRESENCE_PRESENT) > 1;
}

/* With the GPUs of one vendor, or of all for 0. False if no chain leads to any. */
static bool judge_chains(const Inquiry *inquiry, Chains chains, Api api, unsigned vendor, const char **ret) {
    bool reaches[REACH_NO_DRIVER + 1] = {0};
    bool any = false;
    FOR_EACH (chain, chains)
        if (chain.api == api && (!vendor || vendor_at(inquiry, chain.gpu) == vendor))
            any = reaches[chain.reach] = true;

    if (reaches[REACH_GPU])
        *ret = reaches[REACH_BROKEN] && (vendor || !is_told_by_vendor(inquiry, api)) ? WORKS_PARTLY : WORKS;
    else if (reaches[REACH_UNKNOWN] && !reaches[REACH_BROKEN])
        *ret = NULL;
    else if (reaches[REACH_BROKEN] || vendor)
        *ret = FAILS;
    else
        *ret = reaches[REACH_CPU] ? WORKS_ON_CPU : IS_IDLE;
    return any;
}

static bool is_fault_of_others(const Inquiry *inquiry, const StackFault *fault, unsigned vendor) {
    if (fault->gpu)
        return fault->gpu->vendor != vendor;
    bool serves_others = false;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards) {
        if (vendor_is_for(&fault->vendor, &card) && card.vendor == vendor)
            return false;
        serves_others |= vendor_is_for(&fault->vendor, &card);
    }
    return serves_others;
}

/* Whether it is known to be about another vendor's GPUs. */
static bool is_about_others(const Attempt *attempt, const Finding *finding, unsigned vendor) {
    const Inquiry *inquiry = attempt->inquiry;
    FOR_EACH (fault, attempt->faults)
        if (fault.kind == FAULT_STACK && streq(fault.name, finding_on_the_surface(finding)->subject))
            return is_fault_of_others(inquiry, fault.stack, vendor);
    const Family *family = finding->library ? family_of(finding->library) : NULL;
    const GpuVendor *maker = family ? gpu_vendor_named(family->vendor) : NULL;
    unsigned meant = vendor_at(inquiry, finding->subject) ?: maker ? maker->id : 0;
    return meant && meant != vendor;
}

/* `why` does not hear of the faults that GPUs have logged, nor of what the service has seen. */
static RootCause cause_of_api(const Inquiry *inquiry, const Answer *survey, Api api, unsigned vendor,
                              const char *value) {
    if (!value || streq(value, WORKS))
        return (RootCause){0};
    const char *name = api_facts(api)->names[0];
    Answer answer = why(inquiry_about(inquiry, name));
    report_rank(&answer);

    Question question = inquiry->question;
    question.name = api_facts(api)->loader;
    question.api = api;
    const Attempt *attempt = vendor ? attempt_run(inquiry_vary(inquiry, question), ELF_SYMBOLS) : NULL;
    FOR_EACH (finding, answer.findings)
        if (!attempt || !is_about_others(attempt, &finding, vendor))
            return root_cause_of(inquiry, &finding, name);
    FOR_EACH (finding, survey->findings)
        if (matches_any(value, STRINGS(FAILS, WORKS_PARTLY)) && finding.severity == SEVERITY_ERROR &&
            cause_area(finding.cause) == AREA_HARDWARE &&
            !(attempt && is_about_others(attempt, &finding, vendor)))
            return root_cause_of(inquiry, &finding, NULL);
    return (RootCause){0};
}

/* Returns the cause that they all have, if there is one. */
static RootCause add_api_by_vendor(const Inquiry *inquiry, const Answer *survey, Api api, Profile *profile) {
    RootCause common = {0};
    bool is_first = true;
    FOR_ROWS (vendor, gpu_vendors) {
        Property property = {TOPIC_VENDOR_VERDICT,
                             arena_printf(inquiry->arena, "%s (%s)", api_facts(api)->title, vendor->name)};
        if (!judge_chains(inquiry, survey->chains, api, vendor->id, &property.value))
            continue;
        property.cause = cause_of_api(inquiry, survey, api, vendor->id, property.value);
        property.is_like_absence = streq_ptr(property.value, FAILS);
        profile_add(profile, property);
        common =
            is_first || streq_ptr(common.identity, property.cause.identity) ? property.cause : (RootCause){0};
        is_first = false;
    }
    return common;
}

static void add_api(const Inquiry *inquiry, const Answer *survey, Api api, Profile *profile) {
    Property property = {TOPIC_API_VERDICT, api_facts(api)->names[0], .name = api_facts(api)->title};
    if (!judge_chains(inquiry, survey->chains, api, 0, &property.value)) {
        Standing standing = standing_of_api(inquiry, survey, api);
        if (standing == STANDING_ABSENT)
            return;
        property.value = standing <= STANDING_UNUSABLE ? FAILS : NULL;
    }
    property.cause = is_told_by_vendor(inquiry, api) ? add_api_by_vendor(inquiry, survey, api, profile)
                                                     : cause_of_api(inquiry, survey, api, 0, property.value);
    property.is_like_absence = streq_ptr(property.value, IS_IDLE);
    profile_add(profile, property);
}

static Property judge_by_why(const Inquiry *inquiry, Topic topic, const char *name) {
    const Inquiry *about = inquiry_about(inquiry, name);
    Answer answer = why(about);
    return verdict_property(about, &answer, topic, name);
}

static void add_packages(const Inquiry *inquiry, const Answer *survey, Profile *profile) {
    FOR_EACH (software, survey->software) {
        if (software.kind != SOFTWARE_FRAMEWORK && software.kind != SOFTWARE_PACKAGE)
            continue;
        profile_add(profile, software.standing == STANDING_OK
                                 ? (Property){TOPIC_PACKAGE_VERDICT, software.name, WORKS}
                                 : judge_by_why(inquiry, TOPIC_PACKAGE_VERDICT, software.name));
    }
}

static const Fault *first_error(const Attempt *attempt) {
    for (size_t i = 0; i < attempt->faults.n; i++)
        if (attempt->faults.items[i].severity == SEVERITY_ERROR)
            return &attempt->faults.items[i];
    return NULL;
}

/* An attempt is cheap and a diagnosis is not. So a fault below many libraries is diagnosed once. */
static Property judge_library(const Inquiry *inquiry, const char *name, StringMap *diagnosed) {
    Arena *arena = inquiry->arena;
    const Attempt *attempt = attempt_run(inquiry_about(inquiry, name), ELF_SYMBOLS);
    const Fault *fault = first_error(attempt);
    if (!fault)
        return (Property){TOPIC_LIBRARY_VERDICT, name,
                          attempt->undecided || attempt->obstacle.kind ? NULL : WORKS};

    const char *key = arena_printf(arena, "%u %u %s %s", fault->kind, fault->cause, fault->name ?: "",
                                   fault->kind == FAULT_KERNEL || fault->kind == FAULT_OBJECT ? "" : name);
    Property *known = string_map_get(diagnosed, key);
    if (!known) {
        Property judged = judge_by_why(inquiry, TOPIC_LIBRARY_VERDICT, name);
        known = arena_copy(arena, &judged, sizeof(judged));
        string_map_put(arena, diagnosed, key, known);
    }
    return (Property){TOPIC_LIBRARY_VERDICT, name, known->value, .cause = known->cause};
}

/* Each library that a search misses is a finding of its own, and yet they are missed for one reason. */
static void share_search_miss(Arena *arena, RootCause *cause, const char *company) {
    if (cause->code && cause_has(cause_by_code(cause->code), TRAIT_SEARCH_MISS))
        cause->identity = arena_printf(arena, "%s %s", cause->code, company);
}

static void add_libraries(const Inquiry *inquiry, Profile *profile) {
    Arena *arena = inquiry->arena;
    ListedLibraries libraries = list_host_libraries(inquiry);
    StringSet seen = {0};
    StringMap diagnosed = {0};
    FOR_EACH (library, libraries) {
        /* An API's verdict stands for its loader's, and no program asks for the others by these names. */
        if (!library.asked_for || library.is_plugin || api_of_loader(library.name) ||
            starts_with(library.name, "libgallium-") || !string_set_add(arena, &seen, library.name))
            continue;
        Property property = host_is_out_of_time(inquiry->host)
                                ? (Property){TOPIC_LIBRARY_VERDICT, library.name}
                                : judge_library(inquiry, library.name, &diagnosed);
        property.kit = library.family->title;
        property.is_like_absence = !library.on_search_path && streq_ptr(property.value, FAILS);
        /* All that lie in one directory come onto the search path together. */
        if (property.is_like_absence)
            share_search_miss(arena, &property.cause,
                              neutral_text(arena, person_of(inquiry), path_dirname(arena, library.path)));
        profile_add(profile, property);
    }
}

void profile_verdicts(const Inquiry *inquiry, const Answer *survey, Profile *profile) {
    FOR_APIS (api)
        add_api(inquiry, survey, api, profile);
    add_packages(inquiry, survey, profile);
    add_libraries(inquiry, profile);
    add_unchecked(inquiry, (UncheckedList){0}, profile);
}

static bool is_about_library_or_api(const Property *property) {
    return property->topic == TOPIC_LIBRARY_VERDICT || property->topic == TOPIC_API_VERDICT;
}

Strings names_that_work(Arena *arena, const Profile *profile) {
    Strings names = {0};
    FOR_EACH (property, profile->properties)
        if (is_about_library_or_api(&property) && streq_ptr(property.value, WORKS))
            VEC_PUSH(arena, names, property.key);
    return names;
}

Strings names_lacked(Arena *arena, const Profile *profile, Strings names) {
    StringSet known = {0};
    FOR_EACH (property, profile->properties)
        if (is_about_library_or_api(&property))
            string_set_add(arena, &known, property.key);
    /* A stranger's snapshot has chosen the names, and must not make one a path on this host. */
    Strings lacked = {0};
    FOR_EACH (name, names)
        if (lacked.n < LACKED_MAX && (api_named(name) || (family_of(name) && !has_slash(name))) &&
            string_set_add(arena, &known, name))
            VEC_PUSH(arena, lacked, name);
    return lacked;
}

static Property judge_lacked(const Inquiry *inquiry, const char *name) {
    Api api = api_named(name);
    Property property = judge_by_why(inquiry, api ? TOPIC_API_VERDICT : TOPIC_LIBRARY_VERDICT, name);
    property.is_like_absence = true;
    if (api) {
        property.name = api_facts(api)->title;
        return property;
    }
    property.kit = family_of(name)->title;
    bool has_own_releases = is_add_on(name) || starts_with(name, "libcudnn");
    share_search_miss(inquiry->arena, &property.cause, has_own_releases ? property.kit : library_kit(name));
    return property;
}

void profile_lacked(const Inquiry *inquiry, Strings names, bool may_be_hidden, Profile *profile) {
    FOR_EACH (name, names) {
        Property property = host_is_out_of_time(inquiry->host) ? (Property){0} : judge_lacked(inquiry, name);
        if (property.value &&
            (may_be_hidden || !streq_ptr(property.cause.code, cause_code(CAUSE_NOT_INSTALLED))))
            profile_add(profile, property);
    }
}
