#include "formats/document.h"
#include "support.h"

static const char *outcome_of(DocumentParser *parse, Span bytes) {
    _cleanup_(document_done) Document document = parse(arena, bytes);
    if (!document.error)
        return arena_strdup(arena,
                            json_object_to_json_string_ext(document.top, JSON_C_TO_STRING_NOSLASHESCAPE));
    assert_null(document.top);
    return document.is_unchecked ? "unchecked" : document_describe_error(arena, &document);
}

static const char *outcome(DocumentParser *parse, const char *text) {
    return outcome_of(parse, cut_bytes(span_of_text(text), strlen(text)));
}

static const char *repeated(const char *text, size_t times) {
    Buffer buffer = {0};
    for (size_t i = 0; i < times; i++)
        buffer_add(arena, &buffer, text);
    return buffer_text(&buffer);
}

static const struct {
    DocumentParser *parse;
    const char *text;
    const char *outcome;
} samples[] = {
    {document_parse_json, "{\"a\": [1, true, null]}\r\n", "{\"a\":[1,true,null]}"},
    {document_parse_json, "7", "7"},
    {document_parse_json, "{\n\"a\": 1,\n}", "line 3: unexpected character"},
    {document_parse_json, "{\n\"a\": 1", "line 2: unexpected end of data"},
    {document_parse_json, "{}\n{}", "line 2: unexpected character"},
    {document_parse_json, "{\n'a': 1}", "line 2: unexpected character"},
    {document_parse_json, "[NaN]", "line 1: unexpected character"},
    {document_parse_json, "[\"\\\"It's True\"]", "[\"\\\"It's True\"]"},
    {document_parse_json, "", "line 1: unexpected end of data"},

    {document_parse_yaml, "# nothing\n", "null"},
    {document_parse_yaml, UTF8_MARK "---\r\na:\r\n- b: c # d\r\n  e: 'f'\r\n",
     "{\"a\":[{\"b\":\"c\",\"e\":\"f\"}]}"},
    {document_parse_yaml,
     "[0, '0', -12, 0x10, 0644, 0o17, 1_000, 1.50, 0.5.0, 0:1, -, ., !!str 7, !!int '7']",
     "[0,\"0\",-12,16,420,15,1000,1.50,\"0.5.0\",\"0:1\",\"-\",\".\",\"7\",7]"},
    {document_parse_yaml, "{a: yes, b: Off, c: ~, d: , e: \"true\", on: 1, 2: x}",
     "{\"a\":true,\"b\":false,\"c\":null,\"d\":null,\"e\":\"true\",\"on\":1,\"2\":\"x\"}"},
    {document_parse_yaml, "a: >-\n  one\n  two\nb: \"\\u00e9\"\n", "{\"a\":\"one two\",\"b\":\"\u00e9\"}"},
    {document_parse_yaml, "a: &x {b: 1, c: 2}\nd: {c: 3, <<: [*x, {b: 4, e: 5}]}\nf: *x\n",
     "{\"a\":{\"b\":1,\"c\":2},\"d\":{\"c\":3,\"b\":1,\"e\":5},\"f\":{\"b\":1,\"c\":2}}"},
    {document_parse_yaml, "a: 1\n---\nb: 2\n", "{\"a\":1}"},
    {document_parse_yaml, "a:\n\tb: 1\n",
     "line 2: found character that cannot start any token while scanning for the next token"},
    {document_parse_yaml, "a: 1\nb: \xff\n", "line 2: invalid leading UTF-8 octet"},
    {document_parse_yaml, "a: &x [*x]", "line 1: found undefined alias"},
    {document_parse_yaml, "a: 1\n[b]: 2", "line 2: found a key that is no text"},
    {document_parse_yaml, "<<: 1", "line 1: only mappings can be merged"},

    {document_parse_toml, "", "{}"},
    {document_parse_toml,
     UTF8_MARK "version = 2 # \u00e9\r\n[plugins.\"io.containerd.grpc.v1.cri\".runtimes.nvidia]\r\n"
               "  options = {BinaryName = '/usr/bin/x', a.b = [true, 0.5]}\r\n",
     "{\"plugins\":{\"io.containerd.grpc.v1.cri\":{\"runtimes\":{\"nvidia\":{\"options\":"
     "{\"BinaryName\":\"/usr/bin/x\",\"a\":{\"b\":[true,0.5]}}}}}},\"version\":2}"},
    {document_parse_toml, "[[a]]\nb = 2026-12-31\n[[a]]\nb = \"\"\"\\\n  \u00e9\"\"\"\n\"b\\u0000\" = 0x10\n",
     "{\"a\":[{\"b\":\"2026-12-31\"},{\"b\":\"\u00e9\"}]}"},
    {document_parse_toml, "[a]\n[a]\n",
     "line 2: Error while parsing table header: cannot redefine existing table 'a'"},
    {document_parse_toml, "a = 1\n[=",
     "line 2: Error while parsing key: expected bare key starting character or string delimiter, saw '='"},
    {document_parse_toml, "a = \u00e9", "line 1: Error while parsing value: could not determine value type"},
};

