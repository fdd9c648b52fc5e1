"""Throwaway hosts on which the product and the real loader are asked the same question.

    compiler   builds small libraries and programs, each once
    image      the files that every host starts with
    host       FakeHost: a root in namespaces of its own, and the ways to change it
    shell      Shell: somebody on that host, who runs programs, asks gpulibctl and pastes hints
    sandbox    a Shell in real bubblewrap or systemd-nspawn on that host
    service    gpulibd as the host's service, and a raw Varlink connection to it
    kernel_log kernel messages for that service, in a journal or in a made-up /dev/kmsg
    standins   libraries that behave like NVIDIA's, as far as loading goes
    kernel     made-up kernels, module files and cards
    icds       the real OpenCL and Vulkan loaders, and tiny vendors for them
    obstacles  leases, a lack of descriptors and slow opens, which keep a process from a sound file
    expect     the checks that most tests share
    fixtures   the pytest fixtures, for a conftest.py to import
"""

import pytest

pytest.register_assert_rewrite("harness.expect", "harness.service", "harness.shell")
