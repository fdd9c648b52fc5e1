/* Layers, laid over each other into one tree, by layer.md of the OCI image specification. */
#pragma once

#include "image/tar.h"

typedef struct Overlay {
    Arena *arena;
    FileTree *tree;
    uint16_t layer; /* the last one, from 1 */
    size_t n_entries;
    size_t n_steps;
} Overlay;

Overlay overlay_new(Arena *arena);
/* Returns NULL, or the layer's problem (see decompressor.h). The tree borrows from the entries. */
const char *overlay_add(Overlay *overlay, const TarEntry *entries);
