/* A small system in the test's tree, on which the whole engine runs without root. As a foreign root it all
 * counts as root's, and it is asked about for a user who owns none of it. Its loader is glibc 2.41, with
 * /usr/lib as the default directory, /usr/local/lib in ld.so.conf, and no cache. /sys is up to the test.
 *
 * A line describes one entry:
 *
 *   PATH -> TARGET      a link
 *   PATH: TEXT          a file
 *   PATH/ [mode=700]    a directory
 *   PATH [WORD...]      a library, whose soname is its name up to the major version
 *   NAME=VALUE          a variable of the user's
 *
 * A library's words are mode=, soname=, needs=, run-path=, defines=, uses=, provides-version=,
 * needs-version=, program, other-processor, nodeflib, execstack and static-tls. See ElfRecipe.
 */
#pragma once

#include "inquiry/inquiry.h"
#include "support.h"

#define NVIDIA_MODULE "/sys/module/nvidia/version: 550.54.14"
#define EMPTY_PCI_BUS "/sys/bus/pci/devices/"
/* Without such an import it would be a stub. */
#define DRIVER " soname=libcuda.so.1 needs=libc.so.6 uses=ioctl"

/* Lays out the lines, which end with NULL, and puts the question to that system. */
const Inquiry *scene_inquiry(const char *const *lines, Question question);
/* The finished answer. */
Answer scene_why(const Inquiry *inquiry);
/* "CODE SUBJECT" of each error and warning, with "; " between them. */
const char *alarms_of(const Answer *answer);
/* Its lines for the shell, likewise. */
const char *commands_of(const Hint *hint);

typedef struct Scene {
    const char *title;
    const char *name; /* that is asked about */
    const char *const *lines;
    const char *alarms;
    const char *says; /* a part of the first finding's summary or evidence; optional */
    const char *program;
} Scene;

/* Runs each as a test of its own, and returns the number that failed. */
int run_scenes(const Scene *scenes, size_t n);
