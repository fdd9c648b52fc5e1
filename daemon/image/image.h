/* A container image as a file or a layout: its configuration, and its layers as one tree behind a Host.
 *
 * Opening makes one pass over the layers, which for compressed ones takes as long as unpacking them. No tree
 * is written to the disk, and nothing in an image can name a file outside it.
 *
 * A question's deadline does not fit: gzip yields about 200 MB a second. Reading files afterwards may take as
 * long again, since their part of the layer is unpacked anew. */
#pragma once

#include "formats/architecture.h"
#include "host/host.h"

/* What an image says of itself. A tar of a root says nothing, and a text that is not given is NULL. */
typedef struct ImageConfiguration {
    const char *platform;             /* such as "linux/arm64/v8" */
    const Architecture *architecture; /* NULL also for one that is not in the table */
    Strings environment;              /* NAME=VALUE */
    Strings entrypoint;
    Strings command;
    const char *directory;
    const char *user; /* NULL also for root */
} ImageConfiguration;

typedef struct Image {
    const char *format;      /* such as "an OCI archive" */
    const char *name;        /* its tag, or NULL */
    Strings other_platforms; /* that the file holds too, and that were not taken */
    bool has_configuration;
    ImageConfiguration configuration;
    const DiskOps *disk; /* for HostOptions, with `foreign` and `offline`. Any number of hosts may share it */
    struct ImageFiles *files; /* private to image/ */
} Image;

typedef struct ImageRefusal {
    const char *reason;   /* completes "PATH: ...", without a full stop */
    bool is_other_format; /* the file is no tar archive at all: perhaps a SIF, or anything else */
} ImageRefusal;

/* Whether the path is a directory that holds an image's manifest and layers, and not a root. */
bool image_is_layout(const char *path);

/* The path is a layout, or any file. Of several platforms it takes `wanted`, or this machine's if that is
 * NULL; the only one is taken whatever it is. Returns NULL, and says why, unless all of the image is sound.
 * The result lives in the arena. Close it after the hosts that read it. */
Image *image_open(Arena *arena, const char *path, const Architecture *wanted, ImageRefusal *refusal);
void image_closep(Image **image);
