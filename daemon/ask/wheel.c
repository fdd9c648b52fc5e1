/* Its libraries are unpacked into a what-if layer, where a directory takes the wheel's place. They are not
 * loaded: what they need comes with the packages that pip would install beside it. */
#include "ask/wheel.h"

#include "answer/finding.h"
#include "ask/findings.h"
#include "attempt/attempt.h"
#include "attempt/built-in.h"
#include "attempt/driver-age.h"
#include "attempt/gpu-code.h"
#include "base/path.h"
#include "catalog/api-libraries.h"
#include "catalog/base-libraries.h"
#include "catalog/families.h"
#include "formats/zip.h"
#include "host/what-if.h"
#include "inquiry/report.h"
#include "loader/binding.h"
#include "loader/search.h"

enum {
    UNPACKED_BYTES_MAX = 512 << 20,
    LIBRARIES_MAX = 256,
};

typedef struct Unpacked {
    World world;
    Objects libraries;
    Strings left_out;
} Unpacked;

static int by_size(const void *first, const void *second) {
    const ZipMember *a = first;
    const ZipMember *b = second;
    return (a->size > b->size) - (a->size < b->size);
}

static Span list_libraries_in(Arena *arena, Reader *file, void *data) {
    (void)data;
    _cleanup_(arena_done) Arena scratch = {0};
    Zip zip = zip_parse(&scratch, file);
    Zip libraries = {zip.is_sound};
    FOR_EACH (member, zip.members)
        if (zip.is_sound && strstr(path_basename(member.name), ".so"))
            VEC_PUSH(&scratch, libraries.members, member);
    return span_of_text(zip_to_text(arena, libraries));
}

static Span unpack_member(Arena *arena, Reader *archive, const void *member) {
    return zip_unpack(arena, archive, member);
}

/* The small ones first, since most of a package's libraries tell which CUDA it is for. */
static Unpacked unpack_libraries(const Inquiry *inquiry, const Node *file, Zip zip) {
    Arena *arena = inquiry->arena;
    Host *host = what_if_new(inquiry->host);
    Unpacked unpacked = {{host, inquiry->question.environment}};
    what_if_remove(host, file);
    what_if_make_directory(host, file->path, file->uid);

    uint64_t room = UNPACKED_BYTES_MAX;
    VEC_SORT(zip.members, by_size);
    FOR_EACH (member, zip.members) {
        const char *name = path_basename(member.name);
        if (!is_library_name(name))
            continue;
        bool fits = member.size <= room && unpacked.libraries.n < LIBRARIES_MAX && !host_is_out_of_time(host);
        room -= fits ? member.size : 0;
        const char *path = path_join(arena, file->path, name);
        Member packed = {file, member.name, member.size, unpack_member,
                         arena_copy(arena, &member, sizeof(member))};
        if (!fits || !what_if_unpack(host, path, packed, file->uid)) {
            VEC_PUSH(arena, unpacked.left_out, name);
            continue;
        }
        Library library = library_open(host, path, ELF_SYMBOLS);
        if (library.elf && !library.elf->defect)
            VEC_PUSH(arena, unpacked.libraries, ARENA_NEW(arena, Object, .library = library));
    }
    return unpacked;
}

static void add_misfit(Answer *answer, const Node *file, Cause cause, const char *built_for,
                       const char *here) {
    Finding finding =
        finding_new(answer->arena, (Finding){cause, SEVERITY_ERROR, file->name, file->path},
                    "%s is built for %s, but this machine has %s.", file->name, built_for, here);
    finding_add_evidence(answer->arena, &finding,
                         "pip says that it is not a supported wheel on this platform.");
    finding_add_hint(answer->arena, &finding, false,
                     "Get the wheel for %s, or let pip choose one by the package's name.", here);
    report_add(answer, finding);
    answer->verdict = VERDICT_FAILS;
}

