#include "attempt/driver-age.h"

#include "attempt/built-in.h"
#include "attempt/image-use.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "loader/search.h"

/* A compiler library needs no driver. */
static unsigned major_by_name(const char *soname) {
    return has_role(soname, ROLE_CUDA_TOOL) ? 0 : cuda_majors_of(soname).oldest;
}

unsigned cuda_needed_by(Strings sonames) {
    unsigned major = 0;
    FOR_EACH (soname, sonames)
        major = MAX(major, major_by_name(soname));
    return major;
}

bool is_shared_between_cudas(const char *soname) {
    CudaMajors majors = cuda_majors_of(soname);
    return has_role(soname, ROLE_CUDA_LIBRARY) && (!majors.oldest || majors.oldest < majors.newest);
}

unsigned cuda_major_of(Host *host, const Library *library) {
    const char *soname = library_name(library);
    unsigned major = major_by_name(soname);
    bool is_shared = is_shared_between_cudas(soname);
    if (family_of(soname) && !is_shared)
        return major;

    unsigned linked = 0;
    /* cuSPARSE links the nvJitLink of its own release. */
    FOR_EACH (need, library->elf->needs) {
        CudaMajors majors = cuda_majors_of(need.name);
        major = MAX(major, is_shared ? majors.oldest : major_by_name(need.name));
        linked = majors.oldest == majors.newest ? MAX(linked, majors.oldest) : linked;
    }
    if (is_shared && linked)
        return major;
    Library whole = library_open(host, library->node->path, ELF_SYMBOLS);
    return MAX(major, static_runtime_of(host, &whole).major);
}

const Object *loaded_driver(const Process *process) {
    FOR_EACH (object, process->objects)
        if (object->library.elf && object_has_name(object, "libcuda.so.1"))
            return object;
    return NULL;
}

const char *cuda_driver_version(const Attempt *attempt) {
    const Object *loaded = attempt->process ? loaded_driver(attempt->process) : NULL;
    if (loaded)
        return driver_version_of(attempt->world.host, &loaded->library);
    const Library *found = attempt->process ? search_winner(attempt->process, "libcuda.so.1") : NULL;
    const char *version = found && found->elf ? driver_version_of(attempt->world.host, found) : NULL;
    return version ?: inquiry_machine(attempt->inquiry)->module_version;
}

bool driver_is_too_old_for(const Attempt *attempt, unsigned cuda_major) {
    return cuda_oldest_driver(cuda_major) && cuda_is_past_driver(cuda_major, cuda_driver_version(attempt));
}

unsigned cuda_beyond_driver(const Attempt *attempt, const char *soname) {
    return driver_is_too_old_for(attempt, major_by_name(soname)) ? major_by_name(soname) : 0;
}

/* Where another CUDA has a library of the same name, the file is to blame: another copy may cure it. */
static void add_fault(Attempt *attempt, const Object *object, unsigned major, bool blames_file) {
    Fault fault = fault_in(blames_file ? object : loaded_driver(attempt->process), CAUSE_DRIVER_TOO_OLD,
                           STAGE_USE, SEVERITY_ERROR);
    fault.victim = blames_file ? fault.victim : object;
    fault.cuda_major = major;
    attempt_add_fault(attempt, fault);
}

static bool may_be_too_old(const Attempt *attempt) {
    const char *version = cuda_driver_version(attempt);
    unsigned newest = version ? cuda_newest_major_for(version) : 0;
    return version && (!newest || cuda_oldest_driver(newest + 1));
}

/* The plainest sign first. */
typedef enum Sign {
    SIGN_NAME,
    SIGN_OWN_CODE,
    SIGN_SHARED_NAME,
} Sign;

static unsigned major_by(const Attempt *attempt, const Object *object, Sign sign) {
    const Question *question = &attempt->inquiry->question;
    const char *soname = library_name(&object->library);
    if (sign == SIGN_NAME)
        return major_by_name(soname);
    /* The live index reads no file's constants. Nor does a survey, of each library on the host. */
    bool is_worth_reading =
        !question->unattended && (!question->is_survey || question->package || question->reads_gpu_code);
    bool fits = sign == SIGN_OWN_CODE ? !family_of(soname) : is_shared_between_cudas(soname);
    return is_worth_reading && fits && may_be_too_old(attempt)
               ? cuda_major_of(attempt->world.host, &object->library)
               : 0;
}

bool check_driver_age(Attempt *attempt, Objects objects) {
    for (Sign sign = SIGN_NAME; sign <= SIGN_SHARED_NAME; sign++) {
        FOR_EACH (object, objects) {
            unsigned major = object->library.elf ? major_by(attempt, object, sign) : 0;
            if (driver_is_too_old_for(attempt, major)) {
                add_fault(attempt, object, major, sign == SIGN_SHARED_NAME && object->found_by);
                return true;
            }
        }
    }
    return false;
}

void note_cuda_of_image(const Attempt *attempt, Objects objects) {
    if (!attempt->inquiry->question.runner || attempt->world.simulated)
        return;
    FOR_EACH (object, objects) {
        const char *soname = object->library.elf ? library_name(&object->library) : NULL;
        bool tells = soname && !(attempt->inquiry->question.is_survey && is_shared_between_cudas(soname));
        unsigned major = tells ? cuda_major_of(attempt->world.host, &object->library) : 0;
        if (major)
            note_cuda_use(attempt, object, major);
    }
}
