"""`snapshot` and `--from` as a user meets them: where the file goes, what is said, and what is refused."""

import json
import os
import re
import signal
import time

import pytest

from harness import snapshots, standins
from harness.image import LIBDIR, OTHER_USER, USER
from harness.service import private_instance, wait_for

CUDA = "libcuda.so.1"
FILE = f"{USER.home}/out/host.gpulib"
DAY = 24 * 60 * 60

pytestmark = pytest.mark.unfit(replay="these take their own snapshots")


def words(text):
    return " ".join(text.split())


def written(host):
    return {file.name: file.read_bytes() for file in host.file(os.path.dirname(FILE)).iterdir()}


def refusal(shell, *arguments):
    result = shell.gpulibctl(*arguments)
    assert (result.status, result.out) == (2, ""), arguments
    return result.err


@pytest.fixture
def broken(host):
    """The driver's file is gone, and a snapshot of that is in FILE."""
    driver = standins.driver(host)
    host.ldconfig()
    host.remove(driver)
    host.mkdir(os.path.dirname(FILE))
    host.user.check("gpulibctl", "snapshot", "--keep-names", "-o", FILE)
    return host


def test_it_says_what_it_wrote_and_lists_that(installed):
    installed.write("/etc/ld.so.conf.d/closed.conf", "/opt/lib\n", 0o600)
    shell = installed.shell(LD_LIBRARY_PATH="/opt/none", TOKEN="hunter2")
    out = shell.check("gpulibctl", "snapshot", "-o", "my host", "cuda", "libnone.so.1")
    assert re.match(r"Wrote my host \(\d+ KiB\)", out)
    for said in ("names are replaced", "History: none", "Things: cuda (loads), libnone.so.1 (fails)",
                 "Not read: /etc/ld.so.conf.d/closed.conf (Permission denied)"):
        assert said in words(out)
    to_list, to_ask = re.findall(r"gpulibctl .*", out)
    assert "No fault was found" in shell.check("sh", "-c", to_ask)
    listing = shell.check("sh", "-c", to_list)
    for line in ("LD_LIBRARY_PATH=/opt/none", "/etc/ld.so.conf", f"{LIBDIR}/libcuda.so.{standins.MODULE}"):
        assert f" {line}\n" in listing
    assert "/dev/nvidia0" not in listing and "hunter2" not in listing

    told = shell.ask("snapshot", "-o", "my host", "--keep-names", "--arch", "x86_64")
    file = installed.file(f"{USER.home}/my host").read_bytes()
    assert (told["bytes"], told["keeps_names"]) == (len(file), True)
    listed = shell.ask("snapshot", "--list", "my host", "-v")
    assert (listed["taken"], listed["context"]["architecture"]) == (told["taken"], "x86_64")
    assert told["counts"] == listed["counts"] == {key: len(listed[key]) for key in listed["counts"]}
    assert {"path": "/dev/nvidia0"} in listed["names"]
    texts = {item.path.decode() for item in snapshots.items_of(file)
             if item.kind == b"content" and not item.error}
    assert {text["path"] for text in listed["texts"]} == texts


def test_a_failure_loses_nothing_and_leaves_nothing(broken):
    before = written(broken)
    assert "/none: No such file" in refusal(broken.user, "snapshot", "-o", FILE, "--for", "/none")
    limited = broken.user.run("sh", "-c", f"ulimit -f 1; gpulibctl snapshot -o {FILE}")
    assert limited.status == 2 and "File too large" in limited.err
    assert written(broken) == before

    # gpulibd stands still until the client has been interrupted.
    broken.rename("/usr/bin/gpulibd", "/opt/gpulibd")
    broken.write("/usr/bin/gpulibd", "#!/bin/sh\necho $PPID\nread -r line\n", 0o755)
    with broken.user.start("gpulibctl", "snapshot", "-o", FILE, stdin=-1) as process:
        broken.user.check("sh", "-c", f"kill -TERM {int(process.stdout.readline())}")
    assert process.returncode == -signal.SIGTERM and written(broken) == before


def test_a_bad_place_is_told_before_any_work(host):
    host.mkdir("/srv/small")
    host.root.check("mount", "-t", "tmpfs", "-o", "size=4k,mode=1777", "small", "/srv/small")
    host.user.check("sh", "-c", "echo full >/srv/small/filler")
    host.write("/tmp/kept", "mine", 0o444)
    host.link("/tmp/dangling", "/none/file")
    host.remove("/usr/bin/gpulibd")
    for path, reason in [("/none/file", "No such file"), ("/etc/file", "Permission denied"),
                         ("/tmp", "Is a directory"), ("/srv/small/file", "No space left"),
                         ("/tmp/kept", "Permission denied"), ("/tmp/dangling", "leads nowhere")]:
        assert re.search(f"cannot write {path}: .*{reason}", refusal(host.user, "snapshot", "-o", path))
    shown = host.user.run_on_terminal("gpulibctl", "snapshot", "-o", "-")
    assert (shown.status, shown.out) == (2, "") and "terminal" in shown.err


