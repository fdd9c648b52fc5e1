#include "ask/package.h"

#include "answer/finding.h"
#include "ask/compilers.h"
#include "ask/conda.h"
#include "ask/dependencies.h"
#include "ask/findings.h"
#include "ask/imports.h"
#include "ask/software.h"
#include "ask/target.h"
#include "attempt/attempt.h"
#include "attempt/chains.h"
#include "attempt/hardware.h"
#include "base/path.h"
#include "index/python-imports.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "python/builds.h"
#include "python/commands.h"
#include "python/findings.h"

enum {
    OTHER_ENVIRONMENTS_MAX = 32,
    NAMES_SHOWN_MAX = 3,
};

/* Whoever names a package has chosen its environment, even if that merely lies on PATH. */
static const Inquiry *with_its_python(const Inquiry *asked) {
    const Python *python = inquiry_python(asked);
    if (python && python->lacks_python && !asked->question.python)
        python = python_on_path(asked->host, asked->question.environment);
    if (!python)
        return NULL;
    Python *chosen = arena_copy(asked->arena, python, sizeof(*python));
    chosen->is_chosen = true;
    Question question = asked->question;
    question.python = chosen;
    return inquiry_vary(asked, question);
}

static bool could_use_gpu(Host *host, Packages packages) {
    FOR_EACH (package, packages)
        if (gpu_build_of(package->name) || package_uses_gpu(host, package))
            return true;
    return false;
}

static Imports imports_for(const Inquiry *inquiry, Packages meant, Answer *answer) {
    Arena *arena = inquiry->arena;
    Packages all = inquiry_packages(inquiry);
    Imports imports = {inquiry, answer, with_requirements(inquiry->host, all, meant), meant};
    if (!could_use_gpu(inquiry->host, imports.packages)) {
        Packages frameworks = optional_frameworks(inquiry->host, all, meant.items[0]);
        FOR_EACH (framework, frameworks) {
            VEC_PUSH(arena, imports.packages, framework);
            VEC_PUSH(arena, imports.incidental, framework);
        }
    }
    imports.packages = with_plugins(arena, all, imports.packages);
    Packages own = with_plugins(arena, all, meant);
    FOR_EACH (package, imports.packages)
        if (!package_named(own, package->name) && !package->facts->libraries &&
            !package->facts->released_with)
            VEC_PUSH(arena, imports.incidental, package);
    return imports;
}

/* A package may bring the API's library along, as PyTorch does ROCm's. */
static const char *entrance_of(const Attempt *attempt, Api api) {
    FOR_EACH (object, attempt->process->objects)
        if (object->found_by && api != API_CUDA && object_has_name(object, api_facts(api)->loader))
            return object->library.path;
    FOR_EACH (object, attempt->process->objects)
        if (object->found_by && api == API_ROCM && starts_with(library_name(&object->library), "libamdhip64"))
            return object->library.path;
    return api_facts(api)->loader;
}

/* The rest of the chain, which a package with the runtime built in does not show by what it links. On a
 * machine without its GPU it is content with the CPU. */
static void follow_api(const Attempt *attempt, const Software *software, Answer *answer) {
    const Inquiry *inquiry = attempt->inquiry;
    unsigned vendor = api_facts(software->api)->vendor;
    bool lacks_card = vendor && !has_card_of(inquiry, vendor) && !inquiry_machine(inquiry)->wsl;
    if (inquiry->question.root || (lacks_card && answer->findings.n > 0))
        return;

    Question question = inquiry->question;
    question.name = entrance_of(attempt, software->api);
    question.api = lacks_card ? API_NONE : software->api;
    question.early_loads_bind = true;
    question.program = question.program ?: attempt->process->launch.program.path;
    const Attempt *chain = attempt_run(inquiry_vary(inquiry, question), ELF_SYMBOLS);
    Faults fresh = {0};
    FOR_EACH (fault, chain->faults)
        if (!is_reported(answer, &fault))
            VEC_PUSH(inquiry->arena, fresh, fault);
    Findings findings = findings_for(chain, fresh, answer);
    FOR_EACH (finding, findings) {
        finding.severity = lacks_card ? SEVERITY_NOTE : finding.severity;
        report_add(answer, finding);
    }
    Chains chains = chains_of(chain);
    FOR_EACH (link, chains)
        VEC_PUSH(inquiry->arena, answer->chains, link);
    report_all_unchecked(answer, chain->unchecked);
    answer->gpu_vendor = answer->gpu_vendor ?: chain->gpu_vendor;
    if (chain->undecided || (chain->gpu_vendor && kernel_side_is_unseen(inquiry->host)))
        answer->verdict = MIN(answer->verdict, VERDICT_UNKNOWN);
    else if (!lacks_card)
        VEC_PUSH(inquiry->arena, answer->checked,
                 arena_printf(inquiry->arena, "%s, down to your access to the devices",
                              api_facts(software->api)->title));
}