static void samples_give_their_tree_or_error(void **state) {
    (void)state;
    FOR_ROWS (sample, samples)
        assert_text(outcome(sample->parse, sample->text), sample->outcome);
    assert_text(outcome_of(document_parse_yaml, BYTES("\xff\xfe"
                                                      "a\0:\0 \0b\0")),
                "{\"a\":\"b\"}");
}

static void a_repeated_key_is_told(void **state) {
    (void)state;
    _cleanup_(document_done) Document document =
        document_parse_yaml(arena, span_of_text("<<: {b: 0}\nb: 1\na: 1\na: 2\n"));
    assert_text(document.repeated_key, "a");
    assert_int_equal(document.repeated_line, 4);
    assert_int_equal(json_member_integer(document.top, "a"), 2);
}

static void damage_gives_a_tree_or_an_error(void **state) {
    (void)state;
    FOR_ROWS (sample, samples) {
        Span bytes = span_of_text(sample->text);
        for (size_t n = 0; n < bytes.size; n++) {
            assert_true(*outcome_of(sample->parse, cut_bytes(bytes, n)));
            assert_true(*outcome_of(sample->parse, flip_bytes(bytes)));
        }
    }
}

static const char *doubling_aliases(const char *first, int times) {
    const char *text = arena_printf(arena, "- &a0 %s\n", first);
    for (int i = 0; i < times; i++)
        text = arena_printf(arena, "%s- &a%d [*a%d, *a%d]\n", text, i + 1, i, i);
    return text;
}

static void bombs_are_left_unchecked(void **state) {
    (void)state;
    const char *deep = arena_printf(arena, "%s%s", repeated("[", 40), repeated("]", 40));
    const char *wide = arena_printf(arena, "[%s0]", repeated("0,", DOCUMENT_VALUES_MAX + 1));
    FOR_STRINGS (bomb, STRINGS(repeated("[", 1000), wide))
        assert_text(outcome(document_parse_json, bomb), "unchecked");
    FOR_STRINGS (bomb, STRINGS(repeated("[", 100000), repeated("- ", 100000), wide, doubling_aliases("x", 40),
                               doubling_aliases(repeated("x", 10000), 10), repeated("%TAG !a! b\n", 100),
                               arena_printf(arena, "- &a %s\n%s*a", deep, repeated("- ", 40))))
        assert_text(outcome(document_parse_yaml, bomb), "unchecked");
    FOR_STRINGS (bomb, STRINGS(arena_printf(arena, "%sa = 1", repeated("a.", 100000)),
                               arena_printf(arena, "[%sa]", repeated("a.", 4096)), repeated("[[a]]\n", 5000),
                               arena_printf(arena, "a = %s", wide)))
        assert_text(outcome(document_parse_toml, bomb), "unchecked");
    assert_non_null(strstr(outcome(document_parse_toml, arena_printf(arena, "a = %s", repeated("[", 4000))),
                           "exceeded maximum nested value depth"));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(samples_give_their_tree_or_error), TEST(a_repeated_key_is_told),
                                       TEST(damage_gives_a_tree_or_an_error), TEST(bombs_are_left_unchecked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
