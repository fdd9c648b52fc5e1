/* Preloaded, this turns each LATE_NAME=VALUE into NAME=VALUE once the loader has done its work. A program can
 * then be asked about an environment in which it could not have started. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "LATE_"

__attribute__((constructor)) static void reveal_variables(void) {
    unsetenv("LD_PRELOAD");
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, PREFIX, strlen(PREFIX)) == 0)
            *variable += strlen(PREFIX);
}
