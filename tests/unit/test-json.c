#include "base/json.h"

#include "support.h"

#define SAMPLE                                                                                               \
    "{\"name\":\"a,[\\\"{\\u00e9\",\"nul\":\"a\\u0000b\",\"yes\":true,\"one\":1,\"none\":null,"              \
    "\"list\":[\"x\",null,{\"y\":[]}]}"

static json_object *parse(Span bytes) {
    return json_parse((const char *)bytes.data, bytes.size);
}

static size_t count(Span bytes) {
    return json_count_values((const char *)bytes.data, bytes.size);
}

static void getters_never_convert(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *json = parse(BYTES(SAMPLE));
    assert_text(json_member_text(json, "name"), "a,[\"{\xc3\xa9");
    assert_true(json_member_is_true(json, "yes"));
    assert_false(json_member_is_true(json, "one"));
    assert_false(json_member_is(json, "one", "1"));
    FOR_STRINGS (key, STRINGS("nul", "yes", "none", "list", "absent"))
        assert_null(json_member_text(json, key));
    assert_null(json_member(json_member(json, "list"), "y"));
    assert_null(json_member(NULL, "name"));
    assert_int_equal(json_length(json), 0);
}

static void a_loop_goes_past_null_elements(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *json = parse(BYTES(SAMPLE));
    Strings seen = {0};
    FOR_STRINGS (key, STRINGS("list", "name", "absent"))
        FOR_JSON (item, json_member(json, key))
            VEC_PUSH(arena, seen, json_type_to_name(json_object_get_type(item.value)));
    assert_strings(seen, "string|null|object");
}

static void only_exactly_one_value_parses(void **state) {
    (void)state;
    FOR_STRINGS (text, STRINGS("{}{}", "{} x", "[1,]", "{\"a\":1,}", "{a:1}", "/**/{}", " "))
        assert_null(parse(span_of_text(text)));
    assert_null(parse(BYTES("{}\0{}")));

    _cleanup_(json_putp) json_object *padded = parse(BYTES(" [1] \n"));
    assert_int_equal(json_length(padded), 1);
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    size_t depth = 100000;
    unsigned char *text = arena_alloc(arena, 2, depth);
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    assert_null(parse((Span){text, 2 * depth}));
    assert_true(count((Span){text, 2 * depth}) >= depth);
}

static void counting_skips_strings_and_nothing_else(void **state) {
    (void)state;
    assert_int_equal(count(BYTES("[1,2,3]")), 4);
    assert_int_equal(count(BYTES("[\",[{\\\",\"]")), 2);
    assert_int_equal(count(BYTES("[\"\\\\\",\"'\",1]")), 4);
    assert_int_equal(count(BYTES("{'\"':[1,2,3]}")), 5);
    assert_in_range(count(BYTES(SAMPLE)), 11, 12);
}

static void no_cut_parses(void **state) {
    (void)state;
    for (size_t n = 0; n < strlen(SAMPLE); n++) {
        Span cut = cut_bytes(BYTES(SAMPLE), n);
        assert_null(parse(cut));
        assert_in_range(count(cut), 1, count(cut_bytes(BYTES(SAMPLE), n + 1)));
    }
}

static void setters_escape_for_the_wire(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *json = json_object_new_object();
    json_set_string(json, "a", "\xff");
    json_set_string(json, "b", NULL);
    json_set_strings(json, "c", text_words(arena, "x \\", " "));
    json_set_boolean(json_append_object(json_set_array(json, "d")), "e", true);
    assert_text(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN),
                "{\"a\":\"\\\\xff\",\"b\":null,\"c\":[\"x\",\"\\\\\\\\\"],\"d\":[{\"e\":true}]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(getters_never_convert),
        TEST(a_loop_goes_past_null_elements),
        TEST(only_exactly_one_value_parses),
        TEST(deep_nesting_is_refused),
        TEST(counting_skips_strings_and_nothing_else),
        TEST(no_cut_parses),
        TEST(setters_escape_for_the_wire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
