#include "explain/questions.h"

#include <errno.h>

#include "ask/doctor.h"
#include "ask/notebook.h"
#include "ask/why.h"
#include "base/path.h"
#include "catalog/families.h"
#include "inquiry/list.h"
#include "inquiry/report.h"

enum {
    QUESTIONS_MAX = 16,
    /* The service's loop waits for them all. */
    SERVICE_QUESTIONS_MAX = 2,
};

bool may_look_at(Explainer *explainer, const char *path) {
    host_refuse(explainer->inquiry->host, path);
    return !host_refusal(explainer->inquiry->host);
}

bool is_gone(const Explainer *explainer, const char *path) {
    Host *host = explainer->inquiry->host;
    return !host_entry(host, path) && host_resolve(host, path).error != EACCES &&
           !host_could_not_see(host, path);
}

bool is_void(const Explainer *explainer) {
    return explainer->answer.obstacle.kind || host_refusal(explainer->inquiry->host);
}

static bool is_same_question(const Question *a, const Question *b) {
    return streq(a->name, b->name) && a->api == b->api && a->architecture == b->architecture &&
           a->python == b->python && environment_equals(a->environment, b->environment, NULL) &&
           strings_equal(a->likely_directories, b->likely_directories);
}

static const Asked *ask(Explainer *explainer, Question question, Answer (*answerer)(const Inquiry *)) {
    Answer answer = ask_with_ancestor(inquiry_vary(explainer->inquiry, question), answerer);
    explainer->answer.obstacle = answer.obstacle.kind ? answer.obstacle : explainer->answer.obstacle;
    explainer->answer.python = answer.python ?: explainer->answer.python;
    explainer->answer.python_mattered |= answer.python_mattered;
    return ARENA_NEW(explainer->arena, Asked, question, answer);
}

const Answer *ask_why(Explainer *explainer, Question question) {
    Host *host = explainer->inquiry->host;
    FOR_EACH (asked, explainer->asked)
        if (is_same_question(&asked->question, &question))
            return &asked->answer;
    if (explainer->asked.n >= SERVICE_QUESTIONS_MAX)
        host_refuse(host, "a text that raises many questions");
    if (explainer->asked.n >= QUESTIONS_MAX || host_is_out_of_time(host)) {
        report_unchecked(&explainer->answer, "further libraries",
                         explainer->asked.n >= QUESTIONS_MAX
                             ? "the text names too many; mend the faults above and ask again"
                             : OUT_OF_TIME);
        return NULL;
    }
    if (is_void(explainer))
        return NULL;

    const Asked *asked = ask(explainer, question, why);
    VEC_PUSH(explainer->arena, explainer->asked, asked);
    strings_add(explainer->arena, &explainer->answer.checked, question.name);
    report_all_unchecked(&explainer->answer, asked->answer.unchecked);
    return &asked->answer;
}

const Answer *ask_doctor(Explainer *explainer) {
    if (!explainer->doctors) {
        Question question = explainer->inquiry->question;
        if (!question.python && !question.target)
            question.program = NULL;
        explainer->doctors = &ask(explainer, question, doctor)->answer;
        strings_add(explainer->arena, &explainer->answer.checked,
                    "the GPU libraries and the driver, as doctor does");
    }
    return explainer->doctors;
}

Question question_of(const Explainer *explainer, const Answer *answer) {
    FOR_EACH (asked, explainer->asked)
        if (&asked->answer == answer)
            return asked->question;
    return explainer->inquiry->question;
}

const char *complete_name(Explainer *explainer, const char *name) {
    if (is_library_name(name) || has_slash(name))
        return name;
    ListedLibraries libraries =
        list_libraries(explainer->inquiry, arena_printf(explainer->arena, "%s.so*", name));
    const char *best = NULL;
    FOR_EACH (library, libraries)
        if (library.asked_for && (!best || library.wins))
            best = library.name;
    const Family *family = family_of(name);
    if (!best && family && family->usual_name &&
        streq(library_stem(explainer->arena, family->usual_name), name))
        best = is_library_name(family->usual_name) ? family->usual_name
                                                   : arena_printf(explainer->arena, "%s.so", name);
    return best;
}

/* The user's site and PYTHONPATH serve whichever interpreter is in use. */
static const Python *python_using(const Inquiry *inquiry, const char *site) {
    const Python *python = inquiry_python(inquiry);
    const Node *directory = host_directory(inquiry->host, site);
    for (size_t i = 0; python && directory && i < python->sites.n; i++)
        if (same_file(host_directory(inquiry->host, python->sites.items[i]), directory) && python->is_chosen)
            return python;
    return python_around(inquiry->host, path_join(inquiry->arena, site, "."), inquiry->question.environment,
                         "from the text");
}

bool adopt_python_of(Explainer *explainer, const char *site) {
    const Inquiry *inquiry = explainer->inquiry;
    const Python *python =
        !inquiry->question.program && may_look_at(explainer, site) ? python_using(inquiry, site) : NULL;
    if (!python)
        return false;
    explainer->inquiry = inquiry_with_python(inquiry, python);
    explainer->answer.python = explainer->inquiry->question.python;
    if (explainer->inquiry != inquiry)
        explainer->doctors = NULL;
    return true;
}

bool has_found_fault(const Answer *answer) {
    FOR_EACH (finding, answer->findings)
        if (finding.severity != SEVERITY_NOTE && !finding.from_text)
            return true;
    return false;
}
