/* The hash tables. They are the only way in which the loader finds a definition, and the only record of how
 * many symbols a file has. */
#include <endian.h>

#include "formats/elf-parser.h"

enum {
    WORD = sizeof(uint32_t),
    HASH_BITS = 32,
    GNU_HEADER_WORDS = 4,
    SYSV_HEADER_WORDS = 2,
    CHAIN_LENGTH_MAX = 4096,
    PREFETCH_DISTANCE = 8,
};

static const uint32_t *read_words(ElfParser *parser, uint64_t address, uint64_t count) {
    return (const uint32_t *)parser_table(parser, parser->arena, address, count, ELF_T_WORD).data;
}

/* The table ends with the chain that starts last, and the low bit marks a chain's end. */
static bool read_gnu_chains(ElfParser *parser, uint64_t address, ElfHashTable *hash) {
    uint32_t last_start = 0;
    for (uint32_t i = 0; i < hash->n_buckets; i++)
        last_start = MAX(last_start, hash->buckets[i]);
    if (last_start == 0)
        return true;
    if (last_start < hash->first_hashed)
        return parser_reject(parser, ELF_BAD_TABLES);

    uint64_t last = last_start - hash->first_hashed;
    uint64_t count = MIN(last + CHAIN_LENGTH_MAX, parser_room(parser, address) / WORD);
    hash->chains = read_words(parser, address, count);
    if (!hash->chains)
        return false;
    while (last < count && !(hash->chains[last] & 1))
        last++;
    if (last >= count || hash->first_hashed + last >= UINT32_MAX)
        return parser_reject(parser, ELF_BAD_TABLES);
    hash->end_hashed = (uint32_t)(hash->first_hashed + last + 1);
    return true;
}

static bool read_filter(ElfParser *parser, uint64_t address, uint32_t n_words, uint32_t shift,
                        ElfHashTable *hash) {
    if (n_words == 0 || (n_words & (n_words - 1)) != 0 || shift >= HASH_BITS)
        return true;
    hash->filter = parser_table(parser, parser->arena, address, n_words, ELF_T_ADDR).data;
    hash->filter_mask = n_words - 1;
    hash->filter_shift = shift;
    return hash->filter;
}

static bool read_gnu_table(ElfParser *parser, uint64_t address, ElfHashTable *hash) {
    const uint32_t *header = read_words(parser, address, GNU_HEADER_WORDS);
    if (!header || header[0] == 0)
        return header;

    uint64_t bloom_bytes = (uint64_t)header[2] * (parser->elf->elf_class == ELFCLASS64 ? 8 : 4);
    address += (uint64_t)GNU_HEADER_WORDS * WORD;
    *hash = (ElfHashTable){.gnu = true, .n_buckets = header[0], .first_hashed = header[1]};
    if (!read_filter(parser, address, header[2], header[3], hash))
        return false;
    address += bloom_bytes;
    hash->buckets = read_words(parser, address, hash->n_buckets);
    return hash->buckets && read_gnu_chains(parser, address + (uint64_t)hash->n_buckets * WORD, hash);
}

static bool read_sysv_table(ElfParser *parser, uint64_t address, ElfHashTable *hash) {
    const uint32_t *header = read_words(parser, address, SYSV_HEADER_WORDS);
    if (!header || header[0] == 0)
        return header;

    const uint32_t *words =
        read_words(parser, address + (uint64_t)SYSV_HEADER_WORDS * WORD, (uint64_t)header[0] + header[1]);
    if (words)
        *hash = (ElfHashTable){
            .buckets = words, .n_buckets = header[0], .chains = words + header[0], .end_hashed = header[1]};
    return words;
}

bool read_hash_table(ElfParser *parser) {
    ElfHashTable *hash = &parser->elf->symbols.hash;
    if (parser_tag(parser, DT_GNU_HASH))
        return read_gnu_table(parser, parser_tag(parser, DT_GNU_HASH), hash);
    return !parser_tag(parser, DT_HASH) || read_sysv_table(parser, parser_tag(parser, DT_HASH), hash);
}

/* The hash is `hash * 33 + byte`. C++ makes long names, so this takes eight bytes in one step: it sums them
 * up in pairs, and those in pairs again. */
