/* How much a mention demands depends on the words around it. One that is complained of is asked about as
 * `why` asks, so that a missing driver is a fault. One in a calm log gets only what doctor would report
 * anyway. */
#include "explain/needs.h"

#include "answer/finding.h"
#include "ask/reading.h"
#include "attempt/demand.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "catalog/api-libraries.h"
#include "catalog/families.h"
#include "catalog/toolkit-parts.h"
#include "explain/origin.h"
#include "explain/runtimes.h"
#include "explain/symptom-meanings.h"
#include "explain/toolchain.h"
#include "health/runtime-toolkit.h"
#include "index/python-imports.h"
#include "inquiry/report.h"
#include "loader/program.h"

/* Which of an answer's faults the text asks for. */
typedef enum Scope {
    SCOPE_ERRORS, /* only what surely stops it, on a host with or without a GPU */
    SCOPE_DAMAGE, /* all but that something was never there */
    SCOPE_PARTS,  /* all but that this host has no GPU */
    SCOPE_ALL,
} Scope;

static bool is_trouble(const Symptom *symptom) {
    return !symptom_meaning(symptom)->harmless;
}

static bool has_symptom(const Explainer *explainer) {
    FOR_EACH (symptom, explainer->symptoms)
        if (is_trouble(&symptom))
            return true;
    return false;
}

static ApiSet apis_of_symptoms(const Explainer *explainer) {
    ApiSet apis = 0;
    FOR_EACH (symptom, explainer->symptoms)
        if (is_trouble(&symptom) && !symptom.names_no_vendor)
            apis |= api_set_of(api_of_library(symptom.api)) | api_set_of(api_of_library(symptom.library));
    return apis;
}

static bool wants_gpu(const Explainer *explainer) {
    FOR_EACH (symptom, explainer->symptoms)
        if (is_trouble(&symptom) && (symptom.api || symptom_is_about_package(symptom.kind)))
            return true;
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (mention.in_trouble && mention_is_of_gpu(&mention))
            return true;
    return apis_of_symptoms(explainer);
}

/* Not where another system printed it, or where all that it reports is known to be no fault of a host. */
static bool is_about_this_host(const Explainer *explainer) {
    bool is_excused = false;
    FOR_EACH (symptom, explainer->symptoms) {
        if (symptom.platform != PLATFORM_LINUX)
            return false;
        is_excused |= symptom_is_programs_own(symptom.kind) || !explainer->symptoms.mentions.complaint;
    }
    return explainer->symptoms.mentions.were_sought && (!is_excused || has_symptom(explainer));
}

static bool should_go_on(const Explainer *explainer) {
    return is_about_this_host(explainer) && !explainer->is_from_pod && !is_void(explainer) &&
           !has_found_fault(&explainer->answer);
}

/* That something was never there is the fault only where nothing else tells what the text is about. */
static Scope scope_of_chains(const Explainer *explainer) {
    const Mentions *mentions = &explainer->symptoms.mentions;
    return !has_symptom(explainer) && (mentions->complaint || mentions->are_described) ? SCOPE_ALL
                                                                                       : SCOPE_DAMAGE;
}

static bool is_in_scope(const Answer *answer, const Finding *finding, Scope scope) {
    if (finding->severity == SEVERITY_NOTE)
        return false;
    if (scope == SCOPE_ERRORS)
        return finding->severity == SEVERITY_ERROR &&
               (answer->verdict == VERDICT_FAILS || finding->cause != CAUSE_NO_GPU);
    if (scope == SCOPE_DAMAGE)
        return !cause_has(finding->cause, TRAIT_NEEDS_INSTALL);
    return scope == SCOPE_ALL || finding->cause != CAUSE_NO_GPU;
}

static void take_faults(Explainer *explainer, const Answer *answer, Scope scope) {
    for (size_t i = 0; answer && i < answer->findings.n; i++)
        if (is_in_scope(answer, &answer->findings.items[i], scope))
            report_add(&explainer->answer, answer->findings.items[i]);
}

