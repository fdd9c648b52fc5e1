#include "catalog/cuda.h"

#include "base/text.h"

/* What most toolkit libraries do: the number in the soname is the CUDA major. */
static const char *const follow_the_release[] = {
    "libcudart.so.*",    "libcublas.so.*",   "libcublasLt.so.*",       "libnvblas.so.*",
    "libnpp*.so.*",      "libnvjpeg.so.*",   "libnvrtc.so.*",          "libcupti.so.*",
    "libnvJitLink.so.*", "libnvfatbin.so.*", "libnvrtc-builtins.so.*", NULL};

static const struct {
    const char *const *sonames;
    CudaMajors majors;
} exceptions[] = {
    {STRINGS("libcufft.so.10.0", "libcufftw.so.10.0", "libcurand.so.10.0", "libcusolver.so.10.0",
             "libcusparse.so.10.0", "libcusparse.so.10"),
     {10, 10}},
    {STRINGS("libcufft.so.10", "libcufftw.so.10", "libcusolver.so.10", "libcusolverMg.so.10"), {10, 11}},
    {STRINGS("libcufft.so.11", "libcufftw.so.11"), {12, 12}},
    {STRINGS("libcufft.so.12", "libcufftw.so.12", "libcusolver.so.12", "libcusolverMg.so.12"), {13, 13}},
    {STRINGS("libcurand.so.10"), {10, 13}},
    {STRINGS("libcusolver.so.11", "libcusolverMg.so.11"), {11, 12}},
    {STRINGS("libcusparse.so.11"), {11, 11}},
    {STRINGS("libcusparse.so.12"), {12, 13}},
};

/* Within a major, a newer minor runs on an older driver; a newer driver runs every older release. */
static const struct {
    unsigned major;
    const char *driver;
} oldest_drivers[] = {{10, "410.48"}, {11, "450.80.02"}, {12, "525"}, {13, "580"}};

CudaMajors cuda_majors_of(const char *soname) {
    FOR_ROWS (row, exceptions)
        if (matches_any(soname, row->sonames))
            return row->majors;
    if (!matches_any(soname, follow_the_release))
        return (CudaMajors){0};
    unsigned major = leading_number(strstr(soname, ".so.") + strlen(".so."));
    return (CudaMajors){major, major};
}

const char *cuda_oldest_driver(unsigned major) {
    FOR_ROWS (row, oldest_drivers)
        if (row->major == major)
            return row->driver;
    return NULL;
}

bool cuda_is_past_driver(unsigned major, const char *driver_version) {
    const char *oldest = cuda_oldest_driver(major);
    return oldest && driver_version && version_compare(driver_version, oldest) < 0;
}

unsigned cuda_newest_major_for(const char *driver_version) {
    unsigned newest = 0;
    FOR_ROWS (row, oldest_drivers)
        if (version_compare(driver_version, row->driver) >= 0)
            newest = row->major;
    return newest;
}

const char *cuda_release_of_symbol(Arena *arena, const char *symbol) {
    Strings words = text_words(arena, symbol, "_");
    if (!starts_with(symbol, "__nvJitLink") || words.n != 3)
        return NULL;
    return arena_printf(arena, "%u.%u", leading_number(words.items[1]), leading_number(words.items[2]));
}

static const struct {
    unsigned branch;
    const char *release;
} branches[] = {{410, "10.0"}, {418, "10.1"}, {440, "10.2"}, {450, "11.0"}, {455, "11.1"},
                {460, "11.2"}, {465, "11.3"}, {470, "11.4"}, {495, "11.5"}, {510, "11.6"},
                {515, "11.7"}, {520, "11.8"}, {525, "12.0"}, {530, "12.1"}, {535, "12.2"},
                {545, "12.3"}, {550, "12.4"}, {555, "12.5"}, {560, "12.6"}, {570, "12.8"},
                {575, "12.9"}, {580, "13.0"}, {590, "13.1"}, {595, "13.2"}, {610, "13.3"}};

const char *cuda_release_of_driver(const char *driver_version) {
    FOR_ROWS (row, branches)
        if (row->branch == leading_number(driver_version))
            return row->release;
    return NULL;
}

const char *cuda_release_at_least(const char *driver_version) {
    const char *release = NULL;
    FOR_ROWS (row, branches)
        if (row->branch <= leading_number(driver_version))
            release = row->release;
    return release;
}

unsigned cuda_branch_of_release(const char *release) {
    FOR_ROWS (row, branches)
        if (streq(row->release, release))
            return row->branch;
    return 0;
}

const char *cuda_release_at(size_t index) {
    return index < ARRAY_SIZE(branches) ? branches[index].release : NULL;
}