def test_a_disk_that_fills_up_keeps_the_old_file(host):
    host.mkdir("/srv/small")
    host.root.check("mount", "-t", "tmpfs", "-o", "size=8k,mode=1777", "small", "/srv/small")
    host.user.check("sh", "-c", "echo old >/srv/small/file")
    assert "No space left" in refusal(host.user, "snapshot", "-o", "/srv/small/file")
    left = "cd /srv/small; read -r text <file; echo $text * .[!.]*"
    assert host.user.check("sh", "-c", left) == "old file .[!.]*\n"


def test_a_link_and_a_mode_stay_and_a_pipe_will_do(broken):
    broken.chmod(FILE, 0o600)
    broken.link(f"{USER.home}/latest", FILE)
    broken.user.check("gpulibctl", "snapshot", "-o", "latest", "cuda")
    assert broken.entry(f"{USER.home}/latest").is_symlink()
    assert broken.file(FILE).stat().st_mode & 0o777 == 0o600
    assert snapshots.manifest_of(written(broken)["host.gpulib"])["things"] == ["cuda"]

    piped = broken.user.run("sh", "-c", "gpulibctl snapshot -o - | gpulibctl report --from -")
    assert "Wrote a snapshot" in piped.err
    assert piped.status == 1 and "From a snapshot" in piped.out and "dangling-symlink" in piped.out


def test_each_answer_says_that_it_is_from_a_snapshot(broken):
    taken = snapshots.manifest_of(written(broken)["host.gpulib"])["taken"]
    when = time.strftime("%F %T UTC", time.gmtime(taken))
    assert "gpulibctl fix" in broken.user.gpulibctl("why", CUDA).out
    for command in (["why", CUDA], ["doctor"], ["list"], ["explain", f"{CUDA} does not load"], ["report"]):
        out = broken.user.gpulibctl(*command, "--from", FILE).out
        assert f"taken on {when}" in words(out) and "gpulibctl fix" not in out
        assert broken.user.ask(*command, "--from", FILE)["snapshot"]["taken"] == taken

    # What a script or a monitor reads stays as it is.
    for command in (["resolve", "libc.so.6"], ["doctor", "--format", "nagios"]):
        live, replayed = broken.user.gpulibctl(*command), broken.user.gpulibctl(*command, "--from", FILE)
        assert replayed[:2] == live[:2] and when in replayed.err


def test_what_it_lacks_is_unknown_until_another_names_it(broken):
    broken.program("/srv/my app/render")
    unknown = broken.user.gpulibctl("why", "/srv/my app/render", "--from", FILE)
    assert unknown.status == 2 and "the snapshot does not hold it" in unknown.out
    broken.user.check("sh", "-c", unknown.out.splitlines()[-1])
    assert "loads" in broken.user.check("gpulibctl", "why", "/srv/my app/render", "--from", "FILE")


def test_monitoring_leaves_out_the_takers_variables_as_on_the_machine(installed):
    standins.stub(installed, "/opt/stubs")
    shell = installed.shell(LD_LIBRARY_PATH="/opt/stubs")
    shell.check("gpulibctl", "snapshot", "-o", "file")
    assert shell.gpulibctl("doctor", "--from", "file").status == 1
    live = shell.gpulibctl("doctor", "--blocking", "--format", "npd")
    assert shell.gpulibctl("doctor", "--blocking", "--format", "npd", "--from", "file")[:2] == (0, live.out)


@pytest.mark.parametrize("arguments, reason", [
    *((f"{command} --from f", "change this machine") for command in ("fix", "undo")),
    *((f"--from f {command}", "nothing runs")
      for command in ("run true", "probe", "doctor --live", "watch", "status", "clear", "snapshot -o g")),
    ("explain --from -", "both the text and the snapshot"), ("doctor --from=", "must follow '--from'"),
    ("snapshot", "-o FILE"), ("snapshot --list", "one snapshot"), ("snapshot --list f -o g", "'-o'"),
    ("doctor --keep-names", "'doctor'")])
