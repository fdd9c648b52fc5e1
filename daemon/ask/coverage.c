#include "ask/coverage.h"

#include "base/string-set.h"
#include "inquiry/list.h"

Strings names_to_cover(const Inquiry *inquiry) {
    Arena *arena = inquiry->arena;
    Strings names = api_names(arena, ALL_APIS);
    StringSet seen = {0};
    ListedLibraries libraries = list_libraries(inquiry, NULL);
    FOR_EACH (library, libraries)
        if (string_set_add(arena, &seen, library.name))
            VEC_PUSH(arena, names, library.name);
    return names;
}

/* A listing shows of every other name that it is absent. */
static void list_directories(const Inquiry *inquiry, const char *variable) {
    Host *host = inquiry->host;
    Strings directories =
        text_words(inquiry->arena, environment_get(inquiry->question.environment, variable) ?: "", ":");
    FOR_EACH (directory, directories)
        host_list(host, host_directory(host, directory));
}

void cover_surroundings(const Inquiry *inquiry) {
    list_directories(inquiry, "PATH");
}
