"""The image and the manifests. A real API server takes the manifests. No kubelet runs them: bubblewrap runs
the image with the command, variables, mounts and rights that a manifest gives it."""

import contextlib
import copy
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cluster import PATIENCE_SECONDS, Cluster

from harness import kernel, standins
from harness.fixtures import host, image  # noqa: F401
from harness.host import NVIDIA_NODES
from harness.image import LIBDIR
from harness.images import PODMAN, Podman
from harness.metrics import CHECK_TIME, finding, samples
from harness.pod import Container
from harness.service import wait_for

yaml = pytest.importorskip("yaml")
pytestmark = pytest.mark.slow

MANIFESTS = Path(__file__).resolve().parents[2] / "packaging/kubernetes"
MISMATCH = "driver-version-mismatch"
NODE_NAME = "gpu-1"
DETECTOR = "system:serviceaccount:gpulib:gpulib-detector"


@pytest.fixture(scope="module")
def programs(fetched):
    return fetched("GPULIB_KUBERNETES")


@pytest.fixture(scope="module")
def cluster(programs, need, tmp_path_factory):
    need("ip", "curl", "openssl")
    with Cluster(programs, tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start()
        for part in ("monitor", "detector"):
            cluster.check("apply", "--validate=strict", "--warnings-as-errors", "-k", MANIFESTS / part)
        for level in ("baseline", "restricted"):
            labels = {"pod-security.kubernetes.io/enforce": level}
            cluster.create("Namespace", level, metadata={"labels": labels})
        # A pod's account must exist, and no controller makes the default one.
        for namespace, account in (("baseline", "gpulib-detector"), ("restricted", "gpulib-detector"),
                                   ("restricted", "default")):
            cluster.create("ServiceAccount", account, metadata={"namespace": namespace})
        yield cluster


@pytest.fixture(scope="module")
def objects(programs):
    """Those of the monitor and the detector, by their kind and name."""
    text = subprocess.run([programs / "kubectl", "kustomize", MANIFESTS / "detector"], check=True,
                          capture_output=True).stdout
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text)}


@pytest.fixture
def daemon(objects):
    """The spec of the DaemonSet's pod."""
    return copy.deepcopy(objects["DaemonSet", "gpulib"]["spec"]["template"]["spec"])


@pytest.fixture
def workload():
    return yaml.safe_load((MANIFESTS / "workload.yaml").read_text())["spec"]


def named(items, name):
    [item] = [item for item in items if item["name"] == name]
    return item


def admit(cluster, namespace, spec):
    return cluster.kubectl("create", "--dry-run=server", "--validate=strict", "--output=json", "--filename=-",
                           document={"apiVersion": "v1", "kind": "Pod", "spec": spec,
                                     "metadata": {"name": "trial", "namespace": namespace}})


def test_only_the_nodes_root_keeps_the_pod_from_being_restricted(cluster, daemon):
    admitted = admit(cluster, "gpulib", daemon)
    assert admitted.returncode == 0, admitted.stderr
    with_token = [container["name"] for container in json.loads(admitted.stdout)["spec"]["containers"]
                  if any("serviceaccount" in mount["mountPath"] for mount in container["volumeMounts"])]
    assert with_token == ["detector"]
    assert "hostPath volumes" in admit(cluster, "baseline", daemon).stderr

    del named(daemon["volumes"], "node")["hostPath"]
    assert admit(cluster, "restricted", daemon).stderr == ""


def test_the_workload_is_restricted_and_a_misspelt_field_would_be_refused(cluster, workload):
    assert admit(cluster, "restricted", workload).stderr == ""
    workload["initContainers"][0]["securityContext"]["readOnlyRootFileSystem"] = True
    assert "unknown field" in admit(cluster, "restricted", workload).stderr


def test_the_detector_may_set_a_condition_and_not_cordon(cluster):
    def may(*what):
        return cluster.kubectl("--as", DETECTOR, "auth", "can-i", *what).stdout.strip()

    wait_for(lambda: may("patch", "nodes", "--subresource=status") == "yes")
    assert [may("get", "nodes"), may("create", "events"), may("patch", "nodes")] == ["yes", "yes", "no"]


