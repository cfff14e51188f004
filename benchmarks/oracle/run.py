"""Times `golden` and `verify` against the usual NumPy scripts, whole process against whole process."""

import argparse
import filecmp
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
RANKS, ROWS, COLUMNS = 8, 5416, 1408
DRYKERNEL = (sys.executable, "-m", "drykernel")


def measure(*command, status=0):
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        sys.exit(f"exit status {process.returncode}: {' '.join(map(str, command))}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def show(name, runs, baseline=None):
    wall, cpu, peak = map(statistics.median, zip(*runs, strict=True))
    gain = f"  {baseline[0] / wall:5.1f}x wall, {baseline[1] / cpu:4.1f}x CPU" if baseline else ""
    print(f"{name:<44}{wall:6.2f} s wall {cpu:6.2f} s CPU {peak:5.0f} MB{gain}", flush=True)
    return wall, cpu


def golden(folder, rows):
    shutil.rmtree(folder, ignore_errors=True)
    size = ("--ranks", RANKS, "--shape", f"{rows}x{COLUMNS}", "--dtype", "float16")
    return measure(*DRYKERNEL, "golden", "all-reduce", *size, "-o", folder)


def numpy_golden(folder):
    shutil.rmtree(folder, ignore_errors=True)
    return measure(sys.executable, HERE / "numpy_golden.py", folder, RANKS, ROWS, COLUMNS)


def copy_as_outputs(source, folder):
    for rank in range(RANKS):
        shutil.copyfile(source, folder / f"rank{rank}_output.bin")


def race(repeats, theirs, ours, their_name, our_name):
    """Turn about, so that both meet the same load."""
    theirs(), ours()
    their_runs, our_runs = zip(*((theirs(), ours()) for _ in range(repeats)), strict=True)
    show(our_name, our_runs, show(their_name, their_runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--large", action="store_true", help="also ten times the rows, which takes 3.7 GB of disk"
    )
    options = parser.parse_args()
    print(f"{RANKS} ranks of {ROWS}x{COLUMNS} float16; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "ours"), Path(scratch, "theirs")
        # Both sides run from cached bytecode, as installed packages do; a first run fills the cache.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = os.path.join(scratch, "bytecode")
        race(
            options.repeats,
            lambda: numpy_golden(theirs),
            lambda: golden(ours, ROWS),
            "NumPy script",
            "golden",
        )
        for name in (f"rank{rank}_input.bin" for rank in range(RANKS)):
            if not filecmp.cmp(ours / name, theirs / name, shallow=False):
                sys.exit(f"{name} differs from NumPy's")
        # Summed step by step in float16, as a device would: right, but not equal to the goldens.
        copy_as_outputs(theirs / "rank0_golden.bin", ours)
        race(
            options.repeats,
            lambda: measure(sys.executable, HERE / "numpy_verify.py", ours, RANKS),
            lambda: measure(*DRYKERNEL, "verify", ours),
            "np.testing.assert_allclose",
            "verify",
        )
        copy_as_outputs(ours / "rank3_input.bin", ours)
        show("verify, all wrong, with diagnosis", [measure(*DRYKERNEL, "verify", ours, status=1)])
        if options.large:
            show("golden, ten times the rows", [golden(ours, 10 * ROWS)])
            copy_as_outputs(ours / "rank0_golden.bin", ours)
            show("verify, ten times the rows", [measure(*DRYKERNEL, "verify", ours)])
            copy_as_outputs(ours / "rank3_input.bin", ours)
            show("verify, ten times the rows, all wrong", [measure(*DRYKERNEL, "verify", ours, status=1)])


if __name__ == "__main__":
    main()
