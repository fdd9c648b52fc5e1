#include "explain/rehearsal.h"

#include "ask/runtimes.h"
#include "base/string-set.h"
#include "explain/circumstances.h"
#include "explain/symptom-forms.h"
#include "explain/toolchain-forms.h"
#include "explain/toolchain.h"
#include "inquiry/report.h"

/* No toolkit has it, so each one is looked at in the search for a substitute. */
#define UNMET_RELEASE "99.9"

typedef struct Rehearsal {
    Explainer explainer;
    StringSet done; /* many forms mean the same */
} Rehearsal;

static void rehearse_request(Rehearsal *rehearsal, Request request) {
    Arena *arena = rehearsal->explainer.arena;
    const Inquiry *inquiry = rehearsal->explainer.inquiry;
    const char *key =
        arena_printf(arena, "request %u %u %u", request.families, request.passage, request.stop);
    if (!inquiry_machine(inquiry)->image && !inquiry->question.target &&
        string_set_add(arena, &rehearsal->done, key))
        ask_runtimes(inquiry, arena_copy(arena, &request, sizeof(request)));
}

static void rehearse_step(Rehearsal *rehearsal, const Form *form) {
    Arena *arena = rehearsal->explainer.arena;
    const BuildStep *step = form->step;
    if (string_set_add(arena, &rehearsal->done,
                       arena_printf(arena, "step %u %s %u", step->result, step->part, step->builder)))
        examine_toolchain(&rehearsal->explainer, &(Symptom){form->kind, .quote = form->pattern,
                                                            .version = UNMET_RELEASE, .step = step});
}

void rehearse_explanations(const Inquiry *inquiry) {
    Rehearsal rehearsal = {{inquiry, inquiry->arena, .answer = report_begin(inquiry)}};
    Explainer *explainer = &rehearsal.explainer;
    const Form *form;
    for (size_t i = 0; (form = form_at(i)); i++) {
        if (form->step)
            rehearse_step(&rehearsal, form);
        if (form->request)
            rehearse_request(&rehearsal, *form->request);
    }
    for (unsigned family = 1; family < FAMILY_ANY; family <<= 1) {
        rehearse_request(&rehearsal, (Request){family});
        rehearse_request(&rehearsal, (Request){family, .stop = STOP_DRIVER});
        rehearse_request(&rehearsal, (Request){family, .stop = STOP_DEVICE});
    }

    examine_toolchain(explainer, &(Symptom){.error = cuda_error(CUDA_ERROR_UNSUPPORTED_PTX_VERSION)});
    FOR_STRINGS (api, STRINGS(api_facts(API_CUDA)->loader, api_facts(API_ROCM)->loader))
        examine_devices(explainer, &(Symptom){SYMPTOM_DEVICE_DENIED, .api = api});
    examine_devices(explainer, &(Symptom){SYMPTOM_DEVICE_DENIED});
    rehearse_circumstances(explainer);
}
