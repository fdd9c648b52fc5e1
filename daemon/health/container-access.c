/* From inside, the kernel shows each id as the container has it, and one that does not map as the overflow
 * id. From outside, as with --pid, all ids are the host's, and the process's maps translate them. */
#include "health/container-access.h"

#include "formats/proc-files.h"
#include "host/accounts.h"

enum {
    DEFAULT_OVERFLOW_ID = 65534,
    FIRST_USERS_GROUP = 1000, /* GID_MIN of login.defs(5) */
};

static Identity asker(Checkup *checkup) {
    const Identity *target = host_options(checkup->host)->identity;
    return target ? *target : host_facts(checkup->host)->self;
}

static gid_t inner_group(Checkup *checkup, gid_t group) {
    return id_inside(asker(checkup).group_map, group);
}

bool group_is_unmapped(Checkup *checkup, const Node *node) {
    Host *host = checkup->host;
    if (host_options(host)->foreign || asker(checkup).group_map.n > 0)
        return inner_group(checkup, node->gid) == UNMAPPED_ID;
    const char *overflow = host_read_kernel_text(host, "/proc/sys/kernel/overflowgid");
    if (node->gid != (overflow ? leading_number(overflow) : DEFAULT_OVERFLOW_ID))
        return false;
    IdMap map = id_map_parse(checkup->arena, host_read_kernel_text(host, "/proc/self/gid_map") ?: "");
    return map.n > 0 && map.items[0].count != UINT32_MAX;
}

const char *inner_group_name(Checkup *checkup, const Node *node) {
    return group_name(checkup->host, inner_group(checkup, node->gid));
}

/* One of the container's own, for a runtime that can give a node any group. */
static gid_t group_to_give(Checkup *checkup) {
    Identity identity = asker(checkup);
    bool is_root = id_inside(identity.user_map, identity.user) == 0;
    FOR_STRINGS (name, STRINGS("render", "video")) {
        gid_t group;
        if (host_find_group(checkup->host, name, &group) < 0)
            continue;
        FOR_EACH (own, identity.groups)
            if (is_root || inner_group(checkup, own) == group)
                return group;
    }
    return identity.groups.n > 0 ? inner_group(checkup, identity.groups.items[0]) : 0;
}

static const char *words_with(Checkup *checkup, ContainerRepair repair, const char *path, gid_t group) {
    return container_words(
        checkup->arena, checkup->machine->container ?: &container_kinds[CONTAINER_UNKNOWN], repair,
        (ContainerBlanks){path, arena_printf(checkup->arena, "%u", group), checkup->machine->module_version});
}

const char *words_for_node(Checkup *checkup, ContainerRepair repair, const char *path) {
    const ContainerKind *kind = checkup->machine->container;
    return words_with(checkup, repair, path, kind && kind->boots ? group_to_give(checkup) : 0);
}

/* The host's id for render may be that of _ssh or syslog inside, and to join that would open other things. */
static bool serves_something_else(Host *host, gid_t group) {
    return group == 0 || (group < FIRST_USERS_GROUP &&
                          !matches_any(group_name(host, group),
                                       STRINGS("[0-9]*", "*render*", "*video*", "*gpu*", "*nvidia*")));
}

/* The commands are for a shell inside, so there are none for one who asks from outside. */
static void advise_joining_inside(Checkup *checkup, Finding *finding, const Node *node) {
    Arena *arena = checkup->arena;
    Identity identity = asker(checkup);
    gid_t id = inner_group(checkup, node->gid);
    const char *number = arena_printf(arena, "%u", id);
    const char *group = group_name(checkup->host, id);
    bool has_name = !streq(group, number);
    Hint *hint =
        finding_add_hint(arena, finding, true,
                         has_name ? "Inside the container, join the group %s, and then log in again."
                                  : "Inside the container, make a group with the id %s, join it, and then "
                                    "log in again.",
                         group);
    const char *user = user_name(checkup->host, identity.user);
    if (!user || host_options(checkup->host)->foreign)
        return;
    if (!has_name) {
        group = arena_printf(arena, "gpu%u", id);
        hint_add_command(arena, hint, STRINGS("groupadd", "-g", number, group));
    }
    Action join = action_running(arena, ACTION_JOIN_GROUP, STRINGS("usermod", "-aG", group, user));
    join.name = group;
    join.value = user;
    VEC_PUSH(arena, hint->actions, join);
}

/* The boolean is from podman-run(1), under --device. */
void advise_container_policy(Checkup *checkup, Finding *finding) {
    finding_add_evidence(
        checkup->arena, finding,
        "Its mode opens it to everybody, so a security module or an access list is in the way.");
    finding_add_hint(
        checkup->arena, finding, false,
        "If the host runs SELinux, run `setsebool -P container_use_devices=true` there as root. Otherwise "
        "look at the node's access list on the host, and at the host's audit log.");
}

bool advise_container_group(Checkup *checkup, Finding *finding, const Node *node, bool serves_group) {
    const ContainerKind *kind = checkup->machine->container;
    bool is_unmapped = group_is_unmapped(checkup, node);
    /* From outside, the group of a service with a user namespace is known, and can simply be joined. */
    if (!serves_group || (!kind && (!is_unmapped || host_options(checkup->host)->identity)))
        return false;
    gid_t group = inner_group(checkup, node->gid);
    bool boots = kind && kind->boots;
    /* Root's group opens far more than the device. */
    if ((node->gid == 0 || group == 0) && !boots)
        return false;

    if (boots && !is_unmapped && !serves_something_else(checkup->host, group))
        advise_joining_inside(checkup, finding, node);
    else
        finding_add_hint(checkup->arena, finding, false, "%s",
                         words_with(checkup, is_unmapped ? MAP_GROUP : GIVE_GROUP, node->path,
                                    boots ? group_to_give(checkup) : group));
    return true;
}