static const Answer *ask_named(Explainer *explainer, const char *name) {
    return ask_why(explainer, inquiry_about(explainer->inquiry, name)->question);
}

/* It is started, not opened by the program of a unit or a process. */
static const Answer *ask_program(Explainer *explainer, const char *path) {
    Question question = explainer->inquiry->question;
    question.name = path;
    question.program = NULL;
    question.loaded = (Strings){0};
    return ask_why(explainer, question);
}

static ApiSet with_a_card_here(const Explainer *explainer, ApiSet apis) {
    FOR_APIS (api)
        if (api_set_has(apis, api) && api_facts(api)->vendor &&
            !has_card_of(explainer->inquiry, api_facts(api)->vendor))
            apis &= ~api_set_of(api);
    return apis;
}

static bool surely_lacks_card(const Explainer *explainer, Api api) {
    return !with_a_card_here(explainer, api_set_of(api)) && are_all_gpus_known(explainer->inquiry);
}

static bool mentions_kind(const Explainer *explainer, MentionKind kind) {
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (mention.kind == kind)
            return true;
    return false;
}

static bool complains_of(const Explainer *explainer, Api api) {
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (mention.kind == MENTION_API && mention.in_trouble && api_set_has(mention.apis, api))
            return true;
    return false;
}

/* Builds and frameworks try each vendor. Whether the text shows another's API, which will do on this host. */
static bool has_other_way(const Explainer *explainer, Api api) {
    ApiSet others = with_a_card_here(explainer, COMPUTING_APIS & ~api_set_of(api));
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (api_set_has(COMPUTING_APIS, api) && mention.kind == MENTION_API && (mention.apis & others) &&
            (!mention.in_trouble || surely_lacks_card(explainer, api)))
            return true;
    return false;
}

/* It is the fault unless the text may only have tried that make on the way to the one that is here. */
static void miss_card(Explainer *explainer, const Answer *answer, Api api) {
    bool is_wanted = !with_a_card_here(explainer, COMPUTING_APIS) ||
                     (explainer->symptoms.mentions.are_described && complains_of(explainer, api) &&
                      !has_other_way(explainer, api));
    Finding finding =
        finding_new(explainer->arena, (Finding){CAUSE_NO_GPU, SEVERITY_WARNING, "", "the machine"},
                    "This machine shows no %s GPU, which %s needs.", gpu_vendor_name(api_facts(api)->vendor),
                    api_facts(api)->title);
    finding_add_hint(explainer->arena, &finding, false,
                     "Use a machine that has one, or a build of the program for what is here.");
    FOR_EACH (found, answer->findings)
        if (found.cause == CAUSE_NO_GPU)
            finding = found;
    finding.severity = is_wanted ? finding.severity : SEVERITY_NOTE;
    report_add(&explainer->answer, finding);
}

/* Nothing is to be installed for a make of GPU that is absent, or that the text does without. */
static void take_chain(Explainer *explainer, const Answer *answer, Api api) {
    Scope scope = scope_of_chains(explainer);
    if (!surely_lacks_card(explainer, api))
        take_faults(explainer, answer, has_other_way(explainer, api) ? SCOPE_DAMAGE : scope);
    else if (scope == SCOPE_ALL)
        miss_card(explainer, answer, api);
    else
        take_faults(explainer, answer, scope);
}

void adopt_mentioned_python(Explainer *explainer) {
    const Mention *last = NULL;
    Mentions *mentions = &explainer->symptoms.mentions;
    for (const Mention *mention = mentions->all.items;
         mention && mention < mentions->all.items + mentions->all.n; mention++)
        if (mention->kind == MENTION_SITE && (!last || mention->in_trouble))
            last = mention;
    if (last && is_about_this_host(explainer) && (last->in_trouble || wants_gpu(explainer)))
        adopt_python_of(explainer, last->name);
}

/* One that is not installed is the fault only where an import is said to fail: a log may be from elsewhere.
 */
