#include "toolchain/need.h"

#include "base/path.h"
#include "catalog/hardware.h"
#include "loader/file-strings.h"
#include "loader/plugins.h"
#include "loader/program.h"
#include "toolchain/toolkit.h"

enum {
    PLACES_MAX = 1024, /* of one variable */
    FIRST_BLACKWELL = 100,
};

bool look_is_variable(const Look *look) {
    return look && look->kind != LOOK_END && look->kind <= LOOK_XLA_FLAG;
}

static Strings places_in_variable(const Inquiry *inquiry, const Look *look) {
    Arena *arena = inquiry->arena;
    const char *value = loader_variable(inquiry->host, inquiry->question.environment, look->where);
    if (is_empty(value))
        return (Strings){0};
    if (look->kind == LOOK_TOP_VARIABLE)
        return strings_of_one(arena, value);
    if (look->kind == LOOK_TOPS_VARIABLE || look->kind == LOOK_DIRECTORIES_VARIABLE)
        return text_words(arena, value, ":");

    /* Arguments may follow a program. Of a repeated flag, the last counts. */
    Strings words = text_words(arena, value, BLANKS);
    if (look->kind == LOOK_FILE_VARIABLE)
        return strings_of_one(arena,
                              words.n == 0 || host_exists(inquiry->host, value) ? value : words.items[0]);
    Strings last = {0};
    FOR_EACH (word, words)
        if (starts_with(word, XLA_DATA_FLAG))
            last = strings_of_one(arena, text_trim(arena, starts_with(word, XLA_DATA_FLAG), "'\""));
    return last;
}

static Strings places_of(const Inquiry *inquiry, const Look *look, Api api) {
    Arena *arena = inquiry->arena;
    if (look_is_variable(look))
        return places_in_variable(inquiry, look);
    if (look->kind == LOOK_TOP)
        return strings_of_one(arena, look->where);
    if (look->kind == LOOK_TOP_OF_COMPILER) {
        const ToolkitPart *compiler = toolkit_part(api, PART_COMPILER);
        const char *path = program_on_path(inquiry->host, compiler->name, inquiry->question.environment);
        return path ? strings_of_one(arena, top_of_part(inquiry->host, path, compiler)) : (Strings){0};
    }

    const Python *python = inquiry_python(inquiry);
    if (!python || (look->kind == LOOK_PYTHON_PREFIX && python->kind == PYTHON_SYSTEM))
        return (Strings){0};
    if (look->kind == LOOK_PYTHON_PREFIX)
        return strings_of_one(arena, python->prefix);
    Strings tops = {0};
    FOR_EACH (site, python->sites) {
        Strings matches = host_glob_in(inquiry->host, site, look->where);
        FOR_EACH (match, matches)
            VEC_PUSH(arena, tops, match);
    }
    return tops;
}

static const char *part_at(const Inquiry *inquiry, const Look *look, const char *place,
                           const ToolkitPart *part) {
    Host *host = inquiry->host;
    if (look->kind == LOOK_DIRECTORIES_VARIABLE)
        return part_in(host, place, part, look->name);
    if (look->kind != LOOK_FILE_VARIABLE)
        return part_below(host, place, part, look->name);
    if (!has_slash(place))
        return program_on_path(host, place, inquiry->question.environment);
    return part_in(host, path_dirname(inquiry->arena, place), part, path_basename(place));
}

Choice builders_choice(const Inquiry *inquiry, const BuildNeed *need) {
    Host *host = inquiry->host;
    Choice choice = {0};
    for (const Look *look = builder_looks(need->builder, need->part); look->kind != LOOK_END; look++) {
        if ((look->traits & LOOK_IS_UNSURE) && need->has_failed)
            continue;
        Strings places = places_of(inquiry, look, need->part->api);
        if (places.n > PLACES_MAX)
            host_add_blind_spot(host, look->where, "it names more places than gpulib searches");
        choice.is_unseen |= places.n > PLACES_MAX;
        places.n = MIN(places.n, PLACES_MAX);
        FOR_EACH (place, places) {
            size_t n_blind = host_blind_spots(host).n;
            choice.path = part_at(inquiry, look, place, need->part);
            choice.is_unseen |= host_blind_spots(host).n > n_blind || host_could_not_see(host, place);
            if (choice.path)
                break;
        }
        if (choice.path || (places.n > 0 && (look->traits & LOOK_IS_FINAL))) {
            choice.look = look;
            break;
        }
    }
    return choice;
}

static Action action_for(Arena *arena, const Look *look, const ToolkitPart *part, const char *path) {
    const char *top = top_above(arena, path, part);
    const char *directory = arena_strndup(arena, path, strlen(path) - strlen(part->name) - strlen("/"));
    switch (look->kind) {
    case LOOK_FILE_VARIABLE:
        return (Action){ACTION_SET_VARIABLE, look->where, .value = path};
    case LOOK_TOP_VARIABLE:
        return (Action){ACTION_SET_VARIABLE, look->where, .value = top};
    case LOOK_TOPS_VARIABLE:
        return (Action){ACTION_PREPEND_VARIABLE, look->where, .value = top};
    case LOOK_XLA_FLAG:
        return (Action){ACTION_APPEND_VARIABLE, look->where,
                        .value = arena_printf(arena, XLA_DATA_FLAG "%s", top)};
    default:
        return (Action){ACTION_PREPEND_VARIABLE, look->where, .value = directory};
    }
}

/* Where a variable has the last word already, that one is changed, so that it misleads nothing else. */
Actions actions_to_choose(const Inquiry *inquiry, const BuildNeed *need, const char *path) {
    Arena *arena = inquiry->arena;
    const Look *ruling = builders_choice(inquiry, need).look;
    Actions actions = {0};
    if (ruling && ruling->traits == LOOK_IS_FINAL) {
        VEC_PUSH(arena, actions, action_for(arena, ruling, need->part, path));
        return actions;
    }
    for (const Look *look = builder_looks(need->builder, need->part); look->kind != LOOK_END; look++)
        if (look->traits & LOOK_IS_LEVER)
            VEC_PUSH(arena, actions, action_for(arena, look, need->part, path));
    return actions;
}

GpuArchitectures card_architectures(const Inquiry *inquiry) {
    GpuArchitectures found = {0};
    FOR_EACH (card, inquiry_gpus(inquiry)->cards) {
        const GpuArchitecture *architecture =
            card.vendor == PCI_VENDOR_NVIDIA && !card.passthrough ? nvidia_architecture(card.device) : NULL;
        FOR_EACH (known, found)
            architecture = known == architecture ? NULL : architecture;
        if (architecture)
            VEC_PUSH(inquiry->arena, found, architecture);
    }
    return found;
}

Builder triton_builder(const Inquiry *inquiry) {
    const Python *python = inquiry_python(inquiry);
    GpuArchitectures architectures = card_architectures(inquiry);
    if (!python || architectures.n == 0 || architectures.items[0]->capability < FIRST_BLACKWELL)
        return BUILDER_TRITON;
    FOR_EACH (site, python->sites) {
        const Node *knobs =
            host_resolve(inquiry->host, path_join(inquiry->arena, site, "triton/knobs.py")).node;
        if (knobs)
            return file_mentions(inquiry->host, knobs, "ptxas-blackwell") ? BUILDER_TRITON_BLACKWELL
                                                                          : BUILDER_TRITON;
    }
    return BUILDER_TRITON;
}
