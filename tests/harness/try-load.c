/* try-load [NAME]: opens NAME with the real loader and prints its path. Then calls work(), if anything that
 * was loaded has one. Without a name, it is a program that uses the libraries it was linked with. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

enum {
    EXIT_FAILS = 1,
    EXIT_UNUSABLE = 3,
};

int main(int argc, char **argv) {
    void *library = dlopen(argc > 1 ? argv[1] : NULL, RTLD_NOW);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILS;
    }
    fputs(argc > 1 ? map->l_name : argv[0], stdout);

    int (*work)(void) = (int (*)(void))dlsym(library, "work");
    int error = work ? work() : 0;
    if (error)
        fprintf(stderr, "error %d\n", error);
    return error ? EXIT_UNUSABLE : 0;
}
