#include "answer/answer.h"

static const char *const severity_names[] = {
    [SEVERITY_ERROR] = "error",
    [SEVERITY_WARNING] = "warning",
    [SEVERITY_NOTE] = "note",
};

static const char *const verdict_names[] = {
    [VERDICT_FAILS] = "fails",
    [VERDICT_UNKNOWN] = "unknown",
    [VERDICT_UNUSABLE] = "unusable",
    [VERDICT_LOADS] = "loads",
};

static const char *const reach_names[] = {
    [REACH_GPU] = "gpu",       [REACH_UNKNOWN] = "unknown",     [REACH_CPU] = "cpu",
    [REACH_BROKEN] = "broken", [REACH_NO_DRIVER] = "no-driver", [REACH_UNUSED] = "unused",
};

static const char *const standing_names[] = {
    [STANDING_ERROR] = "error",     [STANDING_WARNING] = "warning", [STANDING_UNUSABLE] = "unusable",
    [STANDING_UNKNOWN] = "unknown", [STANDING_IDLE] = "idle",       [STANDING_ABSENT] = "absent",
    [STANDING_OK] = "ok",
};

static const char *const software_kind_names[] = {
    [SOFTWARE_TOOLKIT] = "toolkit",
    [SOFTWARE_FRAMEWORK] = "framework",
    [SOFTWARE_PACKAGE] = "package",
    [SOFTWARE_PROGRAM] = "program",
};

static const char *const need_names[] = {
    [NEED_PROCESSOR] = "processor",     [NEED_GPU] = "gpu",           [NEED_DRIVER] = "driver",
    [NEED_REQUIREMENT] = "requirement", [NEED_GPU_CODE] = "gpu-code",
};

static const char *const met_names[] = {[MET_NO] = "no", [MET_UNKNOWN] = "unknown", [MET_YES] = "yes"};

static const char *api_name(Api api) {
    return api == API_NONE ? NULL : api_facts(api)->names[0];
}

void unchecked_add_entry(Arena *arena, UncheckedList *list, Unchecked entry) {
    FOR_EACH (other, *list)
        if (streq(other.what, entry.what))
            return;
    VEC_PUSH(arena, *list, entry);
}

void unchecked_add(Arena *arena, UncheckedList *list, const char *what, const char *reason) {
    unchecked_add_entry(arena, list, (Unchecked){what, reason});
}

void unchecked_to_json(UncheckedList list, json_object *object) {
    json_object *array = json_set_array(object, "unchecked");
    FOR_EACH (entry, list) {
        json_object *element = json_append_object(array);
        json_set_string(element, "what", entry.what);
        json_set_string(element, "reason", entry.reason);
        if (entry.is_minor)
            json_set_boolean(element, "minor", true);
    }
}

static void search_to_json(SearchEntries search, json_object *object) {
    json_object *array = json_set_array(object, "search");
    FOR_EACH (entry, search) {
        json_object *element = json_append_object(array);
        json_set_string(element, "source", entry.source);
        json_set_string(element, "path", entry.path);
        json_set_string(element, "outcome", entry.outcome);
    }
}

static void dependencies_to_json(Dependencies dependencies, json_object *array) {
    FOR_EACH (dependency, dependencies) {
        json_object *element = json_append_object(array);
        json_set_string(element, "name", dependency.name);
        json_set_string(element, "path", dependency.path);
        json_set_string(element, "parent", dependency.parent);
        json_set_string(element, "source", dependency.source);
    }
}

static void hint_to_json(Arena *arena, const Hint *hint, json_object *object) {
    json_set_string(object, "summary", show_home(arena, hint->summary));
    json_object *commands = json_set_array(object, "commands");
    json_object *actions = json_set_array(object, "actions");
    FOR_EACH (action, hint->actions) {
        /* A command is UTF-8 already, and its backslashes are the shell's: it is not escaped again. */
        json_object_array_add(commands, json_object_new_string(action_command(arena, &action)));
        action_to_json(arena, &action, json_append_object(actions));
    }
    json_object *sudo_commands = hint->needs_root ? json_set_array(object, "sudo_commands") : NULL;
    FOR_EACH (action, hint->actions)
        if (sudo_commands)
            json_object_array_add(sudo_commands, json_object_new_string(action_sudo_command(arena, &action)));
    json_object *dockerfile = hint->dockerfile.n > 0 ? json_set_array(object, "dockerfile") : NULL;
    FOR_EACH (line, hint->dockerfile)
        json_object_array_add(dockerfile, json_object_new_string(line));
    json_set_boolean(object, "needs_root", hint->needs_root);
    if (hint->needs_reboot)
        json_set_boolean(object, "needs_reboot", true);
    json_set_string(object, "run_in", hint->in_target ? "target" : "host");
    json_set_boolean(object, "verified", hint->verified);
}

