/* When two findings are one, and which of them is kept. */
#include "ask/doctor.h"
#include "ask/finish.h"
#include "attempt/fault.h"
#include "inquiry/report.h"
#include "scene.h"

#define BLAS "libcublas.so.12"
#define FFT "libcufft.so.11"
#define CARD "0000:01:00.0"
#define OTHER_CARD "0000:02:00.0"

#define ABOUT(why, name, ...)                                                                                \
    { CAUSE_##why, .library = (name), .subject = (name), .summary = (name), __VA_ARGS__ }
#define OF_CARD(address, ...)                                                                                \
    {                                                                                                        \
        CAUSE_GPU_FAULT, .library = "libcuda.so.1", .subject = (address), .summary = (address),              \
                         .about_device = true, __VA_ARGS__                                                   \
    }
#define UNNAMED(what, ...)                                                                                   \
    { CAUSE_GPU_FAULT, .subject = (what), .summary = (what), __VA_ARGS__ }

static const Attempt one, another;

typedef enum Sameness {
    NEVER,
    OUTSIDE_A_SURVEY,
    ALWAYS,
} Sameness;

static const struct {
    const char *title;
    Sameness sameness;
    Finding a, b;
} pairs[] = {
    {"one cause and subject", ALWAYS, ABOUT(INVALID_FILE, "liba.so"), ABOUT(INVALID_FILE, "liba.so")},
    {"two causes", NEVER, ABOUT(INVALID_FILE, BLAS), ABOUT(SHADOWED, BLAS)},
    {"two causes in one attempt", NEVER, ABOUT(NOT_INSTALLED, BLAS, .origin = &one),
     ABOUT(SHADOWED, FFT, .origin = &one)},
    {"two ways to be absent in one attempt", ALWAYS, ABOUT(NOT_INSTALLED, BLAS, .origin = &one),
     ABOUT(WRONG_VERSION, FFT, .origin = &one)},
    {"two ways to be absent in two", NEVER, ABOUT(NOT_INSTALLED, BLAS, .origin = &one),
     ABOUT(WRONG_VERSION, FFT, .origin = &another)},
    {"two ways to be absent in none", NEVER, ABOUT(NOT_INSTALLED, BLAS), ABOUT(WRONG_VERSION, FFT)},

    {"two events of a card", NEVER, OF_CARD(CARD, .event = "48"), OF_CARD(CARD, .event = "79")},
    {"one event of a card", ALWAYS, OF_CARD(CARD, .event = "48"), OF_CARD(CARD, .event = "48")},
    {"an event, and its card", NEVER, OF_CARD(CARD, .event = "48"), OF_CARD(CARD)},
    {"a pasted event, and its card", ALWAYS, OF_CARD(CARD, .event = "48", .from_text = true), OF_CARD(CARD)},
    {"two cards", NEVER, OF_CARD(CARD), OF_CARD(OTHER_CARD)},
    {"a card, and the driver", NEVER, OF_CARD(CARD), ABOUT(GPU_FAULT, "libcuda.so.1")},

    {"a guess, and a card", ALWAYS, UNNAMED("guess", .from_text = true), OF_CARD(CARD)},
    {"a guess, and an event", ALWAYS, UNNAMED("guess", .from_text = true), UNNAMED("log", .event = "48")},
    {"a guess, and something else", NEVER, UNNAMED("guess", .from_text = true), UNNAMED("other")},
    {"a guess about another card", NEVER, OF_CARD(OTHER_CARD, .from_text = true), OF_CARD(CARD)},
    {"two guesses", ALWAYS, UNNAMED("a", .from_text = true),
     UNNAMED("b", .from_text = true, .severity = SEVERITY_WARNING)},
    {"two guesses, one harmless", NEVER, UNNAMED("a", .from_text = true),
     UNNAMED("b", .from_text = true, .severity = SEVERITY_NOTE)},

    {"no kit", NEVER, ABOUT(NOT_INSTALLED, "liba.so", .origin = &one),
     ABOUT(NOT_INSTALLED, "libb.so", .origin = &one)},
    {"two kits", NEVER, ABOUT(NOT_INSTALLED, BLAS, .origin = &one),
     ABOUT(NOT_INSTALLED, "libamdhip64.so.6", .origin = &one)},
    {"a kit of its own", NEVER, ABOUT(NOT_INSTALLED, BLAS, .kit = BLAS), ABOUT(NOT_INSTALLED, FFT)},
    {"one kit in one attempt", ALWAYS, ABOUT(INVALID_FILE, BLAS, .origin = &one),
     ABOUT(INVALID_FILE, FFT, .origin = &one)},
    {"one kit in two", NEVER, ABOUT(INVALID_FILE, BLAS, .origin = &one),
     ABOUT(INVALID_FILE, FFT, .origin = &another)},
    {"parts of the driver", ALWAYS, ABOUT(SHADOWED, "libcuda.so.1"), ABOUT(SHADOWED, "libnvidia-ml.so.1")},
    {"one kit, guessed and seen", ALWAYS, ABOUT(INVALID_FILE, BLAS, .from_text = true),
     ABOUT(INVALID_FILE, FFT)},
    {"one kit, absent", OUTSIDE_A_SURVEY, ABOUT(NOT_INSTALLED, BLAS), ABOUT(NOT_INSTALLED, FFT)},
    {"one kit, absent and not missed", NEVER, ABOUT(NOT_INSTALLED, BLAS),
     ABOUT(NOT_INSTALLED, FFT, .severity = SEVERITY_NOTE)},
};

static Findings reported(Finding first, Finding second, bool is_survey) {
    Answer answer = {arena, .is_survey = is_survey};
    report_add(&answer, first);
    size_t position = report_add(&answer, second);
    assert_int_equal(position, answer.findings.n - 1);
    return answer.findings;
}

static void two_findings_are_one_in_either_order(void **state) {
    (void)state;
    FOR_ROWS (pair, pairs) {
        for (int is_survey = 0; is_survey <= 1; is_survey++) {
            size_t n = pair->sameness >= (is_survey ? ALWAYS : OUTSIDE_A_SURVEY) ? 1 : 2;
            if (reported(pair->a, pair->b, is_survey).n != n || reported(pair->b, pair->a, is_survey).n != n)
                fail_msg("%s: not %zu%s", pair->title, n, is_survey ? " in a survey" : "");
        }
    }
}

static void expect_kept(Finding kept, Finding absorbed) {
    const Findings orders[] = {reported(kept, absorbed, false), reported(absorbed, kept, false)};
    FOR_ROWS (findings, orders) {
        require(findings->n == 1 && findings->items[0].absorbed.n == 1);
        assert_text(findings->items[0].subject, kept.subject);
        assert_text(findings->items[0].absorbed.items[0]->subject, absorbed.subject);
    }
}

static void what_is_seen_outweighs_a_guess_and_an_error_a_warning(void **state) {
    (void)state;
    expect_kept((Finding)ABOUT(NOT_INSTALLED, BLAS, .severity = SEVERITY_NOTE),
                (Finding)ABOUT(NOT_INSTALLED, FFT, .from_text = true));
    expect_kept((Finding)ABOUT(NOT_INSTALLED, BLAS),
                (Finding)ABOUT(NOT_INSTALLED, FFT, .severity = SEVERITY_WARNING));
}

static void the_absorbed_one_is_mentioned_outside_a_survey(void **state) {
    (void)state;
    Finding first = ABOUT(SHADOWED, "libcuda.so.1");
    Finding second = ABOUT(SHADOWED, "libnvidia-ml.so.1");
    assert_strings(reported(first, second, false).items[0].evidence, "Likewise: libnvidia-ml.so.1");
    assert_strings(reported(first, second, true).items[0].evidence, "");
    assert_strings(reported(first, first, false).items[0].evidence, "");
    second.from_text = true;
    assert_strings(reported(second, first, false).items[0].evidence, "Likewise: libnvidia-ml.so.1");
}

static void why_gives_one_finding_for_a_toolkit_that_is_absent(void **state) {
    (void)state;
    Answer answer = scene_why(scene_inquiry(
        STRINGS("/usr/lib/libtop.so.1 needs=" BLAS "," FFT ",libown.so.1"), (Question){"libtop.so.1"}));
    assert_text(alarms_of(&answer), "not-installed " BLAS "; not-installed libown.so.1");
}

static void doctor_gives_one_finding_for_a_driver_of_another_release(void **state) {
    (void)state;
    const Inquiry *inquiry =
        scene_inquiry(STRINGS(NVIDIA_MODULE, "/usr/lib/libcuda.so.535.183.01" DRIVER,
                              "/usr/lib/libcuda.so.1 -> libcuda.so.535.183.01",
                              "/usr/lib/libnvidia-ml.so.535.183.01 soname=libnvidia-ml.so.1",
                              "/usr/lib/libnvidia-ml.so.1 -> libnvidia-ml.so.535.183.01",
                              "/usr/lib/" BLAS " -> gone", "/usr/lib/" FFT " -> gone"),
                      (Question){0});
    Answer answer = doctor(inquiry);
    answer_finish(inquiry, &answer);
    assert_text(alarms_of(&answer), "driver-version-mismatch /usr/lib/libcuda.so.535.183.01; "
                                    "dangling-symlink /usr/lib/" BLAS "; dangling-symlink /usr/lib/" FFT);
    assert_int_equal(answer.findings.items[0].absorbed.n, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(two_findings_are_one_in_either_order),
        TEST(what_is_seen_outweighs_a_guess_and_an_error_a_warning),
        TEST(the_absorbed_one_is_mentioned_outside_a_survey),
        TEST(why_gives_one_finding_for_a_toolkit_that_is_absent),
        TEST(doctor_gives_one_finding_for_a_driver_of_another_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
