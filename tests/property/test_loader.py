"""`gpulibctl why` must agree with the real loader on random layouts: the verdict, the files, their order.

GPULIB_SEED is the first seed and GPULIB_CASES the number of layouts."""

import multiprocessing
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from jail import Jail
from layouts import WORKING_DIRECTORY, Layout
from trees import seeds

WORKERS_MAX = 8
FAILURES_SHOWN = 3


def identify(paths):
    """The same file under the same name. Only `.` and `..` may be spelled differently, as releases vary."""
    return [(os.path.normpath(path), os.stat(Path(WORKING_DIRECTORY, path)).st_ino) for path in paths]


def disagreement(layout, startup, real, answer, errors):
    if errors or not answer:
        return f"gpulibctl wrote to standard error, or gave no answer:\n{errors}"
    if answer["verdict"] != ("loads" if real.loads else "fails"):
        findings = [finding["summary"] for finding in answer["findings"]]
        return f"verdict {answer['verdict']} {findings}, but really {real}"
    if not real.loads:
        return None

    ours = [dependency["path"] for dependency in answer["dependencies"]]
    theirs = list(real.objects)
    if layout.question != "start":
        if not os.path.samefile(*(Path(WORKING_DIRECTORY, path) for path in (answer["path"], real.opened))):
            return f"opens {answer['path']}, but really {real.opened}"
        if not set(identify(ours)) <= set(identify(theirs)):
            return f"loads {ours}, but really {theirs}"
        # The link map does not tell which of the program's own libraries the opened one needs too.
        ours = [path for path in ours if identify([path])[0] not in identify(startup.objects)]
        theirs = [path for path in theirs if path not in startup.objects and path != real.opened]
    return None if identify(ours) == identify(theirs) else f"loads {ours}, but really {theirs}"


def try_layouts(root, glibc, build, share):
    """Returns (question, whether it loads, a report or None) for each seed."""
    try:
        jail = Jail(root, glibc, build)
    except PermissionError:
        return None
    results = []
    for seed in share:
        layout = Layout(seed)
        jail.arrange(layout)
        startup = real = jail.start(layout)
        if startup.loads and layout.question != "start":
            real = jail.start(layout, layout.target)
        problem = disagreement(layout, startup, real, *jail.ask(layout))
        report = problem and f"GPULIB_SEED={seed} GPULIB_CASES=1: {problem}\n{layout}"
        results.append((layout.question, real.loads, report))
    return results


def in_jails(root, glibc, build, all_seeds):
    n = min(len(os.sched_getaffinity(0)), WORKERS_MAX)
    # A pool for each share, since a process that has entered one jail cannot enter another.
    pools = [ProcessPoolExecutor(1, multiprocessing.get_context("fork")) for _ in range(n)]
    futures = [pool.submit(try_layouts, root, glibc, build, all_seeds[i::n]) for i, pool in enumerate(pools)]
    for pool in pools:
        pool.shutdown()
    shares = [future.result() for future in futures]
    if None in shares:
        pytest.skip("not allowed to make a mount namespace")
    return [result for share in shares for result in share]


def test_why_agrees_with_the_loader(build, glibc, tmp_path):
    results = in_jails(tmp_path, glibc, build, seeds(600 if glibc == Path("/") else 300))

    reports = sorted((report for _, _, report in results if report), key=len)
    if reports:
        headlines = "\n".join(report.splitlines()[0] for report in reports)
        smallest = "\n\n".join(reports[:FAILURES_SHOWN])
        pytest.fail(f"{len(reports)} of {len(results)} differ:\n{headlines}\n\n{smallest}", pytrace=False)

    # Agreement would mean little if nearly everything failed, or nothing did.
    counts = Counter((question, loads) for question, loads, _ in results)
    print(sorted(counts.items()))
    for question in ("start", "for", "plain") if len(results) >= 300 else ():
        loads, fails = counts[question, True], counts[question, False]
        assert min(loads, fails) >= 0.15 * (loads + fails) > 0, counts
