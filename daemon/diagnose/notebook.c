#include "diagnose/notebook.h"

#include "answer/finding.h"

static void compare_with_ancestor(Inquiry *inquiry, Question question, Answer (*ask)(Inquiry *),
                                  Answer *answer) {
    Arena *arena = inquiry->arena;
    Target *python = ARENA_NEW(arena, Target, .pid = 0);
    if (!question.python_pid || question.target || question.root ||
        (answer->query && answer->verdict == VERDICT_FAILS))
        return;
    host_refuse(inquiry->host, "the caller's Python");
    if (host_refusal(inquiry->host) ||
        target_of_python(inquiry->host, question.python_pid, question.environment, python))
        return;

    question.target = python;
    Inquiry other = inquiry_begin(inquiry->host, question);
    Answer theirs = ask(&other);
    size_t n_added = 0;
    FOR_EACH (finding, theirs.findings) {
        if (finding.cause != CAUSE_ENVIRONMENT_DIFFERS || finding.severity == SEVERITY_NOTE)
            continue;
        /* Any other Python may well have set it for its children on purpose. */
        if (!python->is_notebook)
            finding.severity = SEVERITY_WARNING;
        finding_add_evidence(arena, &finding,
                             "Setting it within Python, as with os.environ or %%env, reaches only the "
                             "programs that it starts.");
        VEC_INSERT(arena, answer->findings, n_added++, finding);
    }
    if (n_added > 0 && python->is_notebook) {
        answer->verdict = MIN(answer->verdict, theirs.verdict);
        answer->viewpoint = theirs.viewpoint;
        answer->path = theirs.path;
        answer->real_path = theirs.real_path;
        answer->search = theirs.search;
        answer->dependencies = theirs.dependencies;
        answer->checked = theirs.checked;
    }
    findings_sort(arena, &answer->findings);
}

Answer ask_with_ancestor(Inquiry *inquiry, Answer (*ask)(Inquiry *)) {
    Question question = inquiry->question;
    Answer answer = ask(inquiry);
    compare_with_ancestor(inquiry, question, ask, &answer);
    return answer;
}
