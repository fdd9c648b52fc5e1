/* A host's options, and what it remembers for the length of a question. */
#include "base/times.h"
#include "host/internal.h"

const char *tree_touch(Tree *tree, const Node *node) {
    if (tree->options.progress)
        atomic_store(tree->options.progress, node->path);
    return node->path;
}

void host_closep(Host **host) {
    if (*host)
        (*host)->tree->disk.ops->detach(&(*host)->tree->disk);
}

Host *host_copy(const Host *base) {
    Arena *arena = host_arena(base);
    Host *host = ARENA_NEW(arena, Host, .tree = base->tree, .options = base->options);
    FOR_EACH (edit, base->edits)
        VEC_PUSH(arena, host->edits, edit);
    return host;
}

Host *host_in_directory(const Host *host, const char *directory) {
    HostOptions *options = arena_copy(host_arena(host), host->options, sizeof(HostOptions));
    options->directory = directory;
    Host *moved = host_copy(host);
    moved->options = options;
    return moved;
}

Host *host_with_time_limit(const Host *host, int64_t milliseconds) {
    HostOptions *options = arena_copy(host_arena(host), host->options, sizeof(HostOptions));
    options->deadline = MIN(options->deadline ?: INT64_MAX, milliseconds_monotonic() + milliseconds);
    Host *limited = host_copy(host);
    limited->options = options;
    return limited;
}

void host_set_deadline(Host *host, int64_t deadline) {
    host->tree->options.deadline = deadline;
}

void host_set_cpu(Host *host, Cpu cpu) {
    host->tree->facts.cpu = cpu;
}

Arena *host_arena(const Host *host) {
    return host->tree->arena;
}

const HostOptions *host_options(const Host *host) {
    return host->options;
}

const HostFacts *host_facts(const Host *host) {
    return &host->tree->facts;
}

bool host_is_out_of_time(const Host *host) {
    return host->options->deadline && milliseconds_monotonic() >= host->options->deadline;
}

const char *host_subject(const Host *host) {
    const Identity *identity = host->tree->options.identity;
    return identity ? arena_printf(host_arena(host), "User %u", identity->user) : "You";
}

void host_refuse(Host *host, const char *what) {
    if (host->tree->options.public_only && !host->tree->refusal)
        host->tree->refusal = what;
}

const char *host_refusal(const Host *host) {
    return host->tree->refusal;
}

const char *host_avoided_mount(const Host *host) {
    return host->tree->avoided_mount;
}

static void *find_memo(Arena *arena, Memos *memos, const void *key, size_t size) {
    FOR_EACH (memo, *memos)
        if (memo.key == key)
            return memo.value;
    VEC_PUSH(arena, *memos, (Memo){key, arena_alloc(arena, 1, size)});
    return VEC_LAST(*memos).value;
}

void *host_memo(const Host *host, const void *key, size_t size) {
    return find_memo(host_arena(host), &host->tree->memos, key, size);
}

void *node_memo(const Host *host, const Node *node, const void *key, size_t size) {
    return find_memo(host_arena(host), &node->store->memos, key, size);
}
