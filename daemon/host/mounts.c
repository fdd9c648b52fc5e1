#include "host/mounts.h"

#include "base/path.h"
#include "host/internal.h"

enum {
    FIELD_MOUNT_POINT = 4,
    FIELD_OPTIONS = 5,
};

static const char *const remote_types[] = {"nfs*", "cifs",   "smb*",     "9p",     "fuse*", "autofs", "afs",
                                           "ceph", "lustre", "gpfs",     "beegfs", "panfs", "wekafs", "pvfs2",
                                           "gfs2", "ocfs2",  "virtiofs", "vboxsf", "drvfs", "dvs",    NULL};

/* The kernel writes a blank or a backslash as \ooo. */
static const char *unescape_octal(Arena *arena, const char *text) {
    char *plain = arena_alloc(arena, strlen(text) + 1, 1);
    for (char *out = plain; *text; out++) {
        if (text[0] == '\\' && strspn(text + 1, "01234567") >= 3) {
            *out = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
            text += 4;
        } else {
            *out = *text++;
        }
    }
    return plain;
}

Mounts mounts_parse(Arena *arena, const char *mountinfo) {
    Mounts mounts = {0};
    Strings lines = text_words(arena, mountinfo, "\n");
    FOR_EACH (line, lines) {
        Strings fields = text_words(arena, line, " ");
        const char *type = strstr(line, " - ");
        if (fields.n <= FIELD_OPTIONS || !type)
            continue;
        type += strlen(" - ");
        Strings options = text_words(arena, fields.items[FIELD_OPTIONS], ",");
        VEC_PUSH(arena, mounts,
                 (Mount){
                     .point = unescape_octal(arena, fields.items[FIELD_MOUNT_POINT]),
                     .type = arena_strndup(arena, type, strcspn(type, " ")),
                     .noexec = strings_contain(options, "noexec"),
                     .nosuid = strings_contain(options, "nosuid"),
                 });
    }
    return mounts;
}

static Mounts host_mounts(Host *host) {
    Disk *disk = host->disk;
    if (!disk->mounts_read) {
        disk->mounts_read = true; /* first, since the walk to the table asks about mounts too */
        const char *mountinfo = host_read_kernel_text(host, "/proc/self/mountinfo");
        disk->mounts = mounts_parse(disk->arena, mountinfo ? mountinfo : "");
    }
    return disk->mounts;
}

const Mount *host_mount_of(Host *host, const char *real_path) {
    Mounts mounts = host_mounts(host);
    const Mount *deepest = NULL;
    for (size_t i = 0; i < mounts.n; i++) {
        const Mount *mount = &mounts.items[i];
        if (path_below(real_path, mount->point) &&
            (!deepest || strlen(mount->point) >= strlen(deepest->point)))
            deepest = mount;
    }
    return deepest;
}

bool host_is_remote_mount(Host *host, const char *real_path) {
    Mounts mounts = host_mounts(host);
    FOR_EACH (mount, mounts)
        if (streq(mount.point, real_path) && matches_any(mount.type, remote_types))
            return true;
    return false;
}
