#include "formats/rpm-database.h"

bool rpm_numbers_add(Arena *arena, RpmNumbers *numbers, uint64_t number) {
    VEC_PUSH(arena, *numbers, number);
    return numbers->n <= RPM_PACKAGES_MAX;
}

static int number_compare(const void *a, const void *b) {
    const uint64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

void rpm_numbers_sort(RpmNumbers *numbers) {
    VEC_SORT(*numbers, number_compare);
    size_t n = 0;
    for (size_t i = 0; i < numbers->n; i++)
        if (n == 0 || numbers->items[n - 1] != numbers->items[i])
            numbers->items[n++] = numbers->items[i];
    numbers->n = n;
}

bool rpm_numbers_contain(RpmNumbers numbers, uint64_t number) {
    return numbers.n > 0 && bsearch(&number, numbers.items, numbers.n, sizeof(number), number_compare);
}

bool rpm_query_take(RpmQuery *query, Reader *header) {
    if (query->n_taken++ == 0)
        FOR_EACH (name, query->file_names)
            string_map_put(query->arena, &query->wanted.names, name, query);
    query->wanted.part = query->name_part;

    RpmHeader parsed;
    if (query->n_taken > RPM_PACKAGES_MAX || !rpm_header_parse(query->arena, header, &query->wanted, &parsed))
        return false;
    if (query->file_names.n == 0 || parsed.files.n > 0)
        VEC_PUSH(query->arena, query->found, parsed);
    return true;
}
