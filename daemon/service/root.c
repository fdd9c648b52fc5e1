#include "service/root.h"

#include <archive.h>
#include <limits.h>

#include "base/lazy-library.h"
#include "base/path.h"
#include "base/times.h"
#include "service/replay.h"
#include "snapshot/disk.h"

/* What Docker and Podman give a container whose image sets none. */
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define RECORDED_IMAGE "image"

enum {
    VARIABLES_MAX = 512,
    /* Each pass over the files that a question reads may take as long as the first over all of them. */
    PASSES_ALLOWED = 4,
};

/* The others may be secrets, and bear on nothing. */
static bool is_of_interest(const char *name, const char *value) {
    return matches_any(name, relevant_variables) || is_layer_switch(name, value) ||
           matches_any(name, STRINGS("NVIDIA_REQUIRE_*", "NVIDIA_DISABLE_REQUIRE", "CUDA_VERSION"));
}

static Environment environment_of(Arena *arena, const ImageConfiguration *configuration) {
    Environment environment = environment_with(arena, (Environment){0}, "PATH", DEFAULT_PATH);
    if (!configuration->user)
        environment = environment_with(arena, environment, "HOME", "/root");
    size_t n_taken = 0;
    FOR_EACH (setting, configuration->environment) {
        const char *sign = strchr(setting, '=');
        const char *name = sign ? arena_strndup(arena, setting, (size_t)(sign - setting)) : NULL;
        if (name && is_of_interest(name, sign + 1) && n_taken++ < VARIABLES_MAX)
            environment = environment_with(arena, environment, name, sign + 1);
    }
    return environment;
}

static bool is_image(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (!S_ISDIR(status.st_mode) || image_is_layout(path));
}

/* NULL for this machine's. */
static const Architecture *wanted_platform(const Call *call, const Question *question) {
    HostFacts facts;
    bool is_for_other =
        !question->architecture && call->visit && snapshot_facts(call->snapshot, call->arena, &facts);
    return is_for_other ? architecture_by_name(facts.cpu.architecture) : question->architecture;
}

/* Unpacking takes as long as the image is large, so the question's time starts after it, and grows with it.
 */
static Image *open_in_its_own_time(const Call *call, const Question *question, HostOptions *options,
                                   ImageRefusal *refusal) {
    int64_t start = milliseconds_monotonic();
    deadline_stop(call->deadline);
    Image *image = image_open(call->arena, question->root, wanted_platform(call, question), refusal);
    int64_t more = PASSES_ALLOWED * (milliseconds_monotonic() - start);
    deadline_start(call->deadline, call->deadline->fd,
                   (unsigned)MIN(HARD_DEADLINE_MILLISECONDS + more, INT_MAX));
    options->deadline = milliseconds_monotonic() + SOFT_DEADLINE_MILLISECONDS + more;
    return image;
}

/* The arguments may be secrets. */
static Strings program_of(Strings command) {
    return (Strings){.items = command.items, .n = MIN(command.n, 1)};
}

static json_object *image_to_json(const Call *call, const void *data) {
    const Image *image = data;
    if (!image)
        return NULL;
    const ImageConfiguration *configuration = &image->configuration;
    Environment environment = environment_of(call->arena, configuration);
    Strings settings = {0};
    FOR_EACH (variable, environment)
        VEC_PUSH(call->arena, settings, arena_printf(call->arena, "%s=%s", variable.name, variable.value));

    json_object *object = json_object_new_object();
    json_set_string(object, "format", image->format);
    json_set_string(object, "name", image->name);
    json_set_strings(object, "other_platforms", image->other_platforms);
    json_set_boolean(object, "has_configuration", image->has_configuration);
    json_set_string(object, "platform", configuration->platform);
    json_set_string(object, "architecture",
                    configuration->architecture ? configuration->architecture->name : NULL);
    json_set_strings(object, "environment", settings);
    json_set_strings(object, "entrypoint", program_of(configuration->entrypoint));
    json_set_strings(object, "command", program_of(configuration->command));
    json_set_string(object, "directory", configuration->directory);
    json_set_string(object, "user", configuration->user);
    return object;
}

/* It has no files: those are the snapshot's. */
static Image *image_from_json(Arena *arena, json_object *object) {
    ImageConfiguration configuration = {
        .platform = json_member_bytes(arena, object, "platform"),
        .architecture = architecture_by_name(json_member_text(object, "architecture") ?: ""),
        .environment = json_member_strings(arena, object, "environment"),
        .entrypoint = json_member_strings(arena, object, "entrypoint"),
        .command = json_member_strings(arena, object, "command"),
        .directory = json_member_bytes(arena, object, "directory"),
        .user = json_member_bytes(arena, object, "user"),
    };
    return ARENA_NEW(arena, Image, json_member_bytes(arena, object, "format") ?: "an archive",
                     json_member_bytes(arena, object, "name"),
                     json_member_strings(arena, object, "other_platforms"),
                     json_member_is_true(object, "has_configuration"), configuration);
}

/* The root's path is one of another machine, so nothing here may look at it. */
static const char *recall_image(const Call *call, Question *question) {
    _cleanup_(json_putp) json_object *object = recorded_reply(call, RECORDED_IMAGE, NULL, NULL);
    const Image *image = question->image = object ? image_from_json(call->arena, object) : NULL;
    if (!image || image->other_platforms.n == 0 || !question->architecture ||
        question->architecture == image->configuration.architecture)
        return NULL;
    return arena_printf(call->arena, "%s: of its platforms, the snapshot holds only %s", question->root,
                        image->configuration.platform ?: "another");
}

static const char *open_image(const Call *call, Question *question, HostOptions *options, Root *root) {
    Arena *arena = call->arena;
    ImageRefusal refusal = {0};
    if (is_image(question->root))
        root->image = open_in_its_own_time(call, question, options, &refusal);
    /* Without libarchive, nothing tells an archive from any other file. */
    bool may_be_other =
        refusal.is_other_format || (refusal.reason && !ARCHIVE(read_new) && !image_is_layout(question->root));
    if (refusal.reason)
        return arena_printf(arena, "%s: %s%s", question->root, may_be_other ? "Not a directory, and " : "",
                            refusal.reason);
    question->image = root->image;
    if (call->snapshot && call->snapshot->is_recording)
        json_object_put(recorded_reply(call, RECORDED_IMAGE, image_to_json, root->image));
    return NULL;
}

const char *root_enter(const Call *call, Question *question, HostOptions *options, Root *root) {
    Arena *arena = call->arena;
    bool is_replay = call->snapshot && !call->snapshot->is_recording && !call->visit;
    const char *problem =
        is_replay ? recall_image(call, question) : open_image(call, question, options, root);
    if (problem)
        return problem;

    int r = host_new(arena, options, &root->runner);
    if (r < 0)
        return strerror(-r);
    question->runner =
        inquiry_begin(root->runner, (Question){.environment = question->environment, .for_nobody = true});
    options->root = question->root;
    options->directory = "/";
    options->foreign = options->offline = true;
    if (call->visit)
        options->disk = NULL;

    const Image *image = question->image;
    if (image) {
        options->disk = call->visit ? image->disk : call_disk(call, image->disk);
        options->directory =
            path_fold(arena, arena_printf(arena, "/%s", image->configuration.directory ?: ""));
        question->environment = environment_of(arena, &image->configuration);
    }
    return NULL;
}

void root_done(Root *root) {
    host_closep(&root->runner);
    image_closep(&root->image);
}
