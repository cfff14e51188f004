"""Times the all-reduce example, all checks on, against plain NumPy, whole process against whole process."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "ascend" / "all_reduce"
DRYKERNEL = (sys.executable, "-m", "drykernel")
SIZES = ((8, 1354, 1408), (8, 2708, 1408), (8, 5416, 1408), (64, 128, 64))


def measure(*command):
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode:
        sys.exit(f"exit status {process.returncode}: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def checked_run(folder, ranks):
    sources = EXAMPLE / "main.cpp", EXAMPLE / "kernel.cpp"
    return measure(*DRYKERNEL, "run", "--strict", "--ranks", ranks, *sources, "--", folder)


def golden(folder, ranks, rows, columns):
    size = "--ranks", ranks, "--shape", f"{rows}x{columns}", "--dtype", "float16"
    measure(*DRYKERNEL, "golden", "all-reduce", "--stages", *size, "-o", folder)


def medians(runs):
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print(f"float16; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DRYKERNEL_CACHE_DIR"] = os.path.join(scratch, "cache")
        golden(tiny := Path(scratch, "tiny"), 1, 1, 16)
        for name in ("one row, compiling", "one row, cached"):
            print(f"{name:<24}{checked_run(tiny, 1)[1]:6.2f} s CPU", flush=True)
        for ranks, rows, columns in SIZES:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                golden(folder, ranks, rows, columns)
                plain = sys.executable, HERE / "numpy_all_reduce.py", folder, ranks, columns
                pairs = [(measure(*plain), checked_run(folder, ranks)) for _ in range(repeats)]
                measure(*DRYKERNEL, "verify", folder)
            (_, their_cpu, _), (wall, cpu, peak) = map(medians, zip(*pairs, strict=True))
            name = f"{ranks} ranks of {rows}x{columns}"
            print(
                f"{name:<24}{cpu:6.2f} s CPU {wall:6.2f} s wall {peak:5.0f} MB"
                f"   NumPy {their_cpu:5.2f} s CPU, {cpu / their_cpu:4.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
