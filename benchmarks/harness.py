"""What every benchmark shares: timing, peers in R, child processes and the printed rows."""

import os
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("FAIRWEIGH_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
FAIRWEIGH = str(Path(sys.executable).with_name("fairweigh"))
SMOKE = "--smoke" in sys.argv  # Tiny inputs, to check that a benchmark runs.


def seconds(work, repeats=3):
    """The least wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peer(*command):
    """The numbers on the last line that a peer's script prints."""
    printed = subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in printed.strip().splitlines()[-1].split()]


def in_r(code):
    """The numbers on the last line that R code prints."""
    return peer(RSCRIPT, "-e", code)


def child(*command):
    """Wall seconds and peak memory in MB of a whole command, start-up included."""
    # A child's peak starts from its parent's, so a small process stands between them.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    return tuple(peer(sys.executable, "-c", watcher, *command))


def compare(work, ours, peer_name, theirs, target):
    """Print our seconds beside a peer's, with the ratio and the ratio aimed for."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"| {work} | {ours:.3g} s | {peer_name} {theirs:.3g} s | {ratio:,.1f}x | {target:g}x {verdict} |", flush=True)


def record(work, figure):
    """Print a figure that has no peer."""
    print(f"| {work} | {figure} | | | |", flush=True)
