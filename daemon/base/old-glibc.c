/* What Debian's static libstdc++ and libgcc want of a newer glibc than the one that the archive is linked
 * against. Only that build has this file. */

#pragma GCC visibility push(hidden)

/* Since 2.32. Zero is always safe: reference counts are then atomic. */
char __libc_single_threaded;

/* Since 2.35. Only the unwinder asks, and without an answer an exception ends the process. Nothing would
 * catch one anyway. */
int _dl_find_object(void *address, void *result);
int _dl_find_object(void *address, void *result) {
    (void)address;
    (void)result;
    return -1;
}

#pragma GCC visibility pop
