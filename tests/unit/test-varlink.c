#include "base/varlink.h"

#include <errno.h>
#include <sys/socket.h>

#include "support.h"

#define STREAM BYTES("{}\0\0{\"a\":1}\0x")

/* Feeds STREAM in pieces: bit i of `splits` ends a piece after byte i. */
static void feed_in_pieces(unsigned splits, size_t takes_per_piece) {
    _cleanup_(inbox_done) Inbox inbox = {0};
    Strings taken = {0};
    for (size_t start = 0, end = 1; end <= STREAM.size; end++) {
        bool last = end == STREAM.size;
        if (!last && !(splits & 1U << (end - 1)))
            continue;
        Span piece = cut_bytes(span_from(STREAM, start), end - start);
        inbox_append(&inbox, (const char *)piece.data, piece.size);
        start = end;

        Span message;
        for (size_t i = 0; (last || i < takes_per_piece) && (message = inbox_take(&inbox)).data; i++)
            VEC_PUSH(arena, taken, cut_text((const char *)message.data, message.size));
    }
    assert_strings(taken, "{}||{\"a\":1}");
    assert_int_equal(inbox_pending(&inbox), 1);
}

static void every_split_gives_the_same_messages(void **state) {
    (void)state;
    for (unsigned splits = 0; splits < 1U << (STREAM.size - 1); splits++) {
        feed_in_pieces(splits, 1);
        feed_in_pieces(splits, SIZE_MAX);
    }
}

static void every_cut_is_held_until_its_nul(void **state) {
    (void)state;
    for (size_t n = 0; n <= strlen("{\"a\":1}"); n++) {
        _cleanup_(inbox_done) Inbox inbox = {0};
        inbox_append(&inbox, (const char *)cut_bytes(BYTES("{\"a\":1}"), n).data, n);
        assert_null(inbox_take(&inbox).data);
        assert_int_equal(inbox_pending(&inbox), n);

        inbox_append(&inbox, "", 1);
        Span message = inbox_take(&inbox);
        assert_non_null(message.data);
        assert_int_equal(message.size, n);
    }
}

static void a_drained_inbox_holds_no_memory(void **state) {
    (void)state;
    _cleanup_(inbox_done) Inbox inbox = {0};
    inbox_append(&inbox, "{}", sizeof("{}"));
    assert_int_equal(inbox_take(&inbox).size, 2);
    assert_null(inbox_take(&inbox).data);
    assert_int_equal(inbox.capacity, 0);
}

static void a_frame_ends_with_its_nul(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *error = varlink_error("a.Failed", "path", "/lib");
    static const char expected[] = "{\"error\":\"a.Failed\",\"parameters\":{\"path\":\"/lib\"}}";
    Span frame = varlink_frame(error);
    assert_int_equal(frame.size, sizeof(expected));
    assert_text(span_string(frame, 0), expected);
}

static void sending_reports_a_closed_peer_without_a_signal(void **state) {
    (void)state;
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    _cleanup_close_ int ours = pair[0];
    _cleanup_(json_putp) json_object *call = varlink_call("a.Ping", json_object_new_object());
    static const char expected[] = "{\"parameters\":{},\"method\":\"a.Ping\"}";
    char received[2 * sizeof(expected)] = {0};

    assert_int_equal(varlink_send(ours, call), 0);
    assert_int_equal(read(pair[1], received, sizeof(received)), sizeof(expected));
    assert_text(received, expected);
    close(pair[1]);
    assert_int_equal(varlink_send(ours, call), -EPIPE);
}

static void an_address_needs_room_for_its_nul(void **state) {
    (void)state;
    struct sockaddr_un address;
    int room = sizeof(address.sun_path);
    assert_int_equal(varlink_address(arena_printf(arena, "%*s", room - 1, ""), &address), 0);
    assert_int_equal(varlink_address(arena_printf(arena, "%*s", room, ""), &address), -ENAMETOOLONG);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_split_gives_the_same_messages),
        TEST(every_cut_is_held_until_its_nul),
        TEST(a_drained_inbox_holds_no_memory),
        TEST(a_frame_ends_with_its_nul),
        TEST(sending_reports_a_closed_peer_without_a_signal),
        TEST(an_address_needs_room_for_its_nul),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
