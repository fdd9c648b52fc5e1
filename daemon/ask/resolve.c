#include "ask/resolve.h"

#include "ask/root-view.h"
#include "attempt/attempt.h"
#include "attempt/image-use.h"
#include "crossos/crossos.h"

Resolved resolve(const Inquiry *inquiry) {
    Resolved elsewhere;
    if (crossos_resolve(inquiry, &elsewhere))
        return elsewhere;

    if (root_is_blank(inquiry)) {
        Resolved blank = {0};
        admit_blank_root(inquiry, &blank.unchecked);
        return blank;
    }

    Question question = inquiry->question;
    question.path_only = true;
    const Attempt *attempt = attempt_run(inquiry_vary(inquiry, question), ELF_HEADERS);
    const Step *last = attempt->root ? lookup_last_step(attempt->root) : NULL;
    Resolved resolved = {attempt->obstacle};

    if (last && last->candidate.outcome == OUTCOME_FOUND)
        resolved =
            (Resolved){attempt->obstacle, last->candidate.library.path, last->candidate.library.node->path};
    else if (last && last->candidate.outcome == OUTCOME_UNKNOWN)
        unchecked_add(inquiry->arena, &resolved.unchecked, last->candidate.library.path,
                      arena_printf(inquiry->arena, "it %s", last->candidate.reason));
    else if (comes_with_runtime(inquiry, attempt->root))
        unchecked_add(inquiry->arena, &resolved.unchecked, question.name, SUPPLIED_BY_HOST);
    else if (attempt->undecided)
        resolved.unchecked = attempt->unchecked;
    return resolved;
}
