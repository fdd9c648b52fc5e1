#include "ask/image.h"

#include "ask/findings.h"
#include "ask/root-view.h"
#include "attempt/attempt.h"
#include "attempt/image-use.h"
#include "base/path.h"
#include "formats/offload-bundle.h"
#include "inquiry/report.h"
#include "loader/search.h"

enum {
    /* In a compressed layer, each file that is opened has to be unpacked again. */
    FILES_OPENED_MAX = 64,
    LIBRARIES_JUDGED_MAX = 8,
};

static const Inquiry *about_its_code(const Inquiry *inquiry, const char *path) {
    Question question = inquiry->question;
    question.name = path;
    question.reads_gpu_code = true;
    return inquiry_vary(inquiry, question);
}

static Span find_gpu_code(Arena *arena, Reader *file, void *data) {
    (void)arena, (void)data;
    return span_of_text(fatbin_open(file).end > 0 || offload_bundles_open(file).end > 0 ? "yes" : "no");
}

static bool holds_gpu_code(Host *host, const Node *node) {
    return streq_ptr(host_excerpt_text(host, node, (Excerpt){"has gpu code", find_gpu_code}), "yes");
}

/* What the image's author has added lies outside the distribution's own directories. */
static Strings added_directories(const Doctor *doctor) {
    const Inquiry *inquiry = doctor->inquiry;
    const Index *index = inquiry_index(inquiry);
    Strings directories = {0};
    FOR_EACH (element, doctor->plain->library_path)
        strings_add(inquiry->arena, &directories, element.directory);
    for (size_t i = 0; i < index->n_configured; i++)
        if (!matches_any(index->directories.items[i], STRINGS("/lib*", "/usr/lib*")))
            strings_add(inquiry->arena, &directories, index->directories.items[i]);
    return directories;
}

static Strings own_gpu_libraries(Doctor *doctor) {
    Host *host = doctor->inquiry->host;
    Arena *arena = doctor->inquiry->arena;
    Strings opened = {0}, found = {0};
    Strings directories = added_directories(doctor);
    FOR_EACH (directory, directories) {
        Strings paths = host_glob_in(host, host_absolute(host, directory), "*.so*");
        FOR_EACH (path, paths) {
            const Node *node = family_of(path_basename(path)) ? NULL : host_resolve(host, path).node;
            if (!node || !strings_add(arena, &opened, node->path))
                continue;
            if (opened.n > FILES_OPENED_MAX || found.n == LIBRARIES_JUDGED_MAX) {
                report_unchecked(&doctor->answer, "the GPU code of further libraries",
                                 "there are too many; `gpulibctl why` judges the one that you name");
                return found;
            }
            if (holds_gpu_code(host, node))
                VEC_PUSH(arena, found, path);
        }
    }
    return found;
}

/* Nothing shows that the library is used, so only its code is judged, and an image that has other code which
 * runs here may do without it. */
static void examine_code(Doctor *doctor, Strings paths) {
    Arena *arena = doctor->inquiry->arena;
    Answer aside = {arena};
    for (size_t i = 0; i < paths.n && !host_is_out_of_time(doctor->inquiry->host); i++) {
        const Attempt *attempt = attempt_run(about_its_code(doctor->inquiry, paths.items[i]), ELF_SYMBOLS);
        Faults fresh = {0};
        FOR_EACH (fault, attempt->faults)
            if (fault_is_settled(&fault) && fault.stage == STAGE_USE && !is_reported(&doctor->answer, &fault))
                VEC_PUSH(arena, fresh, fault);
        report_add_all(&aside, findings_for(attempt, fresh, &doctor->answer));
    }
    Severity worst = SEVERITY_ERROR;
    FOR_EACH (use, image_use(doctor->inquiry)->code)
        worst = use.met == MET_NO ? worst : SEVERITY_WARNING;
    FOR_EACH (finding, aside.findings) {
        finding.severity = MAX(finding.severity, worst);
        report_add(&doctor->answer, finding);
    }
}

/* NVIDIA's libraries are large, and built for every GPU of their release. So the first speaks for all, and is
 * read only where nothing else has told. */
static void examine_toolkits_code(Doctor *doctor, ListedLibraries libraries) {
    size_t n_tried = 0;
    FOR_EACH (library, libraries)
        if (image_use(doctor->inquiry)->code.n == 0 && library.wins && library.asked_for &&
            !library.problem && library.family->role == ROLE_CUDA_LIBRARY && n_tried++ < LIBRARIES_JUDGED_MAX)
            examine_code(doctor, strings_of_one(doctor->inquiry->arena, library.path));
}

void examine_image(Doctor *doctor, ListedLibraries libraries) {
    const Inquiry *inquiry = doctor->inquiry;
    if (!inquiry->question.runner)
        return;
    if (is_found(doctor, "libcuda.so"))
        examine(doctor, "libcuda.so", STUB_ONLY);
    if (inquiry->question.program)
        return;
    Strings commands = image_commands(inquiry);
    FOR_EACH (command, commands)
        examine_as(doctor, about_its_code(inquiry, command), ALL_FAULTS);
    examine_code(doctor, own_gpu_libraries(doctor));
    examine_toolkits_code(doctor, libraries);
}