static bool is_package(const Explainer *explainer, const Mention *mention) {
    const Inquiry *inquiry = explainer->inquiry;
    return packages_meant_by(inquiry->host, inquiry_packages(inquiry), mention->name).n > 0 ||
           (mention->is_missed && explainer->symptoms.mentions.are_described &&
            !explainer->symptoms.mentions.complaint && inquiry_python(inquiry) &&
            is_known_package(explainer->arena, mention->name));
}

/* What `why` takes for it, if it is here; or NULL. */
static const char *software_named(Explainer *explainer, const Mention *mention) {
    Host *host = explainer->inquiry->host;
    const Question *question = &explainer->inquiry->question;
    if (mention->kind == MENTION_PACKAGE && (!question->program || question->python_is_named))
        return is_package(explainer, mention) ? mention->name : NULL;
    /* Python talks to such a service, and does not run in it. */
    if (mention->is_service && !question->target && is_about_python(&explainer->symptoms.mentions))
        return NULL;
    if (mention->kind != MENTION_PROGRAM || !may_look_at(explainer, mention->name))
        return NULL;
    if (ends_with(mention->name, ".whl"))
        return host_exists(host, mention->name) ? mention->name : NULL;
    const char *path = has_slash(mention->name) ? mention->name
                                                : program_on_path(host, mention->name, question->environment);
    const Node *file = path ? host_resolve(host, path).node : NULL;
    const ElfFile *elf = file && S_ISREG(file->mode) ? library_open(host, path, ELF_HEADERS).elf : NULL;
    return elf && !elf->defect && elf_is_program(elf) ? path : NULL;
}

/* The one that the caller has named with --for. */
static void examine_given_program(Explainer *explainer) {
    Question question = explainer->inquiry->question;
    if (!question.program || question.python_is_named || question.target || !wants_gpu(explainer) ||
        !should_go_on(explainer))
        return;
    take_faults(explainer, ask_program(explainer, question.program), SCOPE_PARTS);
}

static void examine_user_of_gpu(Explainer *explainer, const Mention *mention) {
    const char *name = software_named(explainer, mention);
    const Answer *answer =
        name ? (mention->kind == MENTION_PROGRAM ? ask_program : ask_named)(explainer, name) : NULL;
    if (!answer)
        return;
    /* Any path may stand near a complaint, such as a shell's, and a traceback passes through PyTorch whatever
     * the error. */
    bool is_about_gpu = (mention->uses_gpu || answer->gpu_vendor) && wants_gpu(explainer);
    take_faults(explainer, answer,
                is_about_gpu || explainer->symptoms.mentions.are_described ? SCOPE_PARTS : SCOPE_ERRORS);
    explainer->knows_software |= is_about_gpu;
    explainer->python_bears |= mention->kind == MENTION_PACKAGE;
}

/* A compiler that has printed a log was found. */
static void examine_compiler(Explainer *explainer, Api api) {
    if (explainer->symptoms.mentions.are_described && !has_symptom(explainer) &&
        !has_other_way(explainer, api))
        take_faults(explainer, ask_named(explainer, toolkit_part(api, PART_COMPILER)->name), SCOPE_PARTS);
}

/* "The CUDA build does not see my GPU" is about one that has been built. */
static void examine_building(Explainer *explainer) {
    if (!mentions_kind(explainer, MENTION_BUILDING) || mentions_kind(explainer, MENTION_COMPILER) ||
        mentions_kind(explainer, MENTION_GPU) || explainer->knows_software)
        return;
    FOR_APIS (api)
        if (api_set_has(COMPUTING_APIS, api) && complains_of(explainer, api) && should_go_on(explainer))
            examine_compiler(explainer, api);
}

