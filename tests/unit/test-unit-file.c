#include "formats/unit-file.h"

#include "support.h"

static const char unit_text[] =
    "[Unit]\r\nUser=no\r\n[Service]\r\n; why\r\n User = ada \r\n"
    "Environment=A=1 \\\r\n# why\r\n \"B=x y\" 'C=\\x41\\s'\r\n[Install]\r\nUser=no";
static const char environment_text[] = "# why\nA=1 2\nexport B=2\nC=\"x \\\"y\\\" \\n\"\nD='\\$'\nE=\\$\n";
static const char awkward[] = "a \"b\" \\ 'c' $d `e`";

static Settings service_section(const char *text) {
    Settings settings = {0};
    unit_file_parse(arena, text, "Service", &settings);
    return settings;
}

static void only_the_section_is_read(void **state) {
    (void)state;
    Settings settings = service_section(unit_text);
    require(settings.n == 2);
    assert_text(settings.items[0].value, "ada");
    assert_strings(unit_words(arena, settings.items[1].value), "A=1|B=x y|C=A ");
}

static void an_environment_file_is_no_script(void **state) {
    (void)state;
    assert_strings(environment_file_parse(arena, environment_text), "A=1 2|C=x \"y\" \\n|D=\\$|E=$");
}

static void quoting_gives_the_text_back(void **state) {
    (void)state;
    assert_strings(unit_words(arena, unit_quote(arena, awkward)), awkward);
    assert_strings(
        environment_file_parse(arena, arena_printf(arena, "A=%s", environment_file_quote(arena, awkward))),
        arena_printf(arena, "A=%s", awkward));
    assert_text(desktop_quote(arena, "$ 1% \\"), "\"\\\\$ 1%% \\\\\\\\\"");
}

static const char key_text[] = "# a\n[Installation \"b\"]\nPath = /old\nPath = /a\\sb\\\\s\n[Context]\n"
                               "devices=dri;!all;\n[Context]\nempty=\n";

static void a_key_file_has_escapes_and_lists(void **state) {
    (void)state;
    assert_strings(key_file_groups(arena, key_text), "Installation \"b\"|Context");
    assert_text(key_file_value(arena, key_text, "Installation \"b\"", "Path"), "/a b\\s");
    assert_strings(key_file_list(arena, key_text, "Context", "devices"), "dri|!all");
    assert_text(key_file_value(arena, key_text, "Context", "empty"), "");
    assert_null(key_file_value(arena, key_text, "Context", "Path"));
    for (size_t n = 0; n < sizeof(key_text); n++) {
        assert_true(key_file_groups(arena, cut_text(key_text, n)).n <= 2);
        assert_true(key_file_list(arena, cut_text(key_text, n), "Installation \"b\"", "Path").n <= 1);
    }
}

static void at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(unit_text); n++) {
        Settings settings = service_section(cut_text(unit_text, n));
        assert_true(settings.n <= 2);
        FOR_EACH (setting, settings)
            assert_true(unit_words(arena, cut_text(setting.value, strlen(setting.value))).n <= 3);
    }
    for (size_t n = 0; n < sizeof(environment_text); n++)
        assert_true(environment_file_parse(arena, cut_text(environment_text, n)).n <= 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_the_section_is_read),
        TEST(an_environment_file_is_no_script),
        TEST(quoting_gives_the_text_back),
        TEST(a_key_file_has_escapes_and_lists),
        TEST(at_every_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
