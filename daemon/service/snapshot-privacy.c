#include "service/snapshot-privacy.h"

#include "privacy/names.h"
#include "privacy/secrets.h"
#include "service/replay.h"

#define KEPT_NAMES "kept names"

static PrivateNames names_of(const Call *call) {
    return snapshot_private_names(
        call->snapshot, private_names_from_json(call->arena, json_member(call->parameters, "names")));
}

static json_object *list_names(const Call *call, const void *data) {
    (void)data;
    return private_names_to_json(names_of(call));
}

/* No answer needs it, so it is read past the snapshot. But it names directories, as in /boot. */
static const char *read_machine_id(Arena *arena) {
    _cleanup_(host_closep) Host *host = NULL;
    return host_new(arena, &(HostOptions){.root = "/"}, &host) == 0 ? host_read_text(host, "/etc/machine-id")
                                                                    : NULL;
}

void protect_privacy(const Call *call) {
    snapshot_remove_secrets(call->snapshot);
    if (call->snapshot->keeps_names)
        json_object_put(recorded_reply(call, KEPT_NAMES, list_names, NULL));
    else
        snapshot_replace_names(call->snapshot, names_of(call), read_machine_id(call->arena));
}

PrivateNames kept_names(const Call *call) {
    _cleanup_(json_putp) json_object *list = recorded_reply(call, KEPT_NAMES, list_names, NULL);
    return private_names_from_json(call->arena, list);
}

void add_kept_names(const Call *call, json_object *parameters) {
    if (call->snapshot)
        json_object_object_add(parameters, "kept_names", recorded_reply(call, KEPT_NAMES, list_names, NULL));
}
