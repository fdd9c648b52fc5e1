#include "host/nss.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "host/bounded-call.h"

enum {
    GROUPS_MAX = 1024,
    LINE_BYTES_MAX = GROUPS_MAX * sizeof("4294967295,"),
};

typedef struct Request {
    AccountQuery query;
    const char *key;
} Request;

/* getpwnam(3) lists several values of errno that mean no more than "not found". */
static int missing(void) {
    return errno == EIO || errno == EAGAIN || errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno
                                                                                                    : -ENOENT;
}

static int print_groups(const char *user, char *line) {
    gid_t groups[GROUPS_MAX];
    int n = GROUPS_MAX;
    if (getgrouplist(user, (gid_t)-1, groups, &n) < 0)
        n = GROUPS_MAX;
    for (int i = 0; i < n; i++)
        if (groups[i] != (gid_t)-1)
            line += sprintf(line, "%u,", groups[i]);
    return 0;
}

static int print_line(const void *argument, void *line) {
    const Request *request = argument;
    const char *key = request->key;
    if (request->query == QUERY_GROUPS_OF)
        return print_groups(key, line);

    bool is_name = key[strspn(key, DIGITS)];
    errno = 0;
    if (request->query == QUERY_USER) {
        const struct passwd *user = is_name ? getpwnam(key) : getpwuid(leading_number(key));
        if (!user)
            return missing();
        snprintf(line, LINE_BYTES_MAX, "%s::%u:%u::%s:", user->pw_name, user->pw_uid, user->pw_gid,
                 user->pw_dir);
    } else {
        const struct group *group = is_name ? getgrnam(key) : getgrgid(leading_number(key));
        if (!group)
            return missing();
        snprintf(line, LINE_BYTES_MAX, "%s::%u:", group->gr_name, group->gr_gid);
    }
    return 0;
}

int nss_find(Arena *arena, AccountQuery query, const char *key, int milliseconds, const char **ret) {
    char line[LINE_BYTES_MAX] = "";
    int r = bounded_call(print_line, &(Request){query, key}, line, sizeof(line), milliseconds);
    if (r == 0)
        *ret = arena_strdup(arena, line);
    return r;
}