static void examine_headers(Explainer *explainer) {
    FOR_EACH (mention, explainer->symptoms.mentions.all) {
        if (mention.kind != MENTION_HEADER || !should_go_on(explainer))
            continue;
        Findings findings = examine_header(explainer, mention.name).findings;
        if (findings.n > 0)
            VEC_PUSH(explainer->arena, explainer->answer.symptoms,
                     (Sighting){SYMPTOM_NO_DEVELOPMENT_FILE, .text = mention.name});
        take_faults(explainer, &(Answer){.findings = findings}, SCOPE_PARTS);
    }
}

void examine_software(Explainer *explainer) {
    const Mentions *mentions = &explainer->symptoms.mentions;
    examine_headers(explainer);
    examine_given_program(explainer);
    FOR_EACH (mention, mentions->all) {
        if (!should_go_on(explainer) || !(mention.in_trouble || (mention.uses_gpu && wants_gpu(explainer))))
            continue;
        if (mention.kind != MENTION_COMPILER)
            examine_user_of_gpu(explainer, &mention);
        else
            examine_compiler(explainer, toolkit_part_named(mention.name)->api);
    }
    examine_building(explainer);
}

/* Wheels bring libraries that no plain program finds. */
static bool is_in_a_package(Explainer *explainer, const char *library) {
    const char *pattern = arena_printf(explainer->arena, "%s*.so*", library_stem(explainer->arena, library));
    Packages packages = has_role(library, ROLE_NVIDIA_DRIVER) || !family_of(library)
                            ? (Packages){0}
                            : inquiry_packages(explainer->inquiry);
    FOR_EACH (package, packages)
        if (package_has_file_like(package, STRINGS(pattern)))
            return true;
    return false;
}

static void note_absence(Explainer *explainer, const Answer *answer) {
    FOR_EACH (finding, answer->findings) {
        finding.severity = SEVERITY_NOTE;
        if (finding.cause == CAUSE_NOT_INSTALLED)
            report_add(&explainer->answer, finding);
    }
}

static void examine_library(Explainer *explainer, const Mention *mention) {
    bool is_product = mention->kind == MENTION_PRODUCT;
    bool is_path = has_slash(mention->name);
    if (is_path ? !may_look_at(explainer, mention->name) || is_gone(explainer, mention->name)
                : is_product && (explainer->knows_software || is_in_a_package(explainer, mention->name)))
        return;
    const char *name = complete_name(explainer, mention->name);
    const Answer *answer = name ? ask_named(explainer, name) : NULL;
    /* A library that reports an error has been found, by a path that the text does not show. */
    bool must_be_found = mention->is_missed || (!is_product && family_of(mention->name));
    if (!answer || (!answer->path && !must_be_found && answer->findings.n > 0 &&
                    cause_has(finding_on_the_surface(answer->findings.items)->cause, TRAIT_SEARCH_MISS)))
        return;
    if (is_product && is_add_on(name)) {
        take_faults(explainer, answer, SCOPE_DAMAGE);
        if (with_a_card_here(explainer, mention->apis))
            note_absence(explainer, answer);
    } else if (is_product) {
        take_chain(explainer, answer, api_set_has(mention->apis, API_ROCM) ? API_ROCM : API_CUDA);
    } else {
        take_faults(explainer, answer, scope_of_chains(explainer));
    }
}

/* Whether this vendor's cards, or else all, are absent or have no kernel driver. No API then works, and
 * CUDA's chain tells why. */
static bool lacks_working_card(const Explainer *explainer, unsigned vendor) {
    if (vendor && vendor != PCI_VENDOR_NVIDIA)
        return false;
    FOR_EACH (card, inquiry_gpus(explainer->inquiry)->cards)
        if (vendor ? card.vendor == vendor && card.driver : card.vendor != PCI_VENDOR_NVIDIA || card.driver)
            return false;
    return true;
}

typedef struct ApiNeeds {
    ApiSet named;
    ApiSet likely; /* one of them may be all that the program has */
} ApiNeeds;

