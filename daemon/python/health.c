/* Faults of an environment as a whole, and what its owner means for a repair. */
#include "answer/finding.h"
#include "base/path.h"
#include "inquiry/python-view.h"
#include "python/commands.h"
#include "python/findings.h"

static void check_site(Inquiry *inquiry, const char *site, Answer *answer) {
    Arena *arena = inquiry->arena;
    const Node *directory = host_directory(inquiry->host, site);
    if (host_can_list(inquiry->host, directory))
        return;
    unchecked_add(arena, &answer->unchecked, arena_printf(arena, "the packages in %s", site),
                  "it cannot be read");
    if (inquiry->question.target || !inquiry->python->is_chosen || !path_below(site, inquiry->python->prefix))
        return;

    Finding *finding = findings_add(arena, &answer->findings,
                                    (Finding){CAUSE_PERMISSION_DENIED, SEVERITY_ERROR, directory->name, site},
                                    "You may not read %s, so nothing in it can be imported.", site);
    finding_add_evidence(arena, finding, "It has mode %04o, and belongs to user %u and group %u.",
                         directory->mode & ALLPERMS, directory->uid, directory->gid);
    finding_add_hint(arena, finding, false,
                     "Ask its owner to open it up, or make an environment of your own.");
}

/* A virtual environment links to its interpreter, which an upgrade of the system may exchange. */
static void check_interpreter(Inquiry *inquiry, Answer *answer) {
    const Python *python = inquiry->python;
    const char *actual = interpreter_version(inquiry->host, python);
    if (!actual || !python->version || streq(actual, python->version) || python->kind > PYTHON_UV)
        return;
    Finding *finding = findings_add(
        inquiry->arena, &answer->findings,
        (Finding){CAUSE_WRONG_VERSION, SEVERITY_ERROR, "python", python->prefix},
        "%s was made for Python %s, and its interpreter is now %s, which sees none of its packages.",
        python->prefix, python->version, actual);
    finding_add_hint(
        inquiry->arena, finding, false,
        "Make the environment again, and install its packages there. They are in lib/python%s/site-packages.",
        python->version);
}

void check_environment(Inquiry *inquiry, Answer *answer) {
    const Python *python = inquiry->python;
    if (!python->interpreter)
        unchecked_add(inquiry->arena, &answer->unchecked, python->prefix,
                      "its interpreter is gone, so a plain program stands in for it");
    if (python->sites.n == 0 && python->is_chosen)
        unchecked_add(inquiry->arena, &answer->unchecked,
                      arena_printf(inquiry->arena, "the packages of %s", python->prefix),
                      "no site-packages can be seen in it");
    FOR_EACH (site, python->sites)
        check_site(inquiry, site, answer);
    if (python->is_chosen)
        check_interpreter(inquiry, answer);
}

void advise_on_owner(const Inquiry *inquiry, Finding *finding) {
    bool changes_it = false;
    FOR_EACH (hint, finding->hints)
        FOR_EACH (action, hint.actions)
            changes_it |=
                action.kind == ACTION_INSTALL_PACKAGE && streq_ptr(action.path, inquiry->python->prefix);
    if (changes_it && inquiry->python->owner != OWNER_CALLER)
        finding_add_hint(
            inquiry->arena, finding, false,
            "You cannot write to %s. Have its owner install there, or use an environment of your own.",
            inquiry->python->prefix);
}
