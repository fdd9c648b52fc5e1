#include "attempt/image-use.h"

#include "base/path.h"
#include "catalog/families.h"
#include "health/checkup.h"
#include "health/fitness.h"
#include "loader/search.h"

/* Where NVIDIA's container toolkit looks. It takes the library if there is one alone, and that is newer than
 * the module and accepts its branch, whatever the GPU (cmd/nvidia-cdi-hook/cudacompat; 2026-12-31). */
#define COMPAT_DIRECTORY "/usr/local/cuda/compat"

ImageUse *image_use(const Inquiry *inquiry) {
    static const char key;
    return host_memo(inquiry->host, &key, sizeof(ImageUse));
}

static bool is_noted(const Attempt *attempt) {
    return attempt->inquiry->question.runner && !attempt->world.simulated;
}

void note_cuda_use(const Attempt *attempt, const Object *object, unsigned major) {
    const Inquiry *inquiry = attempt->inquiry;
    const Question *question = &inquiry->question;
    if (is_noted(attempt))
        VEC_PUSH(inquiry->arena, image_use(inquiry)->cuda,
                 (CudaUse){question->package ? question->package->name : object->library.path, major,
                           !question->is_survey || question->package || question->reads_gpu_code});
}

void note_code_use(const Attempt *attempt, CodeUse use) {
    if (!is_noted(attempt) || use.targets.n == 0)
        return;
    ImageUse *all = image_use(attempt->inquiry);
    FOR_EACH (known, all->code)
        if (streq(known.path, use.path))
            return;
    VEC_PUSH(attempt->inquiry->arena, all->code, use);
}

const Inquiry *inquiry_of_gpus(const Inquiry *inquiry) {
    const Inquiry *runner = inquiry->question.runner;
    return runner && inquiry_can_run(runner, inquiry->native) ? runner : inquiry;
}

Severity gravest_mismatch(const Inquiry *inquiry) {
    return inquiry->question.runner && !inquiry->question.image ? SEVERITY_WARNING : SEVERITY_ERROR;
}

static Library only_driver_in(Host *host, const char *pattern) {
    Strings paths = host_glob_in(host, COMPAT_DIRECTORY, pattern);
    Library library = paths.n == 1 ? library_open(host, paths.items[0], ELF_HEADERS) : (Library){0};
    return library.elf && !library.elf->defect ? library : (Library){0};
}

ImageDriver image_driver(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    const Inquiry *runner = inquiry_of_gpus(inquiry);
    const Machine *machine = inquiry_machine(runner);
    ImageDriver driver = {machine->module_version, only_driver_in(host, "libcuda.so.*.*")};
    bool toolkit_finds_it = driver.compat.node;
    const Library *winner = search_winner(inquiry_plain_process(inquiry), NVIDIA_LIBRARY);
    driver.is_forced = winner && winner->elf && is_forward_compatibility_library(winner);
    if (driver.is_forced)
        driver.compat = *winner;
    else if (!toolkit_finds_it) /* one that a start script puts on the search path where it works */
        driver.compat = only_driver_in(host, "lib*/libcuda.so.*.*");

    driver.compat_version = driver.compat.node ? driver_version_of(host, &driver.compat) : NULL;
    if (!driver.compat_version || !driver.version)
        return driver;
    Fitness fitness = fitness_of(host, machine, &driver.compat);
    bool is_forward = fitness == FIT_FORWARD_COMPATIBLE;
    driver.suits = fitness == FIT || (is_forward && !has_only_geforce_cards(runner->host));
    driver.is_taken = driver.is_forced || (is_forward && (toolkit_finds_it || driver.suits));
    if (driver.is_taken && driver.suits)
        driver.version = driver.compat_version;
    return driver;
}

bool comes_with_runtime(const Inquiry *inquiry, const Lookup *lookup) {
    return inquiry->question.image && lookup && !lookup->object && !lookup_last_step(lookup) &&
           !has_slash(lookup->name) &&
           (has_role(lookup->name, ROLE_NVIDIA_DRIVER) || streq(lookup->name, "nvidia-smi"));
}
