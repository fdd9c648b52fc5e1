"""gpulibd.conf and its drop-ins."""

import pytest

from harness import standins
from harness.image import LIBDIR
from live.support import (BLAS, CONFIGURATION, CUDA, FFT, HISTORY_FILE, blas, configure, kinds, manifests,
                          observe, open_findings)

DROP_INS = f"{CONFIGURATION}.d"


def cause(service):
    """Asked with no HOME, since the service would pass the search there on to a private instance."""
    return service.call("Why", name=BLAS)["parameters"]["findings"][0]


def test_none_is_needed(host, service):
    status = service.status()
    assert (status["check_interval"], status["history_file"], status["problems"]) == (60, HISTORY_FILE, [])
    assert host.user.run("gpulibd", "--check-config").status == 0


def test_extra_directory_is_indexed_and_searched_for_copies(host):
    blas(host, "/apps/cuda/lib64")
    assert host.user.why(BLAS).codes == ["not-installed"]
    configure(host, "ExtraDirectory=/apps/cuda/lib64", "ExtraDirectory=/apps/later/")
    private = host.user.why(BLAS)
    assert (private.codes, private["answered_by"]) == (["not-on-search-path"], "private")

    observer = observe(host, "ExtraDirectory=/apps/cuda/lib64", "ExtraDirectory=/apps/later/")
    assert cause(observer.service)["hints"][0] == private.hints[0]
    host.library(f"/apps/later/{FFT}")
    assert kinds(observer.news()) == [("appeared", FFT)]


def test_reload_adds_and_drops_a_directory(host):
    blas(host, "/apps/lib")
    observer = observe(host)
    service = observer.service

    assert cause(service)["code"] == "not-installed"
    configure(host, "ExtraDirectory=/apps/lib")
    service.reload()
    assert cause(service)["code"] == "not-on-search-path"
    assert kinds(observer.news()) == [("appeared", BLAS)]

    configure(host)
    service.reload()
    assert cause(service)["code"] == "not-installed"
    # The library has not vanished: it is merely no longer followed.
    assert observer.news() == []
    host.remove("/apps/lib")
    assert observer.news() == []


def test_reload_changes_the_interval(host):
    host.entry("/srv/other-name").hardlink_to(host.file(blas(host, "/opt/cuda/lib64")))
    observer = observe(host)
    configure(host, "CheckInterval=1s")
    observer.service.reload()
    assert observer.service.settle()["check_interval"] == 1
    host.truncate("/srv/other-name", 0)
    assert kinds(observer.later_news()) == [("broke", BLAS)]


def test_reload_lowers_the_history_size(host):
    service = observe(host).service
    manifests(host, [f"{n}-{'x' * 100}" for n in range(400)])
    service.settle()
    host.remove("/etc/OpenCL")
    service.settle()
    assert host.file(HISTORY_FILE).stat().st_size > 256 << 10
    configure(host, "HistorySize=256K")
    service.reload()
    blas(host)
    service.settle()
    assert host.file(HISTORY_FILE).stat().st_size <= 256 << 10
    assert service.history()[-1]["name"] == BLAS


def test_silence(host):
    standins.stub(host, "/usr/local/lib")
    host.ldconfig()
    host.link(f"{LIBDIR}/{BLAS}", "gone")
    host.link(f"{LIBDIR}/{FFT}", "gone")
    service = observe(host).service
    stub = ("stub-library", CUDA)
    broken_blas, broken_fft = ("dangling-symlink", BLAS), ("dangling-symlink", FFT)

    for lines, left in [([], [broken_blas, broken_fft, stub]),
                        (["Silence=dangling-symlink"], [stub]),
                        (["Silence=dangling-symlink libcufft*"], [broken_blas, stub]),
                        (["Silence=stub-library /opt/*"], [broken_blas, broken_fft, stub]),
                        (["Silence=stub-library", "Silence=", "Silence=dangling-symlink"], [stub]),
                        (["Silence=stub-library /usr/local/lib/*", "Silence=dangling-symlink"], [])]:
        configure(host, *lines)
        service.reload()
        assert open_findings(service) == left, lines
    assert host.user.why(CUDA).codes == ["stub-library"]


