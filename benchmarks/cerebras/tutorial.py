"""Times `drykernel run commands.sh` on the example projects: compile, run and report, from nothing.

    python benchmarks/cerebras/tutorial.py [--repeats N]

Exits 1 if a median is over the budget.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUDGET_SECONDS = 2.0
EXAMPLES = Path(__file__).parents[2] / "examples" / "cerebras"


def timed(project, arch):
    """Wall and CPU seconds of one run, in a fresh copy."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLES / project, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
        command = [sys.executable, "-m", "drykernel", "run", "--strict", "commands.sh", "--", arch]
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    slowest = 0
    print("| Project | Architecture | Wall, s | CPU, s |\n|---|---|--:|--:|")
    for project in ("gemv", "chain_sum"):
        for arch in ("wse2", "wse3"):
            wall, cpu = map(
                statistics.median, zip(*(timed(project, arch) for _ in range(repeats)), strict=True)
            )
            print(f"| {project} | {arch} | {wall:.2f} | {cpu:.2f} |")
            slowest = max(slowest, wall)
    return slowest > BUDGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
