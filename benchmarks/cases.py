"""Reading the cases that the runner writes, for the benchmarks of each language."""

import csv
import io
import subprocess
from collections.abc import Sequence
from pathlib import Path

from common import FAULTLENS, run_timed

TECHNIQUES = ["ochiai", "flex-ochiai", "pm-add-f", "em-fp", "soft", "combined"]


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def get_function_rank(
    case: Path, technique: str, function: str, file: str = "", *options: str
) -> str:
    command = [FAULTLENS, "rank", str(case), "--technique", technique, "--format=csv", *options]
    ranking = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    function_rows = (
        row for row in csv.DictReader(io.StringIO(ranking)) if row["function"] == function
    )
    matching_rows = (row for row in function_rows if file in ("", row["file"]))
    return next((row["rank"] for row in matching_rows), "none")


def compare_with_plain(
    mutate_command: Sequence[str], case: Path, sample_rate: float, mutant_count: int
) -> str:
    """Runs about `mutant_count` mutants with `--plain`, and compares their rows with `case`'s.

    Returns a summary of the seconds per mutant and the number of equal rows. `mutate_command` is
    the command that made `case` at `sample_rate`, without `--out` and `--sample`.
    """
    instrumented_rows = {row["mutant"]: row for row in read_csv_rows(case / "kill-matrix.csv")}
    plain_case = case.with_name("plain")
    command = [
        *mutate_command,
        "--sample",
        str(min(1.0, sample_rate * mutant_count / len(instrumented_rows))),
    ]
    setup_seconds = run_timed([*command, "--out", case.with_name("set-up")]).seconds
    seconds = run_timed([*command, "--out", plain_case, "--plain"]).seconds
    plain_rows = read_csv_rows(plain_case / "kill-matrix.csv")

    def get_killers(row: dict[str, str]) -> list[str]:
        return [test.rstrip("ct") for test in row["killed_by"].split()]

    differing_rows = [
        row
        for row in plain_rows
        if row.get("unknown") or get_killers(row) != get_killers(instrumented_rows[row["mutant"]])
    ]
    for row in differing_rows:
        print("differs:", row, "against", instrumented_rows[row["mutant"]]["killed_by"])
    seconds_per_mutant = (seconds - setup_seconds) / len(plain_rows)
    equal_count = len(plain_rows) - len(differing_rows)
    return f"{seconds_per_mutant:.2f} s per mutant; {equal_count} of {len(plain_rows)} rows equal"
