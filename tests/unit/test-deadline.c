#include "service/deadline.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "support.h"

enum {
    LIMIT_MILLISECONDS = 2000,
};

static void compute(void) {
    for (volatile unsigned turns = 0;; turns++)
        continue;
}

static void wait_for_ever(void) {
    for (;;)
        pause();
}

/* The parameters of the error that a process sends which never gets past `work`. */
static json_object *error_after(void (*work)(void)) {
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        static Deadline deadline;
        deadline_start(&deadline, pair[1], LIMIT_MILLISECONDS);
        atomic_store(&deadline.progress, "/mnt/share");
        work();
    }

    close(pair[1]);
    _cleanup_close_ int fd = pair[0];
    _cleanup_(inbox_done) Inbox inbox = {0};
    _cleanup_(json_putp) json_object *error = NULL;
    assert_int_equal(varlink_receive(fd, &inbox, -1, &error), 0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_text(json_member_text(error, "error"), GPULIB_INTERFACE ".TimedOut");
    assert_text(json_member_text(json_member(error, "parameters"), "path"), "/mnt/share");
    return json_object_get(json_member(error, "parameters"));
}

static void time_that_went_on_computing(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *error = error_after(compute);
    assert_text(json_member_text(error, "activity"), "computing");
    assert_true(json_member_integer(error, "processor_milliseconds") > 0);
}

static void time_that_went_on_waiting(void **state) {
    (void)state;
    _cleanup_(json_putp) json_object *error = error_after(wait_for_ever);
    assert_text(json_member_text(error, "activity"), "waiting");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(time_that_went_on_computing), TEST(time_that_went_on_waiting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
