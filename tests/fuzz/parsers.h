/* Each hands one input to a parser, uses the result as its callers do, and aborts if a promise is broken. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/reader.h"
#include "base/text.h"

/* The same content in each form that a parser may want. */
typedef struct Input {
    Span bytes;
    const char *text; /* up to the first NUL */
    Reader *reader;
} Input;

typedef void Exercise(Arena *arena, Input input);

#define promise(condition)                                                                                   \
    ((condition) ? (void)0                                                                                   \
                 : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Reads the whole string, so that the sanitizer sees one that dangles or has no end. */
static inline void touch(const char *text) {
    volatile size_t length = strlen(text ? text : "");
    (void)length;
}

/* No list may hold a NULL. */
static inline void touch_all(Strings strings) {
    FOR_EACH (text, strings) {
        promise(text);
        touch(text);
    }
}

/* binaries.c */
Exercise fuzz_elf, fuzz_elf_excerpts, fuzz_fatbin, fuzz_offload_bundle, fuzz_ld_so, fuzz_ld_cache,
    fuzz_crossos_binary, fuzz_trace, fuzz_zip, fuzz_rpm;
Exercise fuzz_binary_excerpts;
/* texts.c */
Exercise fuzz_configuration, fuzz_unit_file, fuzz_settings, fuzz_modulefile, fuzz_manifest,
    fuzz_python_metadata, fuzz_kernel_log, fuzz_package_log, fuzz_installer_log, fuzz_dpkg_database,
    fuzz_proc_files;
Exercise fuzz_nvidia_require;
/* documents.c */
Exercise fuzz_json, fuzz_yaml, fuzz_toml, fuzz_cdi;
/* images.c */
Exercise fuzz_image;
Span with_tar_checksums(Arena *arena, Span tar);
/* journal.c */
Exercise fuzz_steps, fuzz_journal_entries;
/* pastes.c */
Exercise fuzz_paste;
/* requests.c */
Exercise fuzz_requests;
json_object *checked_reply(Span reply);
/* replays.c */
Exercise fuzz_replay;
/* snapshots.c */
Exercise fuzz_snapshot_archive, fuzz_snapshot_items;
