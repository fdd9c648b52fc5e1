/* Checked on 2026-12-31 against canonical/snapd bee548f747 (cmd/snap-confine/mount-support-nvidia.c,
 * interfaces/builtin/opengl.go, interfaces/apparmor/backend.go, dirs/dirs.go) and canonical/gpu-snap 46aa7da.
 */
#include "health/snap.h"

#include "base/path.h"
#include "catalog/families.h"
#include "formats/document.h"
#include "index/prefixes.h"

#define ALTERNATIVE_DISCARDER "/usr/libexec/snapd/snap-discard-ns"

/* Those of nvidia_globs that belong to the driver. */
#define HANDED_IN                                                                                            \
    STRINGS("libcuda.so*", "libnvcuvid.so*", "libnvoptix.so*", "lib*_nvidia.so*", "libnvidia-allocator.so*", \
            "libnvidia-api.so*", "libnvidia-cbl.so*", "libnvidia-cfg.so*", "libnvidia-compiler*",            \
            "libnvidia-egl-gbm.so*", "libnvidia-egl-wayland*", "libnvidia-eglcore.so*",                      \
            "libnvidia-encode.so*", "libnvidia-fatbinaryloader.so*", "libnvidia-fbc.so*",                    \
            "libnvidia-glcore.so*", "libnvidia-glsi.so*", "libnvidia-glvkspirv.so*",                         \
            "libnvidia-gpucomp.so*", "libnvidia-ifr.so*", "libnvidia-ml.so*", "libnvidia-ngx.so*",           \
            "libnvidia-nscq.so*", "libnvidia-nvvm.so*", "libnvidia-opencl.so*", "libnvidia-opticalflow.so*", \
            "libnvidia-pkcs11*", "libnvidia-ptxjitcompiler.so*", "libnvidia-rtcore.so*",                     \
            "libnvidia-tls.so*", "libnvidia-vksc-core.so*", "libnvidia-vulkan-producer.so*")

static const struct {
    const char *plug;
    const char *provider;
} contents[] = {{"gpu-2404", "mesa-2404"}, {"graphics-core22", "mesa-core22"}};

/* No other interface has that rule. AppArmor keeps a snap from its own profiles, so only --pid sees them. */
static bool lacks_opengl(Host *host, const char *name) {
    Arena *arena = host_arena(host);
    Strings profiles = host_glob(host, SNAP_HOST "/var/lib/snapd/apparmor/profiles/snap.*");
    bool has_profile = false;
    FOR_EACH (profile, profiles) {
        if (!starts_with(path_basename(profile), arena_printf(arena, "snap.%s.", name)))
            continue;
        const char *text = host_read_text(host, profile);
        if (!text || strstr(text, "/dev/dri/renderD[0-9]* rw,"))
            return false;
        Strings lines = text_words(arena, text, "\n");
        FOR_EACH (line, lines)
            if (matches_any(line, STRINGS("profile *flags=(*complain*", "profile *flags=(*unconfined*")))
                return false;
        has_profile = true;
    }
    return has_profile;
}

static bool names_opengl(json_object *plugs) {
    FOR_JSON (plug, plugs)
        if (streq_ptr(json_text(plug.value), "opengl"))
            return true;
    if (json_object_is_type(plugs, json_type_object)) {
        json_object_object_foreach(plugs, name, plug) {
            if (streq(json_text(plug) ?: json_member_text(plug, "interface") ?: name, "opengl"))
                return true;
        }
    }
    return false;
}

static bool has_opengl_plug(json_object *description) {
    bool has = names_opengl(json_member(description, "plugs"));
    json_object *applications = json_member(description, "apps");
    if (json_object_is_type(applications, json_type_object)) {
        json_object_object_foreach(applications, name, application) {
            (void)name;
            has |= names_opengl(json_member(application, "plugs"));
        }
    }
    return has;
}

