"""Real bugs in C programs: the size and cost of the kill matrix, and where the fault ranks.

    benchmarks/run c [cjson] [gzip] [--sample RATE] [--plain COUNT]

Each bug is one fix reverted in a release. Sources come from Debian, through the machine's own
mirror, so this needs apt-get and dpkg-source.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cases import TECHNIQUES, compare_with_plain, get_function_rank, read_csv_rows
from common import FAULTLENS, print_header, print_row, run_timed
from registries import fetch_debian_source


def revert_cjson_fix(project: Path) -> None:
    """Reverts the allocation of the number buffer, and keeps the tests that came with it."""
    patch = project / "debian/patches/0001-allocate-memory-for-the-temporary-buffer.patch"
    run_timed(["git", "apply", "--reverse", "--include=cJSON.c", patch], project)


def revert_gzip_fix(project: Path) -> None:
    shutil.copyfile(
        fetch_debian_source("gzip", "1.12-1", False) / "inflate.c", project / "inflate.c"
    )


@dataclass
class Bug:
    package: str
    version: str
    is_patched: bool
    revert_fix: Callable[[Path], None]
    function: str
    options: list[str]
    sample: float


BUGS = {
    "cjson": Bug("cjson", "1.7.15-1+deb12u4", True, revert_cjson_fix, "parse_number", [], 1.0),
    # list-big compresses 4 GB, and would take far longer than all the other tests together.
    "gzip": Bug(
        "gzip",
        "1.13-1+deb13u1",
        False,
        revert_gzip_fix,
        "inflate_codes",
        ["--skip-tests", "tests/list-big"],
        0.02,
    ),
}


def measure_bug(bug: Bug, work_directory: Path, plain_count: int) -> None:
    project, case = work_directory / bug.package, work_directory / "case"
    shutil.copytree(
        fetch_debian_source(bug.package, bug.version, bug.is_patched), project, symlinks=True
    )
    common_arguments = [str(project), "--out", str(case), *bug.options]
    mutate_timing = run_timed([FAULTLENS, "mutate", *common_arguments, "--sample", str(bug.sample)])
    command = [FAULTLENS, "mutate", str(project), *bug.options]
    plain_summary = (
        compare_with_plain(command, case, bug.sample, plain_count) if plain_count else ""
    )
    bug.revert_fix(project)
    locate_timing = run_timed([FAULTLENS, "locate", *common_arguments])
    outcomes = [row["outcome"] for row in read_csv_rows(case / "tests.csv")]
    print_row(
        bug.package,
        len(read_csv_rows(case / "kill-matrix.csv")),
        bug.sample,
        f"{outcomes.count('fail')} of {len(outcomes) - outcomes.count('skip')}",
        mutate_timing.seconds,
        locate_timing.seconds,
        len(read_csv_rows(case / "features.csv")),
        *(get_function_rank(case, technique, bug.function) for technique in TECHNIQUES),
        plain_summary,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", default=list(BUGS))
    parser.add_argument(
        "--sample", type=float, help="the fraction of mutants to run, for every program"
    )
    parser.add_argument("--plain", type=int, default=0, help="mutants to also run with --plain")
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the cases")
    arguments = parser.parse_args()
    columns = ["Program", "Mutants", "Sample", "Failing", "mutate (s)", "locate (s)", "Functions"]
    print_header(*columns, *TECHNIQUES, "With --plain")
    for name in arguments.bugs:
        bug = BUGS[name]
        bug.sample = arguments.sample or bug.sample
        with tempfile.TemporaryDirectory() as work_directory:
            measure_bug(bug, Path(work_directory), arguments.plain)
            if arguments.keep:
                shutil.copytree(
                    Path(work_directory, "case"), arguments.keep / name, dirs_exist_ok=True
                )


if __name__ == "__main__":
    main()
