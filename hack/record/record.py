"""Records the runs of the built-in memory sample, as CSV on standard output.

It needs Linux, LAMMPS as `lmp`, and igraph, pandas and torch for this Python.
"""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
INTERVAL = 0.5
SIZES = (2, 1, 3, 2, 3)


def command(kind: str, size: int, seed: int) -> list[str]:
    if kind == "lammps":
        variables = f"-var cells {22 + 8 * size} -var steps 20 -var seed {seed}".split()
        return ["lmp", "-log", "none", "-screen", "none", "-in", str(HERE / "melt.lammps"), *variables]
    return [sys.executable, str(HERE / "workloads.py"), kind, str(size), str(seed)]


def measure(pid: int) -> tuple[int, float]:
    """The bytes that the kernel cannot reclaim, and the CPU seconds so far."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    kibibytes = sum(int(line.split()[1]) for line in status if line.startswith(("RssAnon", "RssShmem")))
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1024 * kibibytes, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def record(arguments: list[str]) -> list[tuple[int, float]]:
    samples, used = [], 0.0
    with subprocess.Popen(arguments, env={**os.environ, "OMP_NUM_THREADS": "1"}) as process:
        while process.poll() is None:
            time.sleep(INTERVAL)
            memory, total = measure(process.pid)
            if memory > 0:
                samples.append((memory, (total - used) / INTERVAL))
            used = total
    if process.returncode != 0:
        sys.exit(f"{arguments} failed")
    return samples


def main() -> None:
    print("run,workload,seconds,memory_bytes,cpu_cores,limit_bytes")
    for kind in ("lammps", "graph", "analytics", "training"):
        runs = [record(command(kind, size, seed)) for seed, size in enumerate(SIZES, 1)]
        # As a careful user would set it: half as much again as the largest run, rounded up to a power of two.
        limit = 2 ** math.ceil(math.log2(1.5 * max(memory for run in runs for memory, _ in run)))
        for number, run in enumerate(runs, 1):
            for index, (memory, cores) in enumerate(run):
                print(f"{kind}-{number},{kind},{index * INTERVAL:g},{memory},{cores:.1f},{limit}")


if __name__ == "__main__":
    main()
