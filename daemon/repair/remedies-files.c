/* Remedies that mend a link or a file where it lies. */
#include "base/path.h"
#include "catalog/families.h"
#include "repair/proposer.h"

/* The mark goes in front, since ldconfig takes any name that starts with "lib". */
static Action move_aside(const Proposer *proposer, const Node *node) {
    const char *aside =
        host_unused_path(proposer->host, path_join(proposer->arena, node->parent->path, "disabled"),
                         arena_printf(proposer->arena, ".%s", node->name));
    return (Action){ACTION_MOVE_FILE, .path = node->path, .value = aside};
}

static const char *target_from(const Proposer *proposer, const Node *directory, const Copy *copy) {
    const char *path = lasting_path(proposer, copy);
    return same_file(directory, host_directory(proposer->host, copy->directory)) ? path_basename(path) : path;
}

static const Node *blocking_entry(const Proposer *proposer) {
    const Step *blocker = proposer->diagnosis->blocker;
    return blocker ? host_entry(proposer->host, blocker->candidate.library.path) : NULL;
}

/* As opposed to a sound file that merely does not suit this program. */
static bool blocker_is_bad_in_itself(const Diagnosis *diagnosis) {
    FaultKind kind = diagnosis->fault.kind;
    return diagnosis->cause == CAUSE_INVALID_FILE || diagnosis->cause == CAUSE_SYMLINK_LOOP ||
           kind == FAULT_STUB || kind == FAULT_DRIVER_VERSION || diagnosis->cause == CAUSE_WRONG_VERSION;
}

void repoint_link(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    const Node *entry = blocking_entry(proposer);
    if (!entry || !S_ISLNK(entry->mode) ||
        !(diagnosis->cause == CAUSE_DANGLING_SYMLINK || diagnosis->cause == CAUSE_WRONG_ARCHITECTURE ||
          blocker_is_bad_in_itself(diagnosis)))
        return;

    /* Mend a chain where it breaks, so that update-alternatives stays in charge of it. */
    const Node *hop = diagnosis->blocker->candidate.library.resolution.culprit;
    const Node *link = hop && streq(hop->parent->name, "alternatives") ? hop : entry;
    FOR_EACH (copy, proposer->copies) {
        bool local = same_file(link->parent, host_directory(proposer->host, copy.directory));
        if (may_edit(proposer, link->parent) && (local || diagnosis->cause == CAUSE_DANGLING_SYMLINK))
            propose(proposer, ACTIONS(make_link(link->path, target_from(proposer, link->parent, &copy))),
                    "point the link at %s", path_basename(lasting_path(proposer, &copy)));
    }
}

void repoint_directory_link(Proposer *proposer) {
    const Step *blocker = proposer->diagnosis->blocker;
    if (proposer->diagnosis->cause != CAUSE_DANGLING_SYMLINK || blocking_entry(proposer))
        return;
    const Resolution *broken = &blocker->candidate.library.resolution;
    FOR_EACH (copy, proposer->copies) {
        const Node *successor = successor_of(broken->obstacle, &copy);
        if (successor && may_edit(proposer, broken->culprit->parent))
            propose(proposer, ACTIONS(make_link(broken->culprit->path, successor->path)),
                    "point the link at %s", successor->path);
    }
}

/* As when a program names a path in /usr/local/cuda, and only cuda-12.2 is there. */
void restore_directory_link(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    if (diagnosis->cause != CAUSE_NOT_INSTALLED || !has_slash(diagnosis->fault.name))
        return;
    const Node *missing = host_resolve(proposer->host, diagnosis->fault.name).obstacle;
    FOR_EACH (copy, proposer->copies) {
        const Node *successor = missing ? successor_of(missing, &copy) : NULL;
        const char *release = successor ? starts_with(successor->name, missing->name) : NULL;
        if (release && *release == '-' && may_edit(proposer, missing->parent))
            propose(proposer, ACTIONS(make_link(missing->path, successor->path)), "make %s a link to %s",
                    missing->path, successor->path);
    }
}

