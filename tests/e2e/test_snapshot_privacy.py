"""A snapshot holds no name and no secret, and still answers as the machine."""

import json
import os
import re

import pytest

from harness import rocm, snapshots, standins
from harness.image import OTHER_USER, USER
from harness.processes import PATH, Waiter
from harness.sandbox import bubblewrap, make_tree
from harness.shell import Answer
from harness.wheels import Venv

NAME = "libcudart.so.12"
UUID = "GPU-3f2a9c1e-7b44-4d0a-9e55-0123456789ab"
SECRET = "hunter2"


@pytest.fixture
def replay(build, tmp_path):
    def run(file, *arguments):
        (tmp_path / "snapshot").write_bytes(file)
        return snapshots.elsewhere(build, *arguments, "--from", tmp_path / "snapshot")
    return run


def places_of(file, *words):
    """The items that hold one of the words. The names of symbols are no matter."""
    pattern = re.compile("|".join(rf"(?<![a-z]){word}(?![a-z])" for word in words).encode())
    found = [(item.kind, item.path, item.detail) for item in snapshots.items_of(file)
             if pattern.search(b"\n".join([*item[:4], item.value]))]
    return found + pattern.findall(snapshots.members_of(file)[snapshots.MANIFEST])


def hidden(text, **stand_ins):
    for name, stand_in in {USER.name: "USER", **stand_ins}.items():
        text = re.sub(rf"\b{name}\b", stand_in, text)
    return text


def gist(answer):
    return json.dumps([answer.get("verdict"), answer.get("path"), answer.codes,
                       [(hint["verified"], hint["commands"]) for finding in answer["findings"]
                        for hint in finding["hints"]]])


def expect_same(shell, replay, file, *question, **stand_ins):
    answer = shell.ask(*question)
    replayed = Answer(replay(file, *(hidden(word, **stand_ins) for word in question), "--json"))
    assert gist(replayed) == hidden(gist(answer), **stand_ins)
    return answer


def test_faults_in_homes_keep_their_answers(host, replay):
    standins.driver(host)
    runtime = standins.runtime(host, f"{OTHER_USER.home}/cuda/lib")
    host.library(f"{USER.home}/cached/libcudnn.so.9")
    host.library(f"{USER.home}/cached/libcufft-{USER.name}.so.11")
    host.library(f"/srv/{USER.name}/lib/libcublas.so.12")
    host.library(f"{USER.home}/lib/libnccl.so.2")
    host.register(f"{USER.home}/cached")
    host.link(f"{USER.home}/theirs", f"../{OTHER_USER.name}/cuda/lib")
    programs = {"absolute": f"{OTHER_USER.home}/cuda/lib", "linked": "$ORIGIN/theirs",
                "relative": f"$ORIGIN/../{OTHER_USER.name}/cuda/lib", "wrong": f"{OTHER_USER.home}/gone"}
    for name, run_path in programs.items():
        host.program(f"{USER.home}/{name}", needs=[runtime], flags=[f"-Wl,-rpath,{run_path}"])
    shell = host.shell(LD_LIBRARY_PATH=f"/srv/{USER.name}/lib")
    things = [*(f"{USER.home}/{name}" for name in programs), "libcudnn.so.9", f"libcufft-{USER.name}.so.11",
              "libcublas.so.12", "libnccl.so.2"]

    file = snapshots.take(shell, *things)
    assert places_of(file, USER.name, OTHER_USER.name) == []
    verdicts = [expect_same(shell, replay, file, "why", thing, bob="USER2")["verdict"] for thing in things]
    assert verdicts == ["loads", "loads", "loads", "fails", "loads", "loads", "loads", "fails"]
    expect_same(shell, replay, file, "doctor", bob="USER2")


@pytest.mark.parametrize("variable, marker", [("VIRTUAL_ENV", "pyvenv.cfg"),
                                              ("CONDA_PREFIX", "conda-meta/history")])
def test_python_environment_in_a_home(host, replay, variable, marker):
    standins.driver(host)
    venv = Venv(host, marker=marker).add_torch()
    host.remove(f"{venv.site}/nvidia/nccl/lib/libnccl.so.2")
    host.write(f"{venv.site}/start.pth", f"import os; os.environ['TOKEN'] = '{SECRET}'\n")
    origin = {"url": f"https://me:{SECRET}@example.org/torch.whl?key={SECRET}", "archive_info": {}}
    host.write(f"{venv.site}/torch-2.4.0.dist-info/direct_url.json", json.dumps(origin))
    shell = host.shell(**{variable: venv.prefix})
    file = snapshots.take(shell, "torch")
    assert places_of(file, USER.name, SECRET) == []
    assert expect_same(shell, replay, file, "why", "torch")["verdict"] == "fails"


