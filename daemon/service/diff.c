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
typedef struct OpenSide {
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
} OpenSide;

static void restart_deadline(const Call *call) {
    deadline_stop(call->deadline);
    deadline_resume(call->deadline);
}

static void side_done(OpenSide *opened) {
    restart_deadline(&opened->call);
    snapshot_donep(&opened->call.snapshot);
    json_putp(&opened->call.parameters);
    arena_done(&opened->arena);
}

static void side_init(OpenSide *opened, Diff *diff, Party *party) {
    *opened = (OpenSide){diff, party, .call = *diff->call};
    opened->call.arena = opened->verdicts.arena = &opened->arena;
    opened->call.parameters = json_object_new_object();
}

/* Returns NULL, or what is wrong with the file. */
static const char *side_open_snapshot(OpenSide *opened) {
    Snapshot *snapshot = NULL;
    atomic_store(&opened->call.deadline->progress, opened->party->side.name);
    const char *problem = snapshot_read_file(&opened->arena, opened->party->side.name, &snapshot);
    if (problem)
        return problem;
    replay_enter(&opened->call, snapshot);
    opened->own_things = snapshot->things;
    opened->party->side.taken = snapshot->taken;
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

static void learn_person(const OpenSide *opened, const Inquiry *inquiry) {
    TextPool *pool = &opened->diff->pool;
    /* A snapshot leaves in a name that is also a word of the system's. Beside this host, it has to go. */
    PrivateNames names = opened->call.snapshot ? kept_names(&opened->call) : (PrivateNames){0};
    FOR_EACH (name, opened->diff->own_names)
        VEC_PUSH(inquiry->arena, names, name);
    person_add_names(inquiry->host, names);
    Person person = person_of(inquiry);
    Person *kept = &opened->party->person;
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
    const OpenSide *opened = data;
    Diff *diff = opened->diff;
    learn_person(opened, inquiry);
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

    Party *party = opened->party;
    party->side.viewpoint = text_pool_intern(&diff->pool, viewpoint_of(call, inquiry, party->person));
    party->kind = kind;
    VEC_PUSH(diff->pool.arena, party->side.profiles, kind->profile);
    return json_object_new_object();
}

/* Returns NULL, or why the side has no profile. */
static const char *side_survey(OpenSide *opened) {
    _cleanup_(json_putp) json_object *reply = answer_question(&opened->call, NULL, read_profile, opened);
    if (!json_member(reply, "error"))
        return NULL;
    json_object *parameters = json_member(reply, "parameters");
    FOR_STRINGS (key, STRINGS("reason", "limit"))
        if (json_member(parameters, key))
            return json_member_bytes(&opened->arena, parameters, key) ?: "it gives no answer";
    return "its point of view is not valid";
}

static json_object *judge_thing(Call *call, const Inquiry *inquiry, const void *data) {
    OpenSide *opened = (OpenSide *)data;
    person_add_names(inquiry->host, opened->party->person.names);
    Answer answer = why_with_memory(call, inquiry);
    /* A snapshot that was not asked about it may lack what would have made it work. */
    bool may_be_wrong = !opened->is_own_thing &&
                        (host_blind_spots(inquiry->host).n > 0 || path_has_stand_in(inquiry->question.name));
    Property verdict = verdict_property(inquiry, &answer, TOPIC_THING_VERDICT, opened->thing);
    if (!may_be_wrong || streq_ptr(verdict.value, WORKS))
        profile_add(&opened->verdicts, verdict);
    return json_object_new_object();
}

static const char *thing_key(OpenSide *opened, const char *thing) {
    return api_named(thing) ? api_facts(api_named(thing))->names[0]
                            : neutral_text(&opened->arena, opened->party->person, thing);
}

/* On this host, a relative path that leads nowhere counts from where the snapshot was taken. */
static const char *path_on_side(OpenSide *opened, const char *neutral) {
    Arena *arena = &opened->arena;
    const Party *party = opened->party;
    const char *path = personal_path(arena, party->person, neutral);
    if (!party->side.is_this_host || !opened->diff->directory || !has_slash(path) || path_is_absolute(path))
        return path;
    const char *own =
        json_member_bytes(arena, json_member(opened->diff->call->parameters, "context"), "directory");
    struct stat status;
    if (own && lstat(path_join(arena, own, path), &status) == 0)
        return path;
    return path_join(arena, personal_path(arena, party->person, opened->diff->directory),
                     starts_with(path, "./") ?: path);
}

static void learn_things(OpenSide *opened) {
    Diff *diff = opened->diff;
    diff->has_more_things |= opened->own_things.n > THINGS_MAX;
    opened->own_things.n = MIN(opened->own_things.n, THINGS_MAX);
    FOR_EACH (thing, opened->own_things) {
        const char *key = thing_key(opened, thing);
        if (!*thing || strlen(thing) >= PATH_MAX || strings_contain(diff->things, key))
            continue;
        if (diff->things.n < THINGS_MAX)
            VEC_PUSH(diff->pool.arena, diff->things, arena_strdup(diff->pool.arena, key));
        else
            diff->has_more_things = true;
    }
}

/* Each that it has not been asked about yet. What gets no answer is unknown. */
static void side_judge_things(OpenSide *opened, bool is_open) {
    Diff *diff = opened->diff;
    Party *party = opened->party;
    for (; party->n_things < diff->things.n; party->n_things++) {
        opened->thing = diff->things.items[party->n_things];
        const char *own = NULL;
        for (size_t i = 0; i < MIN(opened->own_things.n, THINGS_MAX) && !own; i++)
            if (streq(thing_key(opened, opened->own_things.items[i]), opened->thing))
                own = opened->own_things.items[i];
        opened->is_own_thing = own;
        restart_deadline(&opened->call);
        if (is_open)
            json_object_put(answer_question(&opened->call, own ?: path_on_side(opened, opened->thing),
                                            judge_thing, opened));
        profile_set(&opened->verdicts, TOPIC_THING_VERDICT, opened->thing, NULL);
    }
    if (opened->verdicts.properties.n > 0)
        VEC_PUSH(diff->pool.arena, party->side.profiles, profile_intern(&diff->pool, &opened->verdicts));
}

static void add_unreadable(Diff *diff, const char *name, const char *problem) {
    json_object *element = json_append_object(diff->unreadable);
    json_set_string(element, "name", name);
    json_set_string(element, "reason",
                    starts_with(problem, arena_printf(diff->pool.arena, "%s: ", name)) ?: problem);
}

/* This host is asked as the snapshot was, unless the caller says how. */
static void adopt_viewpoint(OpenSide *opened) {
    const char *directory = json_member_bytes(&opened->arena, opened->call.snapshot->context, "directory");
    if (directory)
        opened->diff->directory = text_pool_intern(
            &opened->diff->pool, neutral_text(&opened->arena, opened->party->person, directory));

    json_object *own = json_member(opened->diff->call->parameters, "context");
    FOR_ROWS (view, views)
        if (json_member(own, view->member))
            return;
    FOR_ROWS (view, views) {
        const char *value = json_member_bytes(&opened->arena, opened->call.snapshot->context, view->member);
        if (value && view->is_portable)
            json_set_string(opened->diff->adopted, view->member,
                            neutral_text(&opened->arena, opened->party->person, value));
    }
}

static void add_snapshot(Diff *diff, const char *file) {
    Party party = {{file}};
    _cleanup_(side_done) OpenSide opened;
    side_init(&opened, diff, &party);
    const char *problem = side_open_snapshot(&opened) ?: side_survey(&opened);
    if (problem) {
        add_unreadable(diff, file, problem);
        return;
    }
    adopt_viewpoint(&opened);
    learn_things(&opened);
    side_judge_things(&opened, true);
    VEC_PUSH(diff->pool.arena, diff->parties, party);
}

static json_object *meet_person(Call *call, const Inquiry *inquiry, const void *data) {
    (void)call;
    learn_person(data, inquiry);
    return json_object_new_object();
}

static void set_own_context(OpenSide *opened, json_object *adopted) {
    json_object *context = NULL;
    json_object_deep_copy(json_member(opened->diff->call->parameters, "context"), &context, NULL);
    FOR_ROWS (view, views) {
        const char *value = json_member_bytes(&opened->arena, adopted, view->member);
        if (value && context)
            json_set_string(context, view->member, path_on_side(opened, value));
    }
    json_object_object_add(opened->call.parameters, "context", context);
    opened->party->adopted = adopted;
    opened->call.invalid = NULL;
    opened->call.obstacle = (Obstacle){0};
}

static void add_this_host(Diff *diff) {
    Party party = {{"this host", true, time(NULL)}};
    _cleanup_(side_done) OpenSide opened;
    side_init(&opened, diff, &party);
    set_own_context(&opened, NULL);
    bool adopts = json_object_object_length(diff->adopted) > 0;
    if (adopts)
        json_object_put(answer_question(&opened.call, NULL, meet_person, &opened));
    set_own_context(&opened, diff->adopted);
    const char *problem = side_survey(&opened);
    /* The program or the unit may be one that this host lacks. The answer tells both points of view. */
    if (problem && adopts) {
        set_own_context(&opened, NULL);
        problem = side_survey(&opened);
    }
    if (problem) {
        add_unreadable(diff, party.side.name, problem);
        return;
    }
    party.side.options = options_of(diff->pool.arena, &opened.call);
    side_judge_things(&opened, true);
    VEC_PUSH(diff->pool.arena, diff->parties, party);
}

static json_object *judge_lacked(Call *call, const Inquiry *inquiry, const void *data) {
    (void)call;
    const OpenSide *opened = data;
    Kind *kind = opened->party->kind;
    person_add_names(inquiry->host, opened->party->person.names);
    Profile profile = {inquiry->arena};
    profile_lacked(inquiry, opened->lacked, kind->profile->is_unseen[TOPIC_LIBRARY], &profile);
    kind->lacked = profile_intern(&opened->diff->pool, &profile);
    return json_object_new_object();
}

/* A pipe cannot be read again. */
static bool side_reopen(OpenSide *opened) {
    const Side *side = &opened->party->side;
    struct stat status;
    if (side->is_this_host)
        set_own_context(opened, opened->party->adopted);
    return side->is_this_host ||
           (stat(side->name, &status) == 0 && S_ISREG(status.st_mode) && !side_open_snapshot(opened));
}

/* About the things and libraries that only other sides have shown. */
static void ask_again(Diff *diff, Party *party) {
    _cleanup_(side_done) OpenSide opened;
    side_init(&opened, diff, party);
    Kind *kind = party->kind;
    if (!kind->lacked) {
        opened.lacked = names_lacked(&opened.arena, kind->profile, diff->working);
        kind->lacked = opened.lacked.n > 0 ? NULL : ARENA_NEW(diff->pool.arena, Profile, diff->pool.arena);
    }
    bool is_open = (opened.lacked.n > 0 || party->n_things < diff->things.n) && side_reopen(&opened);
    if (is_open && opened.lacked.n > 0)
        json_object_put(answer_question(&opened.call, NULL, judge_lacked, &opened));
    side_judge_things(&opened, is_open);
}

static Sides complete_sides(Diff *diff) {
    for (size_t i = 0; i < diff->parties.n; i++)
        ask_again(diff, &diff->parties.items[i]);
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
