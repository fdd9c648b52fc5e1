#include "formats/architecture.h"

#include <elf.h>

#include "base/text.h"

/* Not in the <elf.h> of glibc before 2.36. */
enum {
    MACHINE_LOONGARCH = 258,
    LOONGARCH_COPY = 4,
    LOONGARCH_JUMP_SLOT = 5,
    LOONGARCH_TLS_TPREL64 = 11,
};

static const Architecture architectures[] = {
    {"x86_64", STRINGS("amd64", "x86-64", "x64"), ELFCLASS64, ELFDATA2LSB, EM_X86_64,
     "/lib64/ld-linux-x86-64.so.2", "amd64", "i386", 0x303, true, R_X86_64_JUMP_SLOT, R_X86_64_COPY,
     R_X86_64_TPOFF64},
    {"i386", STRINGS("i686", "i586", "x86"), ELFCLASS32, ELFDATA2LSB, EM_386, "/lib/ld-linux.so.2", "i386",
     NULL, 0x003, true, R_386_JMP_SLOT, R_386_COPY, R_386_TLS_TPOFF},
    {"x32", NULL, ELFCLASS32, ELFDATA2LSB, EM_X86_64, "/libx32/ld-linux-x32.so.2", "x32", NULL, 0x803, true,
     R_X86_64_JUMP_SLOT, R_X86_64_COPY, R_X86_64_TPOFF64},
    {"aarch64", STRINGS("arm64", "sbsa"), ELFCLASS64, ELFDATA2LSB, EM_AARCH64, "/lib/ld-linux-aarch64.so.1",
     "arm64", "arm", 0xa03, false, R_AARCH64_JUMP_SLOT, R_AARCH64_COPY, R_AARCH64_TLS_TPREL},
    {"arm", STRINGS("armhf", "armv7l"), ELFCLASS32, ELFDATA2LSB, EM_ARM, "/lib/ld-linux-armhf.so.3", "armhf",
     NULL, 0x903, true, R_ARM_JUMP_SLOT, R_ARM_COPY, R_ARM_TLS_TPOFF32},
    {"ppc64le", STRINGS("ppc64el"), ELFCLASS64, ELFDATA2LSB, EM_PPC64, "/lib64/ld64.so.2", "ppc64el", NULL,
     0x503, false, R_PPC64_JMP_SLOT, R_PPC64_COPY, R_PPC64_TPREL64},
    {"ppc64", NULL, ELFCLASS64, ELFDATA2MSB, EM_PPC64, "/lib64/ld64.so.1", "ppc64", NULL, 0x503, false,
     R_PPC64_JMP_SLOT, R_PPC64_COPY, R_PPC64_TPREL64},
    {"s390x", NULL, ELFCLASS64, ELFDATA2MSB, EM_S390, "/lib/ld64.so.1", "s390x", NULL, 0x403, true,
     R_390_JMP_SLOT, R_390_COPY, R_390_TLS_TPOFF},
    {"riscv64", NULL, ELFCLASS64, ELFDATA2LSB, EM_RISCV, "/lib/ld-linux-riscv64-lp64d.so.1", "riscv64", NULL,
     0x1003, false, R_RISCV_JUMP_SLOT, R_RISCV_COPY, R_RISCV_TLS_TPREL64},
    {"loongarch64", STRINGS("loong64"), ELFCLASS64, ELFDATA2LSB, MACHINE_LOONGARCH,
     "/lib64/ld-linux-loongarch-lp64d.so.1", "loong64", NULL, 0x1203, false, LOONGARCH_JUMP_SLOT,
     LOONGARCH_COPY, LOONGARCH_TLS_TPREL64},
};

const Architecture *architecture_by_name(const char *name) {
    FOR_ROWS (row, architectures)
        if (streq(row->name, name) || matches_any(name, row->aliases))
            return row;
    return NULL;
}

const Architecture *architecture_by_elf(unsigned elf_class, unsigned byte_order, unsigned machine) {
    FOR_ROWS (row, architectures)
        if (row->elf_class == elf_class && row->byte_order == byte_order && row->machine == machine)
            return row;
    return NULL;
}

const Architecture *architecture_at(size_t index) {
    return index < ARRAY_SIZE(architectures) ? &architectures[index] : NULL;
}
