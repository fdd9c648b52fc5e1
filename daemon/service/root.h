/* The root of a question: a directory, or an image's archive or layout with the image's own environment. */
#pragma once

#include "image/image.h"
#include "service/call.h"

typedef struct Root {
    Image *image; /* NULL for a directory, and in a replay */
    Host *runner; /* this host */
} Root;

/* Turns the options of this host into those of the root, and completes the question. Returns NULL, or why the
 * root cannot be examined. Only for a private instance. */
const char *root_enter(const Call *call, Question *question, HostOptions *options, Root *root);
/* After the host that reads it is closed. Takes a zeroed one too. */
void root_done(Root *root);
