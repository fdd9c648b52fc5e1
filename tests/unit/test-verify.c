/* A hint is verified by the actions that it shows in the end, and by nothing else. */
#include "ask/finish.h"
#include "attempt/attempt.h"
#include "inquiry/report.h"
#include "repair/join.h"
#include "repair/simulate.h"
#include "repair/verify.h"
#include "scene.h"

#define NAME "libfft.so.3"
#define OTHER "libsolve.so.1"
#define CUDA "/opt/cuda/lib64"
#define ROCM "/opt/rocm/lib"
#define RULES "/etc/modprobe.d/gpu.conf"
#define CARD "/sys/bus/pci/devices/0000:01:00.0"
#define UNLOADED_DRIVER                                                                                      \
    "/usr/lib/libcuda.so.1" DRIVER, CARD "/vendor: 0x10de", CARD "/device: 0x2204", CARD "/class: 0x030000", \
        "/proc/sys/kernel/osrelease: 6.1.0",                                                                 \
        "/lib/modules/6.1.0/nvidia.ko:", "/lib/modules/6.1.0/modules.dep: nvidia.ko:"

typedef struct Asked {
    const Inquiry *inquiry;
    Answer answer;
} Asked;

static Hint *first_hint(const Answer *answer, bool needs_root) {
    require(answer->findings.n > 0);
    Hints hints = answer->findings.items[0].hints;
    size_t i = 0;
    while (i < hints.n && hints.items[i].needs_root != needs_root)
        i++;
    require(i < hints.n);
    return &hints.items[i];
}

static Asked ask(const char *name, const char *const *lines) {
    const Inquiry *inquiry = scene_inquiry(lines, (Question){name});
    return (Asked){inquiry, scene_why(inquiry)};
}

static bool is_verified_in_the_end(Asked *asked, const Hint *hint) {
    answer_finish(asked->inquiry, &asked->answer);
    return hint->verified;
}

static Actions only(Action action) {
    Actions actions = {0};
    VEC_PUSH(arena, actions, action);
    return actions;
}

static void a_hint_that_is_rewritten_is_judged_anew(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS(CUDA "/" NAME));
    Hint *hint = first_hint(&asked.answer, false);
    assert_text(commands_of(hint),
                "export LD_LIBRARY_PATH=" CUDA "\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"");
    assert_true(hint->verified);

    hint->actions.items[0].value = ROCM;
    assert_false(is_verified_in_the_end(&asked, hint));
    hint->actions.items[0].value = CUDA;
    assert_true(is_verified_in_the_end(&asked, hint));
    hint->actions.n = 0;
    assert_false(is_verified_in_the_end(&asked, hint));
}

static void a_hint_without_goals_is_never_verified(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS(CUDA "/" NAME));
    Hint *hint = first_hint(&asked.answer, false);
    assert_true(hint->verified);
    hint->goals.n = 0;
    assert_false(is_verified_in_the_end(&asked, hint));
}

static void nor_is_one_with_a_reboot_or_a_step_of_unknown_effect(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS(CUDA "/" NAME));
    Hint *hint = first_hint(&asked.answer, true);
    assert_true(hint->verified);
    hint->needs_reboot = true;
    assert_false(is_verified_in_the_end(&asked, hint));
    hint->needs_reboot = false;
    VEC_PUSH(arena, hint->actions, action_running(arena, ACTION_RUN_COMMAND, STRINGS("depmod")));
    assert_false(is_verified_in_the_end(&asked, hint));
}

static void a_fault_that_the_first_one_hid_counts(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS(CUDA "/" NAME " needs=" OTHER, ROCM "/" OTHER));
    Hint *hint = first_hint(&asked.answer, false);
    assert_true(hint->verified);
    hint->actions = only((Action){ACTION_PREPEND_VARIABLE, "LD_LIBRARY_PATH", .value = CUDA});
    assert_false(is_verified_in_the_end(&asked, hint));
}

static void root_is_not_led_to_trust_what_others_can_change(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS(CUDA "/" NAME, "/srv/team/" NAME, "/srv/team/ mode=775"));
    Hint *hint = first_hint(&asked.answer, true);
    hint->actions = only((Action){ACTION_MAKE_LINK, .path = "/usr/lib/" NAME, .value = CUDA "/" NAME});
    assert_true(is_verified_in_the_end(&asked, hint));
    hint->actions.items[0].value = "/srv/team/" NAME;
    assert_false(is_verified_in_the_end(&asked, hint));
    hint->actions.items[0].value = CUDA "/" NAME;
    VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = "/srv/team/new"});
    assert_false(is_verified_in_the_end(&asked, hint));
}