def test_the_manuals_kustomization_names_every_image(programs, source, tmp_path):
    own = shutil.copytree(MANIFESTS, tmp_path / "kubernetes") / "own"
    own.mkdir()
    page = (source / "docs/kubernetes.md").read_text()
    (own / "kustomization.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    text = subprocess.run([programs / "kubectl", "kustomize", own], check=True, capture_output=True).stdout
    assert b"image: REGISTRY/gpulib:0.1.0" in text and b"registry.invalid" not in text


@pytest.fixture(scope="module")
def built(source, archive, programs, need, tmp_path_factory):
    """The image's root and configuration, as the real podman has loaded them."""
    need("podman", "busybox", "bwrap")
    directory = tmp_path_factory.mktemp("built-image")
    file = subprocess.run([source / "scripts/make-image", archive, directory], check=True,
                          env={**os.environ, "PATH": f"{PODMAN.parent}:{os.environ['PATH']}"},
                          stdout=subprocess.PIPE, text=True).stdout.strip()
    assert os.path.getsize(file) < 12 << 20

    podman = Podman(directory)
    name = podman("load", "--quiet", "--input", file).split()[-1]
    assert name.startswith("localhost/gpulib:")
    return Path(podman("image", "mount", name)), json.loads(podman("image", "inspect", name))[0]["Config"]


def test_the_image_has_the_licence_of_all_that_it_holds(built, source):
    root, configuration = built
    assert configuration["User"] == "65534:65534"
    assert (root / "usr/share/licenses/gpulib/LICENSE").read_text() == (source / "LICENSE").read_text()
    packages = {record.name for record in (root / "var/lib/dpkg/status.d").iterdir()}
    assert {"busybox", "libc6", "libkmod2"} <= packages
    assert {file.parent.name for file in root.glob("usr/share/doc/*/copyright")} == packages


def test_the_source_of_its_copyleft_parts_goes_with_it(built, tmp_path_factory):
    file = next(tmp_path_factory.getbasetemp().glob("built-image*/*.oci-sources.tar"), None)
    if not file:
        pytest.skip("make-image could not fetch the source of the installed versions")
    names = subprocess.check_output(["tar", "--list", "--file", file], text=True)
    assert all(f"sources/{name}" in names for name in ("busybox_", "glibc", "kmod_", "gpulib-"))


@pytest.mark.parametrize("content, words", [(None, "is no file"), (b"text", "cannot be unpacked")])
def test_make_image_refuses_what_is_no_archive(source, need, tmp_path, content, words):
    need("dpkg-query")
    if content:
        (tmp_path / "archive").write_bytes(content)
    result = subprocess.run([source / "scripts/make-image", tmp_path / "archive", tmp_path / "out"],
                            capture_output=True, text=True)
    assert result.returncode == 2 and words in result.stderr and not (tmp_path / "out").exists()


@pytest.fixture
def node(host):  # noqa: F811
    kernel.install_whole_driver(host)
    return host


class Pod:
    """Does the kubelet's part for a pod's spec."""

    def __init__(self, spec, node, built, objects, directory):
        self.spec, self.node, self.objects, self.directory = spec, node, objects, directory
        self.root, self.configuration = built

    def volume(self, name):
        volume = named(self.spec["volumes"], name)
        if "hostPath" in volume:
            return self.node.mount_point / volume["hostPath"]["path"].lstrip("/")
        directory = self.directory / name
        if not directory.exists():
            directory.mkdir()
            directory.chmod(0o777 if "emptyDir" in volume else 0o755)
            if "configMap" in volume:
                for file, text in self.objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
                    (directory / file).write_text(text)
        return directory

    def container(self, name):
        """Returns it, and its command. Each gets gpulib's image."""
        spec = named(self.spec["containers"] + self.spec.get("initContainers", []), name)
        # These are the rights that a Container has.
        assert spec["securityContext"] == {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True,
                                           "capabilities": {"drop": ["ALL"]}}
        assert not {"hostPID", "hostIPC", "hostNetwork"} & set(self.spec)
        mounts = [(self.volume(mount["name"]), mount["mountPath"], mount.get("readOnly", False))
                  for mount in spec.get("volumeMounts", [])]
        for _, destination, _ in mounts:
            (self.root / destination[1:]).mkdir(parents=True, exist_ok=True)
        variables = dict(setting.split("=", 1) for setting in self.configuration["Env"])
        variables |= {entry["name"]: entry["value"] for entry in spec.get("env", []) if "value" in entry}
        ids = self.spec["securityContext"]
        container = Container(self.node, self.root, mounts, variables, ids["runAsUser"], ids["runAsGroup"])
        return container, spec["command"]


class Watched(Pod):
    """The DaemonSet's pod."""

    @contextlib.contextmanager
    def watching(self, **variables):
        container, command = self.container("gpulib")
        container.variables |= {"GPULIB_INTERVAL": "1", **variables}
        with open(self.directory / "log", "w") as log, subprocess.Popen(
                container.command_line(*command), stdout=log, stderr=log) as process:
            try:
                yield process
            finally:
                process.kill()

    def log(self):
        return (self.directory / "log").read_text()

    def metrics(self):
        with contextlib.suppress(FileNotFoundError):
            return (self.volume("results") / "gpulib.prom").read_text()
        return ""

    def condition(self):
        """What the detector's plugin gives, run as its configuration says."""
        [rule] = json.loads((self.volume("detector") / "plugin.json").read_text())["rules"]
        result = self.container("detector")[0].run(rule["path"], *rule["args"])
        assert len(result.out.strip().encode()) <= 80
        return result.status, result.out.strip()

    def await_condition(self, status, words):
        def holds():
            now = self.condition()
            return now[0] == status and words in now[1]
        wait_for(holds, lambda: (self.condition(), self.log()))


@pytest.fixture
def pod(daemon, node, built, objects, tmp_path):
    return Watched(daemon, node, built, objects, tmp_path)


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def test_the_daemonset_follows_a_fault_and_its_repair(pod, node):
    assert pod.condition() == (2, "could not check: gpulib has no result")
    with pod.watching() as process:
        pod.await_condition(0, "no fault")
        healthy = samples(pod.metrics())
        assert (healthy["gpulib_blocked"], healthy["gpulib_check_complete"]) == (0, 1)
        assert CHECK_TIME in healthy and "gpulib_findings{" not in pod.metrics()

        node.load_module(standins.OLDER)
        pod.await_condition(1, MISMATCH)
        wait_for(lambda: finding(MISMATCH) in pod.metrics(), pod.metrics)
        # That takes libkmod, to see that the module on the disk is the new one.
        wait_for(lambda: "Reboot" in pod.log(), pod.log)

        node.load_module(standins.MODULE)
        pod.await_condition(0, "no fault")

        first = only_child(only_child(process.pid))
        status = Path(f"/proc/{first}/status").read_text()
        assert "Uid:\t65534\t65534" in status and f"CapBnd:\t{0:016}" in status and "NoNewPrivs:\t1" in status
        os.kill(first, signal.SIGTERM)
        assert process.wait(PATIENCE_SECONDS) == 0
    assert pod.condition()[0] == 2 and pod.metrics() == ""


def test_no_answer_takes_the_place_of_a_healthy_one(pod, node):
    with pod.watching():
        pod.await_condition(0, "no fault")
        node.chmod("/sys", 0o700)
        pod.await_condition(2, "could not check")
        wait_for(lambda: CHECK_TIME not in pod.metrics(), pod.metrics)
        assert samples(pod.metrics()) == {"gpulib_check_complete": 0}


def test_a_result_expires(pod):
    (pod.volume("results") / "condition").write_text("1700000000 0 no fault\n")
    assert pod.condition() == (2, "could not check: gpulib's last result is stale")
    (pod.volume("results") / "condition").write_text("rubbish\n")
    assert pod.condition()[0] == 2


def test_the_configuration_of_the_manifest_counts(pod):
    file = pod.volume("configuration") / "gpulibd.conf"
    file.write_text(file.read_text().replace("#Expect", "Expect"))
    with pod.watching():
        pod.await_condition(1, "gpu-missing")


def test_a_bad_interval_is_refused(pod):
    with pod.watching(GPULIB_INTERVAL="1m") as process:
        assert process.wait(PATIENCE_SECONDS) == 2
    assert "GPULIB_INTERVAL takes" in pod.log()


def test_prometheus_alerts_with_the_nodes_name(cluster, pod, node, source, need, tmp_path):
    need("prometheus", "prometheus-node-exporter")
    exporter = named(pod.spec["containers"], "exporter")
    [port] = exporter["ports"]
    settings = yaml.safe_load((MANIFESTS / "prometheus.yml").read_text())
    [job] = settings["scrape_configs"]
    # Debian's Prometheus is built without this discovery.
    del job["kubernetes_sd_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{port['containerPort']}"],
                              "labels": {"__meta_kubernetes_pod_container_port_name": port["name"],
                                         "__meta_kubernetes_pod_node_name": NODE_NAME}}]
    settings |= {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
                 "rule_files": [str(source / "units/prometheus-alerts.yml")]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    [mount] = exporter["volumeMounts"]
    options = [word.replace(mount["mountPath"], str(pod.volume(mount["name"]))) for word in exporter["args"]]

    def alerts():
        reply = cluster.fetch("http://127.0.0.1:9090/api/v1/alerts")
        return [alert["labels"] for alert in json.loads(reply)["data"]["alerts"]] if reply else []

    node.load_module(standins.OLDER)
    expected = {"alertname": "GpulibHostInError", "code": MISMATCH, "instance": NODE_NAME, "job": "gpulib",
                "severity": "critical"}
    with pod.watching(), cluster.running(Path(shutil.which("prometheus-node-exporter")), *options), \
            cluster.running(Path(shutil.which("prometheus")), f"--config.file={tmp_path}/prometheus.yml",
                            f"--storage.tsdb.path={tmp_path}/data", "--web.listen-address=127.0.0.1:9090"):
        wait_for(lambda: alerts() == [expected], lambda: (alerts(), cluster.log("prometheus")),
                 PATIENCE_SECONDS)


def test_the_init_container_fails_with_the_cause(workload, node, built, tmp_path):
    container, command = Pod(workload, node, built, {}, tmp_path).container("gpulib")
    message = tmp_path / "message"
    message.touch()
    message.chmod(0o666)
    container.mounts += [(message, "/dev/termination-log", False), (node.mount_point / "sys", "/sys", True),
                         (node.mount_point / "proc/driver", "/proc/driver", True)]
    result = container.run(*command)
    assert result.status == 1 and "container-without-driver" in result.out
    assert message.read_text() == result.out

    # As the device plugin and NVIDIA's runtime do it.
    container.variables["NVIDIA_VISIBLE_DEVICES"] = "GPU-0e8c4d1a-7b3f-4c52-9a16-5d2e8f7a9b30"
    container.root = shutil.copytree(container.root, tmp_path / "root", symlinks=True)
    shutil.copy(node.file(f"{LIBDIR}/libcuda.so.1"), container.root / LIBDIR[1:])
    subprocess.run(["/sbin/ldconfig", "-r", container.root], check=True)
    container.mounts += [(node.mount_point / path[1:], path, False) for path in NVIDIA_NODES]
    message.write_text("")
    result = container.run(*command)
    assert (result.status, message.read_text()) == (0, ""), result

    assert container.run(*command, "--no-such-option").status == 1
    assert "gave no answer" in message.read_text()
    node.load_module(standins.OLDER)
    assert container.run(*command).status == 1 and MISMATCH in message.read_text()
