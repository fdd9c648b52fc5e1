#include "explain/symptom-forms-parts.h"

const char *const form_leads[] = {
    "%p: error while loading shared libraries:",
    "%p: symbol lookup error:",
    "%p: relocation error:",
    "%n:",
    "%n with error:",
    "%n. Error:",
    "%n, error",
    "%n; dlerror:",
    "%n - dlerror():",
    "could not load library %n",
    "%n, 10): Library not loaded:",
    NULL,
};

const Form *form_at(size_t index) {
    static const FormTable *const tables[] = {&forms_of_loaders, &forms_of_programs, &forms_of_drivers};
    FOR_ROWS (table, tables) {
        if (index < (*table)->n)
            return &(*table)->rows[index];
        index -= (*table)->n;
    }
    return NULL;
}