/* ldconfig points the link at the newest file again. */
static void a_repair_by_root_has_to_outlast_ldconfig(void **state) {
    (void)state;
    Asked asked = ask(NAME, STRINGS("/usr/lib/" NAME ".1", "/usr/lib/" NAME ".2 execstack",
                                    "/usr/lib/" NAME " -> " NAME ".2"));
    Hint *hint = first_hint(&asked.answer, false);
    hint->actions = only((Action){ACTION_MAKE_LINK, .path = "/usr/lib/" NAME, .value = NAME ".1"});
    assert_true(is_verified_in_the_end(&asked, hint));
    hint->needs_root = true;
    assert_false(is_verified_in_the_end(&asked, hint));
}

/* As for a text that names both libraries. */
static Asked ask_about_both(const char *const *lines) {
    Asked asked = ask(NAME, lines);
    report_add_all(&asked.answer, scene_why(inquiry_about(asked.inquiry, OTHER)).findings);
    require(asked.answer.findings.n == 2);
    join_hints(asked.inquiry, &asked.answer);
    answer_finish(asked.inquiry, &asked.answer);
    return asked;
}

static void joined_hints_are_verified_as_a_whole(void **state) {
    (void)state;
    Asked asked = ask_about_both(STRINGS(CUDA "/" NAME, ROCM "/" OTHER));
    for (int needs_root = 0; needs_root <= 1; needs_root++) {
        Hint *hint = first_hint(&asked.answer, needs_root);
        assert_true(hint->verified && strstr(commands_of(hint), CUDA) && strstr(commands_of(hint), ROCM));
    }
    Hint *hint = first_hint(&asked.answer, false);
    FOR_STRINGS (half, STRINGS(CUDA, ROCM)) {
        hint->actions = only((Action){ACTION_PREPEND_VARIABLE, "LD_LIBRARY_PATH", .value = half});
        assert_false(is_verified_in_the_end(&asked, hint));
    }
}

/* Each directory holds a bad file by the name of the other's library. */
static void hints_that_undo_each_other_are_not_joined(void **state) {
    (void)state;
    Asked asked = ask_about_both(
        STRINGS(CUDA "/" NAME, CUDA "/" OTHER ": text", ROCM "/" OTHER, ROCM "/" NAME ": text"));
    Hint *hint = first_hint(&asked.answer, false);
    assert_true(hint->verified);
    assert_text(commands_of(hint),
                "export LD_LIBRARY_PATH=" CUDA "\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"");
    assert_int_equal(hint->goals.n, 1);
}

static const char *fault_after(const Attempt *before, Actions actions) {
    const Attempt *after = simulate(before, actions, true);
    require(after && after->faults.n == 1 && after->faults.items[0].kind == FAULT_KERNEL);
    return cause_code(after->faults.items[0].cause);
}

static void an_edit_of_modprobes_rules_changes_the_kernels_side(void **state) {
    (void)state;
    Asked asked = ask("libcuda.so.1", STRINGS(UNLOADED_DRIVER, RULES ": blacklist nvidia"));
    assert_text(alarms_of(&asked.answer), "module-blacklisted " RULES);

    const Attempt *before = attempt_run(asked.inquiry, ELF_SYMBOLS);
    assert_text(fault_after(before, only((Action){ACTION_MOVE_FILE, .path = RULES, .value = RULES ".off"})),
                "module-not-loaded");
    assert_text(fault_after(before, only((Action){ACTION_MOVE_FILE, .path = RULES, .value = RULES ".conf"})),
                "module-blacklisted");
    Answer again = scene_why(asked.inquiry);
    assert_text(alarms_of(&again), "module-blacklisted " RULES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_hint_that_is_rewritten_is_judged_anew),
        TEST(a_hint_without_goals_is_never_verified),
        TEST(nor_is_one_with_a_reboot_or_a_step_of_unknown_effect),
        TEST(a_fault_that_the_first_one_hid_counts),
        TEST(root_is_not_led_to_trust_what_others_can_change),
        TEST(a_repair_by_root_has_to_outlast_ldconfig),
        TEST(joined_hints_are_verified_as_a_whole),
        TEST(hints_that_undo_each_other_are_not_joined),
        TEST(an_edit_of_modprobes_rules_changes_the_kernels_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
