#include "service/visit.h"

#include "ask/package.h"
#include "ask/visit.h"
#include "service/asking.h"
#include "service/methods.h"
#include "service/replay.h"

static json_object *answer_there(Call *call, const Inquiry *there, const void *data) {
    (void)data;
    Visit *visit = call->visit;
    const Inquiry *inquiry = visit_inquiry(visit, there);
    bool is_doctor = !visit->here->question.name;
    Answer answer = {0};
    if (!visit->name)
        answer = doctor_with_memory(call, inquiry);
    else if (!visit_cannot_start_python(visit, inquiry, &answer))
        answer = visit->is_environment ? why_environment(inquiry) : why_with_memory(call, inquiry);
    if (visit->is_hopeful && visit_was_too_hopeful(visit, &answer)) {
        visit->is_hopeful = false;
        return json_object_new_object();
    }
    if (!visit->name && !is_doctor)
        visit_judge_image(visit, &answer);
    else if (!visit->root)
        visit_judge_thing(visit, inquiry, &answer);
    visit_describe(visit, inquiry, &answer);
    if (is_doctor)
        return doctors_reply(call, inquiry, &answer);

    call->obstacle = answer.obstacle;
    visit_finish(visit, inquiry, &answer);
    json_object *parameters = answer_to_json(call->arena, &answer);
    json_object *travelled = json_set_object(parameters, "travelled");
    json_set_strings(travelled, "trees", visit->luggage ? visit->luggage->trees : (Strings){0});
    json_set_strings(travelled, "files",
                     visit->luggage ? visit->luggage->files : strings_of_one(call->arena, visit->root));
    return parameters;
}

static json_object *bad_target(const char *reason) {
    return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason", reason);
}

/* Of the snapshot's own point of view, a process or a service is kept. Its image and its program are not what
 * is asked about. */
static json_object *enter_snapshot(Call *call, const char *path, const Visit *visit) {
    json_object *given = json_object_new_object();
    json_set_string(given, "snapshot", path);
    json_object_object_add(call->parameters, "context", given);
    json_object *error = replay_begin(call);
    if (error)
        return error;

    json_object *context = json_member(call->parameters, "context");
    const Architecture *architecture = visit->here->question.architecture;
    if (architecture || !visit_is_empty(visit))
        json_set_string(context, "architecture", architecture ? architecture->name : NULL);
    if (visit_is_empty(visit))
        return NULL;
    json_object_object_del(context, "python_pid");
    FOR_STRINGS (key, visit->root ? STRINGS("pid", "unit", "container", "node") : NULL)
        json_object_object_del(context, key);
    json_set_string(context, "program", visit->program);
    json_set_string(context, "root", visit->root);
    return NULL;
}

static bool is_visit(const Call *call) {
    return json_member(json_member(call->parameters, "context"), "on");
}

static json_object *answer_visit(Call *call, const char *name) {
    json_object *given = json_member(call->parameters, "context");
    const char *path = call_string(call, given, "on", true);
    json_object_object_del(given, "on");
    Context context = call_context(call);
    if (context.pid || context.unit || context.container || context.node || call->snapshot ||
        (!name && !context.question.root))
        call->invalid = call->invalid ?: "on";
    if (call->invalid)
        return call_invalid_parameter(call);
    if (!call->peer->is_owner)
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "a snapshot");

    _cleanup_(host_closep) Host *here = NULL;
    HostOptions options = host_options_for(call, &context);
    int r = host_new(call->arena, &options, &here);
    if (r < 0)
        return varlink_error(GPULIB_INTERFACE ".Failed", "reason", strerror(-r));
    Visit *visit = ARENA_NEW(call->arena, Visit, .name = name);
    context.question.name = name;
    const char *problem = visit_find(here, context.question, visit);
    json_object *error = problem ? bad_target(problem) : enter_snapshot(call, path, visit);
    if (error)
        return error;

    if (visit_is_empty(visit))
        return method_why(call);
    call->visit = visit;
    json_object *reply = answer_question(call, visit->name, answer_there, NULL);
    if (!visit->is_hopeful) {
        json_object_put(reply);
        reply = answer_question(call, visit->name, answer_there, NULL);
    }
    /* What is left is told as the snapshot's point of view. */
    FOR_STRINGS (key, STRINGS("root", "program", "architecture"))
        json_object_object_del(json_member(call->parameters, "context"), key);
    return reply;
}

json_object *method_why_anywhere(Call *call) {
    return is_visit(call) ? answer_visit(call, call_string(call, call->parameters, "name", true))
                          : method_why(call);
}

json_object *method_doctor_anywhere(Call *call) {
    return is_visit(call) ? answer_visit(call, NULL) : method_doctor(call);
}
