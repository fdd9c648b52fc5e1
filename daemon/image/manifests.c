/* There are three kinds of top file:
 *
 *   manifest.json, an array    `docker save`. Each element has the paths of a configuration and of layers
 *   index.json                 OCI. It names manifests and further indexes by digest, which lie in blobs/
 *   manifest.json, an object   podman's docker-dir. It is one manifest, and its blobs lie beside it
 *
 * Since version 25, `docker save` writes the first two. The first is for one platform, and comes first here
 * as it does for `docker load`. */
#include "image/manifests.h"

#define DOCKER_MANIFEST "manifest.json"
#define OCI_INDEX "index.json"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

enum {
    LAYERS_MAX = 500, /* as in podman's storage. Docker takes 125 */
    INDEX_DEPTH_MAX = 8,
    CANDIDATES_MAX = 1024,
    NAMES_SHOWN_MAX = 5,
    SHOWN_BYTES_MAX = 200,
};

typedef struct Platform {
    const char *name;
    bool is_linux;
    const Architecture *architecture;
} Platform;

/* An image for one platform. */
typedef struct Candidate {
    const char *name;
    Platform platform;
    size_t origin;       /* the element of the top file that leads to it */
    json_object *listed; /* that element, if it is of `docker save` */
    Blob blob;           /* then its configuration, and else its manifest */
    bool is_present;     /* an index may list platforms that were not saved */
} Candidate;

typedef struct Survey {
    Arena *arena;
    Store *store;
    bool blobs_lie_on_top;
    VEC(Candidate) candidates;
} Survey;

static const char *text_at(Arena *arena, json_object *object, const char *key) {
    const char *text = json_member_text(object, key);
    return is_empty(text) ? NULL : arena_strdup(arena, text);
}

static const char *short_text(Arena *arena, json_object *value) {
    const char *text = json_text(value);
    return is_empty(text) ? NULL : arena_strndup(arena, text, strnlen(text, SHOWN_BYTES_MAX));
}

static Strings texts_at(Arena *arena, json_object *object, const char *key) {
    Strings texts = {0};
    FOR_JSON (item, json_member(object, key))
        if (json_text(item.value))
            VEC_PUSH(arena, texts, arena_strdup(arena, json_text(item.value)));
    return texts;
}

static const char *fault_of(const Survey *survey, const char *role, Blob blob, const char *problem) {
    return problem ? arena_printf(survey->arena, "its %s %.200s %s", role, blob.path, problem) : NULL;
}

static const char *read_json(const Survey *survey, const char *role, Blob blob, json_object **ret) {
    return fault_of(survey, role, blob, image_store_read_json(survey->store, blob, ret));
}

/* A configuration has these members too. */
static Platform platform_of(Arena *arena, json_object *object) {
    const char *system = short_text(arena, json_member(object, "os")) ?: "linux";
    const char *processor = short_text(arena, json_member(object, "architecture")) ?: "unknown";
    const char *variant = short_text(arena, json_member(object, "variant"));
    return (Platform){arena_printf(arena, "%s/%s%s%s", system, processor, variant ? "/" : "", variant ?: ""),
                      streq(system, "linux"),
                      architecture_by_name(streq(processor, "386") ? "i386" : processor)};
}

static const char *blob_of(const Survey *survey, json_object *descriptor, Blob *ret) {
    const char *digest = json_member_text(descriptor, "digest") ?: "";
    size_t length = strspn(digest, LOWER_CASE DIGITS);
    const char *hash = digest + length + (digest[length] == ':');
    if (length == 0 || digest[length] != ':' || !*hash || hash[strspn(hash, DIGITS "abcdef")] ||
        strlen(digest) > SHOWN_BYTES_MAX)
        return arena_printf(survey->arena, "it names a file by \"%.200s\", which is not a digest", digest);
    ret->path = survey->blobs_lie_on_top
                    ? arena_strdup(survey->arena, hash)
                    : arena_printf(survey->arena, "blobs/%.*s/%s", (int)length, digest, hash);
    ret->size = json_member_integer(descriptor, "size");
    return NULL;
}