static void follow_apis(const Imports *imports) {
    bool followed[API_COUNT] = {[API_NONE] = true};
    FOR_EACH (software, imports->answer->software) {
        FOR_EACH (attempt, imports->attempts) {
            const Package *package = attempt->inquiry->question.package;
            if (followed[software.api] || !attempt->process || attempt->load.failures.n > 0 ||
                software.standing == STANDING_IDLE || package_named(imports->incidental, software.name) ||
                (package && !streq(package->name, software.name)))
                continue;
            followed[software.api] = true;
            follow_api(attempt, &software, imports->answer);
        }
    }
}

static const char *title_of(Arena *arena, const Software *software) {
    return software->release && software->api
               ? arena_printf(arena, "%s %s (%s %s)", software->name, software->version,
                              api_facts(software->api)->title, software->release)
               : arena_printf(arena, "%s %s", software->name, software->version);
}

static void describe_reading(const Imports *imports, Software meant) {
    Arena *arena = imports->inquiry->arena;
    Answer *answer = imports->answer;
    Strings others = {0};
    bool uses_gpu = could_use_gpu(imports->inquiry->host, imports->packages);
    FOR_EACH (software, answer->software) {
        uses_gpu |= software.api != API_NONE;
        if (!streq(software.name, meant.name))
            VEC_PUSH(arena, others, title_of(arena, &software));
    }
    const char *rest = uses_gpu ? "" : ", which links no GPU library";
    if (others.n > 0)
        rest = arena_printf(arena, ", with %s", strings_summarize(arena, others, NAMES_SHOWN_MAX));
    report_reading(answer, "the %s package %s%s", imports->named.n > 0 ? "Python" : "conda",
                   title_of(arena, software_named(answer, meant.name) ?: &meant), rest);
}

/* What conda has installed outside site-packages: under the name itself, or for a package that only wraps it.
 */
static CondaUsers conda_users_behind(const Inquiry *inquiry, const Python *python, const char *name) {
    CondaRecord package =
        python->kind == PYTHON_CONDA ? conda_record(inquiry->host, python->prefix, name) : (CondaRecord){0};
    CondaUsers users = {0};
    CondaUser own = package.path ? conda_user(inquiry->host, &package) : (CondaUser){0};
    own.is_dependency = false;
    if (own.binaries.n > 0) {
        VEC_PUSH(inquiry->arena, users, own);
    } else if (package.path) {
        CondaUsers others = conda_users(inquiry->host, python->prefix);
        FOR_EACH (other, others)
            if (strings_contain(package.depends, other.package.name))
                VEC_PUSH(inquiry->arena, users, other);
    }
    return users;
}

static void judge_imports(Imports *imports, CondaUsers users) {
    Answer *answer = imports->answer;
    answer->verdict = VERDICT_LOADS;
    if (imports->named.n > 0)
        examine_imports(imports);
    bool import_fails = imports->fails;
    FOR_EACH (user, users)
        examine_conda_user(imports, &user);
    FOR_EACH (attempt, imports->attempts) {
        list_dependencies(attempt, answer);
        report_all_unchecked(answer, attempt->unchecked);
        answer->gpu_vendor = answer->gpu_vendor ?: attempt->gpu_vendor;
    }
    FOR_EACH (package, imports->packages)
        if (!package_named(imports->incidental, package->name))
            check_framework_compilers(imports->inquiry, package->name, answer);
    FOR_EACH (software, answer->software)
        if (software.standing == STANDING_UNKNOWN)
            answer->verdict = VERDICT_UNKNOWN;

    if (imports->named.n > 0 ? import_fails : imports->fails) {
        answer->verdict = VERDICT_FAILS;
        return;
    }
    VEC_PUSH(answer->arena, answer->checked,
             imports->named.n > 0 ? "the libraries that importing it loads"
                                  : "its programs and plugins that use a GPU");
    follow_apis(imports);
}

/* The prefixes of the caller's other environments that have it. */
static Strings environments_with(const Inquiry *inquiry, const char *word) {
    Host *host = inquiry->host;
    Environment environment = inquiry->question.environment;
    Strings listed = conda_prefixes(host, environment);
    listed.n = MIN(listed.n, OTHER_ENVIRONMENTS_MAX);
    VEC(const Python *) others = {0};
    VEC_PUSH(inquiry->arena, others, python_of_project(host, environment));
    VEC_PUSH(inquiry->arena, others, python_on_path(host, environment));
    FOR_EACH (prefix, listed)
        VEC_PUSH(inquiry->arena, others, python_at(host, prefix, environment, ""));

    Strings prefixes = {0};
    FOR_EACH (other, others)
        for (size_t i = 0; other && i < other->sites.n; i++)
            if (!streq(other->prefix, inquiry->question.python->prefix) &&
                host_directory(host, path_join(inquiry->arena, other->sites.items[i], word)))
                strings_add(inquiry->arena, &prefixes, other->prefix);
    return prefixes;
}

/* Returns whether it could see that the package is not there. */
static bool is_absent(const Inquiry *inquiry, Answer *answer) {
    const char *word = inquiry->question.name;
    FOR_EACH (site, inquiry->question.python->sites) {
        const char *path = path_join(inquiry->arena, site, word);
        if (!host_can_list(inquiry->host, host_directory(inquiry->host, site)))
            return false;
        if (host_exists(inquiry->host, path)) {
            report_unchecked(answer, path, "no installer has recorded it as a package");
            return false;
        }
    }
    return host_blind_spots(inquiry->host).n == 0;
}

