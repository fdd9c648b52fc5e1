#include "catalog/cuda.h"

#include "support.h"

static void the_number_in_a_soname_is_not_always_the_release(void **state) {
    (void)state;
    static const struct {
        const char *soname;
        CudaMajors majors;
    } rows[] = {
        {"libcudart.so.11.0", {11, 11}}, {"libcublasLt.so.12", {12, 12}}, {"libnppc.so.13", {13, 13}},
        {"libcufft.so.10.0", {10, 10}},  {"libcufft.so.10", {10, 11}},    {"libcufft.so.11", {12, 12}},
        {"libcufft.so.12", {13, 13}},    {"libcurand.so.10", {10, 13}},   {"libcusolver.so.11", {11, 12}},
        {"libcusparse.so.12", {12, 13}}, {"libcudnn.so.9", {0, 0}},       {"libcudart.so", {0, 0}},
        {"libcuda.so.1", {0, 0}},
    };
    FOR_ROWS (row, rows) {
        assert_int_equal(cuda_majors_of(row->soname).oldest, row->majors.oldest);
        assert_int_equal(cuda_majors_of(row->soname).newest, row->majors.newest);
    }
}

static void each_release_has_an_oldest_driver(void **state) {
    (void)state;
    assert_text(cuda_oldest_driver(11), "450.80.02");
    assert_null(cuda_oldest_driver(0));
    assert_null(cuda_oldest_driver(99));
    for (unsigned major = 10; major <= 13; major++)
        assert_int_equal(cuda_newest_major_for(printable(cuda_oldest_driver(major))), major);
}

static void driver_versions_compare_as_numbers(void **state) {
    (void)state;
    assert_int_equal(cuda_newest_major_for("96.43"), 0);
    assert_int_equal(cuda_newest_major_for("450.51.06"), 10);
    assert_int_equal(cuda_newest_major_for("450.102.04"), 11);
    assert_int_equal(cuda_newest_major_for("575.64.03"), 12);
    assert_int_equal(cuda_newest_major_for("580.65.06"), 13);
    assert_int_equal(cuda_newest_major_for(""), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_number_in_a_soname_is_not_always_the_release),
        TEST(each_release_has_an_oldest_driver),
        TEST(driver_versions_compare_as_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