static const char *add_candidate(Survey *survey, Candidate candidate) {
    if (survey->candidates.n == CANDIDATES_MAX)
        return "it lists more than the 1,024 images that gpulib chooses from";
    VEC_PUSH(survey->arena, survey->candidates, candidate);
    return NULL;
}

static const char *add_by_configuration(Survey *survey, Candidate candidate, Blob blob) {
    _cleanup_(json_putp) json_object *configuration = NULL;
    const char *reason = read_json(survey, "configuration", blob, &configuration);
    candidate.platform = platform_of(survey->arena, configuration);
    candidate.is_present = true;
    /* An attestation says "unknown/unknown". */
    return reason || json_member_is(configuration, "os", "unknown") ? reason
                                                                    : add_candidate(survey, candidate);
}

static const char *survey_docker_manifest(Survey *survey, json_object *list) {
    FOR_JSON (item, list) {
        json_object *tags = json_member(item.value, "RepoTags");
        Candidate candidate = {
            .name =
                json_length(tags) > 0 ? short_text(survey->arena, json_object_array_get_idx(tags, 0)) : NULL,
            .origin = item.next,
            .listed = item.value,
            .blob = {text_at(survey->arena, item.value, "Config")},
        };
        const char *reason = candidate.blob.path ? add_by_configuration(survey, candidate, candidate.blob)
                                                 : "its " DOCKER_MANIFEST " names no configuration";
        if (reason)
            return reason;
    }
    return NULL;
}

/* Signatures, attestations, charts and build caches are stored as images are. */
static bool is_artifact(json_object *manifest) {
    const char *type = json_member_text(json_member(manifest, "config"), "mediaType");
    return json_member(manifest, "subject") ||
           (type && !matches_any(type, STRINGS("application/vnd.oci.image.config.*",
                                               "application/vnd.docker.container.image.*")));
}

static const char *survey_descriptor(Survey *survey, json_object *descriptor, Candidate candidate,
                                     unsigned depth);

/* An index or a manifest. */
static const char *survey_document(Survey *survey, json_object *document, Candidate candidate,
                                   unsigned depth) {
    if (!json_member(document, "manifests") && depth > 0) {
        Blob configuration = {0};
        if (is_artifact(document))
            return NULL;
        return blob_of(survey, json_member(document, "config"), &configuration)
                   ?: add_by_configuration(survey, candidate, configuration);
    }
    if (depth > INDEX_DEPTH_MAX)
        return "its indexes are nested more than 8 deep, or in a loop";
    FOR_JSON (item, json_member(document, "manifests")) {
        candidate.origin = depth == 0 ? item.next : candidate.origin;
        const char *reason = survey_descriptor(survey, item.value, candidate, depth + 1);
        if (reason)
            return reason;
    }
    return NULL;
}

static const char *survey_descriptor(Survey *survey, json_object *descriptor, Candidate candidate,
                                     unsigned depth) {
    json_object *annotations = json_member(descriptor, "annotations");
    json_object *platform = json_member(descriptor, "platform");
    if (json_member(annotations, "vnd.docker.reference.type") || json_member_is(platform, "os", "unknown"))
        return NULL;
    FOR_STRINGS (key, STRINGS("io.containerd.image.name", "org.opencontainers.image.ref.name"))
        candidate.name = candidate.name ?: short_text(survey->arena, json_member(annotations, key));
    const char *reason = blob_of(survey, descriptor, &candidate.blob);
    if (reason)
        return reason;

    const char *type = json_member_text(descriptor, "mediaType") ?: "";
    if (platform && matches_any(type, STRINGS("*.manifest.v[12]+json"))) {
        candidate.platform = platform_of(survey->arena, platform);
        candidate.is_present = host_entry(image_store_host(survey->store), candidate.blob.path);
        return add_candidate(survey, candidate);
    }
    _cleanup_(json_putp) json_object *document = NULL;
    return read_json(survey, "manifest", candidate.blob, &document)
               ?: survey_document(survey, document, candidate, depth);
}

