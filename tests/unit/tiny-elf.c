#include "tiny-elf.h"

#include <elf.h>

enum {
    ENTRIES_MAX = 24,
    LARGE_TLS_BYTES = 1 << 16,
};

/* The file itself. It is mapped at address 0, so an offset is an address. */
typedef struct Image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[5];
    Elf64_Dyn dynamic[ENTRIES_MAX];
    Elf64_Sym symbols[ENTRIES_MAX];
    Elf64_Rela relocations[ENTRIES_MAX];
    struct {
        uint32_t n_buckets, n_chains, bucket, chains[ENTRIES_MAX];
    } hash;
    struct {
        Elf64_Verdef head;
        Elf64_Verdaux name;
    } provided;
    struct {
        Elf64_Verneed head;
        Elf64_Vernaux name;
    } needed;
    char strings[512];
} Image;

typedef struct Builder {
    Image *image;
    size_t n_tags, n_relocations, n_string_bytes;
} Builder;

static uint32_t add_string(Builder *builder, const char *text) {
    size_t offset = builder->n_string_bytes;
    builder->n_string_bytes += strlen(text) + 1;
    require(builder->n_string_bytes <= sizeof(builder->image->strings));
    memcpy(builder->image->strings + offset, text, strlen(text) + 1);
    return (uint32_t)offset;
}

static void add_tag(Builder *builder, int64_t tag, uint64_t value) {
    require(builder->n_tags + 1 < ENTRIES_MAX);
    builder->image->dynamic[builder->n_tags++] = (Elf64_Dyn){tag, {value}};
}

static void add_segment(Image *image, uint32_t type, uint32_t flags, size_t offset, size_t size) {
    image->segments[image->header.e_phnum++] =
        (Elf64_Phdr){type, flags, offset, offset, offset, size, size, 1};
}

static void add_relocation(Builder *builder, uint64_t symbol, uint32_t type) {
    builder->image->relocations[builder->n_relocations++].r_info = ELF64_R_INFO(symbol, type);
}

static Strings items_of(const char *list) {
    return text_words(arena, list ?: "", ",");
}

/* All are in the hash table's one chain. */
static void add_symbols(Builder *builder, const char *list, bool are_defined) {
    Image *image = builder->image;
    Strings names = items_of(list);
    FOR_EACH (name, names) {
        uint32_t index = image->hash.n_chains++;
        require(index < ENTRIES_MAX);
        image->symbols[index] = (Elf64_Sym){add_string(builder, name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                            .st_shndx = are_defined, .st_value = are_defined};
        image->hash.chains[index] = image->hash.bucket;
        image->hash.bucket = index;
        /* Any type will do that the architecture's row does not name. */
        if (!are_defined)
            add_relocation(builder, index, 1);
    }
}

static void add_versions(Builder *builder, const ElfRecipe *recipe) {
    Image *image = builder->image;
    if (recipe->provides_version) {
        image->provided.head = (Elf64_Verdef){1, .vd_ndx = 2, .vd_cnt = 1, .vd_aux = sizeof(Elf64_Verdef)};
        image->provided.name.vda_name = add_string(builder, recipe->provides_version);
        add_tag(builder, DT_VERDEF, offsetof(Image, provided));
        add_tag(builder, DT_VERDEFNUM, 1);
    }
    if (recipe->needs_version) {
        Strings needs = items_of(recipe->needs);
        require(needs.n > 0);
        image->needed.head =
            (Elf64_Verneed){1, 1, add_string(builder, needs.items[0]), sizeof(Elf64_Verneed)};
        image->needed.name =
            (Elf64_Vernaux){.vna_other = 3, .vna_name = add_string(builder, recipe->needs_version)};
        add_tag(builder, DT_VERNEED, offsetof(Image, needed));
        add_tag(builder, DT_VERNEEDNUM, 1);
    }
}

static void add_tags(Builder *builder, const ElfRecipe *recipe) {
    Strings needs = items_of(recipe->needs);
    FOR_EACH (need, needs)
        add_tag(builder, DT_NEEDED, add_string(builder, need));
    if (recipe->soname)
        add_tag(builder, DT_SONAME, add_string(builder, recipe->soname));
    if (recipe->run_path)
        add_tag(builder, DT_RUNPATH, add_string(builder, recipe->run_path));
    add_tag(builder, DT_FLAGS_1, recipe->ignores_default_directories ? DF_1_NODEFLIB : 0);
    add_tag(builder, DT_STRTAB, offsetof(Image, strings));
    add_tag(builder, DT_STRSZ, sizeof(builder->image->strings));
    add_tag(builder, DT_SYMTAB, offsetof(Image, symbols));
    add_tag(builder, DT_HASH, offsetof(Image, hash));
    add_tag(builder, DT_RELA, offsetof(Image, relocations));
    add_tag(builder, DT_RELASZ, builder->n_relocations * sizeof(Elf64_Rela));
}

Span tiny_elf(const ElfRecipe *recipe) {
    const Architecture *architecture = own_architecture();
    if (architecture->elf_class != ELFCLASS64)
        skip();
    Image *image = ARENA_NEW(arena, Image, .hash = {.n_buckets = 1, .n_chains = 1});
    Builder builder = {image, .n_string_bytes = 1};
    image->header = (Elf64_Ehdr){
        {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, architecture->byte_order, EV_CURRENT},
        .e_type = recipe->interpreter ? ET_EXEC : ET_DYN,
        .e_machine = recipe->is_for_other_processor ? EM_IA_64 : architecture->machine,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(Image, segments),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
    };

    add_segment(image, PT_LOAD, PF_R, 0, sizeof(*image));
    add_segment(image, PT_DYNAMIC, PF_R, offsetof(Image, dynamic), sizeof(image->dynamic));
    add_segment(image, PT_GNU_STACK, PF_R | PF_W | (recipe->has_executable_stack ? PF_X : 0), 0, 0);
    if (recipe->interpreter)
        add_segment(image, PT_INTERP, PF_R,
                    offsetof(Image, strings) + add_string(&builder, recipe->interpreter),
                    strlen(recipe->interpreter) + 1);
    if (recipe->has_large_static_tls) {
        image->segments[image->header.e_phnum++] = (Elf64_Phdr){PT_TLS, .p_memsz = LARGE_TLS_BYTES};
        add_relocation(&builder, STN_UNDEF, architecture->static_tls_relocation);
    }
    add_symbols(&builder, recipe->defines, true);
    add_symbols(&builder, recipe->uses, false);
    add_versions(&builder, recipe);
    add_tags(&builder, recipe);
    return (Span){(const unsigned char *)image, sizeof(*image)};
}
