"""Each importer at 5,000 and 50,000 rows, and the grid reader compared with pandas.

benchmarks/run readers
"""

import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import synthetic
from common import (
    FAULTLENS,
    REPOSITORY_ROOT,
    print_header,
    print_row,
    run_best_of,
    run_timed,
)

TESTS = [f"p.T::test{number}" for number in range(300)]
BASE_ROW_COUNT = 5_000
# For each mutant or line: its class, method, line, and the tests that kill or cover it.
Rows = list[tuple[str, str, int, list[int]]]


def join_lines(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def group_by_test(rows: Rows) -> list[set[int]]:
    covered: list[set[int]] = [set() for _ in TESTS]
    for index, (*_, tests) in enumerate(rows):
        for test in tests:
            covered[test].add(index)
    return covered


def group_by_class(rows: Rows) -> dict[str, Rows]:
    classes: dict[str, Rows] = {}
    for row in rows:
        classes.setdefault(row[0], []).append(row)
    return classes


def render_major(rows: Rows) -> dict[str, str]:
    log = (
        f"{index}:LVR:0:POS:p.{class_name}@{method}():{line}:0 |==> 1"
        for index, (class_name, method, line, _) in enumerate(rows)
    )
    kills = (f"{test},{index}" for index, row in enumerate(rows) for test in row[3])
    return {
        "mutants.log": join_lines(log),
        "killMap.csv": "TestNo,MutantNo\n" + join_lines(kills),
        "testMap.csv": "TestNo,TestName\n"
        + join_lines(f"{index},{name}" for index, name in enumerate(TESTS)),
    }


def render_pit(rows: Rows) -> dict[str, str]:
    mutations = (
        f"<mutation status='KILLED'><mutatedClass>p.{class_name}</mutatedClass><mutatedMethod>{method}</mutatedMethod>"
        f"<methodDescription>()V</methodDescription><lineNumber>{line}</lineNumber><killingTests>"
        f"{'|'.join(f'p.T.test{test}(p.T)' for test in tests)}</killingTests></mutation>"
        for class_name, method, line, tests in rows
    )
    return {"mutations.xml": f"<mutations>{join_lines(mutations)}</mutations>"}


def render_mutation_report(rows: Rows) -> dict[str, str]:
    def make_mutant(line: int, tests: list[int]) -> object:
        position = {"line": line, "column": 1}
        killers = [TESTS[test] for test in tests]
        return {
            "id": line,
            "status": "Killed",
            "killedBy": killers,
            "location": {"start": position, "end": position},
        }

    files = {
        name: {"mutants": [make_mutant(line, tests) for *_, line, tests in class_rows]}
        for name, class_rows in group_by_class(rows).items()
    }
    return {"report.json": json.dumps({"schemaVersion": "2", "files": files})}


def render_gzoltar(rows: Rows) -> dict[str, str]:
    matrix = (
        " ".join("01"[index in covered] for index in range(len(rows))) + " -"
        for covered in group_by_test(rows)
    )
    return {
        "spectra.csv": "name\n"
        + join_lines(f"p${class_name}#{method}():{line}" for class_name, method, line, _ in rows),
        "matrix.txt": join_lines(matrix),
        "tests.csv": "name,outcome,runtime,stacktrace\n"
        + join_lines(f"{name},FAIL,1," for name in TESTS),
    }


def render_tcm(rows: Rows) -> dict[str, str]:
    tests = join_lines(f"{name} PASSED" for name in TESTS)
    units = join_lines(f"{class_name}:{method}:{line}" for class_name, method, line, _ in rows)
    matrix = join_lines(
        " ".join(f"{index} 1" for index in covered) for covered in group_by_test(rows)
    )
    return {"all.tcm": f"#tests\n{tests}\n#uuts\n{units}\n#matrix\n{matrix}"}


def render_coverage_py(rows: Rows) -> dict[str, str]:
    def make_file_entry(class_rows: Rows) -> object:
        contexts = {
            line: [f"{TESTS[test]}|run" for test in tests] for *_, line, tests in class_rows
        }
        return {"executed_lines": list(contexts), "missing_lines": [], "contexts": contexts}

    return {
        "coverage.json": json.dumps(
            {
                "files": {
                    name: make_file_entry(class_rows)
                    for name, class_rows in group_by_class(rows).items()
                }
            }
        )
    }


def render_lcov(rows: Rows) -> dict[str, str]:
    records = (
        f"TN:{name}\nSF:{file}\n{join_lines(f'DA:{row[2]},1' for row in class_rows)}end_of_record"
        for name, covered in zip(TESTS, group_by_test(rows), strict=True)
        for file, class_rows in group_by_class([rows[index] for index in sorted(covered)]).items()
    )
    return {"all.info": join_lines(records)}


RENDERERS: dict[str, Callable[[Rows], dict[str, str]]] = {
    "major": render_major,
    "pit": render_pit,
    "report": render_mutation_report,
    "gzoltar": render_gzoltar,
    "tcm": render_tcm,
    "coverage_py": render_coverage_py,
    "lcov": render_lcov,
}


def write_inputs(work_directory: Path) -> None:
    for row_count in (BASE_ROW_COUNT, 10 * BASE_ROW_COUNT):
        draw_sample = random.Random(0).sample
        rows = [
            (
                f"C{index // 500}",
                f"m{index // 20}",
                index % 500 + 1,
                draw_sample(range(len(TESTS)), 20),
            )
            for index in range(row_count)
        ]
        for format_name, render in RENDERERS.items():
            directory = work_directory / f"{format_name}-{row_count}"
            directory.mkdir()
            for name, text in render(rows).items():
                (directory / name).write_text(text)


def measure_in_chromium(directory: Path) -> tuple[float, float]:
    """Seconds and peak MiB for the importer's worker to convert `directory` to a case."""
    # Imported late, because a child's peak memory starts from its parent's.
    import browser

    with browser.start_worker(directory, is_importer=True) as worker:
        return worker.send_request(
            "import", {"folder": browser.UPLOAD_DIRECTORY}
        ).seconds, worker.get_peak_megabytes()


def main(work_directory: Path) -> None:
    # Generate in a subprocess: a child's peak memory starts from its parent's.
    run_timed([sys.executable, __file__, work_directory])
    print_header("Reader", "Rows", "Native, s", "MB", "Chromium, s", "MB")
    directories = [
        work_directory / f"{format_name}-{row_count}"
        for format_name in RENDERERS
        for row_count in (BASE_ROW_COUNT, 10 * BASE_ROW_COUNT)
    ]
    options = ["--failing", TESTS[0], "--level", "line"]
    native_timings = [
        run_best_of(2, [FAULTLENS, "rank", directory, *options]) for directory in directories
    ]
    for directory, timing in zip(directories, native_timings, strict=True):
        print_row(
            *directory.name.split("-"),
            timing.seconds,
            timing.peak_megabytes,
            *measure_in_chromium(directory),
        )

    run_timed(
        [
            FAULTLENS,
            "export",
            synthetic.ensure_case("lang"),
            "--form",
            "grid",
            "--out",
            work_directory / "grid",
        ]
    )
    peer_command = [
        sys.executable,
        str(REPOSITORY_ROOT / "benchmarks/peers/pandas_read.py"),
        str(work_directory / "grid/kill-matrix.csv"),
    ]
    peer_seconds = min(run_timed([*peer_command, engine]).seconds for engine in ["c", "pyarrow"])
    faultlens_seconds = run_best_of(
        3, [FAULTLENS, "rank", work_directory / "grid", "--technique", "soft"]
    ).seconds
    print_header("Grid of Lang's size: pandas, s", "Native, s", "Ratio")
    print_row(peer_seconds, faultlens_seconds, peer_seconds / faultlens_seconds)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_inputs(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch_directory:
            main(Path(scratch_directory))