static void report_absence(const Inquiry *inquiry, Answer *answer) {
    Arena *arena = inquiry->arena;
    const char *word = inquiry->question.name;
    report_reading(answer, "the name of a Python package");
    examine_imports(&(Imports){inquiry, answer});
    answer->verdict = answer->findings.n > 0 ? VERDICT_FAILS : VERDICT_UNKNOWN;
    if (answer->findings.n > 0 || !is_absent(inquiry, answer))
        return;

    Finding finding =
        finding_new(arena, (Finding){CAUSE_NOT_INSTALLED, SEVERITY_ERROR, word, word, .affects_python = true},
                    "This Python has no package %s.", word);
    Strings others = environments_with(inquiry, word);
    if (others.n > 0) {
        finding_add_evidence(arena, &finding, "It is installed in %s.",
                             strings_summarize(arena, others, NAMES_SHOWN_MAX));
        finding_add_hint(arena, &finding, false,
                         "Activate an environment that has it, or start that one's interpreter.");
    }
    finding_add_hint(arena, &finding, false,
                     "Install it into this environment, and ask again whether its build suits this host.");
    report_add(answer, finding);
    answer->verdict = VERDICT_FAILS;
}

static bool why_python_package(const Inquiry *inquiry, Answer *answer) {
    const char *word = inquiry->question.name;
    Packages meant = packages_meant_by(inquiry->host, inquiry_packages(inquiry), word);
    if (meant.n == 0 && !is_known_package(inquiry->arena, word))
        return false;
    Imports imports = meant.n > 0 ? imports_for(inquiry, meant, answer) : (Imports){0};
    bool uses_gpu = could_use_gpu(inquiry->host, imports.packages);
    if (!uses_gpu && program_on_path(inquiry->host, word, inquiry->question.environment))
        return false;
    if (meant.n == 0) {
        report_absence(inquiry, answer);
        return true;
    }

    const Package *package = meant.items[0];
    bool is_wrapper = is_condas(package) && !package_uses_gpu(inquiry->host, package);
    judge_imports(&imports, is_wrapper ? conda_users_behind(inquiry, inquiry->question.python, package->name)
                                       : (CondaUsers){0});
    describe_reading(&imports, (Software){.name = package->name, package->version});
    return true;
}

static bool why_conda_package(const Inquiry *inquiry, Answer *answer) {
    CondaUsers users = conda_users_behind(inquiry, inquiry->question.python, inquiry->question.name);
    if (users.n == 0)
        return false;
    Imports imports = {inquiry, answer};
    judge_imports(&imports, users);
    describe_reading(&imports,
                     (Software){.name = users.items[0].package.name, users.items[0].package.version});
    return true;
}

bool why_package(const Inquiry *asked, Answer *answer) {
    if (asked->question.program && !asked->question.python_is_named)
        return false;
    const Inquiry *inquiry = with_its_python(asked);
    if (!inquiry || !why_python_package(inquiry, answer)) {
        inquiry = with_its_conda(asked);
        if (!inquiry || !why_conda_package(inquiry, answer))
            return false;
    }
    check_target(inquiry, NULL, answer);
    describe_target(inquiry, answer);
    answer->python = inquiry->question.python;
    describe_python(answer);
    report_rank(answer);
    return true;
}

Answer why_environment(const Inquiry *asked) {
    Answer answer = report_begin(asked);
    answer.query = asked->question.name;
    answer.verdict = VERDICT_UNKNOWN;
    const Inquiry *inquiry = with_its_python(asked);
    if (!inquiry)
        return answer;

    const Python *python = answer.python = inquiry->question.python;
    Imports imports = {inquiry, &answer, inquiry_packages(inquiry)};
    FOR_EACH (package, imports.packages)
        if (package_uses_gpu(inquiry->host, package) ||
            (package_modules(inquiry->host, package).n > 0 && !is_cpu_only_build(inquiry, package)))
            VEC_PUSH(inquiry->arena, imports.named, package);
    CondaUsers users = {0};
    CondaUsers all = python->kind == PYTHON_CONDA ? conda_users(inquiry->host, python->prefix) : users;
    FOR_EACH (user, all) {
        bool is_pythons = false;
        FOR_EACH (package, imports.named)
            is_pythons |= streq(conda_name_of(package->name), user.package.name);
        if (!is_pythons)
            VEC_PUSH(inquiry->arena, users, user);
    }
    judge_imports(&imports, users);

    Strings titles = {0};
    FOR_EACH (software, answer.software)
        VEC_PUSH(inquiry->arena, titles, title_of(inquiry->arena, &software));
    report_reading(&answer, "an environment, with %s",
                   titles.n > 0 ? strings_summarize(inquiry->arena, titles, NAMES_SHOWN_MAX)
                                : "no package that has a library");
    report_rank(&answer);
    return answer;
}
