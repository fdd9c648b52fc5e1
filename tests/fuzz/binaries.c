/* The formats that are not text. */
#include "crossos/binary-excerpt.h"
#include "crossos/binary.h"
#include "formats/elf-excerpt.h"
#include "formats/fatbin.h"
#include "formats/gpu-code-excerpt.h"
#include "formats/ld-cache.h"
#include "formats/ld-so.h"
#include "formats/offload-bundle.h"
#include "formats/rpm-database.h"
#include "formats/zip.h"
#include "parsers.h"
#include "trace/last-words.h"
#include "trace/trace.h"

enum {
    LOOKUPS_MAX = 64,
    UNPACKED_BYTES_MAX = 1 << 20,
};

static void touch_symbols(const ElfFile *elf) {
    size_t n_lookups = 0;
    FOR_EACH (symbol, elf->symbols.table) {
        const ElfVersion *version = elf_symbol_version(elf, &symbol);
        promise(symbol.name);
        touch(version ? version->name : NULL);
        touch(version ? version->file : NULL);
        if (n_lookups++ < LOOKUPS_MAX)
            elf_exports(elf, symbol.name);
    }
    elf_exports(elf, "absent");
}

static const ElfFile *touched_elf(Arena *arena, const ElfFile *elf) {
    const char *const texts[] = {
        elf->interpreter, elf->oldest_kernel, elf->forward_compatibility,       elf->soname,
        elf->rpath,       elf->runpath,       elf_architecture_name(arena, elf)};
    FOR_ROWS (text, texts)
        touch(*text);
    FOR_EACH (need, elf->needs)
        touch(need.name);
    touch_symbols(elf);
    return elf;
}

void fuzz_elf(Arena *arena, Input input) {
    const ElfFile *headers = touched_elf(arena, elf_parse(arena, input.reader, ELF_HEADERS));
    const ElfFile *whole = touched_elf(arena, elf_parse(arena, input.reader, ELF_SYMBOLS));
    promise(!headers->defect || headers->defect == whole->defect);
    promise(streq_ptr(headers->soname, whole->soname) && headers->needs.n == whole->needs.n);

    const ElfFile *unpacked = elf_unpack_headers(arena, elf_pack_headers(arena, headers));
    promise(unpacked && unpacked->defect == headers->defect && unpacked->needs.n == headers->needs.n);
    unpacked = elf_unpack_symbols(arena, unpacked, elf_pack_symbols(arena, whole));
    promise(unpacked && unpacked->defect == whole->defect);
    promise(touched_elf(arena, unpacked)->symbols.table.n == whole->symbols.table.n);
}

/* The input is the excerpt of the headers, and from the second line of JSON on that of the symbols. */
void fuzz_elf_excerpts(Arena *arena, Input input) {
    Span rest = span_after(span_from(input.bytes, 1), "{\"defect\"");
    size_t size = input.bytes.size - (rest.data ? rest.size + strlen("{\"defect\"") : 0);
    const ElfFile *headers = elf_unpack_headers(arena, span_slice(input.bytes, 0, size));
    const ElfFile *whole =
        headers ? elf_unpack_symbols(arena, touched_elf(arena, headers), span_from(input.bytes, size)) : NULL;
    if (whole)
        touched_elf(arena, whole);
}

void fuzz_fatbin(Arena *arena, Input input) {
    Fatbin fatbin = fatbin_open(input.reader);
    for (FatbinModule module; fatbin_next(&fatbin, &module);)
        for (size_t i = 0; i < module.n_targets; i++)
            touch(gpu_target_name(arena, module.targets[i]));
}

/* The input is the section itself. */
void fuzz_offload_bundle(Arena *arena, Input input) {
    Fatbin section = {input.reader, .end = input.bytes.size};
    Strings targets = {0};
    for (uint64_t at = 0; offload_bundle_next(&section, arena, &targets); at = section.next)
        promise(section.next > at && section.next <= section.end);
    touch_all(targets);
}

void fuzz_zip(Arena *arena, Input input) {
    Zip zip = zip_parse(arena, input.reader);
    FOR_EACH (member, zip.members) {
        touch(member.name);
        Span bytes = member.size <= UNPACKED_BYTES_MAX ? zip_unpack(arena, input.reader, &member) : (Span){0};
        promise(!bytes.data || bytes.size == member.size);
    }
}

