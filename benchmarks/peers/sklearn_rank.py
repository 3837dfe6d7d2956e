"""SIMFL's learned models in scikit-learn: `sklearn_rank.py CASE|STUDY TECHNIQUE`.

Prints the seconds spent training and predicting, and how many faults rank first. The input is
sparse float32, and all cores are used: by fault in a study, and within the one fit otherwise.
"""

import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import sparse
from scipy_rank import load_case, read_table
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits


@dataclass
class Problem:
    kills: sparse.csr_array
    classes: np.ndarray
    failing_vector: np.ndarray
    is_faulty: np.ndarray


def read_problem(case: Path, technique: str) -> Problem:
    mutants, kills, failing = load_case(case)
    faults = read_table(case, "faults", ["file", "function"])
    has_function = (mutants["function"] != "").to_numpy()
    classes, keys = pd.factorize((mutants["file"] + "\n" + mutants["function"])[has_function])
    is_faulty = keys.isin(faults["file"] + "\n" + faults["function"])
    test_ids = read_table(case, "kill-tests", ["id"])["id"].astype(int).to_numpy()
    columns = test_ids if technique.endswith("-fp") else np.flatnonzero(failing)
    kills = kills[has_function][:, columns]
    kills.indices, kills.indptr = (
        kills.indices.astype(np.int32),
        kills.indptr.astype(np.int32),
    )
    return Problem(kills, classes, failing[None, columns], is_faulty)


def is_fault_ranked_first(problem: Problem, technique: str, job_count: int) -> bool:
    warnings.simplefilter("ignore", ConvergenceWarning)
    if len(problem.is_faulty) == 1 or not problem.failing_vector.any():
        return bool(problem.failing_vector.any() and problem.is_faulty[0])
    if technique.startswith("lr"):
        # The dual form has the same optimum, and is faster for a wide matrix.
        mutant_count, test_count = problem.kills.shape
        binary_classifier = LogisticRegression(solver="liblinear", dual=mutant_count < test_count)
        model = OneVsRestClassifier(binary_classifier, n_jobs=job_count)
    else:
        model = MLPClassifier((50,), learning_rate_init=0.01, max_iter=50, random_state=0)
    scores = model.fit(problem.kills, problem.classes).predict_proba(problem.failing_vector)[0]
    return bool((scores >= scores[problem.is_faulty].max(initial=-1)).sum() == 1)


def main(path: Path, technique: str) -> None:
    cases = sorted(file.parent for file in path.glob("**/faults.csv*"))
    problems = [read_problem(case, technique) for case in cases]
    with Parallel(n_jobs=-1, batch_size=1) as parallel:
        # Start the workers, and have them import scikit-learn, before timing starts.
        parallel(delayed(repr)(MLPClassifier()) for _ in range(8))
        problems.sort(key=lambda problem: -problem.kills.nnz)
        runs = []
        # A single MLP's matrix products are so small that a second BLAS thread may be slower.
        for thread_count in [1, None] if len(problems) == 1 and "mlp" in technique else [1]:
            with threadpool_limits(thread_count):
                start = time.perf_counter()
                if len(problems) == 1:
                    are_first = [is_fault_ranked_first(problems[0], technique, -1)]
                else:
                    are_first = parallel(
                        delayed(is_fault_ranked_first)(problem, technique, 1)
                        for problem in problems
                    )
                runs.append((time.perf_counter() - start, sum(are_first)))
    print(*min(runs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
