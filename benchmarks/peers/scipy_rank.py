"""Loads a case with pandas and SciPy, and prints the first ten functions under `soft`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse


def read_table(case: Path, name: str, columns: list[str], engine: str = "c") -> pd.DataFrame:
    path = next(case.glob(f"{name}.csv*"))
    return pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False, engine=engine)


def load_case(case: Path, engine: str = "c") -> tuple[pd.DataFrame, sparse.csr_array, np.ndarray]:
    """Returns the mutants, the sparse kill matrix, and a 0/1 vector of the failing tests."""
    tests = read_table(case, "kill-tests", ["id", "test"])
    outcomes = read_table(case, "tests", ["test", "outcome"])
    mutants = read_table(case, "kill-matrix", ["file", "function", "killed_by"], engine)
    killer_lists = mutants.pop("killed_by").tolist()
    row_offsets = np.cumsum([0] + [text.count(" ") + 1 if text else 0 for text in killer_lists])
    killers = np.fromstring(" ".join(killer_lists), dtype=np.int32, sep=" ")[: row_offsets[-1]]
    test_ids = tests["id"].astype(int).to_numpy()
    kills = sparse.csr_array(
        (np.ones(len(killers), np.float32), killers, row_offsets),
        (len(killer_lists), test_ids.max() + 1),
    )
    failing = np.zeros(test_ids.max() + 1, np.float32)
    failing[test_ids[tests["test"].isin(outcomes["test"][outcomes["outcome"] == "fail"])]] = 1
    return mutants, kills, failing


def main(case: Path, engine: str) -> None:
    mutants, kills, failing = load_case(case, engine)
    failing_count, failing_kill_counts = float(failing.sum()), (kills @ failing).astype(float)
    mutants["score"] = (failing_kill_counts / failing_count) ** 4 / (
        1 + (np.diff(kills.indptr) - failing_kill_counts) / failing_count
    ) ** 2
    scores = mutants[mutants["function"] != ""].groupby(["file", "function"])["score"].sum()
    print(scores.nlargest(10).to_csv(), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