def test_drop_ins_are_read_in_order(host):
    configure(host, "CheckInterval=10s", "ExtraDirectory=/apps/a")
    host.write(f"{DROP_INS}/20-late.conf", "CheckInterval=30s\n")
    host.write(f"{DROP_INS}/10-early.conf", "CheckInterval=20s\nExtraDirectory=\nExtraDirectory=/apps/b\n")
    host.write(f"{DROP_INS}/30-old.conf.bak", "junk\n")
    host.link(f"{DROP_INS}/40-off.conf", "/dev/null")
    for directory in ("/apps/a", "/apps/b"):
        blas(host, directory)
    service = host.start_service()
    assert (service.status()["check_interval"], service.status()["problems"]) == (30, [])
    assert [library["path"] for library in host.user.ask("list")["libraries"]] == [f"/apps/b/{BLAS}"]

    host.remove(CONFIGURATION)
    host.write(f"{DROP_INS}/50-last.conf", "CheckInterval=\n")
    service.reload()
    assert (service.status()["check_interval"], service.status()["problems"]) == (60, [])


@pytest.mark.parametrize("text", [
    "CheckInterval=5min\nExtraDirectory=/apps/a b\nSilence=dangling-symlink\n",
    "CheckInterval=5min\r\nExtraDirectory=/apps/a b\r\nSilence=dangling-symlink\r\n",
    "\ufeffCheckInterval=5min\nExtraDirectory=/apps/a b\nSilence=dangling-symlink",
    "\n  CheckInterval\t= 5min \n# a\n ; b\nExtraDirectory = /apps/a b\t\nSilence =  dangling-symlink \n",
    "checkinterval=300\nEXTRADIRECTORY=/apps/a b\nsiLence=dangling-symlink\n",
    "CheckInterval='5min'\nExtraDirectory=\"/apps/a b\"\nSilence=\"dangling-symlink\"\n",
], ids=["plain", "crlf", "bom", "blanks", "case", "quotes"])
def test_spelling_makes_no_difference(host, text):
    blas(host, "/apps/a b")
    host.link(f"{LIBDIR}/{FFT}", "gone")
    host.write(CONFIGURATION, text.encode())
    status = host.start_service().settle()
    assert (status["check_interval"], status["problems"], status["findings"]) == (300, [], [])
    assert [library["path"] for library in host.user.ask("list", "cublas")["libraries"]] == [
        f"/apps/a b/{BLAS}"]


BAD_LINES = ["junk", "Colour=blue", "=5", "CheckInterval=0", "CheckInterval=2d", "CheckInterval=-1s",
             "CheckInterval=99999999999999999999", "HistorySize=255K", "HistorySize=2G", "HistorySize=1.5M",
             "HistorySize=99999999999999999999G", "ExtraDirectory=relative", "Silence=no-such-code",
             "\x1b[2J"]


def test_check_config_names_each_bad_line(host):
    configure(host, "# fine", *BAD_LINES, "HistorySize=1G")
    host.write(f"{DROP_INS}/site.conf", "\r\nCheckInterval=1d\r\nCheckInterval=often\r\n")
    host.write(f"{DROP_INS}/wide.conf", "CheckInterval=5s\n".encode("utf-32"))
    host.fifo(f"{DROP_INS}/x-pipe.conf")
    result = host.user.run("gpulibd", "--check-config")
    places = [f"{CONFIGURATION}:{n + 2}: " for n in range(len(BAD_LINES))]
    places += [f"{DROP_INS}/site.conf:3: ", f"{DROP_INS}/wide.conf:1: ", f"{DROP_INS}/x-pipe.conf: "]
    lines = result.err.splitlines()
    assert result.status == 1 and len(lines) == len(places)
    assert all(place in line and line.isprintable() for place, line in zip(places, lines)), lines


def test_file_that_is_named_must_exist(host):
    result = host.user.run("gpulibd", "--check-config", "--config", "/srv/my.conf")
    assert result.status == 1 and "/srv/my.conf: No such file" in result.err
    host.write("/srv/my.conf", "CheckInterval=5s\n")
    assert host.user.run("gpulibd", "--check-config", "--config", "/srv/my.conf").status == 0


def test_start_passes_over_a_bad_line(host):
    configure(host, "CheckInterval=7s", "Colour=blue")
    service = host.start_service()
    status = service.status()
    assert status["check_interval"] == 7
    for text in (status["problems"][0], service.log(), host.user.gpulibctl("status").out):
        assert f"{CONFIGURATION}:2: " in text


def test_bad_reload_keeps_the_old_settings(host):
    blas(host, "/apps/lib")
    configure(host, "CheckInterval=7s", "ExtraDirectory=/apps/lib")
    service = host.start_service()
    configure(host, "CheckInterval=9s", "Colour=blue")
    service.reload()
    status = service.status()
    assert status["check_interval"] == 7
    assert f"{CONFIGURATION}:2: " in status["problems"][0] and "old settings" in status["problems"][0]
    assert cause(service)["code"] == "not-on-search-path"

    configure(host, "CheckInterval=9s")
    service.reload()
    assert (service.status()["check_interval"], service.status()["problems"]) == (9, [])
    assert cause(service)["code"] == "not-installed"
