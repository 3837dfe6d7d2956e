"""`combined`'s calibration, two faults at once, and coverage alone: `benchmarks/run combined STUDY`.

Each project is ranked by a model that `faultlens learn` trained on the other projects.
"""

import json
import math
import random
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from common import FAULTLENS, print_header, print_row, run_timed

BIN_UPPER_BOUNDS = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]


def read_case_table(case: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(next(case.glob(f"{name}*")), dtype=str, keep_default_na=False)


def rank_case(case: Path, *options: str | Path) -> list[dict[str, Any]]:
    command = [FAULTLENS, "rank", case, "--common-candidates", "--format=json", *options]
    return list(json.loads(run_timed(command).output))


def predict_probabilities(
    case: Path, model: Path, level: str = "function"
) -> list[tuple[float, bool]]:
    """Each element's predicted probability, and whether it is faulty."""
    columns = ["file", "function", "line"] if level == "line" else ["file", "function"]
    faulty = set(read_case_table(case, "faults.csv")[columns].itertuples(index=False, name=None))
    rows = rank_case(case, "--model", model, "--level", level)
    return [(row["score"], tuple(str(row[column]) for column in columns) in faulty) for row in rows]


def print_calibration(predictions: list[tuple[float, bool]]) -> None:
    print_header("Probability given", "Elements", "Mean probability, %", "Faulty, %")
    for low, high in pairwise([0.0, *BIN_UPPER_BOUNDS]):
        bin_predictions = [
            (probability, is_faulty)
            for probability, is_faulty in predictions
            if low < probability <= high
        ]
        means = (
            100 * sum(column) / len(bin_predictions)
            for column in zip(*bin_predictions, strict=True)
        )
        print_row(f"{low:.0%} to {high:.0%}", len(bin_predictions), *means)


def write_two_fault_case(case: Path, output_directory: Path) -> set[str]:
    """Writes a case whose faults are two mutants of `case`, removed from its kill matrix.

    The mutants are in different functions and have no killing test in common. Returns their
    functions, or an empty set if no such pair is found.
    """
    matrix = read_case_table(case, "kill-matrix.csv")
    tests = read_case_table(case, "kill-tests.csv")
    killers = [set(ids.split()) for ids in matrix.killed_by]
    killed_indices = [
        index for index, ids in enumerate(killers) if 0 < len(ids) <= 20 and matrix.function[index]
    ]
    generator = random.Random(f"{case.parent.name}/{case.name}")
    for _ in range(100 if len(killed_indices) > 1 else 0):
        first, second = generator.sample(killed_indices, 2)
        if (
            matrix.function[first] != matrix.function[second]
            and not killers[first] & killers[second]
        ):
            output_directory.mkdir(exist_ok=True)
            matrix.drop([first, second]).to_csv(output_directory / "kill-matrix.csv", index=False)
            tests.to_csv(output_directory / "kill-tests.csv", index=False)
            outcomes = [
                "fail" if test_id in killers[first] | killers[second] else "pass"
                for test_id in tests.id
            ]
            tests[["test"]].assign(outcome=outcomes).to_csv(
                output_directory / "tests.csv", index=False
            )
            return {matrix.function[first], matrix.function[second]}
    return set()


def get_worst_rank(rows: list[dict[str, Any]], functions: set[str]) -> float:
    ranks = {row["function"]: row["rank"] for row in reversed(rows)}
    return float(max(ranks.get(function, math.inf) for function in functions))


def evaluate_coverage_only(study: Path, output_directory: Path) -> str:
    """Compares `combined` with Ochiai on a copy of `study` that has only coverage evidence.

    That evidence is each function's Ochiai score and its length.
    """
    for features_path in study.glob("*/*/features.csv*"):
        case = features_path.parent
        case_copy = output_directory / case.relative_to(study)
        case_copy.mkdir(parents=True)
        for name in ["tests.csv", "faults.csv"]:
            read_case_table(case, name).to_csv(case_copy / name, index=False)
        function_features = read_case_table(case, "features.csv").drop_duplicates(
            ["file", "function"]
        )
        function_features[["file", "function", "ochiai", "loc"]].to_csv(
            case_copy / "features.csv", index=False
        )
        scores = function_features[["file", "function"]].assign(
            technique="ochiai", score=function_features.ochiai
        )
        scores.to_csv(case_copy / "scores.csv", index=False)
    techniques = "--technique=combined,supplied:ochiai"
    return run_timed(
        [FAULTLENS, "evaluate", output_directory, techniques, "--format=markdown"]
    ).output


def main(study: Path, scratch_directory: Path) -> None:
    projects = sorted(path for path in study.iterdir() if path.is_dir())
    model, two_fault_case = scratch_directory / "model.toml", scratch_directory / "pair"
    predictions: list[tuple[float, bool]] = []
    worst_ranks: dict[str, list[float]] = {"combined": [], "soft": []}
    for project in projects:
        other_projects = [other for other in projects if other != project]
        run_timed([FAULTLENS, "learn", *other_projects, "--out", model])
        for case in sorted(project.iterdir()):
            predictions += predict_probabilities(case, model)
            if functions := write_two_fault_case(case, two_fault_case):
                for technique, ranks in worst_ranks.items():
                    rows = rank_case(two_fault_case, "--technique", technique, "--model", model)
                    ranks.append(get_worst_rank(rows, functions))

    print_calibration(predictions)
    print()
    print_header("Technique", "Pairs", "Both in the first 2", "3", "5")
    for technique, ranks in worst_ranks.items():
        print_row(
            technique, len(ranks), *(sum(rank <= cutoff for rank in ranks) for cutoff in [2, 3, 5])
        )
    print("\n" + evaluate_coverage_only(study, scratch_directory / "coverage"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1]), Path(directory))
