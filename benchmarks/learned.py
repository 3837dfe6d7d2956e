"""SIMFL's learned models, compared with scikit-learn: `benchmarks/run learned INPUT [TECHNIQUE]...`.

INPUT is `lang`, `math` or a study's directory. Each time is for training and ranking, after reading.
"""

import subprocess
import sys
from pathlib import Path

import browser
import synthetic
from common import REPOSITORY_ROOT, print_header, print_row, run_timed

TECHNIQUES = ["lr-f", "mlp-f", "lr-fp", "mlp-fp"]
BENCH_COMMAND = [
    "cargo",
    "bench",
    "--quiet",
    "--package",
    "faultlens-core",
    "--bench",
    "training",
]


def measure_training(command: list[str | Path]) -> tuple[float, int]:
    seconds, top_one_count = run_timed(command, cwd=REPOSITORY_ROOT).output.split()
    return float(seconds), int(top_one_count)


def measure_in_chromium(directory: Path, technique: str) -> float:
    """Total seconds for the app's worker to rank every case, excluding reading it."""
    cases = [path.parent for path in sorted(directory.glob("**/faults.csv*"))]
    seconds = 0.0
    with browser.start_worker(directory) as worker:
        for case in cases:
            name = None if case == directory else str(case.relative_to(directory))
            worker.send_request("rows", browser.make_rows_request("em-f", case=name))
            seconds += worker.send_request(
                "rows", browser.make_rows_request(technique, case=name)
            ).seconds
    return seconds


def main(name: str, techniques: list[str]) -> None:
    directory = (synthetic.ensure_case(name) if name in synthetic.SHAPES else Path(name)).resolve()
    subprocess.run([*BENCH_COMMAND, "--no-run"], cwd=REPOSITORY_ROOT, check=True)
    print_header(
        "Model",
        "scikit-learn, s",
        "Native, s",
        "Ratio",
        "Chromium, s",
        "Ratio",
        "acc@1, scikit-learn and Faultlens",
    )
    for technique in techniques:
        peer_script = REPOSITORY_ROOT / "benchmarks/peers/sklearn_rank.py"
        peer_seconds, peer_top_one_count = measure_training(
            [sys.executable, peer_script, directory, technique]
        )
        native_seconds, top_one_count = measure_training(
            [*BENCH_COMMAND, "--", directory, technique]
        )
        chromium_seconds = measure_in_chromium(directory, technique)
        times = [
            peer_seconds,
            native_seconds,
            peer_seconds / native_seconds,
            chromium_seconds,
            peer_seconds / chromium_seconds,
        ]
        print_row(technique, *times, f"{peer_top_one_count}, {top_one_count}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or TECHNIQUES)
