/* Runs the model of ldconfig on a tree, and prints the cache and every link as they would then be: one a
 * line, with tabs between the fields. */
#include <inttypes.h>
#include <stdio.h>

#include "host/what-if.h"
#include "loader/cache.h"
#include "loader/ldconfig.h"

static void print_links(Host *host, const Node *directory) {
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries) {
        const Node *node = host_child(host, directory, entry.name);
        if (S_ISLNK(node->mode))
            printf("link\t%s\t%s\n", node->path, node->target);
        else if (S_ISDIR(node->mode))
            print_links(host, node);
    }
}

int main(int argc, char **argv) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *disk = NULL;
    if (argc != 2 || host_new(&arena, &(HostOptions){.root = argv[1], .directory = "/"}, &disk) < 0) {
        fprintf(stderr, "usage: simulate-ldconfig DIRECTORY\n");
        return 2;
    }

    Host *host = what_if_new(disk);
    const Glibc *glibc = glibc_for(host, host_architecture(host));
    ldconfig_run(host, glibc);

    Cache rebuilt = cache_read(host, glibc);
    LdCache cache = cache_entries(host_arena(host), &rebuilt);
    FOR_EACH (entry, cache)
        printf("entry\t%s\t%s\t%#" PRIx32 "\t%s\t%u\t%" PRIu64 "\n", entry.name, entry.path,
               (uint32_t)entry.flags, entry.hwcaps ? entry.hwcaps : "", entry.isa_level, entry.legacy_hwcaps);
    print_links(host, host_directory(host, "/"));
    return 0;
}
