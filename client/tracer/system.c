#include "system.h"

#if defined(__x86_64__)
long system_call(long number, long a, long b, long c, long d, long e) {
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined(__i386__)
long system_call(long number, long a, long b, long c, long d, long e) {
    __asm__ volatile("push %%ebp; xor %%ebp, %%ebp; int $0x80; pop %%ebp"
                     : "+a"(number)
                     : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
                     : "cc", "memory");
    return number;
}
#elif defined(__aarch64__)
long system_call(long number, long a, long b, long c, long d, long e) {
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
#endif

size_t text_length(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *text_after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

bool text_equals(const char *a, const char *b) {
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

char *text_copy(char *to, const char *text) {
    while (*text)
        *to++ = *text++;
    *to = '\0';
    return to;
}

const char *file_name(const char *path) {
    const char *name = path + text_length(path);
    while (name > path && name[-1] != '/')
        name--;
    return name;
}

uint32_t text_digest(const char *text, uint32_t digest) {
    digest ^= UINT32_C(2166136261);
    while (*text)
        digest = (digest ^ (unsigned char)*text++) * UINT32_C(16777619);
    return digest;
}

static const char *value_of(const char *entry, const char *name) {
    const char *rest = text_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *variable_in(char *const *environment, const char *name) {
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = value_of(*environment, name);
    return value;
}

int launch_with(char *const *environment, const char *name, const char *const *parts, Launcher *launcher,
                const void *data) {
    size_t n = 0;
    while (environment && environment[n])
        n++;
    size_t length = text_length(name) + 1;
    for (const char *const *part = parts; part && *part; part++)
        length += text_length(*part);

    char **copy = __builtin_alloca((n + 2) * sizeof(*copy));
    char **next = copy;
    for (size_t i = 0; i < n; i++)
        if (!value_of(environment[i], name))
            *next++ = environment[i];
    if (parts) {
        char *end = *next++ = __builtin_alloca(length + 1);
        end = text_copy(text_copy(end, name), "=");
        while (*parts)
            end = text_copy(end, *parts++);
    }
    *next = NULL;
    return launcher(copy, data);
}
