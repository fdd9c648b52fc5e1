/* The whole engine on a disk that lies. An input picks one of the snapshots in the directory
 * GPULIB_FUZZ_SNAPSHOTS and a question, and the rest of it is a list of changes to the snapshot's items. */
#include <glob.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "parsers.h"
#include "service/dispatch.h"
#include "snapshot/archive.h"

#define DIFF PRIVATE_INTERFACE ".Diff"

enum {
    /* libFuzzer has a time limit of its own, and that one keeps the input. */
    DEADLINE_MILLISECONDS = 600 * 1000,
};

static const struct {
    const char *method;
    const char *key;
    const char *text;
} questions[] = {
    {GPULIB_INTERFACE ".Doctor"},
    {GPULIB_INTERFACE ".Why", "name", "libcuda.so.1"},
    {GPULIB_INTERFACE ".Why", "name", "libcudart.so.12"},
    {GPULIB_INTERFACE ".Why", "name", "cuda"},
    {GPULIB_INTERFACE ".Why", "name", "vulkan"},
    {GPULIB_INTERFACE ".Why", "name", "nvidia-smi"},
    {GPULIB_INTERFACE ".Why", "name", "nvcc"},
    {GPULIB_INTERFACE ".Why", "name", "torch"},
    {GPULIB_INTERFACE ".List"},
    {GPULIB_INTERFACE ".Explain", "text", "my GPU does not work"},
    {PRIVATE_INTERFACE ".Report"},
    {PRIVATE_INTERFACE ".SnapshotContents"},
    {DIFF},
};

/* clang-format off */
static const char *const numbers[] = {
    "0", "1", "-1", "2", "13", "255", "65535", "2147483647", "2147483648", "4294967295", "1099511627776",
    "4611686018427387903", "9223372036854775807", "-9223372036854775808", "18446744073709551615", "1e999",
    /* The modes of a directory, a file, a link, a device and a pipe. */
    "16877", "33188", "41471", "8630", "4516",
};
static const char *const words[] = {
    "", ".", "..", "/", "../..", "/proc/self", "-", "%s%n", "\x1b[2J\r", "\n", "\xff", "$(a)`b`'\"", "\\", "*",
    "$ORIGIN", "libcuda.so.1", "nvidia",
};
static const char *const json_values[] = {
    "null", "true", "-1", "1.5", "9223372036854775807", "-9223372036854775808", "\"\"", "\"\\\\\"", "\"\\u0000\"",
    "\"\\u001b[2J\\n$(a)\"", "\"/\"", "[]", "[null]", "[[]]", "[1]", "[\"\"]", "[{}]", "{}",
};
/* clang-format on */

typedef struct Changer {
    Arena *arena;
    Span script;
} Changer;

/* Zero, once the script has ended. */
static size_t choose(Changer *changer, size_t n) {
    size_t width = n > UINT8_MAX ? 2 : 1;
    size_t choice = span_integer(changer->script, 0, width, false);
    changer->script = span_from(changer->script, width);
    return n > 0 ? choice % n : 0;
}

#define CHOOSE(changer, table) ((table)[choose(changer, ARRAY_SIZE(table))])

static Span spliced(Arena *arena, Span old, size_t at, size_t length, Span new) {
    Span parts[] = {span_slice(old, 0, at), new, span_from(old, at + length)};
    Buffer joined = {0};
    FOR_ROWS (part, parts)
        if (part->size > 0)
            buffer_append(arena, &joined, (const char *)part->data, part->size);
    return (Span){(const unsigned char *)buffer_text(&joined), parts[0].size + new.size + parts[2].size};
}

/* Replaces a run of these characters. Every value ends with a NUL. */
static Span replace_run(Changer *changer, Span value, const char *characters, const char *text) {
    size_t at = choose(changer, value.size);
    const char *start = (const char *)value.data;
    at += strcspn(start + at, characters);
    while (at > 0 && start[at - 1] && strchr(characters, start[at - 1]))
        at--;
    return spliced(changer->arena, value, at, strspn(start + at, characters), span_of_text(text));
}

