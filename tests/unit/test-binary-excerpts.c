/* The texts that stand for binaries in a snapshot, and the searches that make some of them. */
#include "base/path.h"
#include "crossos/binary-excerpt.h"
#include "formats/gpu-code-excerpt.h"
#include "formats/ld-so.h"
#include "formats/zip.h"
#include "loader/file-strings.h"
#include "support.h"

/* As format 1 has them. Every later release has to read these. */
#define FATBIN "12 sm_80 sm_90a compute_90:808\n1 sm_100f\nend"
#define BUNDLES "gfx90a:xnack-\ngfx11-generic\nend"
#define ZIP "8 16000 3100 0 kernels/_C.so\n0 5000000000 5000000000 3143 kernels/lib a.so.1\nend"
#define LD_SO                                                                                                \
    "{\"banner\":\"ld.so (GNU libc) stable release version 2.41.\",\"directories\":[\"/lib64\","             \
    "\"/usr/lib64\"],\"lib\":\"lib64\",\"cache\":\"/etc/ld.so.cache\"}"
#define MACH_O(slices) "{\"platform\":\"macOS\",\"defect\":\"none\",\"size\":4096,\"slices\":[" slices "]}"
#define SLICE                                                                                                \
    "{\"processor\":\"arm64\",\"kind\":\"library\",\"imports\":[{\"name\":\"@rpath/a.dylib\","               \
    "\"kind\":\"weak\",\"procedures\":[]}],\"install_name\":\"b.dylib\",\"run_paths\":[\"/opt\"],"           \
    "\"sdk_major\":14,\"signed\":true,\"exports\":[],\"exports_known\":false}"

enum {
    FLIP_ROUNDS = 300,
    CHUNK_BYTES = 256 << 10,
};

/* Each gives the text of what it has read, or NULL if it does not take that for whole. */
static const char *reread_fatbin(const char *text) {
    FatbinSummary summary = fatbin_summary_from_text(arena, text);
    return summary.extent == CODE_DAMAGED ? NULL : fatbin_summary_to_text(arena, &summary);
}

static const char *reread_bundles(const char *text) {
    BundleSummary summary = bundle_summary_from_text(arena, text);
    return summary.extent == CODE_DAMAGED ? NULL : bundle_summary_to_text(arena, &summary);
}

static const char *reread_zip(const char *text) {
    Zip zip;
    return zip_from_text(arena, text, &zip) ? zip_to_text(arena, zip) : NULL;
}

static const char *reread_ld_so(const char *text) {
    LdSoFacts facts = ld_so_from_text(arena, text);
    FOR_EACH (directory, facts.default_directories)
        assert_true(facts.lib && path_is_absolute(directory));
    return facts.minor > 0 ? ld_so_to_text(arena, &facts) : NULL;
}

static const char *reread_binary(const char *text) {
    const Binary *binary = binary_from_text(arena, text);
    return binary ? binary_to_text(arena, binary) : NULL;
}

static const struct {
    const char *text;
    const char *(*reread)(const char *text);
} samples[] = {
    {FATBIN, reread_fatbin},   {"no such section", reread_fatbin},
    {BUNDLES, reread_bundles}, {"no such section", reread_bundles},
    {ZIP, reread_zip},         {"damaged", reread_zip},
    {LD_SO, reread_ld_so},     {MACH_O(SLICE), reread_binary},
};

static void each_text_is_read_without_loss(void **state) {
    (void)state;
    FOR_ROWS (sample, samples)
        assert_text(sample->reread(sample->text), sample->text);
}

static void a_cut_text_is_never_taken_for_whole(void **state) {
    (void)state;
    FOR_ROWS (sample, samples)
        for (size_t length = 0; length < strlen(sample->text); length++)
            assert_null(sample->reread(cut_text(sample->text, length)));
}

static void what_is_made_of_a_damaged_text_is_sound(void **state) {
    (void)state;
    FOR_ROWS (sample, samples) {
        for (int i = 0; i < FLIP_ROUNDS; i++) {
            Span bytes = flip_bytes(span_of_text(sample->text));
            const char *once = sample->reread(arena_strndup(arena, (const char *)bytes.data, bytes.size));
            if (once)
                assert_text(sample->reread(once), once);
        }
    }
}

static void what_no_file_gives_is_refused(void **state) {
    (void)state;
    FOR_STRINGS (text, STRINGS("0 sm_80\nend", "1\nend", "1 sm_80;id\nend", "4000000000 sm_80\nend"))
        assert_null(reread_fatbin(text));
    assert_null(reread_bundles("gfx90a $(id)\nend"));
    assert_null(reread_zip("8 1 1\n2 a.so\nend"));
    FOR_STRINGS (text, STRINGS(MACH_O(""), MACH_O("{\"kind\":\"library\"}"),
                               MACH_O("{\"processor\":\"arm64\",\"kind\":\"library\","
                                      "\"imports\":[{\"kind\":\"weak\"}]}")))
        assert_null(reread_binary(text));
}

static void a_text_is_found_across_the_end_of_a_chunk(void **state) {
    (void)state;
    static const char text[] = "release 580.95.05";
    for (size_t inside = 0; inside <= sizeof(text); inside++) {
        Span bytes = {NULL, CHUNK_BYTES + sizeof(text)};
        unsigned char *data = arena_alloc(arena, bytes.size, 1);
        memcpy(data + CHUNK_BYTES - inside, text, sizeof(text));
        bytes.data = data;
        tree_bytes(arena_printf(arena, "/%zu", inside), bytes);
    }
    Host *host = tree_host((HostOptions){0});
    for (size_t inside = 0; inside <= sizeof(text); inside++) {
        const Node *file = host_resolve(host, arena_printf(arena, "/%zu", inside)).node;
        assert_text(file_number_after(host, file, "release "), "580.95.05");
        assert_true(file_lacks_mark(host, file, "gfx1201", text));
        assert_false(file_lacks_mark(host, file, "gfx1201", "gfx1030"));
    }
}

static const char *count_chunks(Arena *scratch, Span bytes, const char *wanted) {
    (void)scratch, (void)bytes, (void)wanted;
    function_called();
    return NULL;
}

static void several_searches_share_one_pass_and_none_is_repeated(void **state) {
    (void)state;
    tree_file("/library", "one three");
    Host *host = tree_host((HostOptions){0});
    expect_function_calls(count_chunks, 1);
    for (int round = 0; round < 2; round++) {
        StringSearch searches[] = {search_for_text("one"),
                                   search_for_text("two"),
                                   search_for_text("three"),
                                   {"count", count_chunks, ""}};
        assert_true(file_search(host, host_resolve(host, "/library").node, WHOLE_FILE, searches,
                                ARRAY_SIZE(searches)));
        assert_true(searches[0].found && !searches[1].found && searches[2].found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_text_is_read_without_loss),
        TEST(a_cut_text_is_never_taken_for_whole),
        TEST(what_is_made_of_a_damaged_text_is_sound),
        TEST(what_no_file_gives_is_refused),
        TEST(a_text_is_found_across_the_end_of_a_chunk),
        TEST(several_searches_share_one_pass_and_none_is_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
