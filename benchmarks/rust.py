"""Real crates: where their bugs rank, and the speed of the kill matrix against cargo-mutants.

    benchmarks/run rust bugs [CRATE]... [--plain COUNT]
    benchmarks/run rust speed [CRATE]... [--shards N]

Each bug is one function reverted to the previous release. `speed` needs cargo-mutants on
the PATH.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import registries
from cases import TECHNIQUES, compare_with_plain, get_function_rank, read_csv_rows
from common import FAULTLENS, print_header, print_row, run_timed


@dataclass
class Fixes:
    old_version: str
    new_version: str
    # Each faulty function's file and qualified name.
    functions: list[tuple[str, str]]
    sample: float = 1.0


FIXES = {
    "strsim": Fixes("0.9.2", "0.9.3", [("src/lib.rs", "generic_jaro")]),
    "semver": Fixes("1.0.0", "1.0.1", [("src/eval.rs", "matches_impl")]),
    # Nearly all of its 297 tests reach every mutant.
    "httparse": Fixes(
        "1.3.4", "1.3.5", [("src/iter.rs", "Bytes::next_8"), ("src/lib.rs", "parse_reason")], 0.25
    ),
    "diffy": Fixes("0.2.0", "0.2.1", [("src/merge/mod.rs", "output_result")]),
    "smallvec": Fixes("1.6.0", "1.6.1", [("src/lib.rs", "SmallVec::insert_many")]),
}
SPEED_SUBJECTS = {"strsim": "0.11.1", "semver": "1.0.26", "diffy": "0.2.1"}


def copy_release(crate: str, version: str, work_directory: Path) -> Path:
    """A copy of a release, with its dependencies downloaded."""
    project = work_directory / f"{crate}-{version}"
    shutil.copytree(registries.fetch_crate(crate, version), project)
    run_timed(["cargo", "fetch"], project)
    return project


def find_definition(text: str, function: str) -> str:
    """The text from `fn` to the first closing brace at the same indentation."""
    name = function.rsplit("::", maxsplit=1)[-1]
    match = re.search(rf"^( *)(pub )?fn {name}[<(].*?^\1}}", text, re.MULTILINE | re.DOTALL)
    if not match:
        raise SystemExit(f"cannot find the definition of function {function}")
    return match[0]


def locate_bugs(
    crate: str, work_directory: Path, plain_count: int, output_directory: Path | None
) -> None:
    fixes, case = FIXES[crate], work_directory / "case"
    old_release = copy_release(crate, fixes.old_version, work_directory)
    project = copy_release(crate, fixes.new_version, work_directory)
    command = [FAULTLENS, "mutate", str(project)]
    mutate_timing = run_timed([*command, "--out", case, "--sample", str(fixes.sample)])
    plain_summary = (
        compare_with_plain(command, case, fixes.sample, plain_count) if plain_count else ""
    )
    failed_before = {
        row["test"] for row in read_csv_rows(case / "kill-tests.csv") if row["outcome"] == "fail"
    }
    for file, function in fixes.functions:
        fixed_source = (project / file).read_text()
        faulty_definition = find_definition((old_release / file).read_text(), function)
        (project / file).write_text(
            fixed_source.replace(find_definition(fixed_source, function), faulty_definition)
        )
        locate_timing = run_timed([FAULTLENS, "locate", project, "--out", case])
        (project / file).write_text(fixed_source)
        if output_directory:
            shutil.copytree(case, output_directory / function, dirs_exist_ok=True)
        tests = read_csv_rows(case / "tests.csv")
        failing = {row["test"] for row in tests if row["outcome"] == "fail"} - failed_before
        print_row(
            f"{crate} `{function}`",
            len(read_csv_rows(case / "kill-matrix.csv")),
            f"{len(failing)} of {len(tests)}",
            mutate_timing.cpu_seconds,
            locate_timing.cpu_seconds,
            len(read_csv_rows(case / "features.csv")),
            *(get_function_rank(case, technique, function) for technique in TECHNIQUES),
            plain_summary,
        )


def compare_speed(crate: str, work_directory: Path, shard_count: int) -> None:
    """Compares `mutate` with cargo-mutants, which runs only one of `shard_count` shards.

    The peer's time is scaled to all mutants. Its start-up is timed separately and counted once.
    """
    project = copy_release(crate, SPEED_SUBJECTS[crate], work_directory)
    faultlens_timing = run_timed(
        [FAULTLENS, "mutate", project, "--jobs", "2", "--out", work_directory / "case"]
    )
    mutant_count = len(read_csv_rows(work_directory / "case/kill-matrix.csv"))

    peer_command = [
        "cargo",
        "mutants",
        "--jobs=2",
        f"--output={work_directory}",
        "--cargo-test-arg=--tests",
    ]
    peer_mutant_count = len(run_timed([*peer_command, "--list"], project).output.splitlines())

    def run_shard(total_shards: int) -> tuple[int, float, float]:
        shard_options = ["--sharding=round-robin", f"--shard=0/{total_shards}"]
        # cargo-mutants exits with 2 or 3 when mutants survive or time out.
        timing = run_timed(
            ["sh", "-c", '"$@"; test $? -le 3', "sh", *peer_command, *shard_options], project
        )
        tested_count = json.loads((work_directory / "mutants.out/outcomes.json").read_text())[
            "total_mutants"
        ]
        return tested_count, timing.seconds, timing.cpu_seconds

    tested_count, seconds, cpu_seconds = run_shard(shard_count)
    if tested_count < peer_mutant_count:
        startup_mutant_count, startup_seconds, startup_cpu_seconds = run_shard(
            (peer_mutant_count + 1) // 2
        )
        scale = (peer_mutant_count - startup_mutant_count) / (tested_count - startup_mutant_count)
        seconds = startup_seconds + scale * (seconds - startup_seconds)
        cpu_seconds = startup_cpu_seconds + scale * (cpu_seconds - startup_cpu_seconds)
    print_row(
        project.name,
        mutant_count,
        faultlens_timing.seconds,
        faultlens_timing.cpu_seconds,
        f"{peer_mutant_count} ({tested_count} run)",
        seconds,
        cpu_seconds,
        mutant_count / faultlens_timing.seconds / (peer_mutant_count / seconds),
        mutant_count / faultlens_timing.cpu_seconds / (peer_mutant_count / cpu_seconds),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["bugs", "speed"])
    parser.add_argument("crates", nargs="*")
    parser.add_argument("--plain", type=int, default=0, help="mutants to also run with --plain")
    parser.add_argument(
        "--shards", type=int, default=1, help="run only one in N of the peer's mutants"
    )
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the cases")
    arguments = parser.parse_args()
    # Printing backtraces would slow the peer's failing tests, and lints fail its old crates.
    os.environ.update(RUST_BACKTRACE="0", RUSTFLAGS="--cap-lints=allow")
    time_columns = ["Wall (s)", "CPU (s)"]
    if arguments.mode == "bugs":
        cost_columns = ["mutate (CPU s)", "locate (CPU s)"]
        print_header(
            "Bug", "Mutants", "Failing", *cost_columns, "Functions", *TECHNIQUES, "With --plain"
        )
    else:
        print_header(
            "Crate",
            "Mutants",
            *time_columns,
            "cargo-mutants",
            *time_columns,
            "× by wall",
            "× by CPU",
        )
    for crate in arguments.crates or (FIXES if arguments.mode == "bugs" else SPEED_SUBJECTS):
        with tempfile.TemporaryDirectory() as work_directory:
            if arguments.mode == "bugs":
                locate_bugs(crate, Path(work_directory), arguments.plain, arguments.keep)
            else:
                compare_speed(crate, Path(work_directory), arguments.shards)


if __name__ == "__main__":
    main()