static void reshape_member(Changer *changer, json_object *parent) {
    bool is_array = json_object_is_type(parent, json_type_array);
    Strings keys = {0};
    if (json_object_is_type(parent, json_type_object)) {
        json_object_object_foreach(parent, key, member) {
            (void)member;
            VEC_PUSH(changer->arena, keys, key);
        }
    }
    size_t n = is_array ? json_length(parent) : keys.n;
    if (n == 0)
        return;
    size_t i = choose(changer, n);
    json_object *child = is_array ? json_object_array_get_idx(parent, i) : json_member(parent, keys.items[i]);
    if (child && strchr("[{", *json_format(child)) && choose(changer, 4) > 0)
        reshape_member(changer, child);
    else if (is_array)
        json_object_array_put_idx(parent, i, json_tokener_parse(CHOOSE(changer, json_values)));
    else
        json_object_object_add(parent, keys.items[i], json_tokener_parse(CHOOSE(changer, json_values)));
}

/* Of a value whose first line is JSON. */
static Span reshape(Changer *changer, Span value) {
    size_t length = strcspn((const char *)value.data, "\n");
    _cleanup_(json_putp) json_object *line = json_parse((const char *)value.data, length);
    reshape_member(changer, line);
    return line ? spliced(changer->arena, value, 0, length, span_of_text(json_format(line))) : value;
}

typedef enum Change {
    CHANGE_ERROR,
    CHANGE_FOR_ANOTHER,
    CHANGE_CUT,
    CHANGE_NUMBER,
    CHANGE_WORD,
    CHANGE_SHAPE,
    CHANGE_BYTES,
    CHANGE_COUNT,
} Change;

static void change_item(Changer *changer, Item *item, Items of_its_kind) {
    Span value = item->value;
    switch ((Change)choose(changer, CHANGE_COUNT)) {
    case CHANGE_ERROR:
        item->error = item->error ? 0 : (int)choose(changer, EHWPOISON + 1);
        break;
    case CHANGE_FOR_ANOTHER:
        item->value = of_its_kind.items[choose(changer, of_its_kind.n)]->value;
        item->error = 0;
        break;
    case CHANGE_CUT:
        item->value = spliced(changer->arena, value, choose(changer, value.size), value.size, (Span){0});
        break;
    case CHANGE_NUMBER:
        item->value = replace_run(changer, value, DIGITS, CHOOSE(changer, numbers));
        break;
    case CHANGE_WORD:
        item->value =
            replace_run(changer, value, "abcdefghijklmnopqrstuvwxyz._-" DIGITS, CHOOSE(changer, words));
        break;
    case CHANGE_SHAPE:
        item->value = reshape(changer, value);
        break;
    default: {
        size_t at = choose(changer, value.size);
        size_t length = 1 + choose(changer, sizeof(uint64_t));
        item->value = spliced(changer->arena, value, at, length, span_slice(changer->script, 0, length));
        changer->script = span_from(changer->script, length);
    }
    }
}

/* The kind is chosen first, or the few replies would be lost among the statuses. */
static Snapshot changed(Changer *changer, const Snapshot *original) {
    Arena *arena = changer->arena;
    Snapshot snapshot = *original;
    snapshot.arena = arena;
    snapshot.items = (Items){0};
    Items by_kind[ITEM_KIND_COUNT] = {0};
    FOR_EACH (item, original->items) {
        VEC_PUSH(arena, snapshot.items, arena_copy(arena, item, sizeof(Item)));
        VEC_PUSH(arena, by_kind[item->key.kind], VEC_LAST(snapshot.items));
    }
    while (changer->script.size > 0) {
        Items items = CHOOSE(changer, by_kind);
        /* Without these two, most inputs would get no further than the reader. */
        bool is_vital = items.n > 0 &&
                        (items.items[0]->key.kind == ITEM_MACHINE || items.items[0]->key.kind == ITEM_ROOT);
        if (items.n > 0 && (!is_vital || choose(changer, 32) == 0))
            change_item(changer, (Item *)items.items[choose(changer, items.n)], items);
    }
    return snapshot;
}

