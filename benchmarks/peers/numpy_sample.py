"""The sampling study of PM+(F) in vectorised NumPy: prints each setting's mean acc@1.

Like Faultlens, it takes all of a repeat's samples from one shuffle.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy_rank import load_case, read_table

RATES, PER_FUNCTION_COUNTS, REPEAT_COUNT = [0.1, 0.3, 0.5, 0.7], [5, 10, 15, 20], 20


def compute_ranks(
    weights: np.ndarray, classes: np.ndarray, has_function: np.ndarray, is_faulty: np.ndarray
) -> np.ndarray:
    """The fault's rank for each setting and repeat; infinite where it is not ranked."""
    mutant_count, class_count = len(weights), len(has_function)
    orders = np.random.default_rng(mutant_count).permuted(
        np.tile(np.arange(mutant_count), (REPEAT_COUNT, 1)), axis=1
    )
    grouped = np.take_along_axis(orders, np.argsort(classes[orders], axis=1, kind="stable"), axis=1)
    class_sizes = np.bincount(classes)
    index_in_class = np.arange(mutant_count) - np.repeat(
        np.cumsum(class_sizes) - class_sizes, class_sizes
    )
    samples = [orders[:, : max(1, round(rate * mutant_count))] for rate in RATES]
    samples += [grouped[:, index_in_class < count] for count in PER_FUNCTION_COUNTS]
    ranks = []
    for sample in samples:
        cells = (classes[sample] + class_count * np.arange(REPEAT_COUNT)[:, None]).ravel()
        scores = np.bincount(cells, weights[sample].ravel(), REPEAT_COUNT * class_count).reshape(
            REPEAT_COUNT, class_count
        )
        is_sampled = (
            np.bincount(cells, minlength=REPEAT_COUNT * class_count).reshape(
                REPEAT_COUNT, class_count
            )
            > 0
        )
        scores[~(is_sampled & has_function)] = -1
        best_faulty_score = scores[:, is_faulty].max(axis=1, initial=-1)
        ranks.append(
            np.where(
                best_faulty_score < 0, np.inf, (scores >= best_faulty_score[:, None]).sum(axis=1)
            )
        )
    return np.array(ranks)


def main(study: Path) -> None:
    results, sampling_seconds = [], 0.0
    for case in sorted(path.parent for path in study.glob("*/*/faults.csv*")):
        mutants, kills, failing = load_case(case)
        faults = read_table(case, "faults", ["file", "function"])
        start = time.perf_counter()
        classes, keys = pd.factorize(mutants["file"] + "\n" + mutants["function"])
        has_function = ~keys.str.endswith("\n")
        is_faulty = keys.isin(faults["file"] + "\n" + faults["function"])
        results.append(
            compute_ranks(kills @ failing, classes.astype(np.int16), has_function, is_faulty)
        )
        sampling_seconds += time.perf_counter() - start
    print(*(np.array(results) == 1).sum(axis=0).mean(axis=1))
    print(f"{sampling_seconds:.2f} s after loading", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
