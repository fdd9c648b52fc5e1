/* What the configuration and the service's memory expect of the host, for a question that surveys it. */
#include "answer/finding.h"
#include "monitor/policy.h"
#include "monitor/served.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/service.h"

static ServedList find_served(const Call *call) {
    if (call->service)
        return served_on(call->arena, stored_cards(&call->service->live.monitor.units, call->arena));
    _cleanup_(json_putp) json_object *status =
        call_ask_service(call, GPULIB_INTERFACE ".Status", json_object_new_object());
    return served_from_json(call->arena, json_member(status, "service"));
}

const Inquiry *with_expectations(const Call *call, const Inquiry *inquiry) {
    if (host_options(inquiry->host)->foreign)
        return inquiry;
    Expectations *expectations = ARENA_NEW(call->arena, Expectations, .apis = 0);
    *expectations = call->configuration.expectations;
    expectations->served = find_served(call);
    Question question = inquiry->question;
    question.expectations = expectations;
    return inquiry_vary(inquiry, question);
}

/* One that has stopped answering stays listed, and so is still counted. */
static bool names_absent_card(const Call *call, const Inquiry *inquiry, const Finding *finding) {
    if (finding->cause != CAUSE_GPU_LOST ||
        configuration_silences(&call->configuration, finding->cause, finding->subject, finding->library))
        return false;
    FOR_EACH (card, inquiry_gpus(inquiry)->cards)
        if (streq(card.address, finding->subject))
            return false;
    return true;
}

/* Returns whether there is such a finding. */
static bool tell_lost_gpus(const Call *call, const Inquiry *inquiry, Findings findings,
                           const Finding *shortage) {
    bool any = false;
    for (size_t i = 0; i < findings.n; i++) {
        Finding *lost = &findings.items[i];
        if (!names_absent_card(call, inquiry, lost))
            continue;
        any = lost->blocking = true;
        finding_add_evidence(call->arena, lost, "%s", shortage->summary);
        FOR_EACH (evidence, shortage->evidence)
            finding_add_evidence(call->arena, lost, "%s", evidence);
    }
    return any;
}

void blame_lost_gpus(const Call *call, const Inquiry *inquiry, Answer *answer) {
    Findings *findings = &answer->findings;
    for (size_t i = findings->n; i-- > 0;) {
        Finding *finding = &findings->items[i];
        if (finding->cause == CAUSE_GPU_MISSING && tell_lost_gpus(call, inquiry, *findings, finding))
            memmove(finding, finding + 1, (--findings->n - i) * sizeof(*finding));
    }
}
