#include "ask/root-view.h"

#include "answer/finding.h"
#include "base/path.h"
#include "catalog/families.h"
#include "crossos/crossos.h"
#include "health/checkup.h"
#include "image/image.h"
#include "inquiry/report.h"
#include "loader/program.h"
#include "loader/search.h"

enum {
    PLATFORMS_SHOWN_MAX = 4,
};

/* The path of the program that a name stands for, or NULL. A script gives way to its interpreter. */
static const char *program_named(const Inquiry *inquiry, const char *name) {
    Environment environment = inquiry->question.environment;
    const char *path = !name || has_slash(name) ? name : program_on_path(inquiry->host, name, environment);
    const ElfFile *elf = path ? program_open(inquiry->host, path, environment, ELF_HEADERS).elf : NULL;
    return elf && !elf->defect && elf_is_program(elf) ? path : NULL;
}

/* An entry point is often a script that ends by starting the command. */
Strings image_commands(const Inquiry *inquiry) {
    const Image *image = inquiry->question.image;
    Strings paths = {0};
    if (!image)
        return paths;
    const Strings lines[] = {image->configuration.entrypoint, image->configuration.command};
    FOR_ROWS (line, lines) {
        const char *path = line->n > 0 ? program_named(inquiry, line->items[0]) : NULL;
        if (path)
            strings_add(inquiry->arena, &paths, path);
    }
    return paths;
}

/* A static program needs nothing of the image, so it shows nothing of it. */
static bool has_dynamic_command(const Inquiry *inquiry) {
    Strings commands = image_commands(inquiry);
    FOR_EACH (path, commands)
        if (program_open(inquiry->host, path, inquiry->question.environment, ELF_HEADERS).elf->interpreter)
            return true;
    return false;
}

bool root_is_blank(const Inquiry *inquiry) {
    const Question *question = &inquiry->question;
    if (!question->root || inquiry_glibc(inquiry)->file.elf || question->program)
        return false;
    /* A file of another format can be judged by itself. */
    Library named = question->name && has_slash(question->name)
                        ? library_open(inquiry->host, question->name, ELF_HEADERS)
                        : (Library){0};
    if (named.elf && named.elf->defect && !is_script(&named))
        return false;
    return question->name ? !program_named(inquiry, question->name) : !has_dynamic_command(inquiry);
}

void admit_blank_root(const Inquiry *inquiry, UncheckedList *unchecked) {
    unchecked_add(inquiry->arena, unchecked, "its libraries",
                  inquiry->question.image
                      ? "none can load without a loader; ask about a program of the image by its path"
                      : "none can load without a loader; name an image's archive, or the directory that has "
                        "its usr and etc");
}

static void describe_image(const Inquiry *inquiry, Answer *answer) {
    const Image *image = inquiry->question.image;
    Arena *arena = inquiry->arena;
    VEC_PUSH(arena, answer->viewpoint,
             arena_printf(arena, "Inside %s, %s%s (%s), with %s.", inquiry->question.root, image->format,
                          image->name ? arena_printf(arena, " of %s", image->name) : "",
                          inquiry->native->name,
                          image->has_configuration ? "its own variables" : "none of your variables"));
    if (image->other_platforms.n > 0)
        VEC_PUSH(arena, answer->viewpoint,
                 arena_printf(arena, "It holds %s too, which --arch chooses.",
                              strings_summarize(arena, image->other_platforms, PLATFORMS_SHOWN_MAX)));
}

void describe_root(const Inquiry *inquiry, Answer *answer) {
    Arena *arena = inquiry->arena;
    const char *root = inquiry->question.root;
    if (root_is_blank(inquiry)) {
        VEC_PUSH(arena, answer->viewpoint,
                 arena_printf(arena, "Inside %s, which holds no Linux loader.", root));
        admit_blank_root(inquiry, &answer->unchecked);
        answer->is_blank = answer->is_incomplete = true;
    } else if (inquiry->question.image) {
        describe_image(inquiry, answer);
    } else {
        VEC_PUSH(arena, answer->viewpoint,
                 arena_printf(arena, "Inside %s (%s).", root, inquiry->native->name));
    }
    if (!answer->is_blank && (!answer->query || answer->gpu_vendor))
        report_unchecked(answer, "the kernel driver and the devices",
                         "they are those of the host that runs it");
}

void note_runtimes_library(const Inquiry *inquiry, Answer *answer) {
    const char *name = inquiry->question.name;
    VEC_PUSH(inquiry->arena, answer->viewpoint,
             arena_printf(inquiry->arena,
                          "The image has no %s, and that is right: the container runtime brings the host's.",
                          name));

    /* An API has its chains, which say what is unknown. */
    const Inquiry *runner = inquiry->question.runner;
    const char *library = has_role(name, ROLE_NVIDIA_DRIVER) ? name : NVIDIA_LIBRARY;
    if (!answer->api && !(runner && search_winner(inquiry_plain_process(runner), library)))
        answer->verdict = MIN(answer->verdict, VERDICT_UNKNOWN);
}

static Finding started_without_gpu(Arena *arena, const Finding *guess) {
    Finding finding =
        finding_new(arena,
                    (Finding){CAUSE_CONTAINER_WITHOUT_DRIVER, guess->severity, guess->library, guess->library,
                              .from_text = true},
                    "The container that printed this was not given %s. That the image has none is right.",
                    guess->library);
    finding_add_hint(
        arena, &finding, false,
        "Start it with the GPU, so that the runtime brings the host's driver. `gpulibctl doctor` "
        "checks the host's side. Do not install a driver in the image.");
    return finding;
}

/* A root without a Linux loader may be a Mac's disk, or a Windows one, of which the text names a file. */
static void ask_other_systems(const Inquiry *inquiry, Answer *answer) {
    FOR_EACH (finding, answer->findings)
        answer->is_blank &= finding.from_text;
    FOR_EACH (symptom, answer->symptoms) {
        Strings words =
            text_words(inquiry->arena, symptom.kind == SYMPTOM_COMPLAINT ? symptom.text : "", BLANKS);
        FOR_EACH (word, words) {
            Answer other = report_begin(inquiry);
            if (!answer->is_blank || !crossos_why(inquiry_about(inquiry, word), &other))
                continue;
            answer->is_blank = false;
            report_add_all(answer, other.findings);
        }
    }
}

void weigh_explanation_for_root(const Inquiry *inquiry, bool is_about_any_gpu, Answer *answer) {
    if (!inquiry->question.root)
        return;
    ask_other_systems(inquiry, answer);
    if (answer->is_blank)
        answer->checked.n = 0;

    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        bool misses_driver =
            has_role(finding->library, ROLE_NVIDIA_DRIVER) && cause_has(finding->cause, TRAIT_SEARCH_MISS);
        /* As in doctor, a root needs no driver of its own, unless the text says that it is missed. */
        if (answer->is_blank ||
            (misses_driver && cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && is_about_any_gpu))
            finding->severity = SEVERITY_NOTE;
        else if (misses_driver && finding->from_text && inquiry->question.image)
            *finding = started_without_gpu(inquiry->arena, finding);
    }
    report_rank(answer);
}
