#include "formats/nvidia-require.h"

#include "support.h"

static const RequireFacts tesla = {"12.2", "535.183.01", "8.0", "Tesla"};

static void conditions_are_judged_as_the_toolkit_does(void **state) {
    (void)state;
    static const struct {
        const char *expression;
        RequireResult result;
    } cases[] = {
        {"", REQUIRE_MET},
        {"cuda>=12.2", REQUIRE_MET},
        {"CUDA=12.2.0", REQUIRE_MET},
        {"cuda>12.2", REQUIRE_UNMET},
        {"cuda>=12.10", REQUIRE_UNMET},
        {"driver<=535", REQUIRE_UNMET},
        {"driver!=535,arch<9", REQUIRE_MET},
        {"cuda>=12.4  brand=tesla,driver>=535,driver<536", REQUIRE_MET},
        {"cuda>=12.4 brand=geforce,driver>=535 brand=tesla,driver<471", REQUIRE_UNMET},
        {"brand!=tesla", REQUIRE_UNMET},
        {"cuda>=12 nonsense", REQUIRE_MET},
        {"cuda>=13,nonsense", REQUIRE_UNMET},
        {"cuda>=13 nonsense cuda>=12", REQUIRE_INVALID},
        {"cuda==12.2", REQUIRE_INVALID},
        {"cuda>=12.x", REQUIRE_INVALID},
        {"cuda>=", REQUIRE_INVALID},
        {"brand>tesla", REQUIRE_INVALID},
        {"memory>=8", REQUIRE_INVALID},
    };
    FOR_ROWS (row, cases)
        assert_int_equal(nvidia_require_judge(row->expression, tesla), row->result);
}

static void a_cut_expression_is_not_met_by_chance(void **state) {
    (void)state;
    static const char whole[] = "arch>=9.0 brand=geforce,driver>=535,driver<536";
    for (size_t length = 1; length < sizeof(whole); length++)
        assert_int_not_equal(nvidia_require_judge(cut_text(whole, length), tesla), REQUIRE_MET);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(conditions_are_judged_as_the_toolkit_does),
        TEST(a_cut_expression_is_not_met_by_chance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
