/* A snapshot's file and its items, whole, cut and damaged. */
#include "base/times.h"
#include "snapshot/archive.h"
#include "snapshot/item-lines.h"
#include "snapshot/values.h"
#include "support.h"

#define ODD_PATH "/a\tb\nc\\d\xff"
#define DIRECTORY "16877 0 0 1 0 2 4096 5 6"
#define FACTS                                                                                                \
    "{\"now\":9,\"booted\":1,\"tick\":10000000,\"architecture\":\"x86_64\",\"isa_level\":2,\"user\":1000,"   \
    "\"groups\":[1000,44]}"
#define MODULE "{\"version\":\"550.54.14\",\"has_signature\":true,\"signer\":\"DKMS\",\"key_serial\":[1,2]}"
#define LISTING "4 lib/10 lib64/8 a b/"

enum {
    FLIP_ROUNDS = 300,
};

static Snapshot *sample(void) {
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->release = "1.0";
    snapshot->context = json_object_new_object();
    snapshot_add(snapshot, (ItemKey){ITEM_MACHINE}, 0, BYTES(FACTS));
    snapshot_add(snapshot, (ItemKey){ITEM_ROOT, "/"}, 0, BYTES(""));
    snapshot_add(snapshot, (ItemKey){ITEM_STATUS, "/", "/"}, 0, BYTES(DIRECTORY));
    snapshot_add(snapshot, (ItemKey){ITEM_STATUS, "/", "/gone"}, ENOENT, BYTES(""));
    snapshot_add(snapshot, (ItemKey){ITEM_CONTENT, "/", ODD_PATH}, 0, BYTES("a\0\nb"));
    snapshot_add(snapshot, (ItemKey){ITEM_CONTENT, "/", "/text"}, 0, BYTES("root\t/\t\t\t0\t0\n\n"));
    return snapshot;
}

static Span packed_sample(void) {
    _cleanup_(snapshot_donep) Snapshot *snapshot = sample();
    Span file = {0};
    assert_null(snapshot_pack(snapshot, &file));
    return file;
}

static void assert_is_sample(Snapshot *read) {
    _cleanup_(snapshot_donep) Snapshot *written = sample();
    assert_int_equal(read->items.n, written->items.n);
    FOR_EACH (item, written->items) {
        const Item *same = snapshot_find(read, item->key);
        require(same && same->error == item->error && same->value.size == item->value.size);
        assert_memory_equal(same->value.data, item->value.data, item->value.size + 1);
    }
}

static void any_bytes_come_back(void **state) {
    (void)state;
    _cleanup_(snapshot_donep) Snapshot *read = NULL;
    require(!snapshot_unpack(arena, packed_sample(), &read));
    assert_is_sample(read);
}

static void no_cut_of_the_file_is_read(void **state) {
    (void)state;
    Span file = packed_sample();
    for (size_t size = sizeof(uint32_t); size < file.size; size++)
        assert_text(snapshot_unpack(arena, cut_bytes(file, size), &(Snapshot *){0}),
                    "it is damaged or cut short");
    for (size_t size = 0; size < sizeof(uint32_t); size++)
        assert_non_null(snapshot_unpack(arena, cut_bytes(file, size), &(Snapshot *){0}));
}

static void damage_never_changes_an_item(void **state) {
    (void)state;
    Span file = packed_sample();
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        _cleanup_(snapshot_donep) Snapshot *read = NULL;
        if (!snapshot_unpack(arena, flip_bytes(file), &read))
            assert_is_sample(read);
    }
}

static void a_cut_member_is_sound_only_between_items(void **state) {
    (void)state;
    _cleanup_(snapshot_donep) Snapshot *written = sample();
    ItemLines formatted = item_lines_format(arena, written->items, false);
    Buffer joined = {0};
    FOR_EACH (part, formatted.parts)
        buffer_append(arena, &joined, (const char *)part.data, part.size);
    Span lines = span_of_text(buffer_text(&joined));
    size_t n_sound = 0;
    for (size_t size = 0; size <= lines.size; size++) {
        Snapshot *read = snapshot_new(arena);
        if (!item_lines_parse(cut_bytes(lines, size), read))
            assert_int_equal(read->items.n, n_sound++);
    }
    assert_int_equal(n_sound, written->items.n);
}

static void a_cut_value_is_refused_or_claims_no_more(void **state) {
    (void)state;
    for (size_t n = 0; n <= strlen(DIRECTORY); n++)
        assert_int_equal(status_from_text(cut_text(DIRECTORY, n), &(struct stat){0}), n == strlen(DIRECTORY));
    for (size_t n = 0; n <= strlen(FACTS); n++)
        assert_int_equal(facts_from_text(arena, cut_text(FACTS, n), &(HostFacts){0}), n == strlen(FACTS));
    for (size_t n = 0; n <= strlen(MODULE); n++)
        assert_int_equal(module_from_text(arena, cut_text(MODULE, n), &(ModuleInfo){0}), n == strlen(MODULE));
    for (size_t n = 0; n <= strlen(LISTING); n++) {
        Entries entries = {0};
        listing_from_text(arena, cut_text(LISTING, n), SIZE_MAX, &entries);
        FOR_EACH (entry, entries)
            assert_true(matches_any(entry.name, STRINGS("lib", "lib64", "a b")));
    }
}

static void a_listing_gives_each_usable_name_once(void **state) {
    (void)state;
    Entries entries = {0};
    const char *odd = arena_printf(arena, "4 ./4 ../8 %0256d/8 %0255d/8 %0255d/+", 0, 0, 0);
    require(listing_from_text(arena, odd, SIZE_MAX, &entries) && entries.n == 1);
    assert_int_equal(strlen(entries.items[0].name), 255);

    Buffer endless = {0};
    for (int i = 0; i < 20000; i++)
        buffer_add(arena, &endless, "8 a/");
    FOR_STRINGS (text, STRINGS("4 /", "/", "8xy/", "8 a/8 b", buffer_text(&endless)))
        assert_false(listing_from_text(arena, text, SIZE_MAX, &(Entries){0}));
}

static void any_two_times_can_be_subtracted(void **state) {
    (void)state;
    struct stat status;
    int64_t difference = 0;
    require(status_from_text("33188 0 0 1 0 2 0 9223372036854775807 -9223372036854775808", &status));
    assert_false(
        __builtin_sub_overflow(nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim), &difference));
    assert_true(difference > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_bytes_come_back),
        TEST(no_cut_of_the_file_is_read),
        TEST(damage_never_changes_an_item),
        TEST(a_cut_member_is_sound_only_between_items),
        TEST(a_cut_value_is_refused_or_claims_no_more),
        TEST(a_listing_gives_each_usable_name_once),
        TEST(any_two_times_can_be_subtracted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
