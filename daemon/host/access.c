/* Rights to a file: other people's from its mode and its POSIX access list, our own from the kernel. */
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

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

static int read_access_list(Disk *disk, const char *path, AccessList *list) {
    unsigned char bytes[ACCESS_LIST_BYTES_MAX];
    ssize_t size = disk->ops->read_attribute(disk, path, "system.posix_acl_access", bytes, sizeof(bytes));
    list->too_long = size == -ERANGE;
    list->n = 0;
    if (size < 0)
        return list->too_long || !error_is_unknown((int)-size) ? 0 : (int)-size;

    Span span = {bytes, (size_t)size};
    for (size_t at = sizeof(struct posix_acl_xattr_header); at < span.size;
         at += sizeof(struct posix_acl_xattr_entry))
        list->entries[list->n++] = (AccessEntry){
            .tag = (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_tag), 2, false),
            .rights =
                (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_perm), 2, false),
            .id = (unsigned)span_integer(span, at + offsetof(struct posix_acl_xattr_entry, e_id), 4, false),
        };
    return 0;
}

int check_open_to_everyone(Disk *disk, const char *path, mode_t mode, bool *ret) {
    mode_t wanted =
        READABLE_BY_ALL | (S_ISDIR(mode) ? SEARCHABLE_BY_ALL : 0) | (S_ISCHR(mode) ? WRITABLE_BY_ALL : 0);
    *ret = S_ISLNK(mode);
    if (S_ISLNK(mode) || (mode & wanted) != wanted)
        return 0;

    /* An access list may shut out one user whom the mode bits admit. */
    AccessList list;
    int error = read_access_list(disk, path, &list);
    *ret = !error && !list.too_long;
    for (size_t i = 0; i < list.n; i++)
        if (~list.entries[i].rights & wanted & S_IRWXO)
            *ret = false;
    return error;
}

bool identity_has_group(const Identity *identity, gid_t group) {
    FOR_EACH (own, identity->groups)
        if (own == group)
            return true;
    return false;
}

/* The order of acl(5). Where there is a list, the mode's group bits are its mask. */
static unsigned rights_of(const Identity *identity, const struct stat *status, const AccessList *list) {
    /* A capability counts only for a file whose owner and group both map into its user namespace. */
    if (identity->overrides_modes && id_inside(identity->user_map, status->st_uid) != UNMAPPED_ID &&
        id_inside(identity->group_map, status->st_gid) != UNMAPPED_ID)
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

int find_withheld_rights(Disk *disk, const char *path, const struct stat *status, unsigned *ret) {
    const Identity *identity = disk->options->identity;
    *ret = 0;
    if (!identity || S_ISLNK(status->st_mode))
        return 0;
    *ret = R_OK | W_OK | X_OK;
    if (strings_contain(identity->hidden, path))
        return 0;

    AccessList list;
    int error = read_access_list(disk, path, &list);
    *ret &= ~rights_of(identity, status, &list);
    return error;
}

int host_device_access(Host *host, const Node *node) {
    if (node->store->closed)
        host_refuse(host, node->path);
    if (host->options->public_only)
        return 0;
    if (host->options->identity)
        return node->store->withheld & (R_OK | W_OK) ? EACCES : 0;
    return host_note_error(host, node->path,
                           -DISK_CALL(host->tree, access, tree_touch(host->tree, node), R_OK | W_OK));
}

bool host_may_execute(Host *host, const Node *node) {
    const Node *stored = node->store->on_disk;
    if (stored != node)
        return node->mode & (node->uid == host->options->caller ? S_IXUSR : S_IXOTH);
    if (host->options->identity)
        return !(node->store->withheld & X_OK);
    if (!host->options->offline) {
        int error = host_note_error(host, node->path,
                                    -DISK_CALL(host->tree, access, tree_touch(host->tree, node), X_OK));
        if (!error_is_unknown(error))
            return error == 0;
    }
    return node->mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

bool host_has_capabilities(Host *host, const Node *node) {
    const Node *stored = node->store->on_disk;
    ssize_t size = stored ? DISK_CALL(host->tree, read_attribute, tree_touch(host->tree, stored),
                                      "security.capability", NULL, 0)
                          : 0;
    if (size < 0)
        host_note_error(host, node->path, (int)-size);
    return size > 0;
}
