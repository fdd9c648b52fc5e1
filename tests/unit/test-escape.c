#include "base/escape.h"

#include <locale.h>
#include <stdio.h>

#include "support.h"

/* Characters of two, three and four bytes. */
#define WIDE "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"
#define MIXED "-a\\x41'" WIDE "\xff\n%s \x1b[0m$(b)"

/* Any bytes, with those that mean something to a shell or to UTF-8 made likely. */
static const char *random_name(void) {
    static const char likely[] = "\\'\"$`%-x0 \n" WIDE;
    size_t length = random_below(12);
    unsigned char *name = arena_alloc(arena, length + 1, 1);
    for (size_t i = 0; i < length; i++)
        name[i] = random_below(4) ? (unsigned char)likely[random_below(strlen(likely))]
                                  : (unsigned char)(1 + random_below(UINT8_MAX));
    return (const char *)name;
}

static Strings hard_names(size_t n_random) {
    Strings names = text_split(arena,
                               "|~|*|a=b|{a,b}|#a|-n|--|a b|''|\\|$HOME|`a`|\n1|\t%d|\x01"
                               "7",
                               "|");
    for (int byte = 1; byte <= UINT8_MAX; byte++)
        VEC_PUSH(arena, names, arena_printf(arena, "%c", byte));
    for (size_t n = 0; n <= strlen(MIXED); n++)
        VEC_PUSH(arena, names, cut_text(MIXED, n));
    for (size_t i = 0; i < n_random; i++)
        VEC_PUSH(arena, names, random_name());
    return names;
}

static bool is_utf8(const char *text) {
    require(setlocale(LC_CTYPE, "C.UTF-8"));
    return mbstowcs(NULL, text, 0) != (size_t)-1;
}

static bool has_control(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            return true;
    return false;
}

static void the_wire_spells_what_is_not_utf8(void **state) {
    (void)state;
    assert_text(wire_escape(arena, "a\n" WIDE), "a\n" WIDE);
    assert_text(wire_escape(arena, "\\x41\xff"), "\\\\x41\\xff");
    assert_text(wire_escape(arena, "\xe2\x82/"), "\\xe2\\x82/");
    assert_text(wire_escape(arena, "\xc0\xaf"), "\\xc0\\xaf");                   /* overlong */
    assert_text(wire_escape(arena, "\xed\xa0\x80"), "\\xed\\xa0\\x80");          /* a surrogate */
    assert_text(wire_escape(arena, "\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80"); /* beyond Unicode */
}

static void any_bytes_survive_the_wire(void **state) {
    (void)state;
    Strings names = hard_names(3000);
    FOR_EACH (name, names) {
        const char *escaped = wire_escape(arena, name);
        assert_true(is_utf8(escaped));
        assert_text(wire_unescape(arena, escaped), name);
    }
}

static void bad_escapes_are_refused(void **state) {
    (void)state;
    FOR_STRINGS (text, STRINGS("\\n", "\\x00", "\\xg1", "\\x1g", "\\x-1", "\\x+1", "\\x 1", "\\X41"))
        assert_null(wire_unescape(arena, text));
}

static void a_cut_within_an_escape_is_refused(void **state) {
    (void)state;
    static const char *const expected[] = {"", "a", NULL, "a\\", NULL, NULL, NULL, "a\\\xfe"};
    for (size_t n = 0; n < ARRAY_SIZE(expected); n++)
        assert_text(wire_unescape(arena, cut_text("a\\\\\\xFe", n)), expected[n]);
}

static void nothing_can_steer_a_terminal(void **state) {
    (void)state;
    assert_text(terminal_escape(arena, "a " WIDE), "a " WIDE);
    assert_text(terminal_escape(arena, "\x1b[2J\r\x7f"), "\\x1b[2J\\x0d\\x7f");
    assert_text(terminal_escape(arena, "\xc2\x9b"), "\\xc2\\x9b");
    assert_text(terminal_escape(arena, "\xe2\x80\x8f"), "\\xe2\\x80\\x8f");

    Strings names = hard_names(1000);
    FOR_EACH (name, names) {
        const char *escaped = terminal_escape(arena, name);
        assert_true(is_utf8(escaped) && !has_control(escaped));
    }
}

static void shell_words_are_as_plain_as_they_can_be(void **state) {
    (void)state;
    assert_text(shell_quote(arena, "/usr/lib/libstdc++.so.6"), "/usr/lib/libstdc++.so.6");
    assert_text(shell_quote(arena, ""), "''");
    assert_text(shell_quote(arena, "it's"), "'it'\\''s'");
    assert_text(shell_quote(arena, "a\xff"), "\"$(printf 'a\\377')\"");
    assert_true(shell_can_quote("a\nb"));
    assert_false(shell_can_quote("a\n"));
}

static void a_real_shell_gives_the_bytes_back(void **state) {
    (void)state;
    Strings names = hard_names(100);
    Buffer script = {0};
    Buffer expected = {0};
    FOR_EACH (name, names) {
        if (!shell_can_quote(name))
            continue;
        const char *word = shell_quote(arena, name);
        assert_true(is_utf8(word) && !has_control(word));
        buffer_add(arena, &script, arena_printf(arena, "set -- %s; printf '%%s<%%s>' $# \"$1\"\n", word));
        buffer_add(arena, &expected, arena_printf(arena, "1<%s>", name));
    }
    tree_file("/script", buffer_text(&script));

    const char *command = arena_printf(arena, "cd %s && . ./script", shell_quote(arena, tree_path("")));
    FILE *shell = popen(command, "re"); /* NOLINT(cert-env33-c): the shell is the judge here */
    require(shell);
    char *output = arena_alloc(arena, expected.n + 2, 1);
    size_t size = fread(output, 1, expected.n + 1, shell);
    assert_int_equal(pclose(shell), 0);
    assert_int_equal(size, expected.n);
    assert_text(output, buffer_text(&expected));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_wire_spells_what_is_not_utf8),  TEST(any_bytes_survive_the_wire),
        TEST(bad_escapes_are_refused),           TEST(a_cut_within_an_escape_is_refused),
        TEST(nothing_can_steer_a_terminal),      TEST(shell_words_are_as_plain_as_they_can_be),
        TEST(a_real_shell_gives_the_bytes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