SymbolName symbol_name(const char *text) {
    const uint64_t even_bytes = 0x00ff00ff00ff00ff, even_pairs = 0x0000ffff0000ffff;
    const uint32_t for_two = 33 * 33, for_four = for_two * for_two, for_eight = for_four * for_four;
    const char *at = text, *end = text + strlen(text);
    uint32_t hash = 5381;
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof(word); at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        word = le64toh(word);
        word = (word & even_bytes) * 33 + (word >> 8 & even_bytes);
        word = (word & even_pairs) * for_two + (word >> 16 & even_pairs);
        hash = hash * for_eight + (uint32_t)word * for_four + (uint32_t)(word >> 32);
    }
    for (; at < end; at++)
        hash = hash * 33 + (unsigned char)*at;
    return (SymbolName){text, hash};
}

void prefetch_name(const ElfSymbols *symbols, size_t index) {
    if (index + PREFETCH_DISTANCE < symbols->table.n)
        __builtin_prefetch(symbols->table.items[index + PREFETCH_DISTANCE].name);
}

/* As GNU's, but that one needs the symbols to be sorted by bucket. */
void make_hash_table(Arena *arena, ElfSymbols *symbols, const bool *hashed) {
    uint32_t n = (uint32_t)symbols->table.n;
    uint32_t *buckets = arena_alloc(arena, n, WORD);
    uint32_t *hashes = arena_alloc(arena, n, WORD);
    uint32_t *links = arena_alloc(arena, n, WORD);
    for (uint32_t i = 1; i < n; i++) {
        prefetch_name(symbols, i);
        hashes[i] = hashed[i] ? symbol_name(symbols->table.items[i].name).gnu_hash : 0;
    }
    for (uint32_t i = n; i-- > 1;) {
        if (!hashed[i])
            continue;
        links[i] = buckets[hashes[i] % n];
        buckets[hashes[i] % n] = i;
    }
    symbols->hash = (ElfHashTable){
        .gnu = true, .buckets = buckets, .n_buckets = n, .chains = hashes, .links = links, .end_hashed = n};
}

static uint32_t sysv_hash(const char *text) {
    uint32_t hash = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        hash = (hash << 4) + *at;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

/* A name sets two bits of one word. Most files of a scope are passed over on this alone, as in the loader. */
static bool passes_filter(const ElfFile *elf, uint32_t name) {
    const ElfHashTable *hash = &elf->symbols.hash;
    uint32_t second = name >> hash->filter_shift;
    if (elf->elf_class == ELFCLASS64) {
        uint64_t word = ((const uint64_t *)hash->filter)[(name / 64) & hash->filter_mask];
        return (word >> (name % 64)) & (word >> (second % 64)) & 1;
    }
    uint32_t word = ((const uint32_t *)hash->filter)[(name / 32) & hash->filter_mask];
    return (word >> (name % 32)) & (word >> (second % 32)) & 1;
}

const ElfSymbol *elf_next_symbol(const ElfFile *elf, SymbolName name, ElfCursor *cursor) {
    const ElfHashTable *hash = &elf->symbols.hash;
    if (hash->end_hashed == 0 || (hash->filter && !passes_filter(elf, name.gnu_hash)))
        return NULL;
    if (cursor->steps == 0)
        cursor->next = hash->buckets[(hash->gnu ? name.gnu_hash : sysv_hash(name.text)) % hash->n_buckets];

    /* The count of steps ends a SysV chain that runs in a circle. */
    while (cursor->steps++ < hash->end_hashed && cursor->next >= MAX(hash->first_hashed, 1) &&
           cursor->next < hash->end_hashed) {
        uint32_t index = cursor->next;
        uint32_t link = hash->chains[index - hash->first_hashed];
        uint32_t next_in_gnu_chain = link & 1 ? STN_UNDEF : index + 1;
        cursor->next = hash->gnu ? next_in_gnu_chain : link;
        if (hash->links)
            cursor->next = hash->links[index];

        const ElfSymbol *symbol = &elf->symbols.table.items[index];
        if ((!hash->gnu || (link | 1) == (name.gnu_hash | 1)) &&
            (symbol->name == name.text || streq(symbol->name, name.text)))
            return symbol;
    }
    return NULL;
}

bool elf_exports(const ElfFile *elf, const char *name) {
    SymbolName wanted = symbol_name(name);
    ElfCursor cursor = {0};
    for (const ElfSymbol *symbol; (symbol = elf_next_symbol(elf, wanted, &cursor));)
        if (symbol->exported)
            return true;
    return false;
}
