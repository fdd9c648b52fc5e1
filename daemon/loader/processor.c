#include "loader/processor.h"

#include <elf.h>

static const struct {
    const char *name;
    unsigned bit;
} x86_legacy_bits[] = {{"sse2", 0},  {"x86_64", 1},   {"avx512_1", 2}, {"i586", 48},
                       {"i686", 49}, {"haswell", 50}, {"xeon_phi", 51}};

enum {
    TLS_BIT = 63,
};

static bool is_x86(const Architecture *architecture) {
    return architecture->machine == EM_X86_64 || architecture->machine == EM_386;
}

uint64_t legacy_hwcap_bit(const Architecture *architecture, const char *name) {
    if (streq(name, "tls"))
        return UINT64_C(1) << TLS_BIT;
    FOR_ROWS (row, x86_legacy_bits)
        if (is_x86(architecture) && streq(name, row->name))
            return UINT64_C(1) << row->bit;
    return 0;
}

static void describe_x86(Arena *arena, const Cpu *cpu, const Architecture *architecture,
                         Processor *processor) {
    processor->isa_level = cpu->isa_level;
    if (architecture->machine == EM_386) {
        processor->platform = "i686";
        VEC_PUSH(arena, processor->legacy, processor->platform);
        VEC_PUSH(arena, processor->legacy, "sse2");
        return;
    }

    for (unsigned level = processor->isa_level; level > 0; level--)
        VEC_PUSH(arena, processor->hwcaps, arena_printf(arena, "x86-64-v%u", level + 1));

    /* glibc gives names of their own to Intel's processors only. */
    bool intel = cpu->is_intel;
    processor->platform = intel && processor->isa_level >= 2 ? "haswell" : "x86_64";
    VEC_PUSH(arena, processor->legacy, processor->platform);
    if (intel && processor->isa_level == 3)
        VEC_PUSH(arena, processor->legacy, "avx512_1");
    VEC_PUSH(arena, processor->legacy, "x86_64");
}

const Architecture *host_architecture(const Host *host) {
    return architecture_by_name(host_facts(host)->cpu.architecture);
}

Processor processor_for(const Host *host, const Architecture *architecture) {
    Arena *arena = host_arena(host);
    const Cpu *cpu = &host_facts(host)->cpu;
    Processor processor = {0};
    VEC_PUSH(arena, processor.legacy, "tls");

    if (cpu->is_x86 && is_x86(architecture)) {
        describe_x86(arena, cpu, architecture, &processor);
        return processor;
    }
    if (architecture == host_architecture(host))
        processor.platform = cpu->platform;
    else if (architecture->machine == EM_AARCH64)
        processor.platform = "aarch64";
    if (processor.platform)
        VEC_PUSH(arena, processor.legacy, processor.platform);
    return processor;
}