static void add_damage(Answer *answer, const Node *file, bool is_unread) {
    answer->verdict = is_unread ? VERDICT_UNKNOWN : VERDICT_FAILS;
    if (is_unread)
        return;
    Finding finding = finding_new(
        answer->arena, (Finding){CAUSE_INVALID_FILE, SEVERITY_ERROR, file->name, file->path},
        "%s is damaged: it has no whole list of its contents, as when a download is cut short.", file->name);
    finding_add_hint(answer->arena, &finding, false, "Download or build it once more.");
    report_add(answer, finding);
}

/* The last field of its name lists the platforms that it is for, such as manylinux_2_28_x86_64. */
static void check_platform(const Inquiry *inquiry, const Node *file, Objects libraries, Answer *answer) {
    Arena *arena = inquiry->arena;
    const char *field = strrchr(file->name, '-');
    Strings tags = text_words(arena, field ? field + 1 : "", ".");
    const Glibc *glibc = inquiry_glibc(inquiry);
    if (tags.n > 1 && matches_any(tags.items[0], STRINGS("win*", "macosx_*"))) {
        add_misfit(answer, file, CAUSE_WRONG_ARCHITECTURE, tags.items[0][0] == 'w' ? "Windows" : "macOS",
                   "Linux");
        return;
    }
    bool any_runs = libraries.n == 0;
    FOR_EACH (object, libraries)
        any_runs |= object->library.elf->architecture == glibc->architecture;
    if (!any_runs) {
        add_misfit(answer, file, CAUSE_WRONG_ARCHITECTURE,
                   elf_architecture_name(arena, libraries.items[0]->library.elf), glibc->architecture->name);
        return;
    }

    unsigned oldest = tags.n > 1 ? UINT32_MAX : 0;
    for (size_t i = 0; i + 1 < tags.n; i++)
        oldest = MIN(oldest, leading_number(starts_with(tags.items[i], "manylinux_2_") ?: ""));
    if (glibc->recognised && !glibc->musl && oldest > glibc->minor)
        add_misfit(answer, file, CAUSE_MISSING_SYMBOL_VERSION, arena_printf(arena, "glibc 2.%u", oldest),
                   arena_printf(arena, "glibc 2.%u", glibc->minor));
}

static bool is_bundled(Objects libraries, const char *name) {
    FOR_EACH (object, libraries)
        if (streq(library_name(&object->library), name))
            return true;
    return false;
}

static void add_old_library(const Node *file, const Object *user, const ElfVersion *version,
                            const Library *found, Answer *answer) {
    Finding finding = finding_new(
        answer->arena, (Finding){CAUSE_MISSING_SYMBOL_VERSION, SEVERITY_ERROR, version->file, file->path},
        "%s in %s needs %s, which this machine's %s does not have.", user->library.node->name, file->name,
        version->name, found->path);
    finding_add_hint(answer->arena, &finding, false,
                     "Get a wheel for an older system, or build it on one, as in a manylinux container.");
    report_add(answer, finding);
    answer->verdict = VERDICT_FAILS;
}

/* No package brings these, and a tag such as linux_x86_64 promises nothing of them. But a conda environment
 * has its own copies of all that is not glibc's. */
static void check_base_libraries(const Inquiry *inquiry, const Node *file, Objects libraries,
                                 Answer *answer) {
    const Python *python = inquiry_python(inquiry);
    const Process *plain = inquiry_plain_process(inquiry);
    FOR_EACH (object, libraries) {
        const ElfFile *elf = object->library.elf;
        FOR_EACH (version, elf->symbols.versions) {
            if (!version.file || version.weak || elf->architecture != plain->launch.glibc->architecture ||
                !matches_any(version.file, base_libraries) || is_bundled(libraries, version.file) ||
                (python && python->kind == PYTHON_CONDA && !starts_with(version.name, "GLIBC_")))
                continue;
            const Library *found = search_winner(plain, version.file);
            const ElfFile *provider =
                found ? library_open(inquiry->host, found->path, ELF_SYMBOLS).elf : NULL;
            if (provider && provider->symbols.defines_versions && !provides_version(provider, version.name)) {
                add_old_library(file, object, &version, found, answer);
                return;
            }
        }
    }
}

