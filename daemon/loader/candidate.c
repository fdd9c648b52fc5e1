#include "loader/candidate.h"

#include <errno.h>

#include "host/error-words.h"

enum {
    /* glibc counts its ELF extensions in this byte, if the OS ABI is GNU. */
    GNU_ABI_VERSION_MAX = 3,
};

static const char *const outcome_names[] = {
    [OUTCOME_FOUND] = "found",
    [OUTCOME_ABSENT] = "absent",
    [OUTCOME_NOT_LISTED] = "not-listed",
    [OUTCOME_IGNORED] = "ignored",
    [OUTCOME_DANGLING] = "broken-link",
    [OUTCOME_LOOP] = "link-loop",
    [OUTCOME_DENIED] = "permission-denied",
    [OUTCOME_WRONG_ARCHITECTURE] = "wrong-architecture",
    [OUTCOME_KERNEL_TOO_OLD] = "kernel-too-old",
    [OUTCOME_UNFIT_FOR_PROCESSOR] = "unfit-for-processor",
    [OUTCOME_INVALID] = "invalid-file",
    [OUTCOME_NOEXEC] = "noexec-mount",
    [OUTCOME_UNKNOWN] = "unknown",
};

static const char *const defect_reasons[] = {
    [ELF_NOT_ELF] = "is not an ELF file",
    [ELF_BAD_HEADER] = "has a damaged ELF header",
    [ELF_CUT_SHORT] = "is cut short",
    [ELF_NO_SEGMENTS] = "has nothing to load",
    [ELF_BAD_TABLES] = "has damaged linking tables",
    [ELF_OVERSIZED] = "has tables larger than gpulib reads",
};

const char *outcome_name(Outcome outcome) {
    return outcome_names[outcome];
}

Cause outcome_cause(Outcome outcome) {
    switch (outcome) {
    case OUTCOME_DANGLING:
        return CAUSE_DANGLING_SYMLINK;
    case OUTCOME_LOOP:
        return CAUSE_SYMLINK_LOOP;
    case OUTCOME_DENIED:
        return CAUSE_PERMISSION_DENIED;
    case OUTCOME_WRONG_ARCHITECTURE:
    case OUTCOME_UNFIT_FOR_PROCESSOR:
        return CAUSE_WRONG_ARCHITECTURE;
    case OUTCOME_KERNEL_TOO_OLD:
    case OUTCOME_INVALID:
        return CAUSE_INVALID_FILE;
    case OUTCOME_NOEXEC:
        return CAUSE_NOEXEC_MOUNT;
    default:
        return CAUSE_COUNT;
    }
}

bool outcome_ends_search(Outcome outcome) {
    return outcome == OUTCOME_FOUND || outcome >= OUTCOME_UNFIT_FOR_PROCESSOR;
}

static Candidate judged(Outcome outcome, const char *reason) {
    return (Candidate){.outcome = outcome, .reason = reason};
}

static const char *special_file_reason(mode_t mode) {
    if (S_ISDIR(mode))
        return "is a directory";
    if (S_ISFIFO(mode))
        return "is a named pipe, on which the loader would wait for ever";
    return S_ISREG(mode) ? "is a file of the kernel's" : "is a device or a socket";
}

Candidate candidate_unknown(Host *host, const char *path, int error) {
    Candidate candidate = {{.path = path, .error = error}, OUTCOME_UNKNOWN};
    if (error == ECLOSED_TO_US)
        candidate.reason = "is closed to you, though not to the user in question; ask as root";
    else if (error == ENOT_RECORDED)
        candidate.reason = "is not in the snapshot";
    else if (error == ETIMEDOUT)
        candidate.reason = "lies on a file system that does not answer";
    else
        candidate.reason = arena_printf(host_arena(host), "cannot be read (%s)", error_words(error));
    return candidate;
}

static Candidate judge_unopened(Host *host, const Library *library) {
    switch (library->error) {
    case ENOENT:
    case ENOTDIR:
    case ENAMETOOLONG: {
        /* A broken link among the directories on the way is no fault of this library. */
        const Node *entry = library->resolution.culprit ? host_entry(host, library->path) : NULL;
        return judged(entry && S_ISLNK(entry->mode) ? OUTCOME_DANGLING : OUTCOME_ABSENT, NULL);
    }
    case ELOOP:
        return judged(OUTCOME_LOOP, NULL);
    case EACCES:
    case EPERM:
        return judged(OUTCOME_DENIED, NULL);
    default:
        if (library->error == ENXIO && library->node)
            return judged(OUTCOME_INVALID, special_file_reason(library->node->mode));
        return candidate_unknown(host, library->path, library->error);
    }
}

static const char *bad_identification(const Architecture *architecture, const unsigned char *ident) {
    static const unsigned char zeros[EI_NIDENT - EI_PAD];
    bool gnu = ident[EI_OSABI] == ELFOSABI_GNU;
    bool arm = architecture->machine == EM_ARM && ident[EI_OSABI] == ELFOSABI_ARM_AEABI;

    if (ident[EI_DATA] != architecture->byte_order)
        return "has the wrong byte order";
    if (ident[EI_VERSION] != EV_CURRENT)
        return "has an unknown ELF version";
    if (ident[EI_OSABI] != ELFOSABI_SYSV && !gnu && !arm)
        return "was built for another operating system";
    if (ident[EI_ABIVERSION] > (gnu ? GNU_ABI_VERSION_MAX : 0))
        return "has an unknown ABI version";
    return memcmp(ident + EI_PAD, zeros, sizeof(zeros)) != 0 ? "has a damaged ELF header" : NULL;
}

