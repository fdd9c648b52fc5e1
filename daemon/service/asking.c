#include "service/asking.h"

#include "ask/visit.h"
#include "base/process-info.h"
#include "base/times.h"
#include "host/error-words.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/root.h"
#include "service/service.h"
#include "snapshot/disk.h"
#include "target/mounted-host.h"

enum {
    LIST_BYTES_MAX = 4096,
    SEARCHED_DIRECTORIES_MAX = 32,
    PRELOADS_MAX = 4,
};

json_object *obstacle_error(Obstacle obstacle) {
    if (obstacle.kind == OBSTACLE_BAD_PROGRAM)
        return varlink_error(GPULIB_INTERFACE ".BadProgram", "reason", obstacle.detail);
    if (obstacle.kind == OBSTACLE_TOO_MANY_OBJECTS)
        return varlink_error(GPULIB_INTERFACE ".LimitExceeded", "limit",
                             "4096 objects or 200000 searched paths in one dependency graph");
    return NULL;
}

static json_object *objection(const Call *call, const Inquiry *inquiry) {
    if (host_refusal(inquiry->host))
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", host_refusal(inquiry->host));
    /* The answer may have been cut short, and a private instance has more time. */
    if (call->service && host_is_out_of_time(inquiry->host))
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "more time than the service can spare");
    return obstacle_error(call->obstacle);
}

HostOptions host_options_for(const Call *call, const Context *context) {
    HostOptions options = {
        .root = "/",
        .directory = context->directory,
        .caller = call->peer->credentials.uid,
        .caller_group = call->peer->credentials.gid,
        .public_only = !call->peer->is_owner,
        .mounts = call->service ? &call->service->live.monitor.mounts : NULL,
        .progress = call->deadline ? &call->deadline->progress : NULL,
        .deadline = milliseconds_monotonic() +
                    (call->service ? SERVICE_DEADLINE_MILLISECONDS : SOFT_DEADLINE_MILLISECONDS),
        .disk = call_disk(call, NULL),
    };
    HostFacts facts;
    if (call->snapshot && snapshot_facts(call->snapshot, call->arena, &facts)) {
        options.caller = facts.self.user;
        options.caller_group = facts.self.groups.items[0];
    }
    if (!options.directory && call->peer->is_owner && !call->snapshot)
        options.directory = own_directory(call->arena);
    return options;
}

/* Each entry multiplies the work in the loop, so a long list is left to a private instance. */
static void refuse_long_list(const Inquiry *inquiry, const char *variable, const char *separators,
                             size_t entries_max) {
    const char *list = environment_get(inquiry->question.environment, variable);
    if (list &&
        (strlen(list) > LIST_BYTES_MAX || text_words(inquiry->arena, list, separators).n > entries_max))
        host_refuse(inquiry->host, variable);
}

static const Inquiry *begin(Call *call, Host *host, Context *context) {
    const Service *service = call->service;
    call->configuration = service ? service->configuration
                                  : configuration_load(call->arena, call->options, call_disk(call, NULL));
    context->question.extra_directories = call->configuration.extra_directories;
    call->question = context->question;
    const Inquiry *inquiry = inquiry_begin(host, context->question);
    if (call->peer->is_owner)
        return inquiry;

    if (context->mount_namespace &&
        !(service && streq_ptr(context->mount_namespace, service->host_namespace)))
        host_refuse(host, "the caller's mount namespace");
    refuse_long_list(inquiry, "LD_LIBRARY_PATH", ":;", SEARCHED_DIRECTORIES_MAX);
    refuse_long_list(inquiry, "LD_PRELOAD", " :", PRELOADS_MAX);
    inquiry_refuse_named_paths(inquiry, service ? service->live.monitor.units.spellings : (Strings){0});
    return inquiry;
}

static const char *find_target(const Call *call, Context *context, HostOptions *options, Host **ret_callers) {
    int r = host_new(call->arena, options, ret_callers);
    if (r < 0)
        return strerror(-r);
    Host *own = context->question.callers_host = *ret_callers;

    Target *target = ARENA_NEW(call->arena, Target, .title = NULL);
    Environment callers = context->question.environment;
    const char *problem = context->pid    ? target_of_process(own, context->pid, target)
                          : context->unit ? target_of_unit(own, context->unit, callers, target)
                                          : target_of_container(own, context->container, callers, target);
    if (problem)
        return problem;
    context->question.target = target;
    target_adjust_host(target, own, options);
    return NULL;
}

/* Returns NULL, or the error that takes the answer's place. */
static json_object *open_host(const Call *call, Context *context, Root *ret_root, Host **ret_callers,
                              Host **ret) {
    const char *root = context->question.root;
    bool has_target = context->pid || context->unit || context->container;
    if (!call->peer->is_owner && (root || has_target || context->node))
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "another point of view");

    HostOptions options = host_options_for(call, context);
    const char *problem = has_target ? find_target(call, context, &options, ret_callers) : NULL;
    if (context->node)
        problem = mounted_host_adjust(call->arena, context->node, &options);
    if (root)
        problem = root_enter(call, &context->question, &options, ret_root);
    if (problem)
        return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason", problem);

    int r = host_new(call->arena, &options, ret);
    /* The host of a snapshot has nothing to be closed. */
    if (r == 0 && call->visit && visit_arrive(call->visit, *ret, &options, &context->question))
        r = host_new(call->arena, &options, ret);
    if (r < 0 && options.foreign)
        return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason",
                             arena_printf(call->arena, "%s: %s", options.root, error_words(-r)));
    return r < 0 ? varlink_error(GPULIB_INTERFACE ".Failed", "reason", strerror(-r)) : NULL;
}

const Inquiry *with_new_deadline(const Call *call, const Inquiry *inquiry) {
    deadline_stop(call->deadline);
    deadline_resume(call->deadline);
    host_set_deadline(inquiry->host, milliseconds_monotonic() + SOFT_DEADLINE_MILLISECONDS);
    return inquiry;
}

json_object *answer_question(Call *call, const char *name, Answerer *answerer, const void *data) {
    Context context = call_context(call);
    context.question.name = name;
    if (call->invalid)
        return replay_damaged_context(call) ?: call_invalid_parameter(call);

    _cleanup_(root_done) Root root = {0};
    _cleanup_(host_closep) Host *host = NULL;
    _cleanup_(host_closep) Host *callers_host = NULL;
    json_object *error = open_host(call, &context, &root, &callers_host, &host);
    if (error)
        return error;

    call->callers_host = callers_host;
    if (!context.question.root)
        kernel_log_set_source(host, kernel_log_for_call, call);
    const Inquiry *inquiry = begin(call, host, &context);
    _cleanup_(json_putp) json_object *parameters = host_refusal(host) ? NULL : answerer(call, inquiry, data);
    error = objection(call, inquiry);
    if (error)
        return error;
    /* No time stamp tells when a read error has passed. */
    if (call->service && host_blind_spots(host).n == 0)
        call->footprint = footprint_take(host);
    return call_reply(call, json_object_get(parameters));
}
