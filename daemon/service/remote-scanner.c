#include "service/remote-scanner.h"

int remote_scan_main(Arena *arena, Strings operands) {
    HostOptions options = scan_options();
    options.enter_remote = true;
    ScanKind kind = scan_kind_by_name(operands.items[0]);
    _cleanup_(host_closep) Host *host = NULL;
    if (kind == SCAN_KIND_COUNT || host_new(arena, &options, &host) < 0)
        return EXIT_FAILURE;

    Strings extra_directories = {.items = operands.items + 2, .n = operands.n - 2};
    const char *facts = facts_format(arena, scan(host, kind, operands.items[1], extra_directories));
    return host_blind_spots(host).n > 0 ? EXIT_FAILURE : subprocess_deliver(facts);
}

static void give_up_mount(RemoteScanner *scanner, const char *failure) {
    _cleanup_(arena_done) Arena arena = {0};
    monitor_skip_mount(scanner->monitor, scanner->mount);
    xstrreplace(&scanner->problem,
                arena_printf(&arena, "%s does not answer (its scan %s), so changes on it go unnoticed",
                             scanner->mount, failure));
}

static void on_scanned(void *context, const char *facts, const char *failure) {
    RemoteScanner *scanner = context;
    if (facts)
        monitor_put_remote(scanner->monitor, scanner->kind, scanner->key, facts);
    else
        give_up_mount(scanner, failure);
    remote_scanner_run(scanner);
}

static void start_scan(RemoteScanner *scanner, const ScanUnit *unit) {
    scanner->in_pass = true;
    scanner->kind = unit->kind;
    xstrreplace(&scanner->key, unit->key);
    xstrreplace(&scanner->mount, unit->mount);

    _cleanup_(arena_done) Arena arena = {0};
    Strings arguments = {0};
    FOR_STRINGS (word, STRINGS("--scan", "--", scan_kind_name(unit->kind), unit->key))
        VEC_PUSH(&arena, arguments, word);
    FOR_EACH (directory, scanner->monitor->configuration->extra_directories)
        VEC_PUSH(&arena, arguments, directory);
    const char *failure = subprocess_start(&scanner->subprocess, arguments);
    if (failure)
        give_up_mount(scanner, failure);
}

void remote_scanner_run(RemoteScanner *scanner) {
    for (const ScanUnit *unit;
         !scanner->subprocess.current && (unit = monitor_take_remote(scanner->monitor));)
        start_scan(scanner, unit);
    if (scanner->subprocess.current || !scanner->in_pass)
        return;

    scanner->in_pass = false;
    xstrreplace(&scanner->last_problem, scanner->problem);
    xstrreplace(&scanner->problem, NULL);
    scanner->on_pass_ended(scanner->context);
}

void remote_scanner_init(RemoteScanner *scanner, uv_loop_t *loop, Monitor *monitor,
                         void (*on_pass_ended)(void *), void *context) {
    *scanner = (RemoteScanner){.monitor = monitor, .on_pass_ended = on_pass_ended, .context = context};
    subprocess_init(&scanner->subprocess, loop, on_scanned, scanner);
}

void remote_scanner_close(RemoteScanner *scanner) {
    subprocess_close(&scanner->subprocess);
    free(scanner->key);
    free(scanner->mount);
    free(scanner->problem);
    free(scanner->last_problem);
}