static const char *survey_index(Survey *survey) {
    _cleanup_(json_putp) json_object *index = NULL;
    return read_json(survey, "index", (Blob){OCI_INDEX}, &index)
               ?: survey_document(survey, index, (Candidate){0}, 0);
}

static bool runs_on(const Candidate *candidate, const Architecture *architecture) {
    return candidate->is_present && candidate->platform.is_linux &&
           candidate->platform.architecture == architecture;
}

static const Candidate *first_for(const Survey *survey, const Architecture *architecture) {
    for (size_t i = 0; i < survey->candidates.n; i++)
        if (runs_on(&survey->candidates.items[i], architecture))
            return &survey->candidates.items[i];
    return NULL;
}

static Strings present_platforms(const Survey *survey, const char *except) {
    Strings names = {0};
    FOR_EACH (candidate, survey->candidates)
        if (candidate.is_present && !streq_ptr(candidate.platform.name, except))
            strings_add(survey->arena, &names, candidate.platform.name);
    return names;
}

/* If all that is there is for one architecture. But one that was asked for and not saved is no such case. */
static const Candidate *first_of_only_architecture(const Survey *survey, const Architecture *wanted) {
    const Candidate *first = NULL;
    for (size_t i = 0; i < survey->candidates.n; i++) {
        const Candidate *candidate = &survey->candidates.items[i];
        if (wanted && candidate->platform.is_linux && candidate->platform.architecture == wanted)
            return NULL;
        if (!candidate->is_present || !candidate->platform.is_linux)
            continue;
        first = first ?: candidate;
        if (!runs_on(candidate, first->platform.architecture))
            return NULL;
    }
    return first;
}

/* Several tags of one image are no rivals, and neither are its variants, such as arm/v6 and arm/v7. */
static const char *check_rivals(const Survey *survey, const Candidate *chosen) {
    Strings names = strings_of_one(survey->arena, chosen->name ?: chosen->blob.path);
    FOR_EACH (other, survey->candidates) {
        bool is_variant =
            other.origin == chosen->origin ||
            (streq_ptr(other.name, chosen->name) && !streq(other.platform.name, chosen->platform.name));
        if (runs_on(&other, chosen->platform.architecture) && !is_variant &&
            !streq(other.blob.path, chosen->blob.path))
            VEC_PUSH(survey->arena, names, other.name ?: other.blob.path);
    }
    if (names.n == 1)
        return NULL;
    return arena_printf(survey->arena, "it holds %zu images (%s); save the one to check by itself", names.n,
                        strings_summarize(survey->arena, names, NAMES_SHOWN_MAX));
}

static const char *explain_no_choice(const Survey *survey, const Architecture *architecture) {
    Strings platforms = present_platforms(survey, NULL);
    if (platforms.n > 0)
        return arena_printf(survey->arena, "it holds no image for Linux on %s, only for %s",
                            architecture->name, strings_summarize(survey->arena, platforms, NAMES_SHOWN_MAX));
    if (survey->candidates.n > 0)
        return fault_of(survey, "manifest", survey->candidates.items[0].blob, "is missing");
    return "its manifest lists no container image";
}

static ImageConfiguration configuration_of(Arena *arena, json_object *document) {
    json_object *settings = json_member(document, "config");
    Platform platform = platform_of(arena, document);
    ImageConfiguration configuration = {
        .platform = platform.name,
        .architecture = platform.architecture,
        .environment = texts_at(arena, settings, "Env"),
        .entrypoint = texts_at(arena, settings, "Entrypoint"),
        .command = texts_at(arena, settings, "Cmd"),
        .directory = text_at(arena, settings, "WorkingDir"),
        .user = text_at(arena, settings, "User"),
    };
    if (matches_any(configuration.user ?: "", STRINGS("root", "0", "root:*", "0:*")))
        configuration.user = NULL;
    return configuration;
}