static ApiNeeds api_needs(const Explainer *explainer) {
    const ApiSet cuda = api_set_of(API_CUDA);
    ApiNeeds needs = {apis_of_symptoms(explainer)};
    FOR_EACH (mention, explainer->symptoms.mentions.all) {
        if (mention.uses_gpu ? wants_gpu(explainer) : mention.in_trouble)
            *(mention.uses_gpu || mention.kind == MENTION_GPU ? &needs.likely : &needs.named) |= mention.apis;
        if (mention.kind == MENTION_GPU && mention.in_trouble && !mention.apis &&
            lacks_working_card(explainer, mention.vendor))
            needs.likely |= cuda;
    }
    /* PyTorch says CUDA on AMD's cards too, and ollama tries every vendor. */
    ApiSet served = with_a_card_here(explainer, needs.named | needs.likely);
    if (served & COMPUTING_APIS)
        needs.named &= served;
    if (!needs.named && (needs.likely & cuda) && (served & cuda || !served))
        needs.named = cuda;
    needs.likely &= served & ~needs.named;
    return needs;
}

static void examine_api(Explainer *explainer, Api api, bool is_named) {
    const Answer *answer = ask_why(explainer, inquiry_about_api(explainer->inquiry, api)->question);
    if (!answer)
        return;
    explainer->answer.gpu_vendor = explainer->answer.gpu_vendor ?: answer->gpu_vendor;
    /* A program may bring the loader along. */
    bool is_drivers = has_role(answer->query, ROLE_NVIDIA_DRIVER);
    if (answer->path || (is_named && (is_drivers || !(explainer->knows_software ||
                                                      is_in_a_package(explainer, answer->query)))))
        take_chain(explainer, answer, api);
}

/* Mesa is content with the CPU, so no API's chain calls that a fault. */
static void miss_every_gpu(Explainer *explainer) {
    const Inquiry *inquiry = explainer->inquiry;
    if (gpus_for(inquiry, API_NONE).n > 0 || may_have_other_gpu(inquiry))
        return;
    Finding finding =
        finding_new(explainer->arena, (Finding){CAUSE_NO_GPU, SEVERITY_WARNING, "", "the machine"},
                    "This machine shows no GPU, so everything runs on the CPU.");
    finding_add_hint(explainer->arena, &finding, false,
                     "Use a machine that has one. A virtual machine must have it passed through.");
    report_add(&explainer->answer, finding);
}

static void examine_apis(Explainer *explainer) {
    ApiNeeds needs = api_needs(explainer);
    FOR_APIS (api)
        if (api_set_has(needs.named, api) && should_go_on(explainer))
            examine_api(explainer, api, true);
    FOR_APIS (api)
        if (api_set_has(needs.likely, api) && !needs.named && should_go_on(explainer))
            examine_api(explainer, api, false);
    if (needs.likely && !needs.named && scope_of_chains(explainer) == SCOPE_ALL && should_go_on(explainer))
        miss_every_gpu(explainer);
}

static bool is_in_chain(const char *library, const Mention *mention) {
    const Family *family = library ? family_of(library) : NULL;
    const GpuVendor *vendor = family ? gpu_vendor_named(family->vendor) : NULL;
    return (vendor && vendor->id == mention->vendor) || api_set_has(mention->apis, api_of_library(library));
}

static bool bears_on(const Finding *finding, const Mention *mention) {
    if (finding->cause == CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL ||
        finding->cause == CAUSE_FLATPAK_DRIVER_MISSING)
        return false;
    if (cause_has(finding->cause, TRAIT_CONTAINERS_ONLY))
        return mention->kind == MENTION_CONTAINER;
    if (finding->affects_python && mention->apis & COMPUTING_APIS && mention->kind != MENTION_PROGRAM)
        return true;
    FOR_EACH (user, finding->needed_by)
        if (is_in_chain(user, mention))
            return true;
    return mention_is_of_any_gpu(mention) || is_in_chain(finding->library, mention);
}

