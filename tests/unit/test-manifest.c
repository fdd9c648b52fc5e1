#include "formats/manifest.h"

#include "support.h"

static const char vulkan[] =
    "{\r\n \"file_format_version\": \"1.0.1\",\r\n \"ICD\": {\"library_path\": \"libx.so\", "
    "\"api_version\": \"1.3.0\", \"library_arch\": \"32\"}}";

static void an_icd_file_is_read_by_each_loaders_rule(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool by_first_line;
        bool by_whole_file;
        const char *meant;
    } cases[] = {
        {"libx.so\n", true, true},
        {"libx.so", true, true},
        {"libx.so\n\n", true, false, "libx.so"},
        {"libx.so\n# why\n", true, false, "libx.so"},
        {"libx.so\r\n", false, false, "libx.so"},
        {"\xef\xbb\xbflibx.so\n", false, false, "libx.so"},
        {" libx.so\n", false, false, "libx.so"},
        {"# why\nlibx.so\n", false, false, "libx.so"},
        {"", false, false},
        {"\n", false, false},
        {"libOpenCL.so.1\n", false, false},
    };
    FOR_ROWS (row, cases) {
        Manifest whole = icd_file_parse(arena, span_of_text(row->text), false);
        assert_text(icd_file_parse(arena, span_of_text(row->text), true).library,
                    row->by_first_line ? "libx.so" : NULL);
        assert_text(whole.library, row->by_whole_file ? "libx.so" : NULL);
        assert_text(whole.meant, row->meant);
        assert_true((whole.flaw == NULL) == row->by_whole_file);
    }
}

static Manifest parsed(const char *before, const char *after, bool lenient) {
    return json_manifest_parse(arena, span_of_text(arena_printf(arena, "%s%s%s", before, vulkan, after)),
                               true, lenient);
}

static void a_json_manifest_may_end_in_junk_but_not_hold_comments(void **state) {
    (void)state;
    assert_text(parsed("", "junk", false).library, "libx.so");
    assert_int_equal(parsed("", "", false).word_bits, 32);
    assert_true(parsed("/* why */", "", true).unparsable);
    assert_text(parsed("/* why */", "", true).meant, "libx.so");
    assert_true(parsed("\xef\xbb\xbf", "", false).unparsable);
    assert_text(parsed("\xef\xbb\xbf", "", true).library, "libx.so");
}

static void only_vulkan_needs_an_api_version(void **state) {
    (void)state;
    Span egl = BYTES("{\"file_format_version\": \"1.0.0\", \"ICD\": {\"library_path\": \"libx.so\"}}");
    assert_text(json_manifest_parse(arena, egl, false, true).library, "libx.so");
    assert_text(json_manifest_parse(arena, egl, true, true).flaw, "lacks ICD.api_version");
}

static void a_cut_json_manifest_is_never_taken(void **state) {
    (void)state;
    for (size_t n = 1; n < strlen(vulkan); n++) {
        Manifest manifest = json_manifest_parse(arena, cut_bytes(BYTES(vulkan), n), true, true);
        assert_true(manifest.unparsable);
        assert_null(manifest.library);
        assert_true(!manifest.meant || streq(manifest.meant, "libx.so"));
    }
}

static void a_cut_icd_file_gives_a_name_or_a_flaw(void **state) {
    (void)state;
    Span bytes = BYTES("\xef\xbb\xbf# why\r\nlibx.so\r\n");
    for (size_t n = 0; n <= bytes.size; n++) {
        Manifest manifest = icd_file_parse(arena, cut_bytes(bytes, n), true);
        assert_true((manifest.library == NULL) != (manifest.flaw == NULL));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_icd_file_is_read_by_each_loaders_rule),
        TEST(a_json_manifest_may_end_in_junk_but_not_hold_comments),
        TEST(only_vulkan_needs_an_api_version),
        TEST(a_cut_json_manifest_is_never_taken),
        TEST(a_cut_icd_file_gives_a_name_or_a_flaw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