def test_what_does_not_go_with_a_snapshot(build, tmp_path, arguments, reason):
    result = snapshots.elsewhere(build, *arguments.split(), cwd=tmp_path)
    assert (result.status, result.out) == (2, "") and reason in result.err
    assert list(tmp_path.iterdir()) == []


def test_the_answer_is_the_same_for_anybody(broken):
    broken.write("/tmp/file", written(broken)["host.gpulib"])

    def answers(shell):
        return [shell.gpulibctl(*command, "--from", "/tmp/file") for command in (["doctor"], ["report"])]

    own = answers(broken.user)
    assert "sudo " in own[0].out
    standins.driver(broken)
    broken.write("/etc/gpulib/gpulibd.conf", "Silence=dangling-symlink\nno such line\n")
    other = broken.shell(OTHER_USER, "/etc", LD_LIBRARY_PATH="/opt", CUDA_VISIBLE_DEVICES="")
    assert answers(other) == answers(broken.root) == own


def touched(shell, *arguments):
    """The paths that a replay's system calls name, beyond those of starting the two programs."""
    if os.environ.get("GPULIB_SANITIZE"):
        pytest.skip("the sanitizers read files of their own")
    shell.gpulibctl_under_strace(["-o", "/tmp/calls", "-e", "trace=%file,connect", "-s", "256"], *arguments)
    calls = shell.host.file("/tmp/calls").read_text()
    assert "connect(" not in calls and '"/opt/gpulibd"' in calls
    paths = set(re.findall(r'(?m)^\d+ +(?!getcwd)\w+\((?:\w+, )?"([^"]+)"', calls))
    own = "|".join([r"/usr/bin/gpulib(ctl|d)|/opt/gpulibd|/proc/self/exe|/dev/null|/etc/localtime",
                    r"/usr/share/zoneinfo/.*|/etc/ld\.so\.(cache|preload)",
                    r"(/usr)?/lib/[\w-]+/lib(json-c|elf|sqlite3|uv|z|zstd|c|m)\.so\.\d+",
                    # The shell that stands between the two looks at its directory.
                    r"\.", re.escape(shell.directory)])
    return {path for path in paths if not re.fullmatch(own, path)}


def test_a_replay_touches_nothing_but_its_file(broken):
    broken.start_service()
    for command in (["why", CUDA], ["report"], ["history"]):
        assert touched(broken.user, *command, "--from", FILE) == {FILE}
    # Words might be the names of logs.
    assert touched(broken.user, "explain", "CUDA error 999", "--from", FILE) == {FILE, "CUDA error 999"}


def test_the_service_leaves_a_snapshot_to_the_caller(broken):
    context = {"snapshot": FILE}
    service = broken.start_service()
    assert service.call("Why", name=CUDA, context=context)["error"].endswith(".NeedsCaller")
    assert service.call("History", context=context)["error"].endswith(".NeedsCaller")
    with private_instance(broken.root) as connection:
        reply = connection.call("Why", name=CUDA, context=context)["parameters"]
    assert (reply["verdict"], reply["snapshot"]["file"]) == ("fails", FILE)


def test_the_history_goes_with_it(host, build, tmp_path):
    assert "holds no history" in snapshots.elsewhere(
        build, "history", "--from", "-", input=snapshots.take(host.user)).err
    driver = standins.driver(host)
    host.ldconfig()
    service = host.start_service()
    service.settle()
    host.remove(driver)
    wait_for(lambda: any(event["kind"] == "stopped-loading" for event in service.history()))
    service.settle()
    file = snapshots.take(host.user, "--keep-names")

    def replayed(file, *arguments):
        answer = json.loads(snapshots.elsewhere(build, "--json", "--from", "-", *arguments, input=file).out)
        del answer["snapshot"]
        return answer

    for arguments in ([], ["libcuda"], ["libnone"], ["--since", "1h"]):
        assert replayed(file, "history", *arguments) == host.user.ask("history", *arguments)

    # Without the service's replies about single libraries, as for one that nobody asked about.
    items = [item for item in snapshots.items_of(file) if b".History " not in item.detail]
    manifest = snapshots.manifest_of(file)
    evidence = replayed(snapshots.pack(manifest, items), "why", CUDA)["findings"][0]["evidence"]
    assert f"Then {LIBDIR}/{CUDA} broke (dangling-symlink)." in evidence

    later = snapshots.pack({**manifest, "taken": manifest["taken"] + 3 * DAY}, items)
    assert replayed(later, "history", "--since", "2d")["events"] == []
    assert replayed(later, "history", "--since", "4d")["events"] == service.history()
