/* From the manifests of a store to one image: its name, its configuration and its layers. */
#pragma once

#include "image/image.h"
#include "image/store.h"

typedef VEC(Blob) Blobs;

/* Whether the top directory has a manifest or an index. */
bool manifests_are_present(Host *store);
/* Fills in all of the image but its disk. Returns NULL, or the reason of a refusal. */
const char *manifests_read(Store *store, bool is_archive, const Architecture *wanted, Image *image,
                           Blobs *ret_layers);
