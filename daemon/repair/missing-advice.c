#include "repair/missing-advice.h"

#include "attempt/driver-age.h"
#include "base/escape.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "cause/lookup.h"
#include "health/branches.h"
#include "health/driver-advice.h"
#include "repair/install.h"
#include "repair/suggest.h"

void advise_no_gpu(Adviser *adviser) {
    const Inquiry *inquiry = adviser->diagnosis->attempt->inquiry;
    Strings others = inquiry_gpus(inquiry)->other_vendors;
    if (inquiry->question.api && !has_role(adviser->diagnosis->name, ROLE_NVIDIA_DRIVER)) {
        say(adviser, "Use a machine that has one, or a build of the program for what is here.");
        return;
    }
    say(adviser,
        "Run this on a machine with an NVIDIA GPU (on a cluster, in a job that asks for one), or use a build "
        "of the program for %s. Installing the driver here would not help.",
        others.n > 0 ? arena_printf(adviser->arena, "the %s GPU or the CPU",
                                    strings_join(adviser->arena, others, " or "))
                     : "the CPU");
}

void advise_older_cuda(Adviser *adviser) {
    const char *driver = cuda_driver_version(adviser->diagnosis->attempt);
    unsigned by_cards = last_cuda_for_cards(adviser->host);
    unsigned supported = driver ? cuda_newest_major_for(driver) : by_cards;
    if (supported)
        say(adviser, "Use a build of the program for CUDA %u, which this %s can run.",
            MIN(supported, by_cards ?: supported), by_cards && by_cards <= supported ? "GPU" : "driver");
}

void advise_installation(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    if (has_role(diagnosis->name, ROLE_NVIDIA_DRIVER) &&
        inquiry_gpus(diagnosis->attempt->inquiry)->nvidia == PRESENCE_ABSENT) {
        advise_no_gpu(adviser);
        return;
    }
    unsigned major = cuda_needed_by(adviser->names);
    bool is_hopeless = cards_are_too_old_for(diagnosis->attempt, major);
    bool needs_driver = driver_is_too_old_for(diagnosis->attempt, major);
    if (is_hopeless || needs_driver)
        advise_older_cuda(adviser);
    Hints hints = is_hopeless ? (Hints){0} : install_hints(diagnosis->attempt, adviser->names);
    FOR_EACH (hint, hints)
        VEC_PUSH(adviser->arena, *adviser->hints, hint);
    if (is_hopeless || needs_driver)
        advise_driver_for_cuda(diagnosis->attempt->inquiry->host, adviser->finding, major);
}

void install_unless_repaired(Adviser *adviser) {
    if (!adviser->repaired && !has_slash(adviser->diagnosis->fault.name))
        advise_installation(adviser);
}

void advise_not_installed(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    const Inquiry *inquiry = diagnosis->attempt->inquiry;
    bool asked = diagnosis->fault.lookup == diagnosis->attempt->root;
    bool is_command = is_missing_driver_command(diagnosis);
    const char *meant = asked && !is_command ? suggest_name(diagnosis) : NULL;

    if (meant) {
        Hint *hint = say(adviser, "Did you mean %s?", meant);
        hint_add_inspection(adviser->arena, hint, STRINGS("gpulibctl", "why", meant));
    } else if (is_unknown_word(diagnosis) && !is_command) {
        say(adviser,
            "Give a library's whole name, as in libcuda.so.1, or a program's path. For a Python package, "
            "activate its environment first.");
    } else if (!has_slash(diagnosis->fault.name)) {
        advise_installation(adviser);
    } else if (ends_with(diagnosis->fault.name, "\r")) {
        say(adviser, "Save the script with Unix line ends: its first line ends in a carriage return.");
    } else if (adviser->repaired) {
        return;
    } else if (asked && inquiry->question.is_observed && !inquiry->question.target) {
        say(adviser, "The program names this very path, so no search path helps. Change it in the program's "
                     "settings, or install the library there.");
    } else if (asked) {
        say(adviser,
            "Check the path. To ask what the loader finds by searching, give the name without a directory.");
    } else {
        say(adviser, "Install what provides %s, or get a build of %s for this system.", diagnosis->fault.name,
            inquiry->question.program ? inquiry->question.program : inquiry->question.name);
    }
}

void advise_search_path(Adviser *adviser) {
    const Diagnosis *diagnosis = adviser->diagnosis;
    const Object *victim = diagnosis->fault.victim;
    install_unless_repaired(adviser);
    if (diagnosis->good.n == 0 || diagnosis->attempt->inquiry->question.package ||
        diagnosis->fault.lookup == diagnosis->attempt->root || !victim || !victim->library.elf ||
        family_of(library_name(&victim->library)) || has_role(diagnosis->name, ROLE_NVIDIA_DRIVER))
        return;
    /* A privileged program must not be pointed at a directory that a user can write to. */
    const Copy *copy = &diagnosis->good.items[0];
    if (!diagnosis->attempt->privilege || copy->candidate.library.resolution.root_only)
        say(adviser,
            "If you build %s yourself, link it with -Wl,-rpath,%s so that it finds %s with no setting at "
            "all.",
            path_basename(victim->library.path), shell_quote(adviser->arena, copy->directory),
            diagnosis->name);
}