static void finding_to_json(Arena *arena, const Finding *finding, json_object *object) {
    json_set_string(object, "code", cause_code(finding->cause));
    json_set_string(object, "severity", severity_names[finding->severity]);
    json_set_string(object, "library", finding->library);
    json_set_string(object, "subject", finding->subject);
    json_set_string(object, "summary", finding->summary);
    json_set_strings(object, "evidence", finding->evidence);
    json_set_strings(object, "needed_by", finding->needed_by);
    search_to_json(finding->search, object);
    if (finding->from_text)
        json_set_boolean(object, "from_text", true);
    if (finding->silenced)
        json_set_boolean(object, "silenced", true);
    if (finding->blocking)
        json_set_boolean(object, "blocking", true);
    json_object *hints = json_set_array(object, "hints");
    FOR_EACH (hint, finding->hints)
        hint_to_json(arena, &hint, json_append_object(hints));
}

static void rows_to_json(Rows rows, json_object *array) {
    FOR_EACH (row, rows) {
        json_object *element = json_append_object(array);
        json_set_string(element, "name", row.name);
        json_set_string(element, "status", standing_names[row.standing]);
        json_set_strings(element, "details", row.details);
        if (row.api != API_NONE)
            json_set_string(element, "api", api_name(row.api));
    }
}

static void software_to_json(SoftwareList list, json_object *array) {
    FOR_EACH (software, list) {
        json_object *element = json_append_object(array);
        json_set_string(element, "kind", software_kind_names[software.kind]);
        json_set_string(element, "name", software.name);
        json_set_string(element, "version", software.version);
        json_set_string(element, "path", software.path);
        json_set_string(element, "api", api_name(software.api));
        json_set_string(element, "release", software.release);
        json_set_string(element, "cudnn", software.cudnn);
        json_set_string(element, "nccl", software.nccl);
        json_set_strings(element, "used_by", software.users);
        json_set_string(element, "status", standing_names[software.standing]);
        json_set_string(element, "remark", software.remark);
    }
}

static void chains_to_json(Chains chains, json_object *array) {
    FOR_EACH (chain, chains) {
        json_object *element = json_append_object(array);
        json_set_string(element, "api", api_name(chain.api));
        json_set_string(element, "gpu", chain.gpu);
        json_set_string(element, "status", reach_names[chain.reach]);
        json_set_string(element, "driver", chain.driver);
        json_set_string(element, "path", chain.path);
    }
}

static void needs_to_json(HostNeeds needs, json_object *array) {
    FOR_EACH (need, needs) {
        json_object *element = json_append_object(array);
        json_set_string(element, "kind", need_names[need.kind]);
        json_set_string(element, "vendor", need.vendor);
        json_set_strings(element, "needed", need.needed);
        json_set_string(element, "needed_by", need.needed_by);
        json_set_strings(element, "here", need.here);
        json_set_string(element, "met", met_names[need.met]);
        json_set_string(element, "summary", need.summary);
        if (need.forward_compatibility)
            json_set_string(element, "forward_compatibility", need.forward_compatibility);
    }
}

static void symptoms_to_json(const Answer *answer, json_object *array) {
    FOR_EACH (symptom, answer->symptoms) {
        json_object *element = json_append_object(array);
        json_set_string(element, "kind", symptom_kind_name(symptom.kind));
        json_set_string(element, "library", symptom.library);
        json_set_string(element, "symbol", symptom.symbol);
        json_set_string(element, "text", symptom.text);
        json_set_boolean(element, "superseded", symptom.superseded);
    }
}

json_object *answer_to_json(Arena *arena, const Answer *answer) {
    json_object *object = json_object_new_object();
    if (answer->query) {
        json_set_string(object, "query", answer->query);
        json_set_string(object, "verdict", verdict_names[answer->verdict]);
        json_set_string(object, "path", answer->path);
        json_set_string(object, "real_path", answer->real_path);
    }
    if (answer->api != API_NONE)
        json_set_string(object, "api", api_name(answer->api));
    if (answer->viewpoint.n > 0)
        json_set_strings(object, "viewpoint", answer->viewpoint);
    if (answer->areas.n > 0) {
        rows_to_json(answer->areas, json_set_array(object, "areas"));
        rows_to_json(answer->overview, json_set_array(object, "overview"));
        software_to_json(answer->software, json_set_array(object, "software"));
    }
    if (answer->chains.n > 0)
        chains_to_json(answer->chains, json_set_array(object, "chains"));
    if (answer->needs.n > 0)
        needs_to_json(answer->needs, json_set_array(object, "needs"));
    if (answer->is_blank)
        json_set_boolean(object, "nothing_checked", true);
    if (answer->has_read_text)
        symptoms_to_json(answer, json_set_array(object, "symptoms"));
    json_object *findings = json_set_array(object, "findings");
    FOR_EACH (finding, answer->findings)
        finding_to_json(arena, &finding, json_append_object(findings));
    if (answer->query) {
        search_to_json(answer->search, object);
        dependencies_to_json(answer->dependencies, json_set_array(object, "dependencies"));
        dependencies_to_json(answer->opened_later, json_set_array(object, "opened_later"));
    }
    if (answer->query || answer->has_read_text)
        json_set_strings(object, "checked", answer->checked);
    unchecked_to_json(answer->unchecked, object);
    return object;
}
