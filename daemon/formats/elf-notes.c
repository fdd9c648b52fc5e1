/* The notes that decide whether a file may load, and NVIDIA's on forward compatibility. */
#include "formats/elf-reader.h"

enum {
    NOTE_SEGMENT_BYTES_MAX = 64 << 10,
    NOTE_SEGMENTS_MAX = 16,
    PROPERTY_HEADER_BYTES = 8,
};

/* GNU_PROPERTY_X86_ISA_1_NEEDED, which an <elf.h> before glibc 2.33 lacks or numbers differently. */
#define X86_ISA_NEEDED 0xc0008002U

static uint32_t word_at(const ElfFile *elf, Span bytes, uint64_t offset) {
    return (uint32_t)span_integer(bytes, offset, sizeof(uint32_t), elf->byte_order == ELFDATA2MSB);
}

static void take_properties(ElfFile *elf, Span properties) {
    uint64_t alignment = elf->elf_class == ELFCLASS64 ? 8 : 4;
    while (properties.size >= PROPERTY_HEADER_BYTES) {
        if (word_at(elf, properties, 0) == X86_ISA_NEEDED)
            elf->isa_needed = word_at(elf, properties, PROPERTY_HEADER_BYTES);
        uint64_t padded = (word_at(elf, properties, 4) + alignment - 1) & ~(alignment - 1);
        properties = span_from(properties, PROPERTY_HEADER_BYTES + padded);
    }
}

static void take_note(ElfReader *reader, const char *owner, uint32_t type, Span body) {
    ElfFile *elf = reader->elf;
    bool x86 = elf->machine == EM_X86_64 || elf->machine == EM_386;

    if (streq(owner, "GNU") && type == NT_GNU_PROPERTY_TYPE_0 && x86)
        take_properties(elf, body);
    else if (streq(owner, "GNU") && type == NT_GNU_ABI_TAG)
        elf->oldest_kernel = arena_printf(reader->arena, "%u.%u.%u", word_at(elf, body, 4),
                                          word_at(elf, body, 8), word_at(elf, body, 12));
    else if (streq(owner, "NVIDIA Corporation") && span_starts_with(body, "{"))
        elf->forward_compatibility = arena_strndup(reader->arena, (const char *)body.data, body.size);
}

void read_notes(ElfReader *reader, const GElf_Phdr *segment) {
    if (segment->p_filesz > NOTE_SEGMENT_BYTES_MAX || ++reader->n_note_segments > NOTE_SEGMENTS_MAX)
        return;
    Elf_Data *data = elf_getdata_rawchunk(reader->handle, (int64_t)segment->p_offset, segment->p_filesz,
                                          segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    if (!data)
        return;

    Span notes = {data->d_buf, data->d_size};
    GElf_Nhdr note;
    size_t owner_at = 0;
    size_t body_at = 0;
    for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner_at, &body_at)) > 0;) {
        Span owner = span_slice(notes, owner_at, note.n_namesz);
        take_note(reader, arena_strndup(reader->arena, (const char *)owner.data, owner.size), note.n_type,
                  span_slice(notes, body_at, note.n_descsz));
    }
}
