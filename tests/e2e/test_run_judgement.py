"""`run` where the trace alone would mislead: removed files, mere looks, several faults, late deaths."""

import pytest

from harness import standins
from harness.compiler import functions
from harness.image import LIBDIR, USER
from harness.wheels import Venv

HIDDEN = "/usr/lib/nvidia"


def run(shell, *command):
    return shell.ask("run", "--", *command)


def program(host, body, **recipe):
    host.program("/usr/bin/app", "#include <stdlib.h>\n"
                 f"__attribute__((constructor)) static void f(void) {{ {body} }}", **recipe)
    return "app"


def unpacker(host):
    host.add_tools("cp", "rm")
    line = "f=${TMPDIR:-/tmp}/libjcuda$$.so; cp /srv/jar.so $f; try-load $f; r=$?; rm $f; exit $r"
    return ["sh", "-c", line]


def expect_cure(shell, answer, *command):
    assert shell.run(*command).status != 0 and answer.hints[0]["verified"]
    for hint in answer.hints:
        if hint["verified"]:
            shell.follow(hint).check(*command)


def test_standard_output_is_the_commands_alone(host):
    result = host.user.gpulibctl("run", "sh", "-c", "echo data")
    assert result.out == "data\n" and "gpulibctl doctor" in result.err


def test_removed_plugin_is_judged_by_what_it_missed(host):
    standins.driver(host, directory=HIDDEN)
    host.library("/srv/jar.so", needs=["libcuda.so.1"])
    answer = run(host.user, *unpacker(host))
    assert answer.codes == ["not-on-search-path"] and answer.cause["needed_by"][0].startswith("/tmp/libjcuda")
    expect_cure(host.user, answer, *unpacker(host))


def test_plugin_that_was_unpacked_where_code_is_forbidden(host):
    host.library("/srv/jar.so")
    command = unpacker(host)
    host.mount("/tmp", "noexec")
    answer = run(host.user, *command)
    assert (answer.codes, answer.cause["subject"]) == (["noexec-mount"], "/tmp")
    host.user.follow(answer.hints[0]).check(*command)


def test_bundle_that_was_unpacked_where_code_is_forbidden(host):
    host.add_tools("cp", "rm", "mkdir")
    host.library("/srv/libcudart.so.12")
    host.mount("/tmp", "noexec")
    line = "mkdir /tmp/b; cp /srv/lib* /tmp/b; LD_LIBRARY_PATH=/tmp/b try-load libcudart.so.12; rm -r /tmp/b"
    assert run(host.user, "sh", "-c", line).codes == ["noexec-mount"]


def test_removed_plugin_with_a_fault_of_its_own(host):
    host.library("/srv/jar.so", functions(calls=["absent"]))
    answer = run(host.user, *unpacker(host))
    assert answer.codes == ["undefined-symbol"]
    assert any("removed since" in entry["reason"] for entry in answer["unchecked"])


@pytest.mark.parametrize("second", ["libcuda.so.1", "libcudart.so.11.0"])
def test_first_hint_repairs_the_whole_command(host, second):
    standins.driver(host, directory=HIDDEN if second == "libcuda.so.1" else LIBDIR)
    standins.runtime(host, "/opt/cuda/lib64")
    host.library("/opt/cuda-11/lib64/libcudart.so.11.0", soname="libcudart.so.11.0", link=False)
    command = ["sh", "-c", f"try-load libcudart.so.12; r=$?; try-load {second} && exit $r"]
    answer = run(host.user, *command)
    assert answer.codes == ["not-on-search-path"] * 2
    expect_cure(host.user, answer, *command)


@pytest.mark.parametrize("flags, codes",
                         [("RTLD_NOW | RTLD_NOLOAD", []), ("RTLD_NOW", ["not-on-search-path"])])
def test_asking_whether_a_library_is_loaded_is_no_try(host, flags, codes):
    standins.driver(host, directory=HIDDEN)
    app = program(host, f'''const char *name = "libcuda.so.1";
                            dlopen(name, RTLD_NOW | RTLD_NOLOAD); dlopen(name, {flags}); exit(0);''')
    assert run(host.user, app).codes == codes


def test_path_that_is_built_in(host):
    standins.driver(host)
    standins.runtime(host, "/usr/local/cuda-12.2/lib64")
    command = ["try-load", "/usr/local/cuda/lib64/libcudart.so.12"]
    expect_cure(host.user, run(host.user, *command), *command)
    assert "names this very path" in run(host.user, "try-load", "/srv/libcudart.so.12").advice


def test_library_that_was_closed_again_is_listed(host):
    standins.driver(host)
    app = program(host, 'dlclose(dlopen("libcuda.so.1", RTLD_NOW)); exit(0);')
    assert "libcuda.so.1" in run(host.user, app)["checked"][0]


def test_earlier_major_version_excuses_no_failure(host):
    standins.driver(host)
    host.library(f"{LIBDIR}/libcublas.so.12")
    app = program(host, 'dlopen("libcublas.so.12", RTLD_NOW); exit(!dlopen("libcublas.so.11", RTLD_NOW));')
    assert run(host.user, app).codes == ["wrong-version"]


def test_profiler_that_the_command_cannot_do_without(host):
    assert run(host.user, "try-load", "libcupti.so.12").codes == ["not-installed"]


def test_name_that_a_later_process_replaces(host):
    standins.driver(host)
    assert run(host.user, "sh", "-c", "try-load libcuda.so || try-load libcuda.so.1").codes == []
    answer = run(host.user, "sh", "-c", "try-load libcuda.so.1 && try-load libcuda.so")
    assert answer.codes == ["missing-dev-link"]


def test_program_that_dies_of_a_call(host):
    standins.driver(host)
    app = program(host, "int cudaMallocAsync(void); cudaMallocAsync();",
                  needs=[standins.runtime(host, LIBDIR)],
                  flags=["-Wl,--unresolved-symbols=ignore-all,-z,lazy,--export-dynamic"])
    answer = run(host.user, app)
    assert (answer.codes, answer.status, answer["command"]["exit_status"]) == (["undefined-symbol"], 1, 127)
    assert "belongs in libcudart.so.12" in answer.advice and "--for" not in answer.advice


def test_package_that_is_built_for_the_cpu(host):
    standins.driver(host)
    venv = Venv(host).add_cpu_torch()
    venv.library("numpy/_core.so")
    other = f"{venv.site}/numpy/_core.so"
    assert run(host.user, venv.python, other).codes == []
    answer = run(host.user, venv.python, other, f"{venv.site}/torch/lib/libtorch_cpu.so")
    assert answer.codes == ["cpu-only-build"]


def test_script_without_a_first_line(host):
    host.write(f"{USER.home}/go", "true\n")
    answer = run(host.user, "./go")
    assert answer.codes == ["permission-denied"]
    assert run(host.user.follow(answer.hints[-1]), "./go")["findings"] == []
