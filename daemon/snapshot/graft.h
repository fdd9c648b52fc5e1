/* A snapshot's disk with some local files on it, at their own paths: that machine as it would be once they
 * were copied there.
 *
 * Only what was added is read locally. All else is the snapshot's, and so is whatever a local link leads to.
 */
#pragma once

#include "host/disk.h"

typedef struct Graft Graft;

/* Is told of a local link or file before it is read, and may add more. */
typedef void GraftWatcher(void *data, const char *path);

/* `there` reads the snapshot, and has to last as long as the graft. */
Graft *graft_new(Host *there, GraftWatcher *watcher, void *data);
/* For HostOptions, in the place of the snapshot's. */
const DiskOps *graft_disk(const Graft *graft);

/* These paths are absolute, and locally free of links above their last component. An entry that does not
 * exist here does not there either. */
void graft_add_entry(Graft *graft, const char *path);
void graft_add_tree(Graft *graft, const char *path);
/* A directory that is the asker's own affair. Unless the snapshot has listed it, nothing is in it but what is
 * added and what is recorded. */
void graft_claim_directory(Graft *graft, const char *path);
/* Whether it was added, or lies in a tree. */
bool graft_holds(const Graft *graft, const char *path);

/* A directory of that machine's that the snapshot had no reason to look at. What it does not tell of it
 * stays unknown, even in a claimed directory, unless it is to be taken for absent. */
void graft_doubt(Graft *graft, const char *directory, bool take_for_absent);
/* The doubted ones for which that has been done. */
Strings graft_guesses(const Graft *graft);
