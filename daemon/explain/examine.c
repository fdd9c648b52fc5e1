#include "explain/examine.h"

#include "answer/finding.h"
#include "base/path.h"
#include "catalog/families.h"
#include "explain/circumstances.h"
#include "explain/java.h"
#include "explain/rocm.h"
#include "explain/runtimes.h"
#include "explain/symptom-meanings.h"
#include "explain/toolchain.h"
#include "loader/plugins.h"
#include "loader/program.h"

static bool would_cause(const Explainer *explainer, const Finding *finding, const Symptom *symptom) {
    const SymptomMeaning *meaning = symptom_meaning(symptom);
    /* A text that has just shown a driver at work is not explained by this host's having none. */
    if (meaning->vague && explainer->answer.findings.n > 0 && !symptom->library &&
        (finding->cause == CAUSE_NO_GPU || finding->cause == CAUSE_CONTAINER_WITHOUT_DRIVER ||
         finding->cause == CAUSE_NOT_INSTALLED))
        return false;
    /* Inside, it shows as a container without the driver does. On the host, no other program meets it. */
    if (finding->cause == CAUSE_FLATPAK_DRIVER_MISSING)
        return inquiry_machine(explainer->inquiry)->container && finding->severity != SEVERITY_NOTE &&
               symptom_may_have_cause(meaning, CAUSE_CONTAINER_WITHOUT_DRIVER);
    /* A node that is yet to be made does no harm until a runtime misses it. */
    bool is_borne_out = finding->cause == CAUSE_STALE_CONTAINER_SPEC && finding->may_be_unused &&
                        strstr(symptom->quote, "/dev/nvidia");
    return (finding->severity != SEVERITY_NOTE || is_borne_out) &&
           symptom_may_have_cause(meaning, finding_on_the_surface(finding)->cause);
}

static Findings causes_in(Explainer *explainer, const Answer *answer, const Symptom *symptom) {
    Findings findings = {0};
    FOR_EACH (finding, answer->findings) {
        if (!would_cause(explainer, &finding, symptom))
            continue;
        finding.severity = finding.may_be_unused ? SEVERITY_ERROR : finding.severity;
        VEC_PUSH(explainer->arena, findings, finding);
    }
    return findings;
}

/* "wrong ELF class: ELFCLASS64" comes from a 32-bit program. */
static Question question_for(const Explainer *explainer, const Symptom *symptom, const char *name) {
    Question question = explainer->inquiry->question;
    const char *companion = explainer->inquiry->native->companion;
    question.name = name;
    if (symptom->program_bits == 32 && companion && !question.architecture && !question.program)
        question.architecture = architecture_by_name(companion);
    return question;
}

/* NULL unless the file is here. */
static const char *find_file(Explainer *explainer, const char *name, bool is_program) {
    Host *host = explainer->inquiry->host;
    if (!name || (!has_slash(name) && !is_program) || !may_look_at(explainer, name))
        return NULL;
    if (!has_slash(name))
        return program_on_path(host, name, explainer->inquiry->question.environment);
    return host_exists(host, name) ? name : NULL;
}

static const char *find_program(Explainer *explainer, const Symptom *symptom) {
    return explainer->inquiry->question.program ? NULL : find_file(explainer, symptom->program, true);
}

static const Dependency *find_dependency(const Answer *answer, const char *name) {
    for (size_t i = 0; name && i < answer->dependencies.n; i++)
        if (streq(answer->dependencies.items[i].name, path_basename(name)))
            return &answer->dependencies.items[i];
    return NULL;
}

/* The library's path, or NULL. */
static const char *found_by_variable(const Answer *answer, const char *library) {
    const Dependency *dependency = find_dependency(answer, library);
    const char *source = answer->search.n > 0 ? VEC_LAST(answer->search).source : NULL;
    if (!streq_ptr(dependency ? dependency->source : source, "LD_LIBRARY_PATH"))
        return NULL;
    return dependency ? dependency->path : answer->path;
}

static bool shows_it_was_found(const Symptom *symptom) {
    return symptom->kind == SYMPTOM_UNDEFINED_SYMBOL || symptom->kind == SYMPTOM_VERSION_NOT_FOUND ||
           symptom->kind == SYMPTOM_INVALID_FILE;
}

static bool says_it_does_not_load(const Symptom *symptom) {
    return symptom->kind == SYMPTOM_NOT_FOUND || symptom->kind == SYMPTOM_LOAD_FAILED ||
           symptom->kind == SYMPTOM_INVALID_FILE || symptom->kind == SYMPTOM_ACCESS_DENIED;
}

