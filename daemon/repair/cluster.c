#include "repair/cluster.h"

#include "answer/finding.h"
#include "catalog/families.h"

static bool has_slurm(const Inquiry *inquiry) {
    FOR_STRINGS (path,
                 STRINGS("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf",
                         "/usr/bin/sbatch", "/usr/local/bin/sbatch", "/opt/slurm", "/cm/shared/apps/slurm"))
        if (!host_is_behind_remote_mount(inquiry->host, path) && host_exists(inquiry->host, path))
            return true;
    return environment_get(inquiry->question.environment, "SLURM_CONF");
}

void advise_under_slurm(const Inquiry *inquiry, Finding *finding) {
    Arena *arena = inquiry->arena;
    const char *job = environment_get(inquiry->question.environment, "SLURM_JOB_ID");
    bool is_withheld = job && finding->cause == CAUSE_DEVICE_HIDDEN;
    if (!is_withheld && !(finding->cause == CAUSE_NO_GPU && (job || has_slurm(inquiry))))
        return;

    finding->hints = (Hints){0};
    if (is_withheld) {
        finding_add_evidence(
            arena, finding,
            "This is Slurm job %s, in which that variable names the GPUs that the job was given.", job);
        finding_add_hint(arena, finding, false,
                         "Ask for a GPU when you submit the job, with --gpus=1 or --gres=gpu:1. If it has "
                         "one, take out of your script whatever overrides Slurm's choice: the other GPUs are "
                         "other people's.");
        return;
    }
    finding_add_evidence(arena, finding, "%s",
                         job ? "This Slurm job runs on a node without one, or this is still the login node."
                             : "Slurm is installed here, so this is probably a login node.");
    Hint *hint = finding_add_hint(
        arena, finding, false, "Ask again in a job that has a GPU. Your cluster may want --partition too.");
    const Question *question = &inquiry->question;
    bool is_why = !question->is_survey;
    Action ask = action_running(arena, ACTION_INSPECT,
                                STRINGS("srun", "--gres=gpu:1", "gpulibctl", is_why ? "why" : "doctor",
                                        is_why ? question->name : NULL));
    FOR_STRINGS (word, question->program ? STRINGS("--for", question->program) : NULL)
        VEC_PUSH(arena, ask.words, word);
    VEC_PUSH(arena, hint->actions, ask);
}

void advise_on_unread_modules(const Inquiry *inquiry, Finding *finding, UncheckedList *unchecked) {
    Arena *arena = inquiry->arena;
    if ((finding->cause != CAUSE_NOT_INSTALLED && finding->cause != CAUSE_WRONG_VERSION) ||
        has_role(finding->library, ROLE_NVIDIA_DRIVER))
        return;
    Strings names = {0};
    EnvironmentModules modules = inquiry_modules(inquiry);
    FOR_EACH (module, modules)
        if (module.file.has_unknown_path)
            VEC_PUSH(arena, names, module.name);
    if (names.n == 0)
        return;

    unchecked_add(arena, unchecked, arena_printf(arena, "the modules %s", strings_summarize(arena, names, 4)),
                  "their directories cannot be told without running them");
    Hint hint = {"See first whether one of the cluster's modules has it."};
    hint_add_inspection(arena, &hint, STRINGS("module", "avail"));
    VEC_INSERT(arena, finding->hints, 0, hint);
}