void replace_file_by_link(Proposer *proposer) {
    const Node *entry = blocking_entry(proposer);
    if (!entry || S_ISLNK(entry->mode) || !blocker_is_bad_in_itself(proposer->diagnosis) ||
        !may_edit(proposer, entry->parent))
        return;
    FOR_EACH (copy, proposer->copies)
        if (same_file(entry->parent, host_directory(proposer->host, copy.directory)))
            propose(proposer,
                    ACTIONS(move_aside(proposer, entry),
                            make_link(entry->path, target_from(proposer, entry->parent, &copy))),
                    "move the file aside and put a link to %s in its place",
                    copy.candidate.library.node->name);
}

/* A driver's libraries are installed together, and the others would be the next to fail. */
static void move_driver_aside(Proposer *proposer, const Node *file, const char *version) {
    Actions actions = {0};
    Entries entries = host_list(proposer->host, file->parent);
    FOR_EACH (entry, entries)
        if (streq_ptr(driver_version_in_name(proposer->arena, entry.name), version) &&
            starts_with(entry.name, "lib"))
            VEC_PUSH(proposer->arena, actions,
                     move_aside(proposer, host_child(proposer->host, file->parent, entry.name)));
    if (actions.n > 1)
        propose(proposer, actions.items, actions.n, "move the libraries of driver %s in %s aside", version,
                file->parent->path);
}

void move_blocker_aside(Proposer *proposer) {
    const Diagnosis *diagnosis = proposer->diagnosis;
    const Node *entry = blocking_entry(proposer);
    if (!entry || !blocker_is_bad_in_itself(diagnosis) || !may_edit(proposer, entry->parent) ||
        proposer->copies.n == 0 || has_slash(diagnosis->fault.name))
        return;

    const Node *file = diagnosis->blocker->candidate.library.node;
    bool keep_file = !file || file->parent != entry->parent || is_in_its_own_place(file) ||
                     diagnosis->cause == CAUSE_WRONG_VERSION;
    const char *version = keep_file ? NULL : driver_version_in_name(proposer->arena, file->name);
    if (version && diagnosis->fault.kind == FAULT_DRIVER_VERSION && proposer->as_root)
        move_driver_aside(proposer, file, version);

    if (S_ISLNK(entry->mode) && keep_file)
        propose(proposer, ACTIONS(move_aside(proposer, entry)), "move the link %s aside", entry->path);
    else if (S_ISLNK(entry->mode) && !proposer->as_root)
        propose(proposer, ACTIONS(move_aside(proposer, entry), move_aside(proposer, file)), "move %s aside",
                file->path);
    else if (!keep_file)
        propose(proposer, ACTIONS(move_aside(proposer, file)), "move %s aside", file->path);
}

void add_missing_link(Proposer *proposer) {
    FOR_EACH (copy, proposer->copies) {
        const Node *directory = host_directory(proposer->host, copy.directory);
        const char *name = proposer->diagnosis->name;
        if (!copy.exact && copy.place <= PLACE_CONFIGURED && may_edit(proposer, directory))
            propose(proposer,
                    ACTIONS(make_link(path_join(proposer->arena, directory->path, name),
                                      target_from(proposer, directory, &copy))),
                    "add the link %s, which leads to %s", name, library_name(&copy.candidate.library));
    }
}

void make_executable(Proposer *proposer) {
    const Step *blocker = proposer->diagnosis->blocker;
    const Library *program =
        blocker && blocker->candidate.outcome == OUTCOME_DENIED ? &blocker->candidate.library : NULL;
    if (!program || !program->elf || (program->node->mode & (S_ISUID | S_ISGID)))
        return;
    if (proposer->as_root ||
        (program->node->uid == host_options(proposer->host)->caller && !program->resolution.root_only))
        propose(proposer, ACTIONS({ACTION_CHANGE_MODE, .path = program->node->path, .value = "a+x"}),
                "make it executable");
}
