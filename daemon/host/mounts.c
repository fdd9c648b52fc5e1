#include "host/mounts.h"

#include <fcntl.h>
#include <poll.h>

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
    _cleanup_(arena_done) Arena scratch = {0};
    Mounts mounts = {0};
    Strings lines = text_words(&scratch, mountinfo, "\n");
    FOR_EACH (line, lines) {
        Strings fields = text_words(&scratch, line, " ");
        const char *type = strstr(line, " - ");
        if (fields.n <= FIELD_OPTIONS || !type)
            continue;
        type += strlen(" - ");
        Strings options = text_words(&scratch, fields.items[FIELD_OPTIONS], ",");
        VEC_PUSH(arena, mounts,
                 (Mount){
                     .id = leading_number(line),
                     .point = unescape_octal(arena, fields.items[FIELD_MOUNT_POINT]),
                     .type = arena_strndup(arena, type, strcspn(type, " ")),
                     .noexec = strings_contain(options, "noexec"),
                     .nosuid = strings_contain(options, "nosuid"),
                 });
    }
    return mounts;
}

static void read_table(MountTable *table) {
    _cleanup_(arena_done) Arena scratch = {0};
    Buffer text = {0};
    char chunk[4096];
    lseek(table->fd, 0, SEEK_SET);
    for (ssize_t size; (size = read(table->fd, chunk, sizeof(chunk))) > 0;)
        buffer_append(&scratch, &text, chunk, (size_t)size);

    arena_done(&table->arena);
    table->mounts = mounts_parse(&table->arena, buffer_text(&text));
    table->generation++;
}

void mount_table_init(MountTable *table) {
    *table = (MountTable){.fd = open(MOUNT_TABLE_PATH, O_RDONLY | O_CLOEXEC)};
    if (table->fd >= 0)
        read_table(table);
}

/* The kernel reports each change once, as an exceptional condition on the file. */
void mount_table_refresh(MountTable *table) {
    if (table->fd >= 0 && poll(&(struct pollfd){.fd = table->fd, .events = POLLPRI}, 1, 0) != 0)
        read_table(table);
}

void mount_table_done(MountTable *table) {
    closep(&table->fd);
    arena_done(&table->arena);
}

static Mounts host_mounts(Host *host) {
    Disk *disk = host->disk;
    if (disk->options.mounts)
        return disk->options.mounts->mounts;
    if (!disk->mounts_read) {
        disk->mounts_read = true; /* first, since the walk to the table asks about mounts too */
        const char *mountinfo = host_read_kernel_text(host, MOUNT_TABLE_PATH);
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
