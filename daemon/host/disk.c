/* The system calls behind a Host. */
#include "host/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <time.h>

#include "base/path.h"
#include "base/times.h"
#include "host/bounded-call.h"
#include "host/kmod.h"
#include "host/log-reader.h"
#include "host/nss.h"

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE "x86_64"
#elif defined(__i386__)
#define NATIVE_ARCHITECTURE "i386"
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE "aarch64"
#elif defined(__arm__)
#define NATIVE_ARCHITECTURE "arm"
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#define NATIVE_ARCHITECTURE "ppc64le"
#elif defined(__powerpc64__)
#define NATIVE_ARCHITECTURE "ppc64"
#elif defined(__s390x__)
#define NATIVE_ARCHITECTURE "s390x"
#elif defined(__riscv)
#define NATIVE_ARCHITECTURE "riscv64"
#elif defined(__loongarch64)
#define NATIVE_ARCHITECTURE "loongarch64"
#else
#error "add this processor to the table in formats/architecture.c"
#endif

enum {
    READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
};

static int real_attach(Disk *disk) {
    disk->handle = open(disk->options->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return disk->handle < 0 ? -errno : 0;
}

static void real_detach(Disk *disk) {
    close(take_fd(&disk->handle));
}

#if defined(__x86_64__) || defined(__i386__)
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)

/* The levels also name a few features that not every compiler can ask about, and that no processor with the
 * others lacks. */
