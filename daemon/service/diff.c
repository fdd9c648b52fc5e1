/* The private method behind `gpulibctl diff`. The stream holds the names of the files, each ended by a NUL,
 * since a cluster has more than fit into a request. One snapshot is open at a time, and only its profile is
 * kept. */
#include <limits.h>
#include <sys/stat.h>

#include "base/path.h"
#include "compare/compare.h"
#include "compare/neutral.h"
#include "compare/setup.h"
#include "compare/verdicts.h"
#include "service/asking.h"
#include "service/bundle.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/snapshot-privacy.h"
#include "snapshot/archive.h"

/* The members of a context that make a point of view. A process's id and a root's path mean nothing on
 * another machine. */
static const struct {
    const char *member;
    const char *option;
    bool is_portable;
} views[] = {{"pid", "--pid"},
             {"root", "--root"},
             {"node", "--node"},
             {"unit", "--unit", true},
             {"container", "--container", true},
             {"program", "--for", true},
             {"architecture", "--arch", true}};

enum {
    FILES_BYTES_MAX = 16 << 20,
    THINGS_MAX = 64,
    WORKING_MAX = 1024,
};

/* What sides have in common that doctor and list do not tell apart. */
typedef struct Kind {
    const Profile *profile;
    const Profile *lacked; /* of what works on others; NULL until one of them has been asked */
} Kind;

/* A side, and what it takes to ask it more. */
typedef struct Party {
    Side side;
    Kind *kind;
    json_object *adopted; /* for this host: what its context has taken from the snapshot's, or NULL */
    Person person;
    size_t n_things; /* of Diff.things, that it has been asked about */
} Party;

typedef struct Diff {
    Call *call;
    TextPool pool;
    StringMap kinds; /* by survey_spelling() */
    Strings working; /* the APIs and libraries that work on any side */
    StringSet known_to_work;
    VEC(Party) parties;
    Strings things; /* of all snapshots so far, in neutral spelling */
    bool has_more_things;
    json_object *adopted;   /* the part of the snapshot's context that this host is asked with */
    PrivateNames own_names; /* of this host, if it is a side */
    const char *directory;  /* in which the last snapshot was taken, in neutral spelling; or NULL */
    json_object *unreadable;
} Diff;

/* One side while it is open. */
typedef struct Visit {
    Diff *diff;
    Party *party;
    Arena arena;
    Call call;
    Strings own_things;
    /* Of the question that is being asked. */
    const char *thing;
    bool is_own_thing;
    Strings lacked;
    Profile verdicts;
} Visit;

static void restart_deadline(const Call *call) {
    deadline_stop(call->deadline);
    deadline_resume(call->deadline);
}

static void visit_done(Visit *visit) {
    restart_deadline(&visit->call);
    snapshot_donep(&visit->call.snapshot);
    json_putp(&visit->call.parameters);
    arena_done(&visit->arena);
}

static void visit_init(Visit *visit, Diff *diff, Party *party) {
    *visit = (Visit){diff, party, .call = *diff->call};
    visit->call.arena = visit->verdicts.arena = &visit->arena;
    visit->call.parameters = json_object_new_object();
}

/* Returns NULL, or what is wrong with the file. */
static const char *visit_open_snapshot(Visit *visit) {
    Snapshot *snapshot = NULL;
    atomic_store(&visit->call.deadline->progress, visit->party->side.name);
    const char *problem = snapshot_read_file(&visit->arena, visit->party->side.name, &snapshot);
    if (problem)
        return problem;
    replay_enter(&visit->call, snapshot);
    visit->own_things = snapshot->things;
    visit->party->side.taken = snapshot->taken;
    return NULL;
}

/* The call's point of view, as a command line has it. */
static Strings options_of(Arena *arena, const Call *call) {
    json_object *context = json_member(call->parameters, "context");
    Strings words = {0};
    FOR_ROWS (view, views) {
        json_object *member = json_member(context, view->member);
        if (!member)
            continue;
        VEC_PUSH(arena, words, view->option);
        VEC_PUSH(arena, words,
                 json_member_bytes(arena, context, view->member) ?: arena_strdup(arena, json_format(member)));
    }
    return words;
}

static const char *viewpoint_of(const Call *call, const Inquiry *inquiry, Person person) {
    Arena *arena = call->arena;
    Strings words = options_of(arena, call);
    for (size_t i = 1; i < words.n; i += 2)
        words.items[i] =
            streq(words.items[i - 1], "--pid") ? "N" : neutral_text(arena, person, words.items[i]);
    const char *who = host_options(inquiry->host)->caller == 0 ? "root" : "a user";
    return words.n > 0 ? arena_printf(arena, "%s with %s", who, strings_join(arena, words, " ")) : who;
}

