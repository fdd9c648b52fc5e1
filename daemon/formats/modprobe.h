/* The files of modprobe.d(5), as kmod_config_parse() and freadline_wrapped() read them. Checked against kmod
 * at commit 84fa569, of 2026-07-03. */
#pragma once

#include "base/text.h"

typedef enum ModprobeCommand {
    MODPROBE_ALIAS,
    MODPROBE_BLACKLIST,
    MODPROBE_INSTALL,
    MODPROBE_OPTIONS,
    MODPROBE_SOFTDEP,
} ModprobeCommand;

typedef struct ModprobeRule {
    ModprobeCommand command;
    const char *name;  /* with "_" for "-" */
    const char *value; /* the alias's module, or the rest of the line; NULL for a blacklist */
    const char *line;  /* with its continuations joined */
    size_t offset;     /* of the line in the text. A "#" there makes a comment of its continuations too */
} ModprobeRule;

typedef VEC(ModprobeRule) ModprobeRules;

/* Other commands, and lines that modprobe would ignore, are left out. */
ModprobeRules modprobe_parse(Arena *arena, const char *text);
/* The text without comments and other lines that are no rule. */
const char *modprobe_keep_rules(Arena *arena, const char *text, const void *data);
/* With "_" for each "-" outside brackets. NULL if the brackets do not pair. */
const char *modprobe_normalize(Arena *arena, const char *name);
bool modprobe_rule_applies(const ModprobeRule *rule, const char *normalized_name);

typedef enum InstallStepKind {
    INSTALL_OPAQUE, /* nothing tells what it does */
    INSTALL_MODPROBE,
    INSTALL_SUCCEED, /* these two load nothing */
    INSTALL_FAIL,
} InstallStepKind;

typedef enum InstallCondition {
    INSTALL_ALWAYS,
    INSTALL_AFTER_SUCCESS,
    INSTALL_AFTER_FAILURE,
} InstallCondition;

typedef struct InstallStep {
    InstallStepKind kind;
    InstallCondition condition;
    bool exits;
    Strings modules; /* that modprobe is asked for, with "_" for "-" */
    bool ignores_install;
    bool uses_blacklist;
} InstallStep;

typedef VEC(InstallStep) InstallSteps;

/* The shell command of an `install` line, as simple commands joined by ";", "&&" and "||". With any other
 * construct of the shell's, it is one opaque step. */
InstallSteps modprobe_parse_install(Arena *arena, const char *command);
