/* A variant of an inquiry has its own answer, and leaves that of its base alone. */
#include "scene.h"

#define NAME "libfft.so.3"
#define VENV(prefix)                                                                                         \
    prefix "/pyvenv.cfg: home = /usr/bin", prefix "/bin/python program mode=755",                            \
        prefix "/lib/python3.11/site-packages/"

static const char *outcome(const Inquiry *inquiry) {
    Answer answer = scene_why(inquiry);
    return answer.findings.n > 0 ? alarms_of(&answer) : answer.real_path;
}

static const Inquiry *with_variable(const Inquiry *inquiry, const char *name, const char *value) {
    Question question = inquiry->question;
    question.environment = environment_with(arena, question.environment, name, value);
    return inquiry_vary(inquiry, question);
}

static const Inquiry *with_extra_directory(const Inquiry *inquiry, const char *directory) {
    Question question = inquiry->question;
    question.extra_directories = strings_of_one(arena, directory);
    return inquiry_vary(inquiry, question);
}

/* Whichever is asked first reads the facts that they might share. */
static void expect_apart(bool base_first) {
    const Inquiry *base = scene_inquiry(STRINGS("LD_LIBRARY_PATH=/srv/none:plugins",
                                                "/data/plugins/libfft.so.3", "/usr/lib/libother.so.1",
                                                "/usr/bin/job program mode=755 run-path=/data/plugins"),
                                        (Question){NAME});
    base = inquiry_in_directory(base, "/");
    if (base_first)
        assert_text(outcome(base), "not-installed " NAME);
    const struct {
        const Inquiry *variant;
        const char *outcome;
    } rows[] = {
        {with_extra_directory(base, "/data/plugins"), "not-on-search-path /data/plugins"},
        {with_variable(base, "LD_LIBRARY_PATH", "/data/plugins"), "/data/plugins/" NAME},
        {inquiry_in_directory(base, "/data"), "/data/plugins/" NAME},
        {inquiry_for_program(base, "/usr/bin/job"), "/data/plugins/" NAME},
        {inquiry_about(base, "libother.so.1"), "/usr/lib/libother.so.1"},
    };
    FOR_ROWS (row, rows) {
        assert_text(outcome(row->variant), row->outcome);
        assert_text(outcome(base), "not-installed " NAME);
    }
}

static void variants_that_are_asked_before_their_base(void **state) {
    (void)state;
    expect_apart(false);
}

static void variants_that_are_asked_after_it(void **state) {
    (void)state;
    expect_apart(true);
}

static const char *prefix_of(const Inquiry *inquiry) {
    const Python *python = inquiry_python(inquiry);
    return python ? python->prefix : NULL;
}

static void a_variant_has_its_own_python(void **state) {
    (void)state;
    const Inquiry *base =
        scene_inquiry(STRINGS("VIRTUAL_ENV=/srv/a", VENV("/srv/a"), VENV("/srv/b")), (Question){NAME});
    const Inquiry *activated = with_variable(base, "VIRTUAL_ENV", "/srv/b");
    assert_text(prefix_of(activated), "/srv/b");
    assert_text(prefix_of(inquiry_for_program(base, "/srv/b")), "/srv/b");
    assert_text(prefix_of(inquiry_with_python(base, inquiry_python(activated))), "/srv/b");
    assert_null(inquiry_consulted_python(base));
    assert_text(prefix_of(base), "/srv/a");
}

static void a_variant_shares_the_facts_that_stay_true(void **state) {
    (void)state;
    const Inquiry *base = scene_inquiry(STRINGS("VIRTUAL_ENV=/srv/a", VENV("/srv/a")), (Question){NAME});
    const Inquiry *variant = with_variable(base, "LD_LIBRARY_PATH", "/srv");
    assert_ptr_equal(inquiry_machine(variant), inquiry_machine(base));
    assert_ptr_equal(inquiry_index(variant), inquiry_index(base));
    assert_ptr_equal(inquiry_python(variant), inquiry_python(base));

    Question question = base->question;
    question.architecture = architecture_by_name("i386");
    assert_ptr_equal(inquiry_glibc(inquiry_vary(base, question))->architecture, question.architecture);
    assert_ptr_equal(inquiry_glibc(base)->architecture, base->native);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(variants_that_are_asked_before_their_base),
        TEST(variants_that_are_asked_after_it),
        TEST(a_variant_has_its_own_python),
        TEST(a_variant_shares_the_facts_that_stay_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