static Examination judge(Explainer *explainer, const Answer *answer, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    if (!answer->path && shows_it_was_found(symptom))
        return (Examination){.remark =
                                 arena_printf(arena, "On this host, %s is not found at all.", answer->query)};

    Examination examination = {causes_in(explainer, answer, symptom), .source = answer};
    if (answer->verdict >= VERDICT_UNUSABLE && symptom->library && says_it_does_not_load(symptom))
        examination.denial = arena_printf(
            arena, "%s loads here, so the program that printed this saw other files.", answer->query);
    if (answer->verdict == VERDICT_LOADS) {
        examination.by_variable = found_by_variable(answer, symptom->library);
        examination.remark = arena_printf(
            arena, "%s, %s loads.",
            inquiry_machine(explainer->inquiry)->container ? "In here" : "On this host", answer->query);
    } else if (answer->findings.n > 0) {
        examination.remark =
            arena_printf(arena, "This host has another fault, which would not give that message: %s",
                         answer->findings.items[0].summary);
    }
    return examination;
}

/* The text does not say which file needed it, and that may be one of the project's own with its parts beside
 * it. */
static const Answer *ask_widely(Explainer *explainer, Question question) {
    const Answer *answer = ask_why(explainer, question);
    if (!answer || answer->findings.n == 0 || answer->findings.items[0].cause != CAUSE_NOT_INSTALLED ||
        has_slash(question.name) || has_role(question.name, ROLE_NVIDIA_DRIVER) ||
        !may_look_at(explainer, "the current directory"))
        return answer;
    question.likely_directories = directories_below_current(explainer, question.name);
    return question.likely_directories.n > 0 ? ask_why(explainer, question) : answer;
}

/* A program or a library that is here is asked about first, since it may have a search path of its own. */
static Examination examine_library(Explainer *explainer, const Symptom *symptom) {
    const char *users[] = {find_program(explainer, symptom), find_file(explainer, symptom->needed_by, false)};
    Examination examination = {0};
    FOR_ROWS (user, users) {
        const Answer *answer = *user ? ask_why(explainer, question_for(explainer, symptom, *user)) : NULL;
        if (answer)
            examination = judge(explainer, answer, symptom);
        if (answer && (examination.findings.n > 0 || find_dependency(answer, symptom->library)))
            return examination;
    }

    const char *name = symptom->library ? complete_name(explainer, symptom->library) : NULL;
    if (name && has_slash(name) && !may_look_at(explainer, name))
        return examination;
    if (name && has_slash(name) && symptom->kind != SYMPTOM_NOT_FOUND && is_gone(explainer, name))
        return examine_lost_file(explainer, symptom);
    const Answer *answer = name ? ask_widely(explainer, question_for(explainer, symptom, name)) : NULL;
    return answer ? judge(explainer, answer, symptom) : examination;
}

/* doctor() looks at every vendor, and at what has yet to go wrong. */
static bool concerns(const Finding *finding, const Symptom *symptom) {
    const Family *wanted = symptom->api ? family_of(symptom->api) : NULL;
    const Family *found = finding->library ? family_of(finding->library) : NULL;
    if (symptom_meaning(symptom)->causes)
        return true;
    if (finding->cause == CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL ||
        cause_has(finding->cause, TRAIT_CONTAINERS_ONLY))
        return false;
    if (!wanted || finding->cause == CAUSE_DRIVER_TOO_OLD)
        return !wanted || symptom->kind == SYMPTOM_DRIVER_INSUFFICIENT;
    return found == wanted ||
           (found && found->role == ROLE_NVIDIA_DRIVER && wanted->role == ROLE_NVIDIA_DRIVER &&
            symptom->kind != SYMPTOM_DRIVER_INSUFFICIENT);
}

/* A program that has failed in an API wants it, so a GPU without a driver for it is a fault. */
static const Answer *ask_about_api(Explainer *explainer, const Symptom *symptom, const char *library) {
    Question question = question_for(explainer, symptom, library);
    question.api = api_of_loader(library);
    return ask_why(explainer, question);
}

/* A loader that gives up on a plug-in blames the last place that it has tried, so its whole search is asked
 * about. Mesa's drivers serve two APIs. */
static Examination examine_plugin(Explainer *explainer, const Symptom *symptom) {
    const char *name = NULL;
    PluginKind kind = symptom->library
                          ? plugin_kind_of(explainer->arena, path_basename(symptom->library), &name)
                          : PLUGIN_COUNT;
    if (kind == PLUGIN_COUNT || !plugin_rule(kind)->directories)
        return (Examination){0};
    const Api apis[] = {plugin_rule(kind)->api ?: API_OPENGL, plugin_rule(kind)->api ?: API_EGL};
    FOR_ROWS (api, apis) {
        const Answer *answer = ask_about_api(explainer, symptom, api_facts(*api)->loader);
        if (answer && answer->path)
            return judge(explainer, answer, &(Symptom){SYMPTOM_API_FAILED});
    }
    return (Examination){0};
}

