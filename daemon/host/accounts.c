#include "host/accounts.h"

#include "host/internal.h"
#include "host/text-excerpt.h"

#define USERS "/etc/passwd"
#define GROUPS "/etc/group"
#define DATABASE "the user database"

enum {
    FIELD_NAME = 0,
    FIELD_ID = 2,
    FIELD_GROUP = 3,   /* of a user */
    FIELD_HOME = 5,    /* of a user */
    FIELD_MEMBERS = 3, /* of a group */
    FILE_BYTES_MAX = 32 << 20,
    NSS_MILLISECONDS = 2000,
};

const char *account_query_name(AccountQuery query) {
    return query == QUERY_USER ? "user" : query == QUERY_GROUP ? "group" : "groups of";
}

static const char *field(Strings fields, size_t index) {
    return index < fields.n ? fields.items[index] : "";
}

static int ask_nss(Host *host, AccountQuery query, const char *key, const char **ret) {
    Tree *tree = host->tree;
    if (tree->options.foreign || tree->options.mounted)
        return -ENOENT;
    if (tree->options.public_only) {
        host_refuse(host, DATABASE);
        return -EACCES;
    }
    FOR_EACH (reply, tree->nss_replies) {
        if (reply.query == query && streq(reply.key, key)) {
            *ret = reply.line;
            return reply.line ? 0 : -ENOENT;
        }
    }
    if (tree->nss_error)
        return -tree->nss_error;

    const char *line = NULL;
    int r = DISK_CALL(tree, find_account, query, key, NSS_MILLISECONDS, tree->arena, &line);
    if (r < 0 && r != -ENOENT) {
        tree->nss_error = -r;
        host_add_blind_spot(host, DATABASE, blind_spot_reason(tree->arena, -r));
        return r;
    }
    VEC_PUSH(tree->arena, tree->nss_replies, (NssReply){query, arena_strdup(tree->arena, key), line});
    *ret = line;
    return r;
}

typedef struct Search {
    AccountQuery query;
    const char *key;
} Search;

/* What the name service would give for the same account: no password, full name, shell or other member. */
static const char *search_file(Arena *arena, const char *text, const void *data) {
    const Search *search = data;
    const char *key = search->key;
    size_t key_field = key[strspn(key, DIGITS)] ? FIELD_NAME : FIELD_ID;
    Strings lines = text_words(arena, text, "\n");
    Strings numbers = {0};
    FOR_EACH (line, lines) {
        Strings fields = strstr(line, key) ? text_split(arena, line, ":") : (Strings){0};
        const char *name = field(fields, FIELD_NAME);
        const char *id = field(fields, FIELD_ID);
        if (search->query == QUERY_GROUPS_OF) {
            if (strings_contain(text_words(arena, field(fields, FIELD_MEMBERS), ","), key))
                VEC_PUSH(arena, numbers, id);
        } else if (fields.n > FIELD_ID && streq(fields.items[key_field], key)) {
            return search->query == QUERY_GROUP
                       ? arena_printf(arena, "%s::%s:", name, id)
                       : arena_printf(arena, "%s::%s:%s::%s:", name, id, field(fields, FIELD_GROUP),
                                      field(fields, FIELD_HOME));
        }
    }
    return strings_join(arena, numbers, ",");
}

/* The result is empty if the file has no such account. */
static int ask_file(Host *host, AccountQuery query, const char *key, const char **ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    Search search = {query, key};
    TextExcerpt excerpt = {arena_printf(&scratch, "%s %s", account_query_name(query), key), FILE_BYTES_MAX,
                           search_file, &search};
    const char *text = "";
    int r = host_read_abridged(host, host_arena(host), query == QUERY_USER ? USERS : GROUPS, excerpt, &text);
    *ret =
        host_is_snapshot(host) ? text : arena_strdup(host_arena(host), search_file(&scratch, text, &search));
    return r;
}

static int find(Host *host, AccountQuery query, const char *key, Strings *ret) {
    const char *line = NULL;
    int file_error = -ask_file(host, query, key, &line);
    int r = *line ? 0 : ask_nss(host, query, key, &line);
    if (r < 0)
        return error_is_unknown(file_error) ? -file_error : r;
    *ret = text_split(host_arena(host), line, ":");
    return 0;
}

int host_find_user(Host *host, const char *key, Account *ret) {
    Strings fields = {0};
    int r = find(host, QUERY_USER, key, &fields);
    if (r == 0)
        *ret = (Account){field(fields, FIELD_NAME), leading_number(field(fields, FIELD_ID)),
                         leading_number(field(fields, FIELD_GROUP)), field(fields, FIELD_HOME)};
    return r;
}

int host_find_group(Host *host, const char *key, gid_t *ret) {
    Strings fields = {0};
    int r = find(host, QUERY_GROUP, key, &fields);
    if (r == 0)
        *ret = leading_number(field(fields, FIELD_ID));
    return r;
}

/* A user of the host's own files may be in groups of a directory service as well. */
GroupIds host_groups_of(Host *host, const char *user) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *from_nss = NULL;
    ask_nss(host, QUERY_GROUPS_OF, user, &from_nss);
    Strings numbers = text_words(&scratch, from_nss ?: "", ",");

    const char *from_file = NULL;
    ask_file(host, QUERY_GROUPS_OF, user, &from_file);
    Strings listed = text_words(&scratch, from_file, ",");
    FOR_EACH (number, listed)
        strings_add(&scratch, &numbers, number);

    GroupIds groups = {0};
    FOR_EACH (number, numbers)
        VEC_PUSH(host_arena(host), groups, leading_number(number));
    return groups;
}

const char *user_name(Host *host, uid_t user) {
    Account account = {0};
    host_find_user(host, arena_printf(host_arena(host), "%u", user), &account);
    return account.name;
}

const char *group_name(Host *host, gid_t group) {
    const char *number = arena_printf(host_arena(host), "%u", group);
    Strings fields = {0};
    return find(host, QUERY_GROUP, number, &fields) == 0 ? field(fields, FIELD_NAME) : number;
}

uid_t user_named(Host *host, const char *name) {
    Account account = {0};
    host_find_user(host, name, &account);
    return account.user;
}

bool host_subject_is_in_group(Host *host, gid_t group) {
    const HostOptions *options = host->options;
    if (!options->public_only)
        return identity_has_group(options->identity ?: &host_facts(host)->self, group);
    if (group != options->caller_group)
        host_refuse(host, "the caller's groups");
    return group == options->caller_group;
}
