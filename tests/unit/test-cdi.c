#include "formats/cdi.h"
#include "support.h"

static const char yaml[] =
    "---\n"
    "cdiVersion: 0.5.0\n"
    "devices:\n"
    "    # name: commented\n"
    "    - containerEdits: &gpu\n"
    "        deviceNodes:\n"
    "            - {path: /dev/nvidia0, hostPath: /host/nvidia0, major: 195, minor: 1}\n"
    "      name: 0\n"
    "    - name: all # of them\r\n"
    "      containerEdits: *gpu\n"
    "kind: 'nvidia.com/gpu'\n"
    "containerEdits:\n"
    "    env: [A=b]\n"
    "    hooks:\n"
    "        - {hookName: createContainer, path: /usr/bin/nvidia-cdi-hook}\n"
    "        - {hookName: startContainer, path: /inside}\n"
    "    mounts:\n"
    "        - hostPath: /usr/lib/libcuda.so.1\n"
    "          containerPath: /lib/libcuda.so.1\n"
    "        - {hostPath: tmpfs, containerPath: /tmp, type: tmpfs}\n"
    "        # - hostPath: /gone\n";

#define JSON_EDITS                                                                                           \
    "\"containerEdits\": {\"deviceNodes\": [{\"path\": \"/host/nvidia0\", \"major\": 195, \"minor\": 1}]}"

static const char json[] =
    "{\"cdiVersion\": \"v0.5.0\", \"Kind\": \"nvidia.com/gpu\",\n"
    "\t\"devices\": [{\"name\": \"0\", " JSON_EDITS "}, {\"name\": \"all\", " JSON_EDITS "}],\n"
    "\t\"containerEdits\": {\"hooks\": [{\"hookName\": \"prestart\", \"path\": "
    "\"/usr/bin/nvidia-cdi-hook\"}],\n"
    "\t\"mounts\": [{\"hostPath\": \"/usr/lib/libcuda.so.1\", \"containerPath\": \"/lib/libcuda.so.1\"}]}}\n";

static void both_syntaxes_give_the_same(void **state) {
    (void)state;
    FOR_STRINGS (sample, STRINGS(yaml, json)) {
        Span bytes = span_of_text(sample);
        CdiSpec spec = cdi_parse(arena, bytes);
        assert_text(spec.flaw, NULL);
        require(spec.devices.n == 2 && spec.devices.items[1].edits.nodes.n == 1);
        assert_text(spec.devices.items[0].name, "nvidia.com/gpu=0");
        CdiNode node = spec.devices.items[1].edits.nodes.items[0];
        assert_text(node.path, "/host/nvidia0");
        assert_true(node.major == 195 && node.minor == 1 && !node.type);
        assert_strings(spec.edits.mounts, "/usr/lib/libcuda.so.1");
        assert_strings(spec.edits.hooks, "/usr/bin/nvidia-cdi-hook");
        for (size_t n = 0; n < bytes.size; n++) {
            CdiSpec cut = cdi_parse(arena, cut_bytes(bytes, n));
            assert_true(cut.flaw || cut.devices.n > 0);
        }
    }
}

/* The CDI library 1.1.0 refuses and takes the same. */
static const struct {
    const char *old, *replacement, *flaw;
} changes[] = {
    {"cdiVersion: 0.5.0\n", "", "the top level lacks cdiVersion"},
    {"0.5.0", "0.9.0", "\"0.9.0\" is no valid cdiVersion"},
    {"0.5.0", "0.4.0", "hostPath needs cdiVersion 0.5.0, and the file has 0.4.0"},
    {"nvidia.com/gpu", "nvidia.com", "\"nvidia.com\" is no valid kind"},
    {"nvidia.com/gpu", "nvidia.com/gpu.x",
     "a dot in the kind's class needs cdiVersion 0.6.0, and the file has 0.5.0"},
    {"name: all", "name: all gpus", "\"all gpus\" is no valid name"},
    {"name: all", "name: '0'", "nvidia.com/gpu=0 is defined twice"},
    {"name: all", "name: \"all\\0\"", "name is not a text"},
    {"*gpu", "{env: []}", "an entry of devices lacks containerEdits"},
    {"major: 195", "major: '195'", "major is not a number"},
    {"major: 195", "uid: -1", "uid is not a number from 0 up"},
    {"major: 195", "type: x", "\"x\" is no valid type"},
    {"major: 195", "mayor: 195", "an entry of deviceNodes has the unknown field \"mayor\""},
    {"major: 195", "minor: 195", "line 7: minor is there twice"},
    {"[A=b]", "A=b", "env is not a list"},
    {"[A=b]", "[A]", "\"A\" is no valid env"},
    {"env: [A=b]", "additionalGids: [44]", "additionalGids needs cdiVersion 0.7.0, and the file has 0.5.0"},
    {"0.5.0", "0.6.0\nannotations: {a: []}", "annotations is not a mapping of texts"},
    {"createContainer", "create", "\"create\" is no valid hookName"},
    {"containerPath: /tmp, ", "", "an entry of mounts lacks containerPath"},
    {"    env", "\tenv",
     "line 13: found character that cannot start any token while scanning for the next token"},
    {"major: 195", "MAJOR: 195.0", NULL},
    {"env: [A=b]", "additionalGids: []", NULL},
};

static void what_runtimes_refuse_is_a_flaw(void **state) {
    (void)state;
    FOR_ROWS (change, changes) {
        Span bytes = span_of_text(text_replace(arena, yaml, change->old, change->replacement));
        assert_text(cdi_parse(arena, cut_bytes(bytes, bytes.size)).flaw, change->flaw);
    }
    assert_text(cdi_parse(arena, BYTES("")).flaw, "it is empty");
}

static void fields_of_a_later_version_are_not_judged(void **state) {
    (void)state;
    CdiSpec spec = cdi_parse(arena, span_of_text(text_replace(arena, yaml, "0.5.0", "1.2.0\nnovelty: 1")));
    assert_true(cdi_is_newer_than_known(&spec));
    assert_text(spec.flaw, NULL);
    assert_int_equal(spec.devices.n, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(both_syntaxes_give_the_same),
                                       TEST(what_runtimes_refuse_is_a_flaw),
                                       TEST(fields_of_a_later_version_are_not_judged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
