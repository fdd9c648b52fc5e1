"""Environment modules, in the real tools of both kinds; and Slurm."""

import os
from pathlib import Path

import pytest

from harness import standins
from harness.compiler import functions

NAME = "libcudart.so.77"
TCL = """#%Module1.0
set version [file tail [module-info name]]
set root {top}/sw/cuda/$version
conflict cuda
setenv CUDA_ROOT ${{root}}
prepend-path LD_LIBRARY_PATH "$env(CUDA_ROOT)/lib64"
"""
LUA = """local root = pathJoin("{top}/sw", myModuleName(), myModuleVersion()) -- where it lies
prepend_path("LD_LIBRARY_PATH",
             root .. "/lib64")
"""
TOOLS = {"environment-modules": ("tclsh", "modulecmd.tcl"), "lmod": ("lua5.3", "libexec/lmod")}


class Cluster:
    def __init__(self, project, tool, language):
        self.project, self.is_lua = project, language == "lua"
        top = os.environ.get("GPULIB_MODULE_TOOLS")
        if not top:
            pytest.skip("set GPULIB_MODULE_TOOLS to the directory that tests/run unpacks them into")
        interpreter, script = TOOLS[tool]
        program = next(Path(top, tool).rglob(script))
        self._function = f'module() {{ eval "$({interpreter} {program} sh "$@")"; }}'
        project.environment |= {"MODULEPATH": f"{project.top}/modules", "LMOD_IGNORE_CACHE": "1"}
        (project.top / "try-load").write_bytes(project.compiler.program().read_bytes())
        (project.top / "try-load").chmod(0o755)

    def write(self, name, text, tree="modules"):
        path = self.project.top / tree / (name + ".lua" * self.is_lua)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def add_cuda(self, version, name=NAME, source="", tree="modules", more=""):
        self.project.library(f"sw/cuda/{version}/lib64/{name}", source)
        self.write(f"cuda/{version}", (LUA if self.is_lua else TCL).format(top=self.project.top) + more, tree)

    def expect(self, name, commands, before="true"):
        """The first hint is these commands, and the real tool and the real loader bear it out."""
        start = f"{self._function}\n{before}\n"
        assert self.project.shell(f"{start}./try-load {name}").returncode != 0
        hint = self.project.ask(f"why {name}", before=start)["findings"][0]["hints"][0]
        assert (hint["commands"], hint["verified"]) == (commands, True)
        cured = self.project.shell(start + "\n".join([*commands, f"./try-load {name}"]))
        assert cured.returncode == 0, cured.stderr


@pytest.fixture(params=[("environment-modules", "tcl"), ("lmod", "tcl"), ("lmod", "lua")], ids="-".join)
def cluster(request, project):
    return Cluster(project, *request.param)


def test_newest_module_that_has_it(cluster):
    for version in ("77.2", "77.10"):
        cluster.add_cuda(version)
    cluster.add_cuda("78.0", "libcudart.so.78")
    cluster.expect(NAME, ["module load cuda/77.10"])
    cluster.expect(NAME, ["module unload cuda/78.0", "module load cuda/77.10"],
                   before="module load cuda/78.0")


def test_module_whose_variable_was_overwritten(cluster):
    cluster.add_cuda("77.2")
    cluster.expect(NAME, ["module unload cuda/77.2", "module load cuda/77.2"],
                   before="module load cuda/77.2; export LD_LIBRARY_PATH=/nowhere")


def test_module_that_shadows_a_programs_own_copy(cluster):
    cluster.add_cuda("77.2")
    own = cluster.project.library(f"app/{NAME}", functions(["newer"]))
    cluster.project.library("app/libapp.so", functions(calls=["newer"]), needs=[own],
                            flags=["-Wl,-rpath,$ORIGIN"])
    cluster.expect("app/libapp.so", ["module unload cuda/77.2"], before="module load cuda/77.2")


def test_module_below_a_compilers(cluster):
    below = f"{cluster.project.top}/gcc-12"
    in_lua, in_tcl = f'prepend_path("MODULEPATH", "{below}")\n', f"#%Module\nmodule use {below}\n"
    cluster.write("gcc/12", in_lua if cluster.is_lua else in_tcl)
    cluster.add_cuda("77.2", tree="gcc-12")
    cluster.expect(NAME, ["module load gcc/12", "module load cuda/77.2"])


def test_prerequisites_and_conflicts(cluster):
    def rule(command, name):
        return f'{command}("{name}")\n' if cluster.is_lua else f"{command} {name}\n"

    head = "" if cluster.is_lua else "#%Module\n"
    for name in ("gcc/9", "gcc/12", "other/1"):
        cluster.write(name, head + ("" if cluster.is_lua else rule("conflict", name.split("/")[0])))
    cluster.write("mpi/4", head + rule("prereq", "gcc/9"))
    cluster.add_cuda("77.2", more=rule("prereq", "mpi/4") + rule("conflict", "other"))
    cluster.expect(NAME, ["module unload gcc/12", "module load gcc/9", "module load mpi/4",
                          "module unload other/1", "module load cuda/77.2"],
                   before="module load gcc/12 other/1")


def test_module_that_the_driver_can_run_comes_first(host):
    standins.driver(host)
    for major in (12, 13):
        standins.runtime(host, f"/srv/cuda/{major}", major)
        host.library(f"/srv/cuda/{major}/libcurand.so.10")
        host.write(f"/srv/modules/cuda/{major}",
                   f"#%Module\nprepend-path LD_LIBRARY_PATH /srv/cuda/{major}\n")
    host.write("/srv/modules/vasp/6", "#%Module\nprepend-path LD_LIBRARY_PATH /srv/cuda/12\n")
    assert host.shell(MODULEPATH="/srv/modules").why("libcurand.so.10").commands[0] == "module load cuda/12"


def test_module_that_cannot_be_followed_is_unchecked(host):
    host.write("/srv/modules/cuda/12", "#%Module\nprepend-path LD_LIBRARY_PATH [exec cat /etc/root]/lib\n")
    answer = host.shell(MODULEPATH="/srv/modules").why(NAME)
    assert (answer.commands[0], answer["unchecked"][0]["what"]) == ("module avail", "the modules cuda/12")


def test_login_node_points_to_a_job(host):
    host.unload_module()
    host.remove("/sys/bus/pci/devices/0000:01:00.0")
    assert host.user.why("libcuda.so.1").commands == []
    host.write("/etc/slurm/slurm.conf", "")
    answer = host.user.why("libcuda.so.1")
    assert (answer.codes, answer.commands) == (["no-gpu"], ["srun --gres=gpu:1 gpulibctl why libcuda.so.1"])


@pytest.mark.parametrize("value", ["", "NoDevFiles", "3"])
def test_job_is_never_told_to_change_its_devices(host, value):
    standins.driver(host)
    shell = host.shell(CUDA_VISIBLE_DEVICES=value, SLURM_JOB_ID="4711")
    for answer in (shell.why("libcuda.so.1"), shell.ask("doctor"),
                   shell.ask("explain", "CUDA_ERROR_NO_DEVICE")):
        assert (answer.codes, answer.commands) == (["device-hidden"], [])
        assert "--gpus=1" in answer.advice and "CUDA_VISIBLE_DEVICES" not in answer.advice
