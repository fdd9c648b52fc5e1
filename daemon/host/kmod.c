#include "host/kmod.h"

#include <libkmod.h>
#include <stdio.h>

#include "base/lazy-library.h"
#include "host/bounded-call.h"

#define KMOD(function) LAZY_OF_HOST(LIBKMOD, function)

typedef struct ModuleFields {
    char version[64];
    char license[64];
    bool has_signature;
    char signer[128];
    unsigned char key_serial[32];
    size_t key_serial_size;
} ModuleFields;

/* libkmod writes it as 01:AB:..., with line breaks. */
static void read_serial(const char *text, ModuleFields *fields) {
    while (fields->key_serial_size < sizeof(fields->key_serial)) {
        char *end = NULL;
        unsigned long byte = strtoul(text, &end, 16);
        if (end == text)
            return;
        fields->key_serial[fields->key_serial_size++] = (unsigned char)byte;
        text = end + (*end == ':');
    }
}

static int read_fields(const void *path, void *result) {
    if (!KMOD(kmod_new))
        return -ENOPKG;
    struct kmod_ctx *context = KMOD(kmod_new)(NULL, (const char *[]){NULL});
    if (!context)
        return -ENOMEM;
    KMOD(kmod_set_log_priority)(context, 0);

    struct kmod_module *module = NULL;
    struct kmod_list *list = NULL;
    int r =
        KMOD(kmod_module_new_from_path)(context, path, &module) ?: KMOD(kmod_module_get_info)(module, &list);
    /* Its errors for a damaged file, and for a packing that it was built without, are many. */
    if (r < 0)
        return r == -EIO || r == -ESTALE ? r : -ENOEXEC;

    ModuleFields *fields = result;
    for (struct kmod_list *entry = list; entry; entry = KMOD(kmod_list_next)(list, entry)) {
        const char *key = KMOD(kmod_module_info_get_key)(entry);
        const char *value = KMOD(kmod_module_info_get_value)(entry);
        if (streq(key, "version"))
            snprintf(fields->version, sizeof(fields->version), "%s", value);
        else if (streq(key, "license"))
            snprintf(fields->license, sizeof(fields->license), "%s", value);
        else if (streq(key, "signer"))
            snprintf(fields->signer, sizeof(fields->signer), "%s", value);
        else if (streq(key, "sig_key"))
            read_serial(value, fields);
        fields->has_signature |= streq(key, "sig_id");
    }
    return 0;
}

int kmod_read_module(Arena *arena, const char *path, int milliseconds, ModuleInfo *ret) {
    ModuleFields fields = {0};
    int r = bounded_call(read_fields, path, &fields, sizeof(fields), milliseconds);
    if (r < 0 || !(*fields.version || fields.has_signature))
        return r < 0 ? r : -ENOEXEC;
    *ret = (ModuleInfo){
        *fields.version ? arena_strdup(arena, fields.version) : NULL,
        strstr(fields.license, "GPL"),
        fields.has_signature,
        arena_strdup(arena, fields.signer),
        {arena_copy(arena, fields.key_serial, sizeof(fields.key_serial)), fields.key_serial_size}};
    return 0;
}
