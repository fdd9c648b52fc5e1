#include "host/accounts.h"
#include "index/python-environment.h"
#include "support.h"

static void a_foreign_root_is_known_by_its_files_alone(void **state) {
    (void)state;
    tree_file("/etc/passwd", "ada:x:1500:100::/home/ada:/bin/sh\nshort:x:7\n");
    tree_file("/etc/group", "video:x:44:bob,ada\nrender:x:105:adam\n");
    Host *host = tree_host((HostOptions){.foreign = true});

    Account account = {0};
    assert_int_equal(host_find_user(host, "1500", &account), 0);
    assert_text(account.home, "/home/ada");
    assert_int_equal(account.group, 100);
    assert_text(user_name(host, 7), "short");
    assert_null(user_name(host, 0));
    assert_text(group_name(host, 105), "render");

    GroupIds groups = host_groups_of(host, "ada");
    require(groups.n == 1);
    assert_int_equal(groups.items[0], 44);
}

static void our_own_root_asks_the_name_service_too(void **state) {
    (void)state;
    assert_text(user_name(tree_host((HostOptions){0}), 0), "root");

    Host *service = tree_host((HostOptions){.public_only = true});
    assert_null(user_name(service, 0));
    assert_text(host_refusal(service), "the user database");
}

static PythonOwner owner_for_member_of(gid_t group) {
    Identity identity = {.user = getuid() + 1};
    VEC_PUSH(arena, identity.groups, group);
    _cleanup_(host_closep) Host *host = NULL;
    require(host_new(arena, &(HostOptions){tree_path(""), .identity = &identity, .caller = identity.user},
                     &host) == 0);
    const Python *python = python_at(host, "/venv", (Environment){0}, "here");
    require(python);
    return python->owner;
}

static void a_shared_environment_is_judged_by_the_targets_groups(void **state) {
    (void)state;
    tree_file("/venv/pyvenv.cfg", "version = 3.11.2\n");
    tree_directory("/venv/lib/python3.11/site-packages");
    require(chown(tree_path("/venv"), getuid(), getgid()) == 0 && chmod(tree_path("/venv"), 0775) == 0);
    assert_int_equal(owner_for_member_of(getgid()), OWNER_CALLER);
    assert_int_equal(owner_for_member_of(getgid() + 1), OWNER_OTHER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_foreign_root_is_known_by_its_files_alone),
        TEST(our_own_root_asks_the_name_service_too),
        TEST(a_shared_environment_is_judged_by_the_targets_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
