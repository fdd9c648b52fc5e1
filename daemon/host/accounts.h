/* The host's users and groups. Its own files are read first. For an account that they lack, a host that is
 * not foreign asks the name service switch, for a bounded time; a public_only host refuses instead. */
#pragma once

#include "host/disk.h"

typedef struct Account {
    const char *name;
    uid_t user;
    gid_t group;
    const char *home;
} Account;

/* As a snapshot spells it. */
const char *account_query_name(AccountQuery query);

/* By name or number. Return 0, -ENOENT, or the negative errno of a database that could not be asked. */
int host_find_user(Host *host, const char *key, Account *ret);
int host_find_group(Host *host, const char *key, gid_t *ret);
/* Those that list the user as a member. */
GroupIds host_groups_of(Host *host, const char *user);

/* NULL if there is none. */
const char *user_name(Host *host, uid_t user);
/* Its number, if it has no name. */
const char *group_name(Host *host, gid_t group);
/* Root's, if there is no such account. */
uid_t user_named(Host *host, const char *name);

/* Whether the one whose access the host judges is in the group. */
bool host_subject_is_in_group(Host *host, gid_t group);
