/* Other programs' JSON, YAML and TOML files, each parsed by its library into one kind of tree. Read that with
 * base/json.h, and its strings with json_text(): they are the file's own bytes, and not wire-escaped. */
#pragma once

#include "base/json.h"
#include "base/span.h"

enum {
    DOCUMENT_BYTES_MAX = 4 << 20,
    DOCUMENT_DEPTH_MAX = 64,
    DOCUMENT_VALUES_MAX = 1 << 16, /* an alias counts for all that it stands for */
};

typedef struct Document {
    json_object *top;  /* NULL on error, and for an empty YAML file */
    const char *error; /* NULL if all of it was read; else the parser's own words */
    unsigned line;     /* of the error, from 1; or 0 */
    /* The error is one of our limits or a missing library, so the file may be sound. It then completes
     * "not checked: PATH: ...". */
    bool is_unchecked;
    /* The first key that a YAML mapping has twice. The later value counts, but strict readers refuse it. */
    const char *repeated_key;
    unsigned repeated_line;
} Document;

typedef Document DocumentParser(Arena *arena, Span bytes);

Document document_parse_json(Arena *arena, Span bytes);
/* The first document of the stream. Plain scalars get the types of YAML 1.1, as in Kubernetes: `no` is false,
 * and `0` is a number. json_object_get_string() gives the text of such a value. */
Document document_parse_yaml(Arena *arena, Span bytes);
/* TOML 1.0. A table's keys come sorted, and dates and times are strings. */
Document document_parse_toml(Arena *arena, Span bytes);

/* For _cleanup_. The texts of the errors live in the arena. */
void document_done(Document *document);
/* "line 3: did not find expected key" */
const char *document_describe_error(Arena *arena, const Document *document);

/* For the parsers. */
unsigned document_line_at(Span bytes, size_t offset);
#define DOCUMENT_TOO_LARGE ((Document){.error = "it is larger than gpulib reads", .is_unchecked = true})
#define DOCUMENT_TOO_DEEP ((Document){.error = "it is nested deeper than gpulib reads", .is_unchecked = true})