def test_group_membership(host, replay):
    standins.driver(host)
    os.chown(host.file("/dev/nvidia0"), 0, 7002)
    host.chmod("/dev/nvidia0", 0o660)
    accounts = host.file("/etc/passwd").read_text()
    host.write("/etc/passwd", re.sub(rf"(?m)^({USER.name}(:[^:]*){{3}}):[^:]*", r"\1:Lovelace", accounts))
    host.write("/etc/group", "gpus:x:7002:carol\n")
    file = snapshots.take(host.user)
    assert places_of(file, USER.name, OTHER_USER.name, "Lovelace", "carol") == []
    assert expect_same(host.user, replay, file, "doctor").commands == [f"usermod -aG gpus {USER.name}"]


@pytest.mark.parametrize("name", ["dev", "nvidia", "debian", "lib"])
def test_name_that_is_also_the_systems_breaks_nothing(host, replay, name):
    standins.driver(host, directory="/usr/lib/nvidia")
    venv = Venv(host, prefix=f"{USER.home}/env").add_torch()
    shell = host.shell(USER=name, VIRTUAL_ENV=venv.prefix)
    file = snapshots.take(shell)
    assert expect_same(shell, replay, file, "doctor").codes == ["not-on-search-path"]
    system = Answer(replay(file, "doctor", "--json"))["system"]
    assert system["distribution"] == shell.ask("doctor")["system"]["distribution"]


def test_host_uuids_and_a_stand_in_that_is_taken(host, replay):
    host.add_tools("unshare", "hostname")
    host.write("/etc/machine-id", "5eed" * 8 + "\n")
    directories = ["/srv/kestrel/lib", "/srv/HOST/lib", f"/srv/{'5eed' * 8}/lib", "/srv/carol/lib"]
    for directory in directories:
        host.library(f"{directory}/{NAME}")
    other = UUID.replace("9c1e", "9c1f")
    shell = host.shell(host.root.account, LD_LIBRARY_PATH=":".join(directories), SUDO_USER="carol",
                       CUDA_VISIBLE_DEVICES=f"{UUID},{other},{UUID[:12]}")
    script = "hostname kestrel; gpulibctl snapshot -o - $0"
    file, kept = (os.fsencode(shell.check("unshare", "--uts", "sh", "-c", script, option))
                  for option in ("", "--keep-names"))

    assert places_of(file, "kestrel", "carol", "5eed5eed", "3f2a9c1[ef]") == []
    variables = snapshots.manifest_of(file)["context"]["environment"]
    assert re.fullmatch(r"/srv/HOST2/lib:/srv/HOST/lib:/srv/[0-9a-f]{32}/lib:/srv/USER/lib",
                        variables["LD_LIBRARY_PATH"])
    first, second, prefix = variables["CUDA_VISIBLE_DEVICES"].split(",")
    for uuid in (first, second):
        assert re.fullmatch(r"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", uuid)
    assert first.startswith(prefix) and not second.startswith(prefix)

    assert Answer(replay(kept, "why", NAME, "--json"))["path"] == f"/srv/kestrel/lib/{NAME}"
    report = replay(kept, "report").out
    assert "/srv/HOST/lib" in report and not re.search("kestrel|carol|3f2a9c1e", report)


@pytest.mark.parametrize("start, codes", [("GPU-00000000000abcde", []), ("GPU-00000000000abc", []),
                                          ("GPU-00000000000abd", ["device-hidden"])])
def test_start_of_an_amd_uuid_still_selects_its_gpu(host, replay, start, codes):
    rocm.without_gpus(host)
    rocm.add_runtime(host)
    host.register(rocm.LIB)
    rocm.add_card(host, 110000, unique_id=0xabcde)
    shell = host.shell(ROCR_VISIBLE_DEVICES=start)
    file = snapshots.take(shell, rocm.HSA)
    assert places_of(file, str(0xabcde), start) == []
    assert expect_same(shell, replay, file, "why", rocm.HSA).codes == codes


def test_secrets_of_a_process(host, replay):
    host.library(f"{USER.home}/lib/{NAME}")
    host.write(f"{USER.home}/{SECRET}.txt", "")
    host.write(f"{USER.home}/start", f"#!/bin/sh\nTOKEN={SECRET} exec {PATH}\n", 0o755)
    host.write(f"{USER.home}/modules/cuda/12.lua",
               f'-- {SECRET}\nlocal top = "{USER.home}"\nsetenv("LICENCE", "{SECRET}")\n'
               'prepend_path("LD_LIBRARY_PATH", pathJoin(top, "lib"))\n')
    variables = {"API_TOKEN": SECRET, "MODULEPATH": f"{USER.home}/modules"}
    waiter = Waiter(host.shell(**variables))
    shell = host.shell(**variables)
    file = snapshots.take(shell, "--keep-names", "--pid", waiter.pid, NAME, f"{USER.home}/start")
    assert places_of(file, SECRET, "API_TOKEN") == []
    answer = expect_same(shell, replay, file, "why", NAME, "--pid", waiter.pid, ada=USER.name)
    assert answer["verdict"] == "fails"

    file = snapshots.take(shell, "--keep-names", NAME)
    assert places_of(file, SECRET, "API_TOKEN") == []
    assert "module load cuda/12" in str(expect_same(shell, replay, file, "why", NAME, ada=USER.name).hints)


