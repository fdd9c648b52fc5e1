#include "loader/processor.h"

#include <elf.h>
#include <sys/auxv.h>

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

#if defined(__x86_64__) || defined(__i386__)
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)

/* The levels also name a few features that not every compiler can ask about, and that no processor with the
 * others lacks. */
static unsigned x86_isa_level(void) {
    if (!(HAS("popcnt") && HAS("sse3") && HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2")))
        return 0;
    if (!(HAS("avx") && HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma")))
        return 1;
    return HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl") ? 3 : 2;
}

static void describe_x86(Arena *arena, const Architecture *architecture, Processor *processor) {
    processor->isa_level = x86_isa_level();
    if (architecture->machine == EM_386) {
        processor->platform = "i686";
        VEC_PUSH(arena, processor->legacy, processor->platform);
        VEC_PUSH(arena, processor->legacy, "sse2");
        return;
    }

    for (unsigned level = processor->isa_level; level > 0; level--)
        VEC_PUSH(arena, processor->hwcaps, arena_printf(arena, "x86-64-v%u", level + 1));

    /* glibc gives names of their own to Intel's processors only. */
    bool intel = __builtin_cpu_is("intel");
    processor->platform = intel && processor->isa_level >= 2 ? "haswell" : "x86_64";
    VEC_PUSH(arena, processor->legacy, processor->platform);
    if (intel && processor->isa_level == 3)
        VEC_PUSH(arena, processor->legacy, "avx512_1");
    VEC_PUSH(arena, processor->legacy, "x86_64");
}
#endif

Processor processor_for(Arena *arena, const Architecture *architecture) {
    Processor processor = {0};
    VEC_PUSH(arena, processor.legacy, "tls");

#if defined(__x86_64__) || defined(__i386__)
    if (is_x86(architecture)) {
        describe_x86(arena, architecture, &processor);
        return processor;
    }
#endif
    if (architecture == architecture_native())
        processor.platform = (const char *)getauxval(AT_PLATFORM); // NOLINT(performance-no-int-to-ptr)
    else if (architecture->machine == EM_AARCH64)
        processor.platform = "aarch64";
    if (processor.platform)
        VEC_PUSH(arena, processor.legacy, processor.platform);
    return processor;
}
