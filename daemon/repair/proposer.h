/* Shared by the remedies*.c files alone. */
#pragma once

#include "repair/remedies.h"

enum {
    COPIES_TRIED_MAX = 3,
};

typedef struct Proposer {
    const Diagnosis *diagnosis;
    Host *host;
    Arena *arena;
    bool as_root;
    Copies copies; /* that a remedy may use */
    Plans plans;
} Proposer;

#define ACTIONS(...) (const Action[]){__VA_ARGS__}, ARRAY_SIZE(((const Action[]){__VA_ARGS__}))

/* Proposes whatever plans of its kind suit the diagnosis. */
typedef void Remedy(Proposer *proposer);

/* Adds a plan of these actions, described by an imperative clause. One of root's ends with ldconfig. */
void propose(Proposer *proposer, const Action *actions, size_t n, const char *format, ...) _printf_(4, 5);
/* Whose loader has no cache and no ldconfig. */
bool is_for_musl(const Proposer *proposer);
Action make_link(const char *path, const char *target);

/* Root's right to a path is judged with the plan. */
bool may_edit(const Proposer *proposer, const Node *directory);
/* The soname's link, where it leads to this copy, survives an upgrade that renames the file. */
const char *lasting_path(const Proposer *proposer, const Copy *copy);
/* Stubs and forward-compatibility libraries have a right to exist, off the search path. */
bool is_in_its_own_place(const Node *file);
const char *plain_stem(Arena *arena, const char *name);

/* remedies-files.c */
Remedy repoint_link;
Remedy repoint_directory_link;
Remedy restore_directory_link;
Remedy replace_file_by_link;
Remedy move_blocker_aside;
Remedy add_missing_link;
Remedy make_executable;

/* remedies-system.c */
Remedy refresh_cache;
Remedy unregister_directory;
Remedy stop_preloading;
Remedy register_directory;
Remedy link_into_system;

/* remedies-modules.c */
Remedy load_module;
Remedy unload_module;

/* remedies-shell.c */
Remedy drop_from_environment;
Remedy prepend_directory;
Remedy link_privately;
Remedy preload;
Remedy allow_executable_stack;
