"""Programs that stay running on a fake host, to be asked about."""

import subprocess

# Says its id, and then opens each name that it is sent. The real loader of that very process answers.
WAITER = r"""
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void wait_for_names(void) {
    char name[4096];
    printf("%d\n", getpid());
    while (fflush(stdout) == 0 && fgets(name, sizeof(name), stdin)) {
        void *library = dlopen(strtok(name, "\n"), RTLD_NOW);
        int (*work)(void) = library ? dlsym(library, "work") : NULL;
        puts(!library ? "fails" : work && work() ? "unusable" : "loads");
    }
    _exit(0);
}
"""
PATH = "/usr/local/bin/waiter"


class Waiter:
    """It ends with the host. `before` are the words of a command that starts it."""

    def __init__(self, shell, *before, path=PATH):
        if not shell.host.file(PATH).exists():
            shell.host.program(PATH, WAITER)
        self.process = shell.host.enter_context(
            shell.start(*before, path, stdin=subprocess.PIPE, text=True, bufsize=1))
        self.pid = self.process.stdout.readline().strip()
        assert self.pid, self.process.stderr.read()

    def open(self, name):
        print(name, file=self.process.stdin)
        return self.process.stdout.readline().strip()
