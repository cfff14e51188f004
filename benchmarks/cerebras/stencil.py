"""Compiles the halo stencil and runs 10 steps of it on larger and larger rectangles, with all checks on.

Usage: stencil.py [WIDTHxHEIGHT ...]. It exits 1 if 256x256 PEs take 60 CPU seconds or 4 GB.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "cerebras" / "stencil"
MAX_SECONDS, MAX_BYTES = 60, 4e9


def measure(*script):
    """Wall seconds, CPU seconds and the peak memory of `drykernel run` on these lines."""
    Path("commands.sh").write_text("\n".join(("set -e", *script, "")))
    start = time.perf_counter()
    command = [sys.executable, "-m", "drykernel", "run", "commands.sh"]
    with open("log", "w") as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
    if status:
        sys.exit(Path("log").read_text())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main(sizes):
    print("| PEs | Compile, CPU s | Run, CPU s | Both, wall s | Peak memory |\n|---|--:|--:|--:|--:|")
    met = True
    for size in sizes:
        width, height = map(int, size.split("x"))
        flags = f"--fabric-dims={width + 7},{height + 2} --fabric-offsets=4,1 --memcpy --channels=1"
        params = f"--params=width:{width},height:{height},n:8"
        compiled = measure(f"cslc '{EXAMPLE}/layout.csl' --arch=wse2 {flags} {params} -o out")
        ran = measure(f"cs_python '{EXAMPLE}/run.py' --name out")
        peak = max(compiled[2], ran[2])
        times = f"{compiled[1]:.1f} | {ran[1]:.1f} | {compiled[0] + ran[0]:.1f}"
        print(f"| {size} | {times} | {peak / 1e6:,.0f} MB |", flush=True)
        met &= size != "256x256" or (compiled[1] + ran[1] < MAX_SECONDS and peak < MAX_BYTES)
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(not main(sys.argv[1:] or ["64x64", "128x128", "256x256"]))
