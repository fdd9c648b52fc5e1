/* Excerpts of texts that are large, or many, or tell more than is needed: package databases, lists and logs.
 * See host_excerpt(). */
#pragma once

#include "host/host.h"

typedef enum TextPart {
    TEXT_WHOLE, /* -EFBIG if it is longer than size_max */
    TEXT_HEAD,
    TEXT_TAIL, /* from the start of a line */
} TextPart;

/* The result may point into the text. */
typedef const char *TextFilter(Arena *arena, const char *text, const void *data);

typedef struct TextExcerpt {
    const char *name; /* part of the snapshots' format */
    size_t size_max;  /* of the part that is read */
    TextFilter *filter;
    const void *data;
    TextPart part;
} TextExcerpt;

/* What the filter makes of the file. NULL if that cannot be read. */
const char *host_text_excerpt(Host *host, const char *path, TextExcerpt excerpt);
/* As host_read_into(), but for a snapshot it gives the excerpt. So that must mean the same to the caller as
 * the whole text does. Other questions are spared the time of the filter. */
int host_read_abridged(Host *host, Arena *arena, const char *path, TextExcerpt excerpt, const char **ret);
/* The same in the place of host_read_text(). */
const char *host_read_abridged_text(Host *host, const char *path, const char *name, TextFilter *filter);

/* The lines that hold this text. */
TextExcerpt excerpt_of_lines_with(Arena *arena, const char *wanted, size_t size_max);
/* The lines that start with one of the NULL-terminated texts of `data`. */
TextFilter keep_lines_starting_with;
