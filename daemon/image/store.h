/* The files that make up an image, by their paths: the members of an archive, or the files of a layout. Both
 * are seen through a Host, which keeps every path and link inside. */
#pragma once

#include "base/json.h"
#include "image/tar.h"

typedef struct Store Store;

/* A file as a manifest names it. */
typedef struct Blob {
    const char *path;
    int64_t size; /* 0 if it is not given */
} Blob;

Store *image_store_new(Arena *arena);
void image_store_done(Store *store);
/* These two return NULL, or a problem (see decompressor.h). */
const char *image_store_open_directory(Store *store, const char *path);
const char *image_store_open_archive(Store *store, Reader *file, bool *ret_is_other_format);

Host *image_store_host(const Store *store);
/* Returns NULL, or the blob's problem. The caller releases the value. */
const char *image_store_read_json(Store *store, Blob blob, json_object **ret);
/* A layer is read once, however often it is asked for. */
Tar image_store_list_layer(Store *store, Blob blob);
