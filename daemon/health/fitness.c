#include "health/fitness.h"

#include "base/json.h"
#include "catalog/driver-parts.h"
#include "catalog/families.h"
#include "loader/file-strings.h"

/* libcuda names its profile file after its release, whatever the library itself has been renamed to. */
#define RELEASE_MARK "nvidia-application-profiles-"

enum {
    STUB_FUNCTIONS_MIN = 16,
    STUB_FUNCTION_BYTES_MAX = 96,
    /* libnvrtc-builtins is a few tiny functions too, but they hand out megabytes of data. */
    STUB_FILE_BYTES_BASE = 256 << 10,
    STUB_FILE_BYTES_FOR_EACH_FUNCTION = 512,
    /* That would be 16,000 functions. It spares us the symbols of the large libraries. */
    STUB_FILE_BYTES_MAX = 8 << 20,
};

/* All that a stub imports: enough to print a complaint about itself. */
static const char *const stub_imports[] = {"puts",   "*printf*", "getpid",        "popen",  "pclose",
                                           "fgets",  "fputs",    "fwrite",        "strstr", "stderr",
                                           "stdout", "__cxa_*",  "__stack_chk_*", NULL};

bool imports_symbol(const ElfFile *elf, const char *name) {
    FOR_EACH (symbol, elf->symbols.table)
        if (!symbol.defined && streq(symbol.name, name))
            return true;
    return false;
}

/* A stub has the real soname and may lie anywhere. What gives it away is a whole API of tiny functions, and
 * no import with which to reach a device or another library. */
static bool is_hollow(const ElfFile *elf, const Node *file) {
    uint64_t n_functions = 0;
    uint64_t code_bytes = 0;
    FOR_EACH (symbol, elf->symbols.table) {
        if (!symbol.defined && !symbol.weak && *symbol.name && !matches_any(symbol.name, stub_imports))
            return false;
        if (symbol.exported && symbol.type == STT_FUNC) {
            n_functions++;
            code_bytes += symbol.size;
        }
    }
    return (n_functions >= STUB_FUNCTIONS_MIN || streq(file->parent->name, "stubs")) &&
           code_bytes <= n_functions * STUB_FUNCTION_BYTES_MAX &&
           elf->size <= STUB_FILE_BYTES_BASE + n_functions * STUB_FILE_BYTES_FOR_EACH_FUNCTION;
}

static bool is_stub(Host *host, const Library *library) {
    /* These two talk to the kernel, or under WSL open what does. No stub is named after a driver's version.
     */
    bool by_imports = matches_any(library_name(library), STRINGS("libcuda.so.1", "libnvidia-ml.so.1")) &&
                      !driver_version_in_name(host_arena(host), library->node->name);
    if (!by_imports && library->node->size > STUB_FILE_BYTES_MAX)
        return false;

    const ElfFile *elf = library_open(host, library->node->path, ELF_SYMBOLS).elf;
    if (!elf || elf->defect)
        return false;
    return by_imports ? !imports_symbol(elf, "ioctl") && !imports_symbol(elf, "dlopen")
                      : is_hollow(elf, library->node);
}

const char *driver_version_of(Host *host, const Library *library) {
    const char *named = driver_version_in_name(host_arena(host), library->node->name);
    if (named || !streq(library_name(library), "libcuda.so.1"))
        return named;

    return file_number_after(host, library->node, RELEASE_MARK);
}

const char *file_version_of(Arena *arena, const Library *library) {
    const char *version = library_suffix(arena, library->node->name);
    return streq_ptr(version, library_suffix(arena, library_name(library))) ? NULL : version;
}

bool is_forward_compatibility_library(const Library *library) {
    return library->elf->forward_compatibility ||
           matches_any(library->node->parent->path, STRINGS("*compat", "*compat/lib*"));
}

/* Such a library must be newer than the module, and its note, if it lists branches, must list the module's.
 */
static bool accepts_module(const ElfFile *elf, const char *version, const char *module_version) {
    const char *text = elf->forward_compatibility;
    _cleanup_(json_putp) json_object *note = text ? json_parse(text, strlen(text)) : NULL;
    json_object *branches = json_member(note, "driver");

    bool listed = json_length(branches) == 0;
    FOR_JSON (branch, branches)
        listed |= json_object_get_int64(branch.value) == leading_number(module_version);
    return listed && version_compare(version, module_version) > 0;
}

/* The libcuda of Windows and that of a Jetson are both libcuda.so.1.1. */
static bool is_pc_driver(Host *host, const Library *library) {
    return driver_version_in_name(host_arena(host), library->node->name) &&
           streq(library_name(library), "libcuda.so.1") && !is_forward_compatibility_library(library);
}

/* Only libcuda has the note. Its parts lie beside it, also where a container's runtime has mounted them all
 * into a system directory. */
static const ElfFile *forward_compatible_driver_of(Host *host, const Library *library, const char *version) {
    const char *name = arena_printf(host_arena(host), "libcuda.so.%s", version);
    Library driver = library_open_at(host, library->node->parent, name, ELF_HEADERS);
    /* NVML and the rest speak to the module themselves. */
    bool is_part = streq_ptr(container_capability_for(library_name(library)), "compute");
    if (is_part && driver.elf && driver.elf->forward_compatibility)
        return driver.elf;
    return is_forward_compatibility_library(library) ? library->elf : NULL;
}

bool has_only_geforce_cards(Host *host) {
    PciBus bus = pci_read_bus(host);
    bool any = false;
    FOR_EACH (card, bus.cards) {
        if (!streq_ptr(card.driver, "nvidia"))
            continue;
        if (!strstr(card_name(host, &card), "GeForce"))
            return false;
        any = true;
    }
    return any && bus.complete;
}

Fitness fitness_of(Host *host, const Machine *machine, const Library *library) {
    const Family *family = library->elf ? family_of(library_name(library)) : NULL;
    if (!family || family->role == ROLE_API_LOADER || family->role == ROLE_VENDOR_LIBRARY ||
        family->role == ROLE_PLUGIN)
        return FIT;
    if (is_stub(host, library))
        return UNFIT_STUB;
    if (family->role != ROLE_NVIDIA_DRIVER)
        return FIT;
    if (machine->tegra)
        return is_pc_driver(host, library) && has_nvgpu(host) ? UNFIT_VERSION : FIT;

    /* Under WSL the libraries come from Windows, and carry no Linux driver's version. */
    if (machine->wsl && !machine->module_version)
        return is_pc_driver(host, library) ? UNFIT_VERSION : FIT;

    const char *version = machine->module_version ? driver_version_of(host, library) : NULL;
    if (!version)
        return FIT_UNCHECKED;
    if (streq(version, machine->module_version))
        return FIT;
    const ElfFile *driver = forward_compatible_driver_of(host, library, version);
    /* It is for data-centre GPUs, Jetsons and some professional RTX cards (NVIDIA's CUDA Compatibility guide;
     * 2026-12-29). */
    bool fits =
        driver && accepts_module(driver, version, machine->module_version) && !has_only_geforce_cards(host);
    return fits ? FIT_FORWARD_COMPATIBLE : UNFIT_VERSION;
}