/* The order of these checks decides between going on and giving up, so it is the loader's. */
static Candidate judge_header(const Glibc *glibc, const ElfFile *elf) {
    const Architecture *architecture = glibc->architecture;
    if (elf->size == 0)
        return judged(OUTCOME_INVALID, "is empty");
    if (elf->defect == ELF_NOT_ELF || elf->head.size < sizeof(Elf64_Ehdr))
        return judged(OUTCOME_INVALID, defect_reasons[elf->defect]);
    if (elf->elf_class != architecture->elf_class)
        return judged(OUTCOME_WRONG_ARCHITECTURE, NULL);

    /* The loader reads these in its own byte order, whatever the file says. */
    bool big_endian = architecture->byte_order == ELFDATA2MSB;
    bool other_machine =
        span_integer(elf->head, offsetof(Elf32_Ehdr, e_machine), 2, big_endian) != architecture->machine;
    uint64_t version = span_integer(elf->head, offsetof(Elf32_Ehdr, e_version), 4, big_endian);
    const char *reason = bad_identification(architecture, elf->head.data);

    if (reason && other_machine)
        return judged(glibc->debian ? OUTCOME_WRONG_ARCHITECTURE : OUTCOME_UNFIT_FOR_PROCESSOR, reason);
    if (reason || version != EV_CURRENT)
        return judged(OUTCOME_INVALID, reason ? reason : "has an unknown ELF version");
    if (other_machine)
        return judged(OUTCOME_WRONG_ARCHITECTURE, NULL);
    if (elf->type != ET_DYN && elf->type != ET_EXEC)
        return judged(OUTCOME_INVALID,
                      elf->type == ET_REL ? "is an object file that was never linked" : "is no library");
    return judged(OUTCOME_FOUND, NULL);
}

static bool needs_newer_kernel(Host *host, const Glibc *glibc, const ElfFile *elf) {
    if (glibc->minor >= GLIBC_IGNORES_ABI_TAG || !elf->oldest_kernel)
        return false;
    const char *running = host_read_kernel_text(host, "/proc/sys/kernel/osrelease");
    return running && version_compare(elf->oldest_kernel, running) > 0;
}

static Candidate judge_content(Host *host, const Glibc *glibc, const Library *library) {
    const ElfFile *elf = library->elf;
    if (elf->defect)
        return judged(elf->defect == ELF_OVERSIZED ? OUTCOME_UNKNOWN : OUTCOME_INVALID,
                      defect_reasons[elf->defect]);
    if (needs_newer_kernel(host, glibc, elf))
        return judged(OUTCOME_KERNEL_TOO_OLD, NULL);
    if (elf->type == ET_EXEC || (elf->flags_1 & DF_1_PIE))
        return judged(OUTCOME_INVALID, "is a program, not a library");
    if (!elf->dynamic)
        return judged(OUTCOME_INVALID, "has no dynamic section, like a file of debugging information");
    if (library->noexec)
        return judged(OUTCOME_NOEXEC, "lies on a file system that is mounted noexec");
    if (glibc->minor >= GLIBC_HAS_HWCAPS_DIRECTORIES &&
        elf->isa_needed >> (glibc->processor.isa_level + 1) != 0)
        return judged(OUTCOME_UNFIT_FOR_PROCESSOR, "needs a newer level of the x86-64 instruction set");
    return judged(OUTCOME_FOUND, NULL);
}

/* musl does not check the machine, but no such library gets past its relocations. */
static Candidate judge_for_musl(const Glibc *glibc, const Library *library) {
    const ElfFile *elf = library->elf;
    if (elf->defect)
        return judged(elf->defect == ELF_OVERSIZED ? OUTCOME_UNKNOWN : OUTCOME_INVALID,
                      elf->size == 0 ? "is empty" : defect_reasons[elf->defect]);
    if (elf->architecture != glibc->architecture)
        return judged(OUTCOME_UNFIT_FOR_PROCESSOR, "is built for another processor");
    if (elf->type != ET_DYN || !elf->dynamic)
        return judged(OUTCOME_INVALID, "is no library");
    return library->noexec ? judged(OUTCOME_NOEXEC, "lies on a file system that is mounted noexec")
                           : judged(OUTCOME_FOUND, NULL);
}

static Candidate judge_opened(Host *host, const Glibc *glibc, const Library *library) {
    if (glibc->musl)
        return judge_for_musl(glibc, library);
    Candidate candidate = judge_header(glibc, library->elf);
    return candidate.outcome == OUTCOME_FOUND ? judge_content(host, glibc, library) : candidate;
}

Candidate candidate_judge(Host *host, const Glibc *glibc, Library library) {
    Candidate candidate = library.elf ? judge_opened(host, glibc, &library) : judge_unopened(host, &library);
    candidate.library = library;
    return candidate;
}

/* The loader waits on a pipe, is killed by SIGBUS in a segment that is cut, and checks the instruction set
 * only when all is loaded. */
bool candidate_is_fatal(const Candidate *candidate) {
    const Library *library = &candidate->library;
    if (candidate->outcome == OUTCOME_UNFIT_FOR_PROCESSOR)
        return library->elf->isa_needed != 0;
    return candidate->outcome == OUTCOME_INVALID &&
           (library->elf ? library->elf->cut_in_segment : S_ISFIFO(library->node->mode));
}
