/* The notes that decide whether a file may load, and NVIDIA's on forward compatibility. */
#include "formats/elf-parser.h"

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

static void take_note(ElfParser *parser, const char *owner, uint32_t type, Span body) {
    ElfFile *elf = parser->elf;
    bool x86 = elf->machine == EM_X86_64 || elf->machine == EM_386;

    if (streq(owner, "GNU") && type == NT_GNU_PROPERTY_TYPE_0 && x86)
        take_properties(elf, body);
    else if (streq(owner, "GNU") && type == NT_GNU_ABI_TAG)
        elf->oldest_kernel = arena_printf(parser->arena, "%u.%u.%u", word_at(elf, body, 4),
                                          word_at(elf, body, 8), word_at(elf, body, 12));
    else if (streq(owner, "NVIDIA Corporation") && span_starts_with(body, "{"))
        elf->forward_compatibility = arena_strndup(parser->arena, (const char *)body.data, body.size);
}

void read_notes(ElfParser *parser, const GElf_Phdr *segment) {
    if (segment->p_filesz > NOTE_SEGMENT_BYTES_MAX || ++parser->n_note_segments > NOTE_SEGMENTS_MAX)
        return;
    unsigned char *buffer = arena_alloc(&parser->scratch, segment->p_filesz, 1);
    Span notes = reader_read(parser->reader, segment->p_offset, buffer, segment->p_filesz);
    uint64_t alignment = segment->p_align == 8 ? 8 : 4;

    while (notes.size >= sizeof(GElf_Nhdr)) {
        uint64_t owner_size = word_at(parser->elf, notes, offsetof(GElf_Nhdr, n_namesz));
        uint64_t body_size = word_at(parser->elf, notes, offsetof(GElf_Nhdr, n_descsz));
        uint64_t body_at = roundup(sizeof(GElf_Nhdr) + owner_size, alignment);
        if (!span_holds(notes, body_at, body_size))
            return;
        take_note(
            parser, arena_strndup(&parser->scratch, (const char *)notes.data + sizeof(GElf_Nhdr), owner_size),
            word_at(parser->elf, notes, offsetof(GElf_Nhdr, n_type)), span_slice(notes, body_at, body_size));
        notes = span_from(notes, roundup(body_at + body_size, alignment));
    }
}
