#include "cause/other-libc.h"

#include "answer/finding.h"
#include "catalog/families.h"
#include "loader/musl.h"

bool is_built_for_other_libc(const Attempt *attempt, const Fault *fault, Finding *ret) {
    if (!attempt->process || !fault->victim)
        return false;
    const Library *library = &fault->victim->library;
    const char *own = attempt->process->launch.glibc->musl ? "musl" : "glibc";
    const char *other = libc_built_for(library->elf);
    bool misses_libc = fault->kind == FAULT_LOOKUP &&
                       matches_any(fault->name, STRINGS("ld-linux*", "libc.so", "libc.musl-*"));
    bool misses_symbol = fault->kind == FAULT_SYMBOL && fault->versions.items[0] &&
                         starts_with(fault->versions.items[0], "GLIBC_");
    if (!other || streq(own, other) || !(misses_libc || misses_symbol))
        return false;

    Arena *arena = attempt->inquiry->arena;
    Findings findings = {0};
    Finding head = {misses_libc ? CAUSE_WRONG_ARCHITECTURE : CAUSE_UNDEFINED_SYMBOL, fault->severity,
                    library_name(library), library->path};
    Finding *finding = findings_add(arena, &findings, head, "%s is built for %s, but the program uses %s.",
                                    library->path, other, own);
    finding_add_evidence(arena, finding, "It needs %s, which %s does not have.",
                         misses_libc ? fault->name : strings_summarize(arena, fault->symbols, 3), own);

    const Family *family = family_of(head.library);
    if (family && streq(family->vendor, "NVIDIA") && streq(other, "glibc"))
        finding_add_hint(arena, finding, false,
                         "Use a program and an image that are built on glibc, such as Debian's. NVIDIA has "
                         "no build for musl.");
    else
        finding_add_hint(arena, finding, false, "Get a build of %s for %s, or a build of the program for %s.",
                         head.library, own, other);
    *ret = *finding;
    return true;
}
