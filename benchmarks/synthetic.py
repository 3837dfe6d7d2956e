"""Seeded cases at the sizes of the SIMFL paper's subjects: `benchmarks/run synthetic math 10`.

Kills have the structure of real ones. A function is reached by a cluster of tests, few for most
functions and many for some; each mutant survives, duplicates a row, or is killed by a subset of
that cluster.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import CACHE_DIRECTORY


@dataclass
class Shape:
    mutant_count: int
    test_count: int
    function_count: int
    # About the mean number of kills for each mutant, as in Major's matrices of that project.
    mean_kill_count: float


SHAPES = {
    "lang": Shape(21_178, 2_245, 1_527, 8),
    "math": Shape(79_428, 3_602, 2_713, 14),
    "closure": Shape(58_515, 7_927, 5_038, 123),
}
SURVIVAL_RATE, DUPLICATE_RATE = 0.3, 0.3


def ensure_case(name: str, scale: int = 1) -> Path:
    """Generates once the case of shape `name`, with `scale` times its mutants and functions."""
    directory = CACHE_DIRECTORY / f"{name}-x{scale}"
    if not (directory / "faults.csv").exists():
        # Generate in a subprocess: a child's peak memory starts from its parent's.
        subprocess.run(
            [sys.executable, __file__, name, str(scale)], check=True, stdout=subprocess.DEVNULL
        )
    return directory


def write_case(directory: Path, shape: Shape, scale: int) -> None:
    import numpy as np

    generator = np.random.default_rng(0)
    function_count = shape.function_count * scale
    weights = generator.lognormal(0, 1.1, function_count)
    mutant_counts = 1 + generator.multinomial(
        shape.mutant_count * scale - function_count, weights / weights.sum()
    )
    cluster_sizes = generator.lognormal(0, 1.3, function_count)
    cluster_sizes *= (
        shape.mean_kill_count
        / (0.55 * (1 - SURVIVAL_RATE))
        / np.average(cluster_sizes, weights=mutant_counts)
    )
    test_ids = np.array([str(test + 1) for test in range(shape.test_count)], dtype=object)
    faulty_location, failing, mutant_id = "", [], 0
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / "kill-matrix.csv", "w") as matrix_file:
        matrix_file.write("mutant,file,function,line,operator,original,replacement,killed_by\n")
        for function, mutant_count in enumerate(mutant_counts):
            cluster_size = int(np.clip(cluster_sizes[function] + 1, 1, shape.test_count))
            offsets = generator.choice(
                min(shape.test_count, 3 * cluster_size + 10), cluster_size, replace=False
            )
            cluster = np.sort((offsets + generator.integers(shape.test_count)) % shape.test_count)
            location = f"org/example/module{function // 300}/Class{function // 15}.java,"
            location += f'"Class{function // 15}.method{function}(int,String)"'
            rows: list[str] = []
            for index, draw in enumerate(generator.random(mutant_count)):
                if draw < SURVIVAL_RATE:
                    row = ""
                elif draw < SURVIVAL_RATE + DUPLICATE_RATE and rows:
                    row = rows[generator.integers(len(rows))]
                else:
                    row = " ".join(
                        test_ids[
                            cluster[generator.random(cluster_size) < generator.uniform(0.1, 1)]
                        ]
                    )
                    rows.append(row)
                mutant_id += 1
                matrix_file.write(
                    f"{mutant_id},{location},{function % 15 * 400 + index // 4 + 1},ROR,a < b,a <= b,{row}\n"
                )
            if (
                function >= function_count // 2
                and not faulty_location
                and rows
                and 2 <= len(rows[0].split()) <= 8
            ):
                faulty_location, failing = location, rows[0].split()
    names = {
        test_id: f"org.example.Class{int(test_id) // 20}Test::test{test_id}" for test_id in test_ids
    }
    outcomes = (
        f"{name},{'fail' if test_id in failing else 'pass'}\n" for test_id, name in names.items()
    )
    (directory / "kill-tests.csv").write_text(
        "id,test\n" + "".join(f"{test_id},{name}\n" for test_id, name in names.items())
    )
    (directory / "tests.csv").write_text("test,outcome\n" + "".join(outcomes))
    (directory / "faults.csv").write_text(f"file,function\n{faulty_location}\n")


if __name__ == "__main__":
    output_directory = CACHE_DIRECTORY / f"{sys.argv[1]}-x{sys.argv[2]}"
    write_case(output_directory, SHAPES[sys.argv[1]], int(sys.argv[2]))
    print(output_directory)
