#include "compare/profile.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/span.h"

enum {
    PROPERTIES_MAX = 2048,
    TEXT_BYTES_MAX = 2048,
};

static const TopicFacts topics[TOPIC_COUNT] = {
    [TOPIC_THING_VERDICT] = {SECTION_VERDICTS, NULL, TOPIC_COUNT},
    [TOPIC_PACKAGE_VERDICT] = {SECTION_VERDICTS, IS_ABSENT, TOPIC_THING_VERDICT},
    [TOPIC_API_VERDICT] = {SECTION_VERDICTS, IS_ABSENT, TOPIC_THING_VERDICT},
    [TOPIC_VENDOR_VERDICT] = {SECTION_VERDICTS, NULL, TOPIC_COUNT},
    [TOPIC_LIBRARY_VERDICT] = {SECTION_VERDICTS, IS_ABSENT, TOPIC_THING_VERDICT},
    [TOPIC_FINDING] = {SECTION_FINDINGS, "none", TOPIC_COUNT},
    [TOPIC_LOGGED_FAULT] = {SECTION_FINDINGS, "none", TOPIC_COUNT},
    [TOPIC_DRIVER] = {SECTION_DRIVER, "not loaded", TOPIC_COUNT},
    [TOPIC_DRIVER_DETAIL] = {SECTION_DRIVER, NULL, TOPIC_COUNT},
    [TOPIC_MODULE] = {SECTION_MODULES, "not loaded", TOPIC_DRIVER},
    [TOPIC_MODULE_RULE] = {SECTION_MODULES, "not set", TOPIC_COUNT},
    [TOPIC_BOOT_OPTION] = {SECTION_MODULES, "not set", TOPIC_COUNT},
    [TOPIC_PARAMETER] = {SECTION_MODULES, NULL, TOPIC_COUNT},
    [TOPIC_SYSTEM] = {SECTION_SYSTEM, "none", TOPIC_COUNT},
    [TOPIC_GPU] = {SECTION_GPUS, "none", TOPIC_COUNT},
    [TOPIC_SOFTWARE] = {SECTION_LIBRARIES, "not installed", TOPIC_COUNT},
    [TOPIC_PACKAGE] = {SECTION_LIBRARIES, "not installed", TOPIC_COUNT},
    [TOPIC_LIBRARY] = {SECTION_LIBRARIES, "not installed", TOPIC_COUNT},
    [TOPIC_LIBRARY_DETAIL] = {SECTION_LIBRARIES, NULL, TOPIC_LIBRARY},
    [TOPIC_VARIABLE] = {SECTION_VARIABLES, "not set", TOPIC_COUNT},
};

const TopicFacts *topic_facts(Topic topic) {
    return &topics[topic];
}

const char *section_name(Section section) {
    static const char *const names[] = {
        [SECTION_VERDICTS] = "verdicts",   [SECTION_FINDINGS] = "findings",   [SECTION_DRIVER] = "driver",
        [SECTION_MODULES] = "modules",     [SECTION_SYSTEM] = "system",       [SECTION_GPUS] = "gpus",
        [SECTION_LIBRARIES] = "libraries", [SECTION_VARIABLES] = "variables",
    };
    return names[section];
}

void profile_add(Profile *profile, Property property) {
    if (profile->properties.n < PROPERTIES_MAX) {
        VEC_PUSH(profile->arena, profile->properties, property);
        return;
    }
    profile->is_unseen[property.topic] = true;
    unchecked_add(profile->arena, &profile->unchecked, "further values", "it has more than gpulib compares");
}

void profile_set(Profile *profile, Topic topic, const char *key, const char *value) {
    profile_add(profile, (Property){topic, key, value});
}

static void spell(Arena *arena, Buffer *spelling, const char *text) {
    buffer_add(arena, spelling, text ? arena_printf(arena, "%zu:%s", strlen(text), text) : "-");
}

const char *profile_spelling(const Profile *profile) {
    Arena *arena = profile->arena;
    Buffer spelling = {0};
    FOR_ROWS (is_unseen, profile->is_unseen)
        buffer_add(arena, &spelling, *is_unseen ? "?" : ".");
    FOR_EACH (property, profile->properties) {
        buffer_append(arena, &spelling, &(char){(char)('A' + property.topic)}, 1);
        spell(arena, &spelling, property.key);
        spell(arena, &spelling, property.value);
        spell(arena, &spelling, property.cause.identity);
    }
    FOR_EACH (entry, profile->unchecked) {
        spell(arena, &spelling, entry.what);
        spell(arena, &spelling, entry.reason);
    }
    return buffer_text(&spelling);
}

const char *text_pool_intern(TextPool *pool, const char *text) {
    if (!text)
        return NULL;
    /* The digest keeps apart two texts that differ behind the cut. */
    _cleanup_(arena_done) Arena scratch = {0};
    if (strlen(text) > TEXT_BYTES_MAX)
        text = arena_printf(&scratch, "%s (%016" PRIx64 ")", utf8_shorten(&scratch, text, TEXT_BYTES_MAX / 2),
                            span_digest(span_of_text(text), 0));

    char *kept = string_map_get(&pool->texts, text);
    if (!kept) {
        kept = arena_strdup(pool->arena, text);
        string_map_put(pool->arena, &pool->texts, kept, kept);
    }
    return kept;
}

const Profile *profile_intern(TextPool *pool, const Profile *profile) {
    Profile *copy = ARENA_NEW(pool->arena, Profile, pool->arena);
    memcpy(copy->is_unseen, profile->is_unseen, sizeof(copy->is_unseen));
    copy->properties.items = arena_alloc(pool->arena, profile->properties.n, sizeof(Property));
    FOR_EACH (property, profile->properties) {
        RootCause *cause = &property.cause;
        const char **texts[] = {&property.key,    &property.value, &property.name,  &property.kit,
                                &cause->identity, &cause->code,    &cause->summary, &cause->query};
        FOR_ROWS (text, texts)
            **text = text_pool_intern(pool, **text);
        copy->properties.items[copy->properties.n++] = property;
    }
    FOR_EACH (entry, profile->unchecked)
        VEC_PUSH(pool->arena, copy->unchecked,
                 (Unchecked){text_pool_intern(pool, entry.what), text_pool_intern(pool, entry.reason),
                             entry.is_minor});
    return copy;
}
