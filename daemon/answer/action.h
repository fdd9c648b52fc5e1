/* One step of a repair. The shell line that a person pastes and the change that is simulated are both derived
 * from it, so what is shown is what was checked. */
#pragma once

#include "base/json.h"

/* Stands for the caller's home directory, which the service cannot see. It is shown as "~", and in a
 * simulation it is an empty directory. */
#define HOME_PLACEHOLDER "/.gpulib-home"

typedef enum ActionKind {
    ACTION_MAKE_DIRECTORY,   /* path */
    ACTION_MAKE_LINK,        /* path -> value */
    ACTION_WRITE_FILE,       /* path holds the lines of value */
    ACTION_MOVE_FILE,        /* path to value */
    ACTION_COPY_FILE,        /* path to value */
    ACTION_CHANGE_MODE,      /* path gains value, such as "a+r" */
    ACTION_CHANGE_TREE_MODE, /* and so does all below it */
    ACTION_RUN_LDCONFIG,     /* no operands */
    ACTION_SET_VARIABLE,     /* name becomes value */
    ACTION_PREPEND_VARIABLE, /* name gains the colon-separated value in front */
    ACTION_UNSET_VARIABLE,   /* name */
    ACTION_LOAD_MODULE,      /* name, which puts value before LD_LIBRARY_PATH and path behind it */
    ACTION_UNLOAD_MODULE,    /* name, which takes those out again */
    ACTION_INSTALL_PACKAGE,  /* name, by the shell line value */
    ACTION_RUN_COMMAND,      /* the shell line value */
} ActionKind;

typedef struct Action {
    ActionKind kind;
    const char *name;
    const char *path;
    const char *value;
} Action;

typedef VEC(Action) Actions;

const char *action_command(Arena *arena, const Action *action);
void action_to_json(Arena *arena, const Action *action, json_object *object);
/* The text with HOME_PLACEHOLDER written as "~". */
const char *show_home(Arena *arena, const char *text);
