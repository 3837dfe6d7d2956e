"""Shared by the benchmarks: paths, timing a command, and printing a table."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
FAULTLENS = os.environ.get("FAULTLENS_BIN", str(REPOSITORY_ROOT / "target/release/faultlens"))
# Inputs that are generated or downloaded once.
CACHE_DIRECTORY = Path(
    os.environ.get("FAULTLENS_BENCHMARK_CACHE", REPOSITORY_ROOT / "target/benchmarks")
)


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str


def run_timed(command: Sequence[str | Path], cwd: Path | None = None) -> Timing:
    """Runs a command that must succeed, and measures its time and peak memory."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, cwd=cwd)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed:\n{stderr.read()}")
        return Timing(
            seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stdout.read()
        )


def run_best_of(run_count: int, command: Sequence[str | Path]) -> Timing:
    return min((run_timed(command) for _ in range(run_count)), key=lambda timing: timing.seconds)


def print_row(*cells: object) -> None:
    """One row of a Markdown table, printed as soon as it is measured."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) and cell < 100 else cell for cell in cells)
    rounded = (f"{text:.0f}" if isinstance(text, float) else str(text) for text in texts)
    print("|", " | ".join(rounded), "|", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print_row(*("---" for _ in columns))
