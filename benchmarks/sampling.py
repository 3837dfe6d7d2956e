"""The whole sampling study, compared with NumPy: `benchmarks/run sampling STUDY`."""

import csv
import shutil
import sys
import tempfile
from pathlib import Path

import browser
from common import FAULTLENS, REPOSITORY_ROOT, print_header, print_row, run_best_of


def main(study: Path) -> None:
    peer_timing = run_best_of(
        2, [sys.executable, REPOSITORY_ROOT / "benchmarks/peers/numpy_sample.py", study]
    )
    faultlens_timing = run_best_of(5, [FAULTLENS, "sample", study, "--format", "csv"])
    totals = [
        row
        for row in csv.DictReader(faultlens_timing.output.splitlines())
        if row["project"] == "Total"
    ]
    for row, peer_accuracy in zip(totals, peer_timing.output.split(), strict=False):
        # Four standard errors of the difference between two independent means of 20 repeats.
        margin = 4 * float(row["acc@1_sd"]) * (2 / 20) ** 0.5
        assert abs(float(row["acc@1"]) - float(peer_accuracy)) <= margin, (
            f"acc@1 differs: {row} and {peer_accuracy}"
        )
    with browser.start_worker(study) as worker:
        response = worker.send_request("panel-blocks", "#/sampling")
    assert any("Charts" in block for block in response.body), response.body
    print_header("NumPy, s", "Native, s", "Ratio", "Chromium, s", "Ratio")
    times = (faultlens_timing.seconds, response.seconds)
    print_row(
        peer_timing.seconds,
        *(cell for seconds in times for cell in (seconds, peer_timing.seconds / seconds)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work_directory:
        # The peer reads no features, so neither side gets them.
        ignore = shutil.ignore_patterns("features.csv*")
        main(shutil.copytree(sys.argv[1], Path(work_directory, "study"), ignore=ignore))