/* The list has paths or descriptors. */
static const char *take_layers(const Survey *survey, json_object *list, bool has_paths, Blobs *layers) {
    if (json_length(list) > LAYERS_MAX)
        return arena_printf(survey->arena, "it lists %zu layers, and no runtime takes more than %d",
                            json_length(list), LAYERS_MAX);
    FOR_JSON (item, list) {
        Blob blob = {arena_strdup(survey->arena, json_text(item.value) ?: "")};
        const char *reason = has_paths ? NULL : blob_of(survey, item.value, &blob);
        if (reason || !*blob.path)
            return reason ?: "its " DOCKER_MANIFEST " has a layer without a path";
        VEC_PUSH(survey->arena, *layers, blob);
    }
    return layers->n > 0 ? NULL : "its manifest lists no layer";
}

static const char *load(const Survey *survey, const Candidate *chosen, Image *image, Blobs *layers) {
    _cleanup_(json_putp) json_object *manifest = NULL;
    _cleanup_(json_putp) json_object *configuration = NULL;
    Blob blob = chosen->blob;
    const char *reason = chosen->listed
                             ? take_layers(survey, json_member(chosen->listed, "Layers"), true, layers)
                             : read_json(survey, "manifest", chosen->blob, &manifest);
    if (manifest)
        reason = blob_of(survey, json_member(manifest, "config"), &blob)
                     ?: take_layers(survey, json_member(manifest, "layers"), false, layers);
    reason = reason ?: read_json(survey, "configuration", blob, &configuration);
    if (reason)
        return reason;

    json_object *contents = json_member(json_member(configuration, "rootfs"), "diff_ids");
    if (json_length(contents) > layers->n)
        return arena_printf(survey->arena,
                            "its configuration has %zu layers, and its manifest lists only %zu",
                            json_length(contents), layers->n);
    image->name = chosen->name;
    image->other_platforms = present_platforms(survey, chosen->platform.name);
    image->has_configuration = true;
    image->configuration = configuration_of(survey->arena, configuration);
    return NULL;
}

static const char *format_of(const Survey *survey, const Candidate *chosen, bool is_archive) {
    if (chosen->listed)
        return is_archive ? "a Docker archive" : "an unpacked Docker archive";
    if (survey->blobs_lie_on_top)
        return "a Docker image directory";
    return is_archive ? "an OCI archive" : "an OCI layout";
}

bool manifests_are_present(Host *store) {
    return host_entry(store, DOCKER_MANIFEST) || host_entry(store, OCI_INDEX) ||
           host_entry(store, "oci-layout");
}

const char *manifests_read(Store *store, bool is_archive, const Architecture *wanted, Image *image,
                           Blobs *ret_layers) {
    Host *host = image_store_host(store);
    Survey survey = {host_arena(host), store};
    const Architecture *architecture = wanted ?: architecture_by_name(host_facts(host)->cpu.architecture);
    Blob top = {DOCKER_MANIFEST};
    _cleanup_(json_putp) json_object *manifest = NULL;
    const char *reason = host_entry(host, top.path) ? read_json(&survey, "manifest", top, &manifest) : NULL;

    bool has_index = !manifest || host_entry(host, OCI_INDEX);
    survey.blobs_lie_on_top = !has_index && json_member(manifest, "config");
    reason = reason
                 ?: survey.blobs_lie_on_top ? survey_document(&survey, manifest, (Candidate){.blob = top}, 1)
                                            : survey_docker_manifest(&survey, manifest);
    if (!reason && has_index && !first_for(&survey, architecture)) {
        /* The index has the same images again. */
        Survey whole = {survey.arena, store};
        reason = survey_index(&whole);
        survey = whole.candidates.n > 0 ? whole : survey;
    }
    if (reason)
        return reason;

    const Candidate *chosen = first_for(&survey, architecture) ?: first_of_only_architecture(&survey, wanted);
    if (!chosen)
        return explain_no_choice(&survey, architecture);
    image->format = format_of(&survey, chosen, is_archive);
    return check_rivals(&survey, chosen) ?: load(&survey, chosen, image, ret_layers);
}