/* A module's trouble needs no library to be installed, so the message's own API may have nothing to say. */
static Examination examine_driver(Explainer *explainer, const Symptom *symptom) {
    const Answer *answer = symptom->api ? ask_about_api(explainer, symptom, symptom->api) : NULL;
    Examination examination = answer ? judge(explainer, answer, symptom) : (Examination){0};
    const Family *family = symptom->api ? family_of(symptom->api) : NULL;
    if (answer && answer->gpu_vendor)
        explainer->answer.gpu_vendor = answer->gpu_vendor;
    else if (family && family->role != ROLE_API_LOADER)
        explainer->answer.gpu_vendor = family->vendor;
    if (is_void(explainer))
        return examination;

    /* ROCm comes in wheels too, so its library may be at work where a plain program finds none. */
    bool is_unsure =
        examination.findings.n == 0 || (family && streq(family->vendor, "AMD") &&
                                        examination.findings.items[0].cause == CAUSE_NOT_INSTALLED);
    Findings direct =
        is_unsure && (!answer || answer->verdict == VERDICT_FAILS)
            ? causes_in(explainer, &(Answer){.findings = examine_devices(explainer, symptom)}, symptom)
            : (Findings){0};
    if (direct.n > 0)
        return (Examination){direct};
    if (examination.findings.n > 0)
        return examination;

    Findings findings = causes_in(explainer, ask_doctor(explainer), symptom);
    FOR_EACH (finding, findings) {
        if (concerns(&finding, symptom)) {
            VEC_PUSH(explainer->arena, examination.findings, finding);
            explainer->python_bears |= finding.affects_python;
        }
    }
    examination.source = NULL;
    examination.by_variable = NULL;

    return examination;
}

static bool is_about(const Finding *finding, const char *library) {
    const char *name = library ? path_basename(library) : NULL;
    FOR_EACH (path, finding->needed_by)
        if (streq_ptr(path_basename(path), name))
            return true;
    return name && (streq_ptr(finding->library, name) || streq(path_basename(finding->subject), name));
}

/* A package has search paths of its own, so its view counts before a plain program's. */
static Examination examine_packages(Explainer *explainer, const Symptom *symptom) {
    Examination examination = {0};
    if (!symptom->site_packages || !adopt_python_of(explainer, symptom->site_packages))
        return examination;

    Findings findings = symptom_is_about_library(symptom->kind)
                            ? causes_in(explainer, ask_doctor(explainer), symptom)
                            : (Findings){0};
    FOR_EACH (finding, findings)
        if (is_about(&finding, symptom->library))
            VEC_PUSH(explainer->arena, examination.findings, finding);
    return examination;
}

static Examination ask_questions(Explainer *explainer, const Symptom *symptom) {
    Examination of_toolchain = examine_toolchain(explainer, symptom);
    if (of_toolchain.findings.n > 0 || of_toolchain.remark)
        return of_toolchain;
    Examination of_packages = examine_packages(explainer, symptom);
    if (of_packages.findings.n > 0)
        return of_packages;
    Examination of_plugin = examine_plugin(explainer, symptom);
    if (of_plugin.findings.n > 0)
        return of_plugin;
    if (symptom->kind == SYMPTOM_NOT_ON_JAVA_PATH)
        return examine_java_path(explainer, symptom);
    if (symptom_is_about_library(symptom->kind) &&
        (symptom->library || symptom->program || symptom->needed_by))
        return examine_library(explainer, symptom);
    const char *rocblas = own_rocblas(explainer, symptom);
    const Answer *answer = rocblas ? ask_why(explainer, question_for(explainer, symptom, rocblas)) : NULL;
    Examination of_own = answer ? judge(explainer, answer, symptom) : (Examination){0};
    return of_own.findings.n > 0 ? of_own : examine_driver(explainer, symptom);
}

Examination examine_host(Explainer *explainer, const Symptom *symptom) {
    Examination examination = ask_questions(explainer, symptom);
    explainer->python_bears |= symptom->site_packages || symptom_is_about_library(symptom->kind) ||
                               symptom_is_about_package(symptom->kind);
    if (!is_void(explainer))
        consider_runtimes(explainer, symptom, &examination);
    if (!is_void(explainer))
        consider_symptom(explainer, symptom, &examination);
    return examination;
}