static bool needs_cuda_driver(const char *name) {
    return api_of_library(name) == API_CUDA && family_of(name) && !has_role(name, ROLE_CUDA_TOOL);
}

static bool uses_cuda(const Unpacked *unpacked) {
    FOR_EACH (object, unpacked->libraries) {
        if (needs_cuda_driver(library_name(&object->library)) ||
            cuda_major_of(unpacked->world.host, &object->library) ||
            static_runtime_of(unpacked->world.host, &object->library).is_there)
            return true;
        FOR_EACH (need, object->library.elf->needs)
            if (needs_cuda_driver(need.name))
                return true;
    }
    return false;
}

static void check_cuda(const Inquiry *asked, const Unpacked *unpacked, Answer *answer) {
    Question question = asked->question;
    question.name = api_facts(API_CUDA)->loader;
    Attempt *attempt = attempt_run_in(inquiry_vary(asked, question), unpacked->world);
    bool is_too_old =
        attempt->process && loaded_driver(attempt->process) && check_driver_age(attempt, unpacked->libraries);
    if (attempt->process && !is_too_old && unpacked->left_out.n == 0)
        check_gpu_code_together(attempt, unpacked->libraries);

    report_all_unchecked(answer, attempt->unchecked);
    report_add_all(answer, findings_for(attempt, attempt->faults, answer));
    answer->gpu_vendor = attempt->gpu_vendor;
    FOR_EACH (finding, answer->findings)
        if (finding.severity == SEVERITY_ERROR && answer->verdict != VERDICT_FAILS)
            answer->verdict = VERDICT_UNUSABLE;
    if (answer->verdict == VERDICT_UNKNOWN)
        VEC_PUSH(answer->arena, answer->checked, "the CUDA driver, and the wheel's CUDA release against it");
}

bool answer_wheel(const Inquiry *asked, Answer *answer) {
    const char *name = asked->question.name;
    if (!ends_with(name, ".whl"))
        return false;
    host_refuse(asked->host, name);
    const Node *node = host_refusal(asked->host) ? NULL : host_resolve(asked->host, name).node;
    Span listing = {0};
    int r =
        node ? host_excerpt(asked->host, node, (Excerpt){"zip members with .so", list_libraries_in}, &listing)
             : -ENOENT;
    if (!node || (r < 0 && !error_is_unknown(-r)))
        return false;
    Zip zip = {0};
    bool is_read = r == 0 && zip_from_text(asked->arena, (const char *)listing.data, &zip);
    if (r == 0 && !is_read)
        host_reject_excerpt(asked->host, node);
    report_reading(answer, "a wheel, which was read and not installed");
    answer->path = name;
    answer->real_path = node->path;
    if (!zip.is_sound) {
        add_damage(answer, node, !is_read);
        return true;
    }
    Unpacked unpacked = unpack_libraries(asked, node, zip);
    bool has_libraries = unpacked.libraries.n + unpacked.left_out.n > 0;
    answer->verdict = has_libraries ? VERDICT_UNKNOWN : VERDICT_LOADS;
    check_platform(asked, node, unpacked.libraries, answer);
    if (answer->verdict == VERDICT_UNKNOWN)
        check_base_libraries(asked, node, unpacked.libraries, answer);
    if (answer->verdict == VERDICT_FAILS)
        return true;
    VEC_PUSH(answer->arena, answer->checked,
             has_libraries ? "its platform"
                           : "its platform; it has no library, and so no GPU code of its own");
    if (uses_cuda(&unpacked))
        check_cuda(asked, &unpacked, answer);
    if (unpacked.left_out.n > 0)
        report_unchecked(answer, strings_summarize(asked->arena, unpacked.left_out, 3),
                         "too large to be unpacked in memory, or packed in a way that gpulib does not read");
    if (answer->verdict == VERDICT_UNKNOWN)
        report_unchecked(answer, "whether its libraries load",
                         "that depends on the environment; install it, and ask about the package's name");
    return true;
}
