"""Ranking a large spectrum, compared with the flitsr package: `benchmarks/run spectrum`.

It also checks that the two tools' scores agree, and that they find the same leads.
"""

import csv
import math
import random
import sys
from pathlib import Path

from common import (
    CACHE_DIRECTORY,
    FAULTLENS,
    print_header,
    print_row,
    run_best_of,
    run_timed,
)

FLITSR = Path(sys.executable).with_name("flitsr")
# flitsr writes 2**48 for infinity, and gives its leads scores above 2**60.
INFINITY, LEAD_THRESHOLD = 2**48, 2**60
# Faultlens's technique ids, mapped to flitsr's metric names. flitsr's `m2` is omitted: it has ef
# where the usual definition has nf.
SAME_NAMES = (
    "ample anderberg dice dstar euclid goodman gp13 hamann hamming jaccard kulczynski1 "
    "kulczynski2 m1 ochiai ochiai2 sokal tarantula wong1 wong2 wong3 zoltar"
)
FORMULAS = {name: name for name in SAME_NAMES.split()} | {
    "er1b": "naish2",
    "rogers-tanimoto": "rogers_tanimoto",
    "russell-rao": "russell_rao",
    "simple-matching": "simpl_match",
    "sorensen-dice": "sorensen_dice",
}


def ensure_spectrum(function_count: int, test_count: int, seed: int) -> Path:
    """Generates a seeded spectrum with three faults once, as a case and as flitsr's TCM file."""
    directory = CACHE_DIRECTORY / f"spectrum-{function_count}-{test_count}-{seed}"
    if (directory / "spectrum.tcm").exists():
        return directory
    generator = random.Random(seed)
    rows: list[list[int]] = []
    for _ in range(function_count):
        caller_count = min(test_count, 1 + int(test_count * generator.lognormvariate(-3.5, 1.2)))
        callers = sorted(generator.sample(range(test_count), caller_count))
        # Five blocks of two lines, each covered by a subset of the function's tests.
        for probability in [1, *(generator.random() for _ in range(4))]:
            rows += [[test for test in callers if generator.random() < probability]] * 2
    faults = generator.sample([row for row in rows if 2 <= len(row) <= 12], 3)
    failing = {test for row in faults for test in row}
    directory.mkdir(parents=True, exist_ok=True)

    def write_lines(name: str, lines: list[str]) -> None:
        (directory / name).write_text("".join(line + "\n" for line in lines))

    names = [f"t{test}" for test in range(test_count)]
    write_lines(
        "coverage-tests.csv", ["id,test", *(f"{index},{name}" for index, name in enumerate(names))]
    )
    outcomes = [
        f"{name},{'fail' if index in failing else 'pass'}" for index, name in enumerate(names)
    ]
    write_lines("tests.csv", ["test,outcome", *outcomes])
    coverage_rows = (
        f"P,f{index // 10},{index + 1},{' '.join(map(str, row))}" for index, row in enumerate(rows)
    )
    write_lines("coverage.csv", ["file,function,line,covered_by", *coverage_rows])
    columns: list[list[str]] = [[] for _ in names]
    for index, row in enumerate(rows):
        for test in row:
            columns[test].append(f"{index} 1")
    tcm_outcomes = [
        f"{name} {'FAILED' if index in failing else 'PASSED'}" for index, name in enumerate(names)
    ]
    lines = [f"P:f{index // 10}:{index + 1}" for index in range(len(rows))]
    matrix = [" ".join(column) for column in columns]
    write_lines(
        "spectrum.tcm", ["#tests", *tcm_outcomes, "", "#uuts", *lines, "", "#matrix", *matrix]
    )
    return directory


def make_faultlens_command(case: Path, technique: str) -> list[str | Path]:
    return [FAULTLENS, "rank", case, "--technique", technique, "--level=line", "--format=csv"]


def make_flitsr_command(case: Path, metric: str, method: str = "--sbfl") -> list[str | Path]:
    return [FLITSR, case / "spectrum.tcm", method, "--metric", metric, "--csv"]


def parse_faultlens_scores(output: str) -> dict[int, float]:
    rows = csv.DictReader(output.splitlines())
    return {int(row["line"]): min(float(row["score"]), INFINITY) for row in rows}


def parse_flitsr_scores(output: str) -> dict[int, float]:
    rows = (line.rsplit(":", 1)[1].split(";") for line in output.splitlines()[1:])
    return {int(line): float(score) for line, score in rows}


def assert_equal_scores(output: str, peer_output: str, formula: str) -> None:
    scores, peer_scores = parse_faultlens_scores(output), parse_flitsr_scores(peer_output)
    assert scores.keys() == peer_scores.keys(), "the lines differ"
    assert all(math.isclose(scores[line], peer_scores[line], abs_tol=1e-12) for line in scores), (
        f"{formula} differs"
    )


def has_same_leads(case: Path) -> bool:
    scores = parse_faultlens_scores(run_timed(make_faultlens_command(case, "flitsr")).output)
    peer_scores = parse_flitsr_scores(
        run_timed(make_flitsr_command(case, "ochiai", "--flitsr")).output
    )
    return {line for line in scores if scores[line] > 1} == {
        line for line in peer_scores if peer_scores[line] > LEAD_THRESHOLD
    }


def compare_scores() -> None:
    small_case = ensure_spectrum(40, 100, 0)
    for formula, metric in FORMULAS.items():
        outputs = (
            run_timed(make_faultlens_command(small_case, formula)).output,
            run_timed(make_flitsr_command(small_case, metric)).output,
        )
        assert_equal_scores(*outputs, formula)
    print(f"All {len(FORMULAS)} formulas that both have give the same scores.")
    equal_count = sum(has_same_leads(ensure_spectrum(40, 100, seed)) for seed in range(20))
    print(f"FLITSR's leads are the same in {equal_count} of 20 spectra.\n")


def compare_times() -> None:
    large_case = ensure_spectrum(2_000, 1_000, 0)
    print_header("Technique", "flitsr, s", "Faultlens, s", "Ratio")
    for technique, method in [("ochiai", "--sbfl"), ("flitsr", "--flitsr")]:
        peer_timing = run_timed(make_flitsr_command(large_case, "ochiai", method))
        faultlens_timing = run_best_of(3, make_faultlens_command(large_case, technique))
        if technique == "ochiai":
            assert_equal_scores(faultlens_timing.output, peer_timing.output, technique)
        print_row(
            technique,
            peer_timing.seconds,
            faultlens_timing.seconds,
            peer_timing.seconds / faultlens_timing.seconds,
        )


if __name__ == "__main__":
    compare_scores()
    compare_times()
