#include "ask/areas.h"

#include "catalog/cuda.h"
#include "health/fitness.h"
#include "inquiry/list.h"
#include "loader/icd.h"
#include "loader/search.h"

enum {
    PACKAGES_SHOWN_MAX = 12,
};

typedef struct Survey {
    const Inquiry *inquiry;
    Arena *arena;
    const Process *plain;
    ListedLibraries libraries;
    const Answer *answer;
} Survey;

/* Each returns a line for everything that is present. */

static Strings survey_hardware(const Survey *survey) {
    Host *host = survey->inquiry->host;
    Strings lines = {0};
    FOR_EACH (card, inquiry_gpus(survey->inquiry)->cards) {
        const char *state = card.driver ? card.driver : "no driver";
        VEC_PUSH(survey->arena, lines,
                 arena_printf(survey->arena, "%s at %s (%s%s)", card_name(host, &card), card.address,
                              card.passthrough ? "for a virtual machine" : state,
                              card_is_asleep(host, &card) ? ", asleep" : ""));
    }
    const Machine *machine = inquiry_machine(survey->inquiry);
    if (machine->wsl || machine->tegra)
        VEC_PUSH(survey->arena, lines,
                 machine->wsl ? "Windows's GPU, through WSL" : "a Jetson's integrated GPU");
    return lines;
}

static Strings survey_driver(const Survey *survey) {
    const char *version = inquiry_machine(survey->inquiry)->module_version;
    Strings lines = {0};
    if (version)
        VEC_PUSH(survey->arena, lines, arena_printf(survey->arena, "NVIDIA %s", version));
    FOR_EACH (card, inquiry_gpus(survey->inquiry)->cards)
        if (card.driver && !card.passthrough && !streq(card.driver, "nvidia"))
            strings_add(survey->arena, &lines, card.driver);
    return lines;
}

static Strings winners(const Survey *survey, const char *const *patterns) {
    Strings lines = {0};
    FOR_EACH (library, survey->libraries)
        if (library.wins && library.asked_for && matches_any(library.name, patterns))
            VEC_PUSH(survey->arena, lines,
                     arena_printf(survey->arena, "%s %s", library.family->title,
                                  library.version ? library.version : ""));
    return lines;
}

static Strings survey_cuda(const Survey *survey) {
    Strings lines = winners(survey, STRINGS("libcudart.so.*"));
    const Library *driver = search_winner(survey->plain, "libcuda.so.1");
    const char *version = driver ? driver_version_of(survey->inquiry->host, driver) : NULL;
    if (version && cuda_release_of_driver(version))
        VEC_INSERT(survey->arena, lines, 0,
                   arena_printf(survey->arena, "driver library %s, for CUDA %s", version,
                                cuda_release_of_driver(version)));
    else if (driver)
        VEC_INSERT(survey->arena, lines, 0,
                   arena_printf(survey->arena, "driver library %s", version ? version : driver->path));
    return lines;
}

static Strings survey_vendors(const Survey *survey, Api api) {
    Host *host = survey->inquiry->host;
    const Library *library = search_winner(survey->plain, api_facts(api)->loader);
    Strings names = {0};
    if (!library)
        return names;

    IcdLoader loader = icd_loader_identify(host, api, library);
    Registrations registrations = icd_registrations(host, &loader, survey->inquiry->question.environment);
    FOR_EACH (registration, registrations)
        if (registration.manifest.library)
            strings_add(survey->arena, &names, library_stem(survey->arena, registration.manifest.library));

    Strings lines = {0};
    VEC_PUSH(survey->arena, lines,
             names.n > 0 ? arena_printf(survey->arena, "a loader, with %s registered",
                                        strings_summarize(survey->arena, names, names.n))
                         : library->path);
    return lines;
}

static Strings survey_opencl(const Survey *survey) {
    return survey_vendors(survey, API_OPENCL);
}

static Strings survey_vulkan(const Survey *survey) {
    return survey_vendors(survey, API_VULKAN);
}

static Strings survey_rocm(const Survey *survey) {
    return winners(survey, STRINGS("libamdhip64.so.*", "libhsa-runtime64.so.*"));
}

static Strings survey_python(const Survey *survey) {
    Strings names = survey->answer->python_packages;
    Strings lines = {0};
    if (names.n > 0)
        VEC_PUSH(survey->arena, lines, strings_summarize(survey->arena, names, PACKAGES_SHOWN_MAX));
    return lines;
}

static Strings survey_libraries(const Survey *survey) {
    size_t n_found = 0;
    FOR_EACH (library, survey->libraries)
        n_found += library.on_search_path;
    Strings lines = {0};
    if (survey->libraries.n > 0)
        VEC_PUSH(survey->arena, lines,
                 arena_printf(survey->arena, "%zu on the search path, %zu elsewhere", n_found,
                              survey->libraries.n - n_found));
    return lines;
}

/* A finding belongs to the first area that names its cause, or else to the first that names its library. */
static const struct {
    const char *name;
    Strings (*survey)(const Survey *);
    CauseArea causes;
    const char *const *libraries;
} areas[] = {
    {"hardware", survey_hardware, AREA_HARDWARE},
    {"driver", survey_driver, AREA_DRIVER},
    {"CUDA", survey_cuda, AREA_OF_LIBRARY,
     STRINGS("libcu*", "libnv[!i]*", "libnvidia-[!o]*", "libnpp*", "libnccl*")},
    {"OpenCL", survey_opencl, AREA_OF_LIBRARY,
     STRINGS("*[Oo]pen[Cc][Ll]*", "libpocl*", "libamdocl*", "libigdrcl*")},
    {"Vulkan", survey_vulkan, AREA_OF_LIBRARY, STRINGS("libvulkan*")},
    {"ROCm", survey_rocm, AREA_OF_LIBRARY,
     STRINGS("libamd*", "libhsa*", "libhip*", "libroc*", "libMIOpen*", "librccl*")},
    {"Python", survey_python, AREA_PYTHON, STRINGS("python", "*-packages")},
    {"libraries", survey_libraries, AREA_OF_LIBRARY, STRINGS("*")},
};

static size_t area_of(const Finding *finding) {
    for (size_t i = 0; i < ARRAY_SIZE(areas); i++)
        if (areas[i].causes != AREA_OF_LIBRARY && areas[i].causes == cause_area(finding->cause))
            return i;
    size_t i = 0;
    while (!matches_any(finding->library ? finding->library : "", areas[i].libraries))
        i++;
    return i;
}

void describe_areas(const Inquiry *inquiry, Answer *answer) {
    Survey survey = {inquiry, inquiry->arena, inquiry_plain_process(inquiry), list_host_libraries(inquiry),
                     answer};
    bool has_python = answer->python && (answer->python->is_chosen || answer->python_mattered);
    for (size_t i = 0; i < ARRAY_SIZE(areas); i++) {
        CauseArea causes = areas[i].causes;
        Severity worst = SEVERITY_NOTE;
        FOR_EACH (finding, answer->findings)
            if (area_of(&finding) == i || (causes == AREA_PYTHON && finding.affects_python))
                worst = MIN(worst, finding.severity);
        Area area = {areas[i].name, worst, areas[i].survey(&survey)};
        /* "None found" would be untrue of what was not looked at. */
        bool is_unseen =
            inquiry->question.root && worst == SEVERITY_NOTE && area.details.n == 0 &&
            (causes == AREA_OF_LIBRARY ? !inquiry_glibc(inquiry)->file.elf : causes != AREA_PYTHON);
        if ((causes != AREA_PYTHON || has_python) && !is_unseen)
            VEC_PUSH(inquiry->arena, answer->areas, area);
    }
}