static void find_empty_plug(Host *host, const char *top, json_object *description, Snap *snap) {
    Arena *arena = host_arena(host);
    FOR_ROWS (content, contents) {
        json_object *plug = json_member(json_member(description, "plugs"), content->plug);
        const char *target = starts_with(json_member_text(plug, "target") ?: "", "$SNAP/");
        Resolution place = target ? host_resolve(host, path_join(arena, top, target)) : (Resolution){0};
        if (place.error != ENOENT &&
            !(place.node && host_can_list(host, place.node) && host_list(host, place.node).n == 0))
            continue;
        snap->empty_plug = content->plug;
        /* That may also be written as SNAP:SLOT. */
        const char *named = json_member_text(plug, "default-provider") ?: "";
        snap->provider =
            *named >= 'a' && *named <= 'z' ? text_split(arena, named, ":").items[0] : content->provider;
    }
}

Snap snap_read(Host *host, Environment environment) {
    Arena *arena = host_arena(host);
    const char *name = environment_get(environment, "SNAP_INSTANCE_NAME");
    const char *top = named_prefix(host, environment, "SNAP");
    if (is_empty(name) || *name == '-' || !top)
        return (Snap){0};

    Snap snap = {name, lacks_opengl(host, name)};
    Span bytes = {0};
    if (host_read(host, path_join(arena, top, "meta/snap.yaml"), DOCUMENT_BYTES_MAX, &bytes) < 0)
        return snap;
    _cleanup_(document_done) Document description = document_parse_yaml(arena, bytes);
    if (description.is_unchecked)
        host_add_blind_spot(host, path_join(arena, top, "meta/snap.yaml"), description.error);
    snap.never_asks = description.top && !has_opengl_plug(description.top);
    find_empty_plug(host, top, description.top, &snap);
    return snap;
}

/* A link of the host's may be absolute, so none is followed. */
static const char *hosts_directory_with(Host *host, const char *library) {
    FOR_STRINGS (pattern, STRINGS("usr/lib/*64*-linux-gnu", "usr/lib64", "usr/lib64/nvidia*", "usr/lib",
                                  "usr/lib/nvidia*")) {
        Strings directories = host_glob_in(host, SNAP_HOST, pattern);
        FOR_EACH (directory, directories)
            if (host_entry(host, path_join(host_arena(host), directory, library)))
                return directory;
    }
    return NULL;
}

static bool has_only_other_drivers(Host *host, const char *directory, const char *module_version) {
    Strings versions = {0};
    FOR_STRINGS (pattern, STRINGS("libcuda.so.*", "libnvidia-glcore.so.*", "libnvidia-ml.so.*")) {
        Strings files = host_glob_in(host, directory, pattern);
        FOR_EACH (file, files) {
            const char *version = driver_version_in_name(host_arena(host), path_basename(file));
            if (version)
                strings_add(host_arena(host), &versions, version);
        }
    }
    return versions.n > 0 && !strings_contain(versions, module_version);
}

SnapGap snap_gap(Host *host, const char *library, const char *module_version) {
    Arena *arena = host_arena(host);
    if (host_exists(host, path_join(arena, SNAP_LIBRARIES, library)))
        return SNAP_GAP_NOT_SOUGHT;
    const char *directory = module_version ? hosts_directory_with(host, library) : NULL;
    if (!directory)
        return SNAP_GAP_UNKNOWN;
    if (!matches_any(library, HANDED_IN))
        return SNAP_GAP_NOT_LISTED;
    if (has_only_other_drivers(host, directory, module_version))
        return SNAP_GAP_MISMATCH;
    /* On Debian and Ubuntu, snap-confine knows the driver by that one file. */
    if (ends_with(directory, "-linux-gnu") &&
        !host_entry(host, arena_printf(arena, "%s/libnvidia-glcore.so.%s", directory, module_version)))
        return SNAP_GAP_NO_GRAPHICS;
    return SNAP_GAP_STALE;
}

const char *snap_discarder(Host *host) {
    return host_entry(host, SNAP_HOST ALTERNATIVE_DISCARDER) ? ALTERNATIVE_DISCARDER
                                                             : "/usr/lib/snapd/snap-discard-ns";
}