static const Snapshot *choose_original(Changer *changer) {
    static Arena arena;
    static VEC(const Snapshot *) originals;
    glob_t files = {0};
    if (originals.n == 0)
        promise(
            glob(arena_printf(&arena, "%s/*.tar.zst", getenv("GPULIB_FUZZ_SNAPSHOTS") ?: "tests/snapshots"),
                 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Snapshot *snapshot = NULL;
        promise(!snapshot_read_file(&arena, arena_strdup(&arena, files.gl_pathv[i]), &snapshot));
        VEC_PUSH(&arena, originals, snapshot);
    }
    globfree(&files);
    promise(originals.n > 0);
    return originals.items[choose(changer, originals.n)];
}

/* A user pastes these lines, so what is shown of one has to be all of it. */
static void check_commands(Arena *arena, json_object *answer) {
    FOR_JSON (finding, json_member(answer, "findings")) {
        FOR_JSON (hint, json_member(finding.value, "hints")) {
            Strings commands = json_member_strings(arena, hint.value, "commands");
            FOR_EACH (command, commands)
                promise(streq(terminal_escape(arena, command), command));
        }
    }
}

static const char *dispatch_as_owner(Arena *arena, json_object *request) {
    static Arena lasting;
    static Options options;
    if (!options.socket)
        options = options_parse(&lasting, 1, (char *[]){arena_strdup(&lasting, "gpulibd"), NULL});
    Deadline deadline;
    deadline_start(&deadline, -1, DEADLINE_MILLISECONDS);
    Call call = {arena, &options, .peer = &(Peer){.is_owner = true}, .deadline = &deadline};
    const char *reply = dispatch(&call, json_format(request));
    deadline_stop(&deadline);
    return reply;
}

/* Returns the bytes that the two names take. */
static int put_on_stream(const char *first, const char *second) {
    _cleanup_close_ int fd = memfd_create("names", MFD_CLOEXEC);
    promise(fd > INHERITED_STREAM_FD && dup2(fd, INHERITED_STREAM_FD) >= 0);
    return dprintf(fd, "%s%c%s%c", first, '\0', second, '\0');
}

void fuzz_replay(Arena *arena, Input input) {
    Changer changer = {arena, input.bytes};
    const Snapshot *original = choose_original(&changer);
    size_t asked = choose(&changer, ARRAY_SIZE(questions));
    Snapshot snapshot = changed(&changer, original);
    Span file = {0};
    promise(!snapshot_pack(&snapshot, &file));
    _cleanup_close_ int fd = memfd_create("snapshot", MFD_CLOEXEC);
    promise(write(fd, file.data, file.size) == (ssize_t)file.size);

    const char *path = arena_printf(arena, "/proc/self/fd/%d", fd);
    json_object *parameters = json_object_new_object();
    json_object *context = json_set_object(parameters, "context");
    if (streq(questions[asked].method, DIFF))
        json_set_integer(parameters, "files_bytes", put_on_stream(original->file, path));
    else
        json_set_string(context, "snapshot", path);
    if (questions[asked].key)
        json_set_string(parameters, questions[asked].key, questions[asked].text);
    _cleanup_(json_putp) json_object *request = varlink_call(questions[asked].method, parameters);
    _cleanup_(json_putp) json_object *reply = checked_reply(span_of_text(dispatch_as_owner(arena, request)));

    /* The request is sound, so only the file can be at fault; and an unchanged one is not. */
    const char *error = json_member_text(reply, "error");
    promise(!error || (input.bytes.size > 2 && starts_with(error, GPULIB_INTERFACE)));
    check_commands(arena, json_member(reply, "parameters"));
}
