"""A real Kubernetes API server, in a network of its own. It has no kubelet and no controllers."""

import contextlib
import json
import subprocess
import time

from harness.service import wait_for

PATIENCE_SECONDS = 240
# Faster polling would take the processor from the server.
POLL_SECONDS = 0.3
SERVER = "127.0.0.1:6443"
NETWORK = "ip link set lo up; echo ready; read -r line"


class Cluster(contextlib.ExitStack):
    def __init__(self, programs, directory):
        super().__init__()
        self.programs = programs
        self.directory = directory
        self.kubeconfig = directory / "kubeconfig"

    def start(self):
        directory = self.directory
        self._network = self.enter_context(subprocess.Popen(
            ["unshare", "--net", "sh", "-ec", NETWORK], stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert self._network.stdout.readline() == b"ready\n"
        key = directory / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        (directory / "tokens").write_text("test,admin,admin,system:masters\n")
        address = {"server": f"https://{SERVER}", "certificate-authority": f"{directory}/apiserver.crt"}
        self.kubeconfig.write_text(json.dumps({
            "clusters": [{"name": "test", "cluster": address}],
            "users": [{"name": "test", "user": {"token": "test"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test"}))

        self.enter_context(self.running(self.programs / "etcd", f"--data-dir={directory}/etcd"))
        server = self.enter_context(self.running(
            self.programs / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=198.51.100.0/24", "--authorization-mode=RBAC",
            f"--cert-dir={directory}", f"--token-auth-file={directory}/tokens",
            "--service-account-issuer=gpulib", f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}"))

        def is_ready():
            assert server.poll() is None, self.log("kube-apiserver")
            time.sleep(POLL_SECONDS)
            return self.fetch(f"https://{SERVER}/readyz", "--cacert", directory / "apiserver.crt") == "ok"
        wait_for(is_ready, lambda: self.log("kube-apiserver"), PATIENCE_SECONDS)

    def command_line(self, *command):
        return ["nsenter", "--target", str(self._network.pid), "--net", *command]

    @contextlib.contextmanager
    def running(self, program, *arguments):
        """In the cluster's network. It ends with the tests, even if those are killed."""
        with open(self.directory / f"{program.name}.log", "w") as log, subprocess.Popen(
                self.command_line("setpriv", "--pdeathsig=KILL", program, *arguments),
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={"PATH": "/usr/bin"}) as process:
            try:
                yield process
            finally:
                process.kill()

    def log(self, program):
        return (self.directory / f"{program}.log").read_text()[-3000:]

    def fetch(self, url, *options):
        """Empty unless it is served."""
        command = self.command_line("curl", "--silent", "--fail", "--noproxy", "*", *options, url)
        return subprocess.run(command, capture_output=True, text=True).stdout

    def kubectl(self, *arguments, document=None):
        return subprocess.run(
            self.command_line(self.programs / "kubectl", "--kubeconfig", self.kubeconfig, *arguments),
            input=json.dumps(document), capture_output=True, text=True, timeout=PATIENCE_SECONDS,
            env={"PATH": "/usr/bin", "HOME": self.directory})

    def check(self, *arguments, **options):
        result = self.kubectl(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def create(self, kind, name, **fields):
        """Of the core API."""
        metadata = {"name": name, **fields.pop("metadata", {})}
        self.check("create", "--filename=-",
                   document={"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})
