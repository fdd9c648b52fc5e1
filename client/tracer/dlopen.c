/* The loader does not tell an audit library the flags of a dlopen(), and RTLD_NOLOAD only asks whether a
 * library is loaded already. dlopen() searches the run path of the object that it returns to, so this hook
 * has to jump to it, which C cannot promise. */
#include "tracer.h"

/* The name that the last dlopen() was given, if that had RTLD_NOLOAD (4); or else NULL. */
__attribute__((used)) const char *peeked_name;
__attribute__((used)) uintptr_t real_dlopen;

#define BEGIN_HOOK ".pushsection .text; .globl hook_dlopen; .hidden hook_dlopen; .balign 16; hook_dlopen:;"

#if defined(__x86_64__)
__asm__(BEGIN_HOOK "endbr64; xor %eax, %eax; test $4, %esi; cmovnz %rdi, %rax; mov %rax, peeked_name(%rip);"
                   "jmp *real_dlopen(%rip); .popsection");
#elif defined(__i386__)
__asm__(BEGIN_HOOK "endbr32; call 2f; 1: xor %eax, %eax; testl $4, 8(%esp); cmovnz 4(%esp), %eax;"
                   "mov %eax, peeked_name-1b(%ecx); jmp *real_dlopen-1b(%ecx);"
                   "2: mov (%esp), %ecx; ret; .popsection");
#elif defined(__aarch64__)
__asm__(BEGIN_HOOK "hint 34; tst w1, 4; csel x17, x0, xzr, ne;"
                   "adrp x16, peeked_name; str x17, [x16, :lo12:peeked_name];"
                   "adrp x16, real_dlopen; ldr x16, [x16, :lo12:real_dlopen]; br x16; .popsection");
#endif

/* The loader is handed the caller's own pointer. Another thread's call can only make this false. */
bool is_only_peeked_at(const char *name) {
    const char *expected = name;
    return __atomic_compare_exchange_n(&peeked_name, &expected, NULL, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}