static void learn_person(const Visit *visit, const Inquiry *inquiry) {
    TextPool *pool = &visit->diff->pool;
    /* A snapshot leaves in a name that is also a word of the system's. Beside this host, it has to go. */
    PrivateNames names = visit->call.snapshot ? kept_names(&visit->call) : (PrivateNames){0};
    FOR_EACH (name, visit->diff->own_names)
        VEC_PUSH(inquiry->arena, names, name);
    person_add_names(inquiry->host, names);
    Person person = person_of(inquiry);
    Person *kept = &visit->party->person;
    *kept = (Person){text_pool_intern(pool, person.home)};
    FOR_EACH (name, person.names)
        VEC_PUSH(pool->arena, kept->names, (PrivateName){text_pool_intern(pool, name.name), name.stand_in});
}

static Kind *add_kind(Diff *diff, const char *spelling, const Profile *profile) {
    Arena *arena = diff->pool.arena;
    Kind *kind = ARENA_NEW(arena, Kind, profile_intern(&diff->pool, profile));
    string_map_put(arena, &diff->kinds, arena_strdup(arena, spelling), kind);
    Strings names = names_that_work(profile->arena, kind->profile);
    FOR_EACH (name, names)
        if (diff->working.n < WORKING_MAX && string_set_add(arena, &diff->known_to_work, name))
            VEC_PUSH(arena, diff->working, name);
    return kind;
}

static json_object *read_profile(Call *call, const Inquiry *inquiry, const void *data) {
    const Visit *visit = data;
    Diff *diff = visit->diff;
    learn_person(visit, inquiry);
    Answer survey = doctor_with_memory(call, inquiry);
    call->obstacle = survey.obstacle;
    if (survey.obstacle.kind)
        return json_object_new_object();

    survey.is_incomplete |= host_blind_spots(inquiry->host).n > 0;
    Profile profile = profile_of_setup(inquiry, &survey);
    profile_survey(inquiry, &survey, &profile);
    const char *spelling = survey_spelling(inquiry, &survey, &profile);
    Kind *kind = string_map_get(&diff->kinds, spelling);
    if (!kind) {
        profile_verdicts(with_new_deadline(call, inquiry), &survey, &profile);
        kind = add_kind(diff, spelling, &profile);
    }

    Party *party = visit->party;
    party->side.viewpoint = text_pool_intern(&diff->pool, viewpoint_of(call, inquiry, party->person));
    party->kind = kind;
    VEC_PUSH(diff->pool.arena, party->side.profiles, kind->profile);
    return json_object_new_object();
}

/* Returns NULL, or why the side has no profile. */
static const char *visit_survey(Visit *visit) {
    _cleanup_(json_putp) json_object *reply = answer_question(&visit->call, NULL, read_profile, visit);
    if (!json_member(reply, "error"))
        return NULL;
    json_object *parameters = json_member(reply, "parameters");
    FOR_STRINGS (key, STRINGS("reason", "limit"))
        if (json_member(parameters, key))
            return json_member_bytes(&visit->arena, parameters, key) ?: "it gives no answer";
    return "its point of view is not valid";
}

static json_object *judge_thing(Call *call, const Inquiry *inquiry, const void *data) {
    Visit *visit = (Visit *)data;
    person_add_names(inquiry->host, visit->party->person.names);
    Answer answer = why_with_memory(call, inquiry);
    /* A snapshot that was not asked about it may lack what would have made it work. */
    bool may_be_wrong = !visit->is_own_thing &&
                        (host_blind_spots(inquiry->host).n > 0 || path_has_stand_in(inquiry->question.name));
    Property verdict = verdict_property(inquiry, &answer, TOPIC_THING_VERDICT, visit->thing);
    if (!may_be_wrong || streq_ptr(verdict.value, WORKS))
        profile_add(&visit->verdicts, verdict);
    return json_object_new_object();
}

static const char *thing_key(Visit *visit, const char *thing) {
    return api_named(thing) ? api_facts(api_named(thing))->names[0]
                            : neutral_text(&visit->arena, visit->party->person, thing);
}