static void examine_survey(Explainer *explainer) {
    bool is_worth_it = false;
    FOR_EACH (mention, explainer->symptoms.mentions.all) {
        is_worth_it |= mention.uses_gpu || mention_is_of_gpu(&mention);
        if (mention.vendor && mention.in_trouble && !explainer->answer.gpu_vendor)
            explainer->answer.gpu_vendor = gpu_vendor_name(mention.vendor);
    }
    Findings findings = is_worth_it ? ask_doctor(explainer)->findings : (Findings){0};
    FOR_EACH (finding, findings) {
        bool bears = false;
        FOR_EACH (mention, explainer->symptoms.mentions.all)
            bears |= finding.severity != SEVERITY_NOTE && bears_on(&finding, &mention);
        if (bears)
            report_add(&explainer->answer, finding);
        explainer->python_bears |= bears && finding.affects_python;
    }
}

/* People seldom say that their program is a Flatpak. One that computes seldom is one. */
static bool describes_graphics(const Explainer *explainer) {
    bool is_of_gpu = false;
    FOR_EACH (mention, explainer->symptoms.mentions.all) {
        if (mention.kind == MENTION_CONTAINER || mention.kind == MENTION_PACKAGE ||
            (mention.kind != MENTION_GPU && mention.apis && !(mention.apis & ~COMPUTING_APIS)))
            return false;
        is_of_gpu |= mention.uses_gpu || mention_is_of_gpu(&mention);
    }
    return is_of_gpu && scope_of_chains(explainer) == SCOPE_ALL;
}

/* No question about the host's own libraries would meet that fault. */
static void examine_flatpaks_driver(Explainer *explainer) {
    Findings findings = ask_doctor(explainer)->findings;
    FOR_EACH (finding, findings)
        if (finding.cause == CAUSE_FLATPAK_DRIVER_MISSING && finding.severity != SEVERITY_NOTE)
            report_add(&explainer->answer, finding);
}

bool examine_named_flatpak(Explainer *explainer) {
    bool is_named = false;
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        is_named |= mention.kind == MENTION_FLATPAK;
    if (is_named && should_go_on(explainer) && !inquiry_machine(explainer->inquiry)->container)
        examine_flatpaks_driver(explainer);
    return has_found_fault(&explainer->answer);
}

/* All that was checked says nothing of a package that this Python lacks. A log may be from elsewhere, or have
 * gone on without it. */
static void miss_package(Explainer *explainer, const Mention *mention) {
    const Inquiry *inquiry = explainer->inquiry;
    if ((inquiry->question.program && !inquiry->question.python_is_named) || !inquiry_python(inquiry) ||
        is_package(explainer, mention) || !is_known_package(explainer->arena, mention->name))
        return;
    const Answer *answer = ask_named(explainer, mention->name);
    if (!answer)
        return;
    if (explainer->symptoms.mentions.are_described && !has_symptom(explainer) && !explainer->knows_software &&
        inquiry_python(inquiry)->is_chosen)
        take_faults(explainer, answer, SCOPE_PARTS);
    else
        note_absence(explainer, answer);
    explainer->python_bears = true;
}

void examine_chains(Explainer *explainer) {
    if (should_go_on(explainer) && is_operators_node(explainer->inquiry->host))
        examine_mentioned_engines(explainer);
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if ((mention.kind == MENTION_LIBRARY || mention.kind == MENTION_PRODUCT) && mention.in_trouble &&
            should_go_on(explainer))
            examine_library(explainer, &mention);
    if (should_go_on(explainer))
        examine_apis(explainer);
    /* What is wrong with the host's other software does not reach one that has been followed to its end. */
    if (should_go_on(explainer) && !explainer->knows_software)
        examine_survey(explainer);
    if (should_go_on(explainer))
        examine_mentioned_engines(explainer);
    if (should_go_on(explainer) && describes_graphics(explainer))
        examine_flatpaks_driver(explainer);
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        if (mention.kind == MENTION_PACKAGE && mention.in_trouble &&
            (mention.is_missed || wants_gpu(explainer)) && should_go_on(explainer))
            miss_package(explainer, &mention);
}