def test_secrets_of_a_service(host, replay):
    host.library(f"{OTHER_USER.home}/lib/{NAME}")
    host.write("/etc/systemd/system/infer.service", "\n".join([
        "[Unit]", f"Description={SECRET}", "[Service]", f"# {SECRET}", f"User={OTHER_USER.name}",
        f'Environment=TOKEN={SECRET} "CUDA_HOME=/srv/%N x"', f"Environment=KEY={SECRET}",
        "EnvironmentFile=/etc/infer", f"SetCredential=key:{SECRET}", f"ExecStartPre=/usr/bin/login {SECRET}",
        f"ExecStart=/usr/bin/env KEY={SECRET} /usr/bin/try-load --key={SECRET}", ""]))
    host.write("/etc/infer", f"KEY={SECRET}\nLD_LIBRARY_PATH={OTHER_USER.home}/lib\n")
    file = snapshots.take(host.root, "--unit", "infer", NAME)
    assert places_of(file, SECRET, "TOKEN", OTHER_USER.name) == []
    answer = expect_same(host.root, replay, file, "why", NAME, "--unit", "infer", bob="USER")
    assert answer["verdict"] == "loads"
    assert "/srv/infer x" in replay(file, "doctor", "--json").out


def test_secrets_of_containers_and_engines(host, replay):
    standins.driver(host)
    tree = make_tree(host)
    waiter = bubblewrap(host.shell(TOKEN=SECRET), tree).waiter()
    host.program("/usr/bin/dockerd")
    host.program("/usr/bin/containerd")
    host.write("/etc/docker/daemon.json",
               json.dumps({"proxies": {"http-proxy": SECRET}, "default-runtime": "nvidia"}))
    host.write("/etc/systemd/system/docker.service.d/proxy.conf",
               f"[Service]\nEnvironment=HTTP_PROXY={SECRET}\n")
    host.write("/etc/containerd/config.toml",
               f'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry.configs.{SECRET}.auth]\n'
               f'password = "{SECRET}"\n')
    host.write(f"/var/lib/docker/containers/{'d' * 64}/config.v2.json", json.dumps(
        {"Name": "/web", "State": {"Running": True, "Pid": int(waiter.ancestors[-1])},
         "Config": {"Env": [f"TOKEN={SECRET}"]}}))
    file = snapshots.take(host.root, "--container", "web")
    assert places_of(file, SECRET) == []
    expect_same(host.root, replay, file, "doctor", "--container", "web")

    file = snapshots.take(host.root)
    assert places_of(file, SECRET) == []
    assert expect_same(host.root, replay, file, "doctor")["findings"]


def test_own_home_means_the_snapshots(host, replay):
    standins.driver(host)
    venv = Venv(host).add_torch()
    app, file = f"{USER.home}/app", f"{USER.home}/taken"
    host.program(app)
    summary = host.user.check("gpulibctl", "snapshot", "-o", file, app)
    host.user.check("gpulibctl", "snapshot", "-o", f"{file}-for", "--for", venv.prefix, "torch")
    assert "/home/USER/app (loads)" in summary
    for shell, home in ((host.user, USER.home), (host.shell(HOME="/home/carol/"), "/home/carol")):
        assert shell.ask("why", f"{home}/app", "--from", file)["path"] == "/home/USER/app"
        prefix = venv.prefix.replace(USER.home, home)
        assert shell.ask("why", "torch", "--for", prefix, "--from", f"{file}-for")["verdict"] == "loads"

    strangers = replay(snapshots.take(host.user, app), "why", app, "--arch", "x86_64")
    assert strangers.status == 2 and "stand-ins such as /home/USER" in strangers.out
    assert f"snapshot -o FILE --arch x86_64 {app}" in strangers.out


def test_start_of_a_file_that_is_no_program(host, replay):
    host.program("/usr/bin/python9")
    texts = {"key": "Zq7x and so on\n", "short": "Zq7x", "direct": "#! /usr/bin/python9 --key Zq7x\nZq7x\n",
             "indirect": "#!/usr/bin/env -S KEY=Zq7x python9 Zq7x",
             "shims/tool": "#!/usr/bin/python9\nZq7x\n"}
    things = [f"/srv/{name}" for name in texts]
    for thing, text in zip(things, texts.values(), strict=True):
        host.write(thing, text, 0o755)
    file = snapshots.take(host.user, *things)
    assert places_of(file, "Zq7x") == []
    verdicts = [expect_same(host.user, replay, file, "why", thing)["verdict"] for thing in things]
    assert verdicts == ["fails", "fails", "loads", "loads", "loads"]


def test_comments_among_module_rules(host):
    standins.driver(host)
    host.write("/etc/modprobe.d/local.conf",
               f"# {SECRET} \\\n{SECRET}\noptions nvidia \\\n NVreg_EnableMSI=0\n")
    file = snapshots.take(host.user)
    assert places_of(file, SECRET) == [] and places_of(file, "NVreg_EnableMSI=0") != []