/* On this host, a relative path that leads nowhere counts from where the snapshot was taken. */
static const char *path_on_side(Visit *visit, const char *neutral) {
    Arena *arena = &visit->arena;
    const Party *party = visit->party;
    const char *path = personal_path(arena, party->person, neutral);
    if (!party->side.is_this_host || !visit->diff->directory || !has_slash(path) || path_is_absolute(path))
        return path;
    const char *own =
        json_member_bytes(arena, json_member(visit->diff->call->parameters, "context"), "directory");
    struct stat status;
    if (own && lstat(path_join(arena, own, path), &status) == 0)
        return path;
    return path_join(arena, personal_path(arena, party->person, visit->diff->directory),
                     starts_with(path, "./") ?: path);
}

static void learn_things(Visit *visit) {
    Diff *diff = visit->diff;
    diff->has_more_things |= visit->own_things.n > THINGS_MAX;
    visit->own_things.n = MIN(visit->own_things.n, THINGS_MAX);
    FOR_EACH (thing, visit->own_things) {
        const char *key = thing_key(visit, thing);
        if (!*thing || strlen(thing) >= PATH_MAX || strings_contain(diff->things, key))
            continue;
        if (diff->things.n < THINGS_MAX)
            VEC_PUSH(diff->pool.arena, diff->things, arena_strdup(diff->pool.arena, key));
        else
            diff->has_more_things = true;
    }
}

/* Each that it has not been asked about yet. What gets no answer is unknown. */
static void visit_things(Visit *visit, bool is_open) {
    Diff *diff = visit->diff;
    Party *party = visit->party;
    for (; party->n_things < diff->things.n; party->n_things++) {
        visit->thing = diff->things.items[party->n_things];
        const char *own = NULL;
        for (size_t i = 0; i < MIN(visit->own_things.n, THINGS_MAX) && !own; i++)
            if (streq(thing_key(visit, visit->own_things.items[i]), visit->thing))
                own = visit->own_things.items[i];
        visit->is_own_thing = own;
        restart_deadline(&visit->call);
        if (is_open)
            json_object_put(
                answer_question(&visit->call, own ?: path_on_side(visit, visit->thing), judge_thing, visit));
        profile_set(&visit->verdicts, TOPIC_THING_VERDICT, visit->thing, NULL);
    }
    if (visit->verdicts.properties.n > 0)
        VEC_PUSH(diff->pool.arena, party->side.profiles, profile_intern(&diff->pool, &visit->verdicts));
}

static void add_unreadable(Diff *diff, const char *name, const char *problem) {
    json_object *element = json_append_object(diff->unreadable);
    json_set_string(element, "name", name);
    json_set_string(element, "reason",
                    starts_with(problem, arena_printf(diff->pool.arena, "%s: ", name)) ?: problem);
}

/* This host is asked as the snapshot was, unless the caller says how. */
static void adopt_viewpoint(Visit *visit) {
    const char *directory = json_member_bytes(&visit->arena, visit->call.snapshot->context, "directory");
    if (directory)
        visit->diff->directory = text_pool_intern(
            &visit->diff->pool, neutral_text(&visit->arena, visit->party->person, directory));

    json_object *own = json_member(visit->diff->call->parameters, "context");
    FOR_ROWS (view, views)
        if (json_member(own, view->member))
            return;
    FOR_ROWS (view, views) {
        const char *value = json_member_bytes(&visit->arena, visit->call.snapshot->context, view->member);
        if (value && view->is_portable)
            json_set_string(visit->diff->adopted, view->member,
                            neutral_text(&visit->arena, visit->party->person, value));
    }
}

static void add_snapshot(Diff *diff, const char *file) {
    Party party = {{file}};
    _cleanup_(visit_done) Visit visit;
    visit_init(&visit, diff, &party);
    const char *problem = visit_open_snapshot(&visit) ?: visit_survey(&visit);
    if (problem) {
        add_unreadable(diff, file, problem);
        return;
    }
    adopt_viewpoint(&visit);
    learn_things(&visit);
    visit_things(&visit, true);
    VEC_PUSH(diff->pool.arena, diff->parties, party);
}

static json_object *meet_person(Call *call, const Inquiry *inquiry, const void *data) {
    (void)call;
    learn_person(data, inquiry);
    return json_object_new_object();
}

static void set_own_context(Visit *visit, json_object *adopted) {
    json_object *context = NULL;
    json_object_deep_copy(json_member(visit->diff->call->parameters, "context"), &context, NULL);
    FOR_ROWS (view, views) {
        const char *value = json_member_bytes(&visit->arena, adopted, view->member);
        if (value && context)
            json_set_string(context, view->member, path_on_side(visit, value));
    }
    json_object_object_add(visit->call.parameters, "context", context);
    visit->party->adopted = adopted;
    visit->call.invalid = NULL;
    visit->call.obstacle = (Obstacle){0};
}

