/* One libFuzzer program for all targets. GPULIB_FUZZ_TARGET picks the rows, and each of them gets every
 * input.
 */
#include "parsers.h"

static const struct {
    const char *target;
    Exercise *exercise;
} parsers[] = {
    {"elf", fuzz_elf},
    {"elf", fuzz_fatbin},
    {"elf", fuzz_offload_bundle},
    {"elf", fuzz_ld_so},
    {"zip", fuzz_zip},
    {"binary-excerpts", fuzz_binary_excerpts},
    {"image", fuzz_image},
    {"rpm", fuzz_rpm},
    {"cache", fuzz_ld_cache},
    {"configuration", fuzz_configuration},
    {"configuration", fuzz_unit_file},
    {"configuration", fuzz_settings},
    {"configuration", fuzz_modulefile},
    {"manifest", fuzz_manifest},
    {"manifest", fuzz_python_metadata},
    {"manifest", fuzz_nvidia_require},
    {"yaml", fuzz_json},
    {"yaml", fuzz_yaml},
    {"yaml", fuzz_cdi},
    {"toml", fuzz_toml},
    {"mach-o", fuzz_crossos_binary},
    {"pe", fuzz_crossos_binary},
    {"log", fuzz_kernel_log},
    {"log", fuzz_package_log},
    {"log", fuzz_dpkg_database},
    {"log", fuzz_installer_log},
    {"log", fuzz_proc_files},
    {"log", fuzz_trace},
    {"journal", fuzz_steps},
    {"journal", fuzz_journal_entries},
    {"request", fuzz_requests},
    {"paste", fuzz_paste},
    {"snapshot", fuzz_snapshot_archive},
    {"items", fuzz_snapshot_items},
    {"items", fuzz_elf_excerpts},
    {"replay", fuzz_replay},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(arena_done) Arena arena = {0};
    const char *text = (const char *)data;
    Reader reader = reader_of_bytes((Span){data, size});
    Input input = {{data, size}, arena_strndup(&arena, text, strnlen(text, size)), &reader};

    bool is_known = false;
    FOR_ROWS (row, parsers) {
        if (streq_ptr(row->target, getenv("GPULIB_FUZZ_TARGET"))) {
            row->exercise(&arena, input);
            is_known = true;
        }
    }
    promise(is_known);
    return 0;
}
