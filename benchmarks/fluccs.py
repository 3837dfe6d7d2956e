"""Ten-fold GPAmed over a study, natively and in Chromium: `benchmarks/run fluccs STUDY`."""

import csv
import sys
from pathlib import Path

import browser
from common import FAULTLENS, print_header, print_row, run_timed


def main(study: Path) -> None:
    native = run_timed([FAULTLENS, "evaluate", study, "--technique=fluccs", "--format=csv"])
    total = list(csv.DictReader(native.output.splitlines()))[-1]
    with browser.start_worker(study) as worker:
        # The first request reads the study, so that the second times only FLUCCS.
        reading = worker.send_request("panel-blocks", "#/scatter?x=soft&y=em-f&candidates=own")
        training = worker.send_request("panel-blocks", "#/scatter?x=soft&y=fluccs&candidates=own")
    assert "FLUCCS" in str(training.body), "the view shows no FLUCCS ranks"
    print_header("Faults", "acc@1", "Native, s", "Chromium: reading, s", "Chromium: GPAmed, s")
    print_row(total["faults"], total["acc@1"], native.seconds, reading.seconds, training.seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
