/* The file is written by an account that runs vendors' code. So we take words from it, and never a command.
 */
#include "health/probe-results.h"

#include <errno.h>

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/times.h"
#include "host/accounts.h"

#define PROBE_USER "gpulib-probe"
#define WHAT "the periodic probe"

enum {
    RESULT_BYTES_MAX = 1 << 20,
    RESULT_VALUES_MAX = 16 << 10,
};

/* A link fails this by its mode. */
static bool is_kept_by(const Node *node, uid_t user) {
    return node && (node->uid == 0 || node->uid == user) && !(node->mode & (S_IWGRP | S_IWOTH));
}

static bool is_trusted(Host *host) {
    if (host_resolve(host, PROBE_RESULTS_PATH).root_only)
        return true;
    const char *directory = path_dirname(host_arena(host), PROBE_RESULTS_PATH);
    uid_t user = user_named(host, PROBE_USER);
    return host_resolve(host, path_dirname(host_arena(host), directory)).root_only &&
           is_kept_by(host_entry(host, directory), user) &&
           is_kept_by(host_entry(host, PROBE_RESULTS_PATH), user);
}

static void add_finding(Arena *arena, json_object *object, const char *when, StoredProbe *probe) {
    bool stub = json_member_is(object, "code", cause_code(CAUSE_STUB_LIBRARY));
    Finding finding = {
        .cause = stub ? CAUSE_STUB_LIBRARY : CAUSE_PROBE_FAILED,
        .severity = SEVERITY_ERROR,
        .about_device = !stub,
        .library = json_member_bytes(arena, object, "library"),
        .subject = json_member_bytes(arena, object, "subject"),
        .summary = json_member_bytes(arena, object, "summary"),
        .evidence = json_member_strings(arena, object, "evidence"),
    };
    if (!finding.subject || !finding.summary || !json_member_is(object, "severity", "error"))
        return;

    VEC_PUSH(arena, finding.evidence, arena_printf(arena, "The periodic probe found this at %s.", when));
    hint_add_inspection(
        arena, finding_add_hint(arena, &finding, false, "Probe again, for the present state and its repair."),
        STRINGS("gpulibctl", "probe"));
    hint_add_command(arena,
                     finding_add_hint(arena, &finding, true, "After a repair, renew the stored result."),
                     STRINGS("systemctl", "start", "gpulib-probe.service"));
    VEC_PUSH(arena, probe->findings, finding);
}

static void add_document(Arena *arena, json_object *document, StoredProbe *probe) {
    probe->time = json_member_integer(document, "time");
    const char *when = time_format(arena, probe->time, true);
    FOR_JSON (finding, json_member(document, "findings"))
        add_finding(arena, finding.value, when, probe);

    Strings computed = json_member_strings(arena, document, "checked");
    if (computed.n > 0)
        VEC_PUSH(arena, probe->checked,
                 arena_printf(arena, "a test kernel at %s (%s)", when, strings_join(arena, computed, ", ")));
    else if (json_length(json_member(document, "findings")) == 0)
        unchecked_add(arena, &probe->unchecked, WHAT,
                      arena_printf(arena, "it could use no device at %s", when));
}

/* NULL unless it is a whole result. */
static json_object *read_document(Host *host) {
    Span bytes = {0};
    if (host_read(host, PROBE_RESULTS_PATH, RESULT_BYTES_MAX, &bytes) < 0)
        return NULL;
    _cleanup_(json_putp) json_object *document =
        json_parse_capped((const char *)bytes.data, bytes.size, RESULT_VALUES_MAX);
    bool whole = json_member_integer(document, "time") > 0 &&
                 json_object_is_type(json_member(document, "findings"), json_type_array);
    return whole ? json_object_get(document) : NULL;
}

static void read_into(Host *host, StoredProbe *probe) {
    Arena *arena = host_arena(host);
    int error = host_resolve(host, PROBE_RESULTS_PATH).error;
    if (error == ENOENT)
        return;
    if (!error && !is_trusted(host)) {
        unchecked_add(arena, &probe->unchecked, WHAT, "other users could have written " PROBE_RESULTS_PATH);
        return;
    }

    _cleanup_(json_putp) json_object *document = read_document(host);
    if (!document)
        unchecked_add(arena, &probe->unchecked, WHAT, PROBE_RESULTS_PATH " is unreadable or damaged");
    else if (json_member_integer(document, "time") >= host_facts(host)->booted / NANOSECONDS_PER_SECOND)
        add_document(arena, document, probe);
}

StoredProbe stored_probe_read(Host *host) {
    StoredProbe probe = {0};
    read_into(host, &probe);
    return probe;
}
