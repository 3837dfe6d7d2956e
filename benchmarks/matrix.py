"""Loading and ranking a large kill matrix: `benchmarks/run matrix [SCALE]...`.

The peer uses pandas and SciPy.
"""

import csv
import math
import statistics
import sys
from pathlib import Path

import browser
import synthetic
from common import FAULTLENS, REPOSITORY_ROOT, print_header, print_row, run_best_of


def parse_top_ten_scores(output: str) -> list[float]:
    return [float(row["score"]) for row in csv.DictReader(output.splitlines())][:10]


def measure_in_chromium(case: Path) -> tuple[float, float, float]:
    """Seconds to the first ranking, peak MiB, and median milliseconds for a new failing set."""
    with (case / "kill-tests.csv").open() as file:
        tests = [row["test"] for row in csv.DictReader(file)]
    with browser.start_worker(case) as worker:
        first_seconds = worker.send_request("rows", browser.make_rows_request("soft")).seconds
        failing_sets = (tests[start : start + 1 + start % 5] for start in range(0, 21 * 97, 97))
        rerank_seconds = [
            worker.send_request("rows", browser.make_rows_request("soft", failing)).seconds
            for failing in failing_sets
        ]
        return first_seconds, worker.get_peak_megabytes(), 1000 * statistics.median(rerank_seconds)


def main(scales: list[int]) -> None:
    native_columns = ["Native, s", "Ratio", "MB"]
    chromium_columns = ["Chromium, s", "Ratio", "MB", "New set, ms"]
    print_header("Case", "File, MB", "pandas, s", *native_columns, *chromium_columns)
    for scale in scales:
        for name in ["math", "closure"]:
            case = synthetic.ensure_case(name, scale)
            script = REPOSITORY_ROOT / "benchmarks/peers/scipy_rank.py"
            peer_timings = [
                run_best_of(2, [sys.executable, script, case, engine])
                for engine in ["c", "pyarrow"]
            ]
            peer_timing = min(peer_timings, key=lambda timing: timing.seconds)
            options = ["--technique", "soft", "--format", "csv", "--top", "10"]
            faultlens_timing = run_best_of(4, [FAULTLENS, "rank", case, *options])
            score_pairs = zip(
                parse_top_ten_scores(faultlens_timing.output),
                parse_top_ten_scores(peer_timing.output),
                strict=True,
            )
            assert all(
                math.isclose(score, peer_score, abs_tol=1e-12) for score, peer_score in score_pairs
            ), "the rankings differ"
            file_megabytes = (case / "kill-matrix.csv").stat().st_size / 1e6
            seconds, megabytes, rerank_ms = min(measure_in_chromium(case) for _ in range(2))
            print_row(
                *(case.name, file_megabytes, peer_timing.seconds),
                *(
                    faultlens_timing.seconds,
                    peer_timing.seconds / faultlens_timing.seconds,
                    faultlens_timing.peak_megabytes,
                ),
                *(seconds, peer_timing.seconds / seconds, megabytes, rerank_ms),
            )


if __name__ == "__main__":
    main([int(scale) for scale in sys.argv[1:]] or [1, 10])
