/* What travels with a local file or Python environment to the machine of a snapshot.
 *
 * It is decided from local files alone, so a snapshot cannot add to it. The system's libraries, a vendor's
 * toolkit and the driver stay behind, since the other machine has to have its own. */
#pragma once

#include "inquiry/inquiry.h"
#include "snapshot/graft.h"

typedef struct Luggage {
    const Inquiry *here;
    Graft *graft;
    Strings trees;
    Strings files; /* outside the trees, as far as the question has read them */

    /* luggage.c's own. */
    bool is_hopeful;
    Strings shared;
    StringSet followed;
    StringSet directories;
} Luggage;

/* A run path may name a directory that is not here, and that the snapshot does not tell of. As a rule that
 * is the builder's, so hopeful luggage takes it for absent. */
Luggage *luggage_new(const Inquiry *here, Host *there, bool is_hopeful);

/* The same path, or the real one if it goes through a link that is the system's own, as /usr/local/cuda is.
 */
const char *luggage_path_of(Host *here, const char *path);
/* A file that exists, with what belongs to it; or an AppImage's directory. */
void luggage_add_file(Luggage *luggage, const char *path);
/* Its own sites. An interpreter of the system's stays behind. */
void luggage_add_python(Luggage *luggage, const Python *python);
void luggage_add_site(Luggage *luggage, const char *site);
/* The directory itself, and nothing in it. */
void luggage_add_directory(Luggage *luggage, const char *path);
