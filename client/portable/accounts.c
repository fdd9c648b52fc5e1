/* Only for a gpulibctl that has libc linked in. glibc's getpwuid() would load the host's name service
 * modules, and with them a second libc, which may be of another release or on a broken LD_LIBRARY_PATH. */
#include <pwd.h>
#include <stdio.h>

struct passwd *getpwuid(uid_t uid) {
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;

    struct passwd *account = fgetpwent(file);
    while (account && account->pw_uid != uid)
        account = fgetpwent(file);
    fclose(file);
    return account;
}
