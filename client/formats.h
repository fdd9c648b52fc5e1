/* doctor's answer in the forms that monitoring systems read. */
#pragma once

#include "base/json.h"

typedef struct Format {
    const char *name;
    /* Each prints, and returns the exit status. */
    int (*show)(Arena *arena, json_object *reply);
    int (*show_no_answer)(Arena *arena, const char *reason);
} Format;

/* NULL if there is none of that name. */
const Format *format_by_name(const char *name);
