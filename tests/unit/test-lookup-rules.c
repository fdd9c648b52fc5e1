/* The cause that is named when a search finds no file which loads. */
#include "scene.h"

#define NAME "libfft.so.3"
#define CUDA "libcuda.so.1"
#define SEARCHED "/srv/a/" NAME
#define SEARCHED_NEXT "/srv/b/" NAME
#define CONFIGURED "/usr/local/lib/" NAME
#define ELSEWHERE "/opt/cuda/lib64/" NAME
#define SEARCH_PATH "LD_LIBRARY_PATH=/srv/a:/srv/b"
#define SETUID "/usr/bin/job program mode=4755"
/* The toolkit that the link names has given way to the next. */
#define MOVED_TOOLKIT "/usr/local/cuda -> cuda-12.1", "/usr/local/cuda-12.2/lib64/" NAME
#define TOOLKIT_CONF "/etc/ld.so.conf.d/cuda.conf: /usr/local/cuda/lib64"

static const Scene scenes[] = {
    {"a sound library", NAME, STRINGS("/usr/lib/" NAME), ""},
    {"no rule applies", NAME, STRINGS(SEARCH_PATH), "not-installed " NAME},

    {"the search ends at a bad file", NAME, STRINGS(SEARCH_PATH, SEARCHED ": <html>", SEARCHED_NEXT),
     "invalid-file " SEARCHED, "does not go on to a good one"},
    {"an empty driver in a container", CUDA, STRINGS("/.dockerenv:", "/usr/lib/" CUDA ":"),
     "container-without-driver " CUDA, "placeholder"},
    {"an empty driver on a host", CUDA, STRINGS("/usr/lib/" CUDA ":"), "invalid-file /usr/lib/" CUDA},

    {"a setuid program ignores the variable", NAME, STRINGS(SETUID, SEARCH_PATH, SEARCHED),
     "environment-ignored /usr/bin/job", .program = "/usr/bin/job"},
    {"a plain program does not", NAME, STRINGS("/usr/bin/job program mode=755", SEARCH_PATH, SEARCHED), "",
     .program = "/usr/bin/job"},

    {"a broken link", NAME, STRINGS(SEARCH_PATH, SEARCHED " -> gone"), "dangling-symlink " SEARCHED},
    {"a loop of links", NAME, STRINGS(SEARCH_PATH, SEARCHED " -> " NAME), "symlink-loop " SEARCHED},
    {"a directory that is a loop", NAME, STRINGS(SEARCH_PATH, "/srv/a -> a"), "not-installed " NAME},

    {"a closed file", NAME, STRINGS(SEARCH_PATH, SEARCHED " mode=600"), "permission-denied " SEARCHED},

    {"no link for the soname", NAME, STRINGS(SEARCH_PATH, SEARCHED ".1"), "missing-soname-link " SEARCHED},
    {"no link for the bare name", "libfft.so", STRINGS(SEARCH_PATH, SEARCHED),
     "missing-dev-link /srv/a/libfft.so"},
    {"no link at a path", SEARCHED, STRINGS(SEARCHED ".1"), "missing-soname-link " SEARCHED},
    {"no entry in the cache", NAME, STRINGS(CONFIGURED), "stale-cache /etc/ld.so.cache"},
    {"no entry here, and no link there", NAME, STRINGS(SEARCH_PATH, SEARCHED ".1", CONFIGURED),
     "stale-cache /etc/ld.so.cache"},
    {"a name that ldconfig would not list", "fft.so", STRINGS("/usr/local/lib/fft.so"),
     "not-on-search-path /usr/local/lib"},
    {"a cache entry that the user of it would not take", "libtop.so.1",
     STRINGS(SEARCH_PATH, "/srv/a/libtop.so.1 nodeflib needs=" NAME, "/usr/lib/fft/" NAME,
             "/etc/ld.so.conf.d/fft.conf: /usr/lib/fft"),
     "not-on-search-path /usr/lib/fft"},

    {"ldconfig left out a loop", NAME, STRINGS(CONFIGURED " -> " NAME), "symlink-loop " CONFIGURED},
    {"ldconfig left out a broken link", NAME, STRINGS(CONFIGURED " -> gone"), "dangling-symlink " CONFIGURED},
    {"ldconfig left out a bad file", NAME, STRINGS(CONFIGURED ": text"), "invalid-file " CONFIGURED},
    {"ldconfig left out a placeholder", CUDA, STRINGS("/.dockerenv:", "/usr/local/lib/" CUDA ":"),
     "container-without-driver " CUDA, "placeholder"},

    {"a searched directory is a broken link", NAME,
     STRINGS("LD_LIBRARY_PATH=/usr/local/cuda/lib64", MOVED_TOOLKIT), "dangling-symlink /usr/local/cuda"},
    {"a configured directory is one", NAME, STRINGS(TOOLKIT_CONF, MOVED_TOOLKIT),
     "dangling-symlink /usr/local/cuda"},
    {"a path leads through one", SEARCHED, STRINGS("/srv/a -> gone"), "dangling-symlink /srv/a"},
    {"one that never led to the library", NAME, STRINGS(SEARCH_PATH, "/srv/a -> gone"),
     "not-installed " NAME},

    {"a file for another processor", NAME, STRINGS(SEARCH_PATH, SEARCHED " other-processor"),
     "wrong-architecture " SEARCHED},

    {"a good copy elsewhere", NAME, STRINGS(ELSEWHERE), "not-on-search-path /opt/cuda/lib64"},
    {"a copy that anybody could have put there", NAME, STRINGS(ELSEWHERE, "/opt/cuda/lib64/ mode=777"),
     "not-on-search-path /opt/cuda/lib64", "any user"},
    {"a path is not sought elsewhere", SEARCHED, STRINGS(ELSEWHERE), "not-installed " SEARCHED},

    {"a closed copy elsewhere", NAME, STRINGS(ELSEWHERE " mode=600"), "permission-denied " ELSEWHERE},
    {"a bad copy elsewhere", NAME, STRINGS(ELSEWHERE ": text"), "invalid-file " ELSEWHERE},
    {"another processor's copy elsewhere", NAME, STRINGS(ELSEWHERE " other-processor"),
     "wrong-architecture " ELSEWHERE},

    {"no driver without a GPU", CUDA, STRINGS(EMPTY_PCI_BUS), "no-gpu " CUDA},
    {"no driver in a container", CUDA, STRINGS("/.dockerenv:", NVIDIA_MODULE),
     "container-without-driver " CUDA},
    {"no driver on a host with a GPU", CUDA, STRINGS(EMPTY_PCI_BUS, NVIDIA_MODULE), "not-installed " CUDA},
    {"no other library is the driver's", NAME, STRINGS(EMPTY_PCI_BUS, "/.dockerenv:"), "not-installed " NAME},

    {"only another major version", NAME, STRINGS("/usr/lib/libfft.so.2"), "wrong-version " NAME},

    {"a closed directory", NAME, STRINGS(SEARCH_PATH, "/srv/a/ mode=700"), "permission-denied /srv/a",
     "cannot be seen"},
    {"a closed home holds no driver", CUDA, STRINGS("LD_LIBRARY_PATH=/home/bob/lib", "/home/bob/ mode=700"),
     "not-installed " CUDA},

    /* Each rule against the next. Where the search meets both faults, it meets the loser's first. */
    {"a bad file before an ignored directory", NAME,
     STRINGS(SETUID, SEARCH_PATH, SEARCHED, "/usr/lib/" NAME ": text"), "invalid-file /usr/lib/" NAME,
     .program = "/usr/bin/job"},
    {"an ignored directory before a broken link", NAME,
     STRINGS(SETUID, SEARCH_PATH, SEARCHED, "/usr/lib/" NAME " -> gone"), "environment-ignored /usr/bin/job",
     .program = "/usr/bin/job"},
    {"a broken link before a closed file", NAME,
     STRINGS(SEARCH_PATH, SEARCHED " mode=600", SEARCHED_NEXT " -> gone"), "dangling-symlink " SEARCHED_NEXT},
    {"a closed file before the cache", NAME, STRINGS(SEARCH_PATH, SEARCHED " mode=600", CONFIGURED),
     "permission-denied " SEARCHED},
    {"a missing link before what ldconfig left out", NAME,
     STRINGS(SEARCH_PATH, SEARCHED ".1", CONFIGURED ": text"), "missing-soname-link " SEARCHED},
    {"what ldconfig left out before a directory's link", NAME,
     STRINGS(TOOLKIT_CONF, MOVED_TOOLKIT, CONFIGURED ": text"), "invalid-file " CONFIGURED},
    {"a directory's link before another processor's file", NAME,
     STRINGS(TOOLKIT_CONF, MOVED_TOOLKIT, SEARCH_PATH, SEARCHED " other-processor"),
     "dangling-symlink /usr/local/cuda"},
    {"another processor's file before a copy elsewhere", NAME,
     STRINGS(SEARCH_PATH, SEARCHED " other-processor", ELSEWHERE), "wrong-architecture " SEARCHED},
    {"a good copy elsewhere before a bad one", NAME, STRINGS(ELSEWHERE ": text", "/opt/rocm/lib/" NAME),
     "not-on-search-path /opt/rocm/lib"},
    {"a bad driver elsewhere before the lack of a GPU", CUDA,
     STRINGS(EMPTY_PCI_BUS, "/opt/cuda/lib64/" CUDA ": text"), "invalid-file /opt/cuda/lib64/" CUDA},
    {"the lack of a GPU before another major version", CUDA, STRINGS(EMPTY_PCI_BUS, "/usr/lib/libcuda.so.2"),
     "no-gpu " CUDA},
    {"another major version before a closed directory", NAME,
     STRINGS(SEARCH_PATH, "/srv/a/ mode=700", "/usr/lib/libfft.so.2"), "wrong-version " NAME},
};

int main(void) {
    return run_scenes(scenes, ARRAY_SIZE(scenes));
}