static void add_this_host(Diff *diff) {
    Party party = {{"this host", true, time(NULL)}};
    _cleanup_(visit_done) Visit visit;
    visit_init(&visit, diff, &party);
    set_own_context(&visit, NULL);
    bool adopts = json_object_object_length(diff->adopted) > 0;
    if (adopts)
        json_object_put(answer_question(&visit.call, NULL, meet_person, &visit));
    set_own_context(&visit, diff->adopted);
    const char *problem = visit_survey(&visit);
    /* The program or the unit may be one that this host lacks. The answer tells both points of view. */
    if (problem && adopts) {
        set_own_context(&visit, NULL);
        problem = visit_survey(&visit);
    }
    if (problem) {
        add_unreadable(diff, party.side.name, problem);
        return;
    }
    party.side.options = options_of(diff->pool.arena, &visit.call);
    visit_things(&visit, true);
    VEC_PUSH(diff->pool.arena, diff->parties, party);
}

static json_object *judge_lacked(Call *call, const Inquiry *inquiry, const void *data) {
    (void)call;
    const Visit *visit = data;
    Kind *kind = visit->party->kind;
    person_add_names(inquiry->host, visit->party->person.names);
    Profile profile = {inquiry->arena};
    profile_lacked(inquiry, visit->lacked, kind->profile->is_unseen[TOPIC_LIBRARY], &profile);
    kind->lacked = profile_intern(&visit->diff->pool, &profile);
    return json_object_new_object();
}

/* A pipe cannot be read again. */
static bool visit_reopen(Visit *visit) {
    const Side *side = &visit->party->side;
    struct stat status;
    if (side->is_this_host)
        set_own_context(visit, visit->party->adopted);
    return side->is_this_host ||
           (stat(side->name, &status) == 0 && S_ISREG(status.st_mode) && !visit_open_snapshot(visit));
}

/* About the things and libraries that only other sides have shown. */
static void revisit(Diff *diff, Party *party) {
    _cleanup_(visit_done) Visit visit;
    visit_init(&visit, diff, party);
    Kind *kind = party->kind;
    if (!kind->lacked) {
        visit.lacked = names_lacked(&visit.arena, kind->profile, diff->working);
        kind->lacked = visit.lacked.n > 0 ? NULL : ARENA_NEW(diff->pool.arena, Profile, diff->pool.arena);
    }
    bool is_open = (visit.lacked.n > 0 || party->n_things < diff->things.n) && visit_reopen(&visit);
    if (is_open && visit.lacked.n > 0)
        json_object_put(answer_question(&visit.call, NULL, judge_lacked, &visit));
    visit_things(&visit, is_open);
}

static Sides complete_sides(Diff *diff) {
    for (size_t i = 0; i < diff->parties.n; i++)
        revisit(diff, &diff->parties.items[i]);
    Sides sides = {0};
    FOR_EACH (party, diff->parties) {
        if (party.kind->lacked)
            VEC_PUSH(diff->pool.arena, party.side.profiles, party.kind->lacked);
        VEC_PUSH(diff->pool.arena, sides, party.side);
    }
    return sides;
}

static Strings read_file_names(Call *call) {
    Span names =
        bundled_end(call->arena, 0, call_integer(call, "files_bytes", FILES_BYTES_MAX), FILES_BYTES_MAX);
    Strings files = {0};
    for (const char *name; (name = span_string(names, 0)); names = span_from(names, strlen(name) + 1))
        VEC_PUSH(call->arena, files, name);
    return files;
}

json_object *method_diff(Call *call) {
    Strings files = read_file_names(call);
    if (call->invalid)
        return call_invalid_parameter(call);

    json_object *parameters = json_object_new_object();
    _cleanup_(json_putp) json_object *adopted = json_object_new_object();
    Diff diff = {
        call, {call->arena}, .adopted = adopted, .unreadable = json_set_array(parameters, "unreadable")};
    if (files.n == 1)
        diff.own_names = private_names_from_json(call->arena, json_member(call->parameters, "names"));
    FOR_EACH (file, files)
        add_snapshot(&diff, file);
    if (files.n == 1 && diff.parties.n == 1)
        add_this_host(&diff);

    Comparison comparison = compare(call->arena, complete_sides(&diff));
    comparison.is_cut |= diff.has_more_things;
    comparison_to_json(call->arena, &comparison, parameters);
    return varlink_reply(parameters);
}
