#include "answer/cause.h"

#include "base/text.h"

static const struct {
    const char *code;
    CauseArea area;
    Blocks blocks;
    unsigned traits;
} causes[CAUSE_COUNT] = {
#define CAUSE(name, code, area, blocks, traits, ...) {code, area, blocks, traits},
#include "answer/causes.def"
#undef CAUSE
};

const char *cause_code(Cause cause) {
    return causes[cause].code;
}

Cause cause_by_code(const char *code) {
    Cause cause = 0;
    while (cause < CAUSE_COUNT && !streq(causes[cause].code, code))
        cause++;
    return cause;
}

CauseArea cause_area(Cause cause) {
    return causes[cause].area;
}

bool cause_has(Cause cause, Trait trait) {
    return causes[cause].traits & trait;
}

const char *cause_group(Cause cause) {
    static const char *const words[] = {[BLOCKS_DRIVER] = "driver", [BLOCKS_DEVICES] = "devices"};
    return words[causes[cause].blocks];
}
