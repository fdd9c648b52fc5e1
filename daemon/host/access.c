/* Other people's rights to a file, from its mode and its POSIX access list. */
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "host/internal.h"

enum {
    ACCESS_LIST_BYTES_MAX = 4096,
    READABLE_BY_ALL = S_IRUSR | S_IRGRP | S_IROTH,
    WRITABLE_BY_ALL = S_IWUSR | S_IWGRP | S_IWOTH,
    SEARCHABLE_BY_ALL = S_IXUSR | S_IXGRP | S_IXOTH,
};

typedef struct AccessEntry {
    unsigned tag;
    unsigned rights; /* R_OK, W_OK and X_OK */
    unsigned id;
} AccessEntry;

typedef struct AccessList {
    AccessEntry entries[ACCESS_LIST_BYTES_MAX / sizeof(struct posix_acl_xattr_entry)];
    size_t n;
    bool too_long;
} AccessList;

static void read_access_list(const char *path, AccessList *list) {
    unsigned char bytes[ACCESS_LIST_BYTES_MAX];
    ssize_t size = lgetxattr(path, "system.posix_acl_access", bytes, sizeof(bytes));
    list->too_long = size < 0 && errno == ERANGE;
    list->n = 0;

    Span span = {bytes, (size_t)MAX(size, 0)};
    for (size_t at = sizeof(struct posix_acl_xattr_header); at < span.size;
         at += sizeof(struct posix_acl_xattr_entry))
        list->entries[list->n++] = (AccessEntry){
            .tag = (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_tag), 2, false),
            .rights =
                (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_perm), 2, false),
            .id = (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_id), 4, false),
        };
}

bool is_open_to_everyone(const char *path, mode_t mode) {
    mode_t wanted =
        READABLE_BY_ALL | (S_ISDIR(mode) ? SEARCHABLE_BY_ALL : 0) | (S_ISCHR(mode) ? WRITABLE_BY_ALL : 0);
    if (S_ISLNK(mode) || (mode & wanted) != wanted)
        return S_ISLNK(mode);

    /* An access list may shut out one user whom the mode bits admit. */
    AccessList list;
    read_access_list(path, &list);
    for (size_t i = 0; i < list.n; i++)
        if (~list.entries[i].rights & wanted & S_IRWXO)
            return false;
    return !list.too_long;
}

bool identity_has_group(const Identity *identity, gid_t group) {
    FOR_EACH (own, identity->groups)
        if (own == group)
            return true;
    return false;
}

/* The order of acl(5). Where there is a list, the mode's group bits are its mask. */
static unsigned rights_of(const Identity *identity, const struct stat *status, const AccessList *list) {
    if (identity->overrides_modes)
        return R_OK | W_OK | (S_ISDIR(status->st_mode) || (status->st_mode & SEARCHABLE_BY_ALL) ? X_OK : 0);
    if (status->st_uid == identity->user)
        return (status->st_mode & S_IRWXU) >> 6;

    unsigned mask = (status->st_mode & S_IRWXG) >> 3;
    bool in_a_group = list->n == 0 && identity_has_group(identity, status->st_gid);
    unsigned of_groups = in_a_group ? mask : 0;
    for (size_t i = 0; i < list->n; i++) {
        const AccessEntry *entry = &list->entries[i];
        if (entry->tag == ACL_USER && entry->id == identity->user)
            return entry->rights & mask;
        if ((entry->tag == ACL_GROUP && identity_has_group(identity, entry->id)) ||
            (entry->tag == ACL_GROUP_OBJ && identity_has_group(identity, status->st_gid))) {
            in_a_group = true;
            of_groups |= entry->rights & mask;
        }
    }
    return in_a_group ? of_groups : status->st_mode & S_IRWXO;
}

unsigned rights_withheld(Disk *disk, const Node *node, const struct stat *status) {
    const Identity *identity = disk->options.identity;
    if (!identity || S_ISLNK(status->st_mode))
        return 0;
    if (strings_contain(identity->hidden, node->path))
        return R_OK | W_OK | X_OK;

    AccessList list;
    read_access_list(disk_outer_path(disk, node), &list);
    return (R_OK | W_OK | X_OK) & ~rights_of(identity, status, &list);
}

int error_for_identity(const Disk *disk, int error) {
    return error == EACCES && disk->options.identity ? ECLOSED_TO_US : error;
}
