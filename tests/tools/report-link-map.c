/* The body of the programs that the property tests write. They call dlopen() themselves, since it matters
 * whose code does, and hand the result to this library. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

void report_link_map(const struct link_map *opened);

/* Prints the path of what was opened, then that of every object in the loader's order. */
void report_link_map(const struct link_map *opened) {
    if (!opened) {
        dprintf(STDERR_FILENO, "%s\n", dlerror());
        _exit(1);
    }

    dprintf(STDOUT_FILENO, "%s\n", opened->l_name);
    const struct link_map *object = opened;
    while (object->l_prev)
        object = object->l_prev;
    for (; object; object = object->l_next)
        dprintf(STDOUT_FILENO, "%s\n", object->l_name);
    _exit(0);
}
