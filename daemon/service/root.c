#include "service/root.h"

#include <archive.h>
#include <limits.h>

#include "base/lazy-library.h"
#include "base/path.h"
#include "base/times.h"
#include "service/replay.h"

/* What Docker and Podman give a container whose image sets none. */
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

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

/* Unpacking takes as long as the image is large, so the question's time starts after it, and grows with it.
 */
static Image *open_in_its_own_time(const Call *call, const Question *question, HostOptions *options,
                                   ImageRefusal *refusal) {
    int64_t start = milliseconds_monotonic();
    deadline_stop(call->deadline);
    Image *image = image_open(call->arena, question->root, question->architecture, refusal);
    int64_t more = PASSES_ALLOWED * (milliseconds_monotonic() - start);
    deadline_start(call->deadline, call->deadline->fd,
                   (unsigned)MIN(HARD_DEADLINE_MILLISECONDS + more, INT_MAX));
    options->deadline = milliseconds_monotonic() + SOFT_DEADLINE_MILLISECONDS + more;
    return image;
}

const char *root_enter(const Call *call, Question *question, HostOptions *options, Root *root) {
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

    int r = host_new(arena, options, &root->runner);
    if (r < 0)
        return strerror(-r);
    question->runner =
        inquiry_begin(root->runner, (Question){.environment = question->environment, .for_nobody = true});
    options->root = question->root;
    options->directory = "/";
    options->foreign = options->offline = true;

    const Image *image = question->image = root->image;
    if (image) {
        options->disk = call_disk(call, image->disk);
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