static unsigned x86_isa_level(void) {
    if (!(HAS("popcnt") && HAS("sse3") && HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2")))
        return 0;
    if (!(HAS("avx") && HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma")))
        return 1;
    return HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl") ? 3 : 2;
}
#endif

static Cpu own_cpu(void) {
    Cpu cpu = {NATIVE_ARCHITECTURE,
               (const char *)getauxval(AT_PLATFORM)}; // NOLINT(performance-no-int-to-ptr)
#if defined(__x86_64__) || defined(__i386__)
    cpu.is_x86 = true;
    cpu.is_intel = __builtin_cpu_is("intel");
    cpu.isa_level = x86_isa_level();
#endif
    return cpu;
}

static Identity own_identity(Arena *arena) {
    Identity identity = {.user = getuid(), .overrides_modes = getuid() == 0};
    int n_groups = getgroups(0, NULL);
    gid_t *groups = arena_alloc(arena, (size_t)MAX(n_groups, 0), sizeof(gid_t));
    n_groups = n_groups > 0 ? getgroups(n_groups, groups) : 0;
    VEC_PUSH(arena, identity.groups, getgid());
    for (int i = 0; i < n_groups; i++)
        VEC_PUSH(arena, identity.groups, groups[i]);
    return identity;
}

static HostFacts real_facts(Disk *disk, Arena *arena) {
    (void)disk;
    struct timespec now, uptime;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return (HostFacts){
        .now = nanoseconds_of(now),
        .booted = nanoseconds_of(now) - nanoseconds_of(uptime),
        .tick = NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK),
        .cpu = own_cpu(),
        .self = own_identity(arena),
    };
}

/* The path from the root's descriptor. */
static const char *inner_path(const Disk *disk, const char *path) {
    /* A container runs on our kernel, and may have neither of these mounted. */
    bool is_ours = disk->options->foreign && !disk->options->offline &&
                   (path_below(path, "/proc") || path_below(path, "/sys"));
    if (is_ours || disk->handle == AT_FDCWD)
        return path;
    return path[1] ? path + 1 : ".";
}

/* A path for the calls that take no descriptor. One that is cut is still too long for the kernel. */
static const char *outer_path(const Disk *disk, const char *path, char buffer[static PATH_MAX + 1]) {
    if (streq(disk->options->root, "/") || path_is_absolute(inner_path(disk, path)))
        return path;
    snprintf(buffer, PATH_MAX + 1, "%s%s", disk->options->root, path);
    return buffer;
}

static ssize_t or_errno(ssize_t result) {
    return result < 0 ? -errno : result;
}

static int real_stat(Disk *disk, const char *path, struct stat *ret) {
    return (int)or_errno(fstatat(disk->handle, inner_path(disk, path), ret, AT_SYMLINK_NOFOLLOW));
}

static ssize_t real_read_link(Disk *disk, const char *path, char *buffer, size_t size) {
    return or_errno(readlinkat(disk->handle, inner_path(disk, path), buffer, size));
}

static ssize_t real_read_attribute(Disk *disk, const char *path, const char *name, void *buffer,
                                   size_t size) {
    char outer[PATH_MAX + 1];
    ssize_t r = or_errno(lgetxattr(outer_path(disk, path, outer), name, buffer, size));
    /* EOVERFLOW is for capabilities that hold in another user namespace only. */
    bool has_none = r == -ENODATA || r == -EOPNOTSUPP || r == -ENOSYS || r == -EINVAL || r == -EOVERFLOW;
    return has_none ? 0 : r;
}

static int real_access(Disk *disk, const char *path, int rights) {
    return (int)or_errno(faccessat(disk->handle, inner_path(disk, path), rights, 0));
}

static int real_list(Disk *disk, const char *path, Arena *arena, size_t n_max, Entries *entries) {
    _cleanup_close_ int fd =
        openat(disk->handle, inner_path(disk, path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;
    if (!stream)
        return -errno;
    take_fd(&fd);

    int r = 0;
    while (entries->n < n_max) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            r = -errno;
            break;
        }
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            VEC_PUSH(arena, *entries, (Entry){arena_strdup(arena, entry->d_name), entry->d_type});
    }
    closedir(stream);
    return r;
}

/* Its size, if the descriptor is still the node's file. */
static int64_t size_if_still(int fd, const Node *node) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    bool same = S_ISREG(status.st_mode) && status.st_ino == node->inode && status.st_dev == node->device;
    return same ? status.st_size : -ESTALE;
}

/* Going through the descriptor leaves no moment in which a device could take the file's place. */
static int reopen_for_reading(Disk *disk, const Node *node, int path_fd) {
    char magic_link[sizeof("/proc/self/fd/2147483647")];
    snprintf(magic_link, sizeof(magic_link), "/proc/self/fd/%d", path_fd);
    int fd = open(magic_link, READ_FLAGS);
    if (fd >= 0 || errno != ENOENT)
        return (int)or_errno(fd);

    _cleanup_close_ int without_proc =
        openat(disk->handle, inner_path(disk, node->path), READ_FLAGS | O_NOFOLLOW);
    int64_t size = without_proc < 0 ? -errno : size_if_still(without_proc, node);
    return size < 0 ? (int)size : take_fd(&without_proc);
}

static int real_open(Disk *disk, const Node *node, bool allow_kernel_files, DiskFile *ret) {
    _cleanup_close_ int path_fd =
        openat(disk->handle, inner_path(disk, node->path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statfs mount;
    if (path_fd < 0 || fstatfs(path_fd, &mount) < 0)
        return errno == ENOENT ? -ESTALE : -errno;
    bool from_kernel = mount.f_type == PROC_SUPER_MAGIC || mount.f_type == SYSFS_MAGIC ||
                       mount.f_type == DEBUGFS_MAGIC || mount.f_type == TRACEFS_MAGIC;
    if (from_kernel && !allow_kernel_files)
        return -ENXIO;

    int64_t size = size_if_still(path_fd, node);
    int fd = size < 0 ? (int)size : reopen_for_reading(disk, node, path_fd);
    if (fd < 0)
        return fd;
    *ret = (DiskFile){fd, (uint64_t)size, .noexec = mount.f_flags & ST_NOEXEC};
    return 0;
}

static int real_open_kernel_path(Disk *disk, const char *path, DiskFile *ret) {
    _cleanup_close_ int fd = openat(disk->handle, inner_path(disk, path), READ_FLAGS);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    *ret = (DiskFile){take_fd(&fd), (uint64_t)status.st_size};
    return 0;
}

static ssize_t real_read(Disk *disk, const DiskFile *file, void *buffer, size_t size, uint64_t offset) {
    (void)disk;
    return or_errno(TEMP_FAILURE_RETRY(pread(file->handle, buffer, size, (off_t)offset)));
}

static void real_stop_read_ahead(Disk *disk, const DiskFile *file) {
    (void)disk;
    posix_fadvise(file->handle, 0, 0, POSIX_FADV_RANDOM);
}

static int real_test_write_lock(Disk *disk, const DiskFile *file) {
    (void)disk;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(file->handle, F_GETLK, &lock) < 0 ? -errno : lock.l_type != F_UNLCK;
}

static int real_find_process(Disk *disk, pid_t pid) {
    (void)disk;
    return getpgid(pid) < 0 && errno == ESRCH ? -ESRCH : 0;
}

static void real_close(Disk *disk, const DiskFile *file) {
    (void)disk;
    close(file->handle);
}

/* Attributes that the kernel has cached would hide that the server is gone. Any error is a reply too. */
static int ask_server(const void *path, void *result) {
    (void)result;
    struct statx fresh;
    struct stat cached;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &fresh) < 0)
        lstat(path, &cached);
    return 0;
}

static int real_ping_mount(Disk *disk, const char *path, int milliseconds) {
    char outer[PATH_MAX + 1];
    return bounded_call(ask_server, outer_path(disk, path, outer), NULL, 0, milliseconds);
}

static int real_read_module(Disk *disk, const char *path, int milliseconds, Arena *arena, ModuleInfo *ret) {
    char outer[PATH_MAX + 1];
    return kmod_read_module(arena, outer_path(disk, path, outer), milliseconds, ret);
}

static int real_find_account(Disk *disk, AccountQuery query, const char *key, int milliseconds, Arena *arena,
                             const char **ret) {
    (void)disk;
    return nss_find(arena, query, key, milliseconds, ret);
}

static LogCoverage real_read_kernel_log(Disk *disk, const char *boot_id, int milliseconds,
                                        LogRecordHandler *handler, void *context) {
    return streq(disk->options->root, "/") ? log_read_once(boot_id, milliseconds, handler, context)
                                           : LOG_CLOSED;
}

const DiskOps real_disk_ops = {
    .attach = real_attach,
    .detach = real_detach,
    .facts = real_facts,
    .stat = real_stat,
    .read_link = real_read_link,
    .read_attribute = real_read_attribute,
    .access = real_access,
    .list = real_list,
    .open = real_open,
    .open_kernel_path = real_open_kernel_path,
    .read = real_read,
    .stop_read_ahead = real_stop_read_ahead,
    .test_write_lock = real_test_write_lock,
    .close = real_close,
    .find_process = real_find_process,
    .ping_mount = real_ping_mount,
    .read_module = real_read_module,
    .find_account = real_find_account,
    .read_kernel_log = real_read_kernel_log,
};

Disk own_disk(void) {
    static const HostOptions options = {.root = "/"};
    return (Disk){&real_disk_ops, &options, AT_FDCWD};
}

/* The size is only a first guess: kernel files report none, and any file may grow. */
int disk_read_whole(Disk *disk, const DiskFile *file, Arena *arena, size_t size_max, Span *ret) {
    if (disk->ops->read_whole)
        return disk->ops->read_whole(disk, file, arena, size_max, ret);

    size_t capacity = file->size > 0 ? MIN(file->size, size_max) + 1 : 4096;
    unsigned char *data = arena_alloc(arena, capacity + 1, 1);
    size_t size = 0;

    for (ssize_t got; (got = disk->ops->read(disk, file, data + size, capacity - size, size)) != 0;) {
        if (got < 0)
            return (int)got;
        size += (size_t)got;
        if (size > size_max)
            return -EFBIG;
        if (size == capacity) {
            capacity *= 2;
            data = memcpy(arena_alloc(arena, capacity + 1, 1), data, size);
        }
    }
    *ret = (Span){data, size};
    return 0;
}
