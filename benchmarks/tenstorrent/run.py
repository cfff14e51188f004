"""Measures the Tenstorrent target beside tt-lang-sim, and prints docs/benchmarks-tenstorrent.md's tables.

It exits 1 if a target is missed. tt-lang-sim is left out, and said to be, where it is not on PATH.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
DRYKERNEL = [sys.executable, "-m", "drykernel", "run", "--strict"]
SMALL_PROGRAM = HERE.parent.parent / "examples" / "tenstorrent" / "add_4x4.cpp"
REPEATS = 3
LARGE_MATMUL_SECONDS, FIRST_COMPILE_SECONDS, RERUN_SECONDS = 5, 10, 1.5


class Cost(NamedTuple):
    command_seconds: float
    job_seconds: float
    peak_mib: float


def run(command, **environment):
    """The CPU seconds of the command with all its processes, and what it printed."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, cwd=HERE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def best_of(command):
    runs = [run(command) for _ in range(REPEATS)]
    figures = [(seconds, *map(float, printed.split()[-2:])) for seconds, printed in runs]
    command_seconds, job_seconds, peak_kib = map(min, zip(*figures, strict=True))
    return Cost(command_seconds, job_seconds, peak_kib / 1024)


def ours(*job, arch="wormhole"):
    return best_of([*DRYKERNEL, "--arch", arch, "metalium_jobs.py", "--", *job])


def side_by_side():
    print("| Job, on 4x4 cores | Tool | Whole command, s | Launch to result, s | Peak memory, MiB |")
    print("|---|---|--:|--:|--:|")
    met = True
    for job, side in (("add", 1024), ("matmul", 256)):
        costs = {"drykernel, a tile a step": ours(job, side, 4)}
        if shutil.which("tt-lang-sim"):
            for block, step in ((1, "a tile"), (2, "2x2 tiles")):
                command = ["tt-lang-sim", "tt_lang_jobs.py", job, side, 4, block]
                costs[f"tt-lang-sim, {step} a step"] = best_of(command)
        for tool, cost in costs.items():
            row = f"{cost.command_seconds:.2f} | {cost.job_seconds:.2f} | {cost.peak_mib:.0f}"
            print(f"| {job} {side} | {tool} | {row} |", flush=True)
        mine, *others = costs.values()
        met &= all(mine.command_seconds < other.command_seconds for other in others)
    if not shutil.which("tt-lang-sim"):
        print("\ntt-lang-sim is not on PATH, so nothing was compared")
    return met


def against_targets():
    with tempfile.TemporaryDirectory() as cache:
        first, *reruns = (
            run([*DRYKERNEL, SMALL_PROGRAM], DRYKERNEL_CACHE_DIR=cache)[0] for _ in range(1 + REPEATS)
        )
    rows = [
        ("matmul 640 on 8x8 cores", ours("matmul", 640, 8).command_seconds, LARGE_MATMUL_SECONDS),
        ("`add_4x4.cpp` with an empty cache", first, FIRST_COMPILE_SECONDS),
        ("`add_4x4.cpp` again", min(reruns), RERUN_SECONDS),
    ]
    print("\n| Whole command | CPU seconds | Target |\n|---|--:|--:|")
    for name, seconds, target in rows:
        print(f"| {name} | {seconds:.2f} | {target} |")
    return all(seconds < target for _, seconds, target in rows)


def memory():
    print("\n| Add of | Cores | Chip | Peak memory, MiB |\n|---|--:|---|--:|")
    for side, grid, arch in (
        (32, 1, "wormhole"),
        (32, 1, "blackhole"),
        (256, 8, "wormhole"),
        (2048, 8, "wormhole"),
    ):
        print(
            f"| {side}x{side} | {grid * grid} | {arch} | {ours('add', side, grid, arch=arch).peak_mib:.0f} |"
        )


if __name__ == "__main__":
    all_met = side_by_side() & against_targets()
    memory()
    sys.exit(0 if all_met else 1)