void fuzz_ld_so(Arena *arena, Input input) {
    LdSoFacts facts = ld_so_parse(arena, input.bytes);
    touch(facts.banner);
    touch(facts.lib);
    touch(facts.cache_path);
    touch_all(facts.default_directories);
}

static void search_cache(Arena *arena, const LdCacheFile *file) {
    LdCache cache = ld_cache_entries(arena, file);
    FOR_EACH (entry, cache) {
        LdCache found = ld_cache_find(arena, file, entry.name);
        FOR_EACH (other, found)
            promise(version_compare(other.name, entry.name) == 0);
    }
}

void fuzz_ld_cache(Arena *arena, Input input) {
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        LdCacheFile file = {0};
        if (ld_cache_open(input.bytes, big_endian, &file) == 0)
            search_cache(arena, &file);
    }
}

static void touch_slice(const Slice *slice) {
    touch(slice->install_name);
    touch_all(slice->run_paths);
    FOR_EACH (import, slice->imports) {
        promise(import.name);
        touch(import.name);
        touch_all(import.procedures);
    }
    FOR_EACH (name, slice->exports)
        promise(slice_exports(slice, name));
}

static void touch_binary(Arena *arena, const Binary *binary) {
    touch(binary_title(arena, binary));
    if (binary->platform == PLATFORM_NONE || binary->defect)
        return;
    promise(binary->slices.n > 0);
    FOR_EACH (slice, binary->slices)
        touch_slice(&slice);
}

void fuzz_crossos_binary(Arena *arena, Input input) {
    const Binary *binary = binary_parse(arena, input.reader);
    touch_binary(arena, binary);
    promise(binary_from_text(arena, binary_to_text(arena, binary)));
}

void fuzz_binary_excerpts(Arena *arena, Input input) {
    const Binary *binary = binary_from_text(arena, input.text);
    if (binary)
        touch_binary(arena, binary);

    FatbinSummary fatbin = fatbin_summary_from_text(arena, input.text);
    promise(fatbin_summary_from_text(arena, fatbin_summary_to_text(arena, &fatbin)).groups.n ==
            fatbin.groups.n);
    touch_all(bundle_summary_from_text(arena, input.text).targets);

    LdSoFacts facts = ld_so_from_text(arena, input.text);
    promise(facts.lib || facts.default_directories.n == 0);
    touch_all(facts.default_directories);

    Zip zip, again;
    if (zip_from_text(arena, input.text, &zip))
        promise(zip_from_text(arena, zip_to_text(arena, zip), &again) && again.members.n == zip.members.n);
}

static void touch_surroundings(Surroundings surroundings) {
    touch(surroundings.directory);
    FOR_EACH (variable, surroundings.environment) {
        touch(variable.name);
        touch(variable.value);
    }
}

static void touch_process(const TracedProcess *process) {
    promise(process->program);
    touch_surroundings(process->surroundings);
    touch_all(process->mapped);
    FOR_EACH (look, process->java_looks)
        promise(look.path);
    FOR_EACH (call, process->opens) {
        promise(call.name);
        touch(call.opener);
        touch(call.message);
        touch_all(call.mapped);
        touch_surroundings(call.surroundings);
    }
}

void fuzz_trace(Arena *arena, Input input) {
    trace_size(input.bytes);
    last_words_blame_other(arena, input.bytes);
    Trace trace = trace_parse(arena, input.bytes);
    FOR_EACH (process, trace.processes)
        touch_process(&process);
    FOR_EACH (launch, trace.launches) {
        promise(launch.program);
        touch_surroundings(launch.surroundings);
    }
}

/* As one file, and as two halves of which the second is the index or the log. */
void fuzz_rpm(Arena *arena, Input input) {
    RpmSearch *const searches[] = {rpm_sqlite_search, rpm_ndb_search, rpm_berkeley_search};
    Reader first = reader_of_bytes(span_slice(input.bytes, 0, input.bytes.size / 2));
    Reader second = reader_of_bytes(span_from(input.bytes, input.bytes.size / 2));
    FOR_ROWS (search, searches) {
        RpmQuery all = {arena}, some = {arena, strings_of_one(arena, "libcuda.so.1")};
        (*search)(input.reader, NULL, &all);
        (*search)(&first, &second, &some);
        FOR_EACH (header, all.found)
            promise(*header.name && *header.version && header.architecture && header.files.n == 0);
        FOR_EACH (header, some.found)
            FOR_EACH (file, header.files)
                promise(*file.path == '/' && ends_with(file.path, "libcuda.so.1"));
    }
}
