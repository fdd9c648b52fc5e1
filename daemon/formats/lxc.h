/* A container's configuration, in LXC's format ("key = value") or Proxmox's ("key: value"), as far as its
 * devices go. */
#pragma once

#include "base/text.h"

enum {
    LXC_ENTRIES_MAX = 256,
    LXC_ANY_MAJOR = -1,
};

/* What the host gives it. */
typedef struct LxcSource {
    const char *path;
    bool is_optional; /* it starts without */
    bool is_managed;  /* a "dev0:" of Proxmox, which allows the device by itself */
} LxcSource;

/* A line that lets it read and write character devices. */
typedef struct LxcRule {
    int major;
    unsigned line; /* from 1 */
    const char *key;
} LxcRule;

typedef struct LxcConfig {
    VEC(LxcSource) sources;
    VEC(LxcRule) rules;
    bool is_unprivileged;
    bool is_template;
    bool is_cut_short; /* it has more entries than are kept */
} LxcConfig;

LxcConfig lxc_parse(Arena *arena, const char *text);
/* Blanks the lines that are not parsed. A filter for host/text-excerpt.h. */
const char *abridge_lxc(Arena *arena, const char *text, const void *data);
