/* One question, put to one host. An inquiry is constant. The facts that its functions return are read when
 * they are first asked for, since a sound library needs few of them, and a variant shares those that its
 * change leaves true. */
#pragma once

#include "health/machine.h"
#include "index/environment-modules.h"
#include "index/index.h"
#include "inquiry/question.h"
#include "loader/process.h"

typedef struct Inquiry {
    Host *host;
    Arena *arena;
    Question question;
    const Architecture *native; /* of the examined system */

    /* inquiry.c's own. */
    struct MachineFacts *of_machine;
    struct LoaderFacts *of_loader;
    struct CallerFacts *of_caller;
} Inquiry;

/* Completes the question from its target, its root, and a program that names a Python environment. */
const Inquiry *inquiry_begin(Host *host, Question question);

/* Variants: a changed copy of the inquiry's own question; the same about another name; in another current
 * directory; with another program that opens the library (or NULL); and with this Python (or NULL). */
const Inquiry *inquiry_vary(const Inquiry *inquiry, Question question);
const Inquiry *inquiry_about(const Inquiry *inquiry, const char *name);
const Inquiry *inquiry_in_directory(const Inquiry *inquiry, const char *directory);
const Inquiry *inquiry_for_program(const Inquiry *inquiry, const char *program);
const Inquiry *inquiry_with_python(const Inquiry *inquiry, const Python *python);

/* For the service, which opens no path because a client named it. Judges by the text alone, and refuses all
 * but the directories in `indexed`. */
void inquiry_refuse_named_paths(const Inquiry *inquiry, Strings indexed);

const Architecture *inquiry_architecture(const Inquiry *inquiry);
/* Whether the examined system can run such a program. */
bool inquiry_can_run(const Inquiry *inquiry, const Architecture *architecture);
/* The loader of a plain program. */
const Glibc *inquiry_glibc(const Inquiry *inquiry);
/* The native one, whose ldconfig writes the cache for every architecture. */
const Glibc *inquiry_ldconfig_glibc(const Inquiry *inquiry);
/* A plain program that has just started, with the question's environment. */
Process *inquiry_plain_process(const Inquiry *inquiry);
const Index *inquiry_index(const Inquiry *inquiry);
const Machine *inquiry_machine(const Inquiry *inquiry);
const Gpus *inquiry_gpus(const Inquiry *inquiry);
/* NULL for a distribution that we do not know. */
const PackageManager *inquiry_package_manager(const Inquiry *inquiry);
EnvironmentModules inquiry_modules(const Inquiry *inquiry);

/* The question's Python environment, or else the one that the caller would get; NULL if there is none. */
const Python *inquiry_python(const Inquiry *inquiry);
/* The same, but the caller's counts only for a library that an environment could supply. */
const Python *inquiry_python_for(const Inquiry *inquiry, const char *library);
/* The one that the answer rests on: the caller's counts only once it has been looked at. */
const Python *inquiry_consulted_python(const Inquiry *inquiry);
Packages inquiry_packages(const Inquiry *inquiry);
