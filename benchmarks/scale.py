"""The runner at scale: `benchmarks/run scale refresh|flex|jobs|shards [PROJECT]...`, or `… kills [LANGUAGE]...`.

The projects are those of the study of real regressions, and the changes are their real fixes.
"""

import csv
import filecmp
import io
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import (
    FAULTLENS,
    REPOSITORY_ROOT,
    Timing,
    print_header,
    print_row,
    run_timed,
)
from study.checkouts import ensure_checkout, find_failing_tests, prepare_environment
from study.measure import select_patches
from study.projects import Project, load_projects

MAX_FIX_COUNT = 5
SHARD_COUNT = 8
KILL_COUNT = 50


def copy_checkout(project: Project, work_directory: Path) -> Path:
    return shutil.copytree(ensure_checkout(project), work_directory / project.name, symlinks=True)


def run_mutate(directory: Path, output_directory: Path, *options: str) -> Timing:
    return run_timed([FAULTLENS, "mutate", directory, "--out", output_directory, *options])


def apply_patch(patch: Path, directory: Path, *options: str) -> None:
    run_timed(["git", "apply", *options, patch], directory)


def are_directories_equal(left: Path, right: Path) -> bool:
    comparison = filecmp.dircmp(left, right)
    unequal = filecmp.cmpfiles(left, right, comparison.common_files, shallow=False)[1:]
    is_same = not (comparison.left_only or comparison.right_only or any(unequal))
    return is_same and all(
        are_directories_equal(left / name, right / name) for name in comparison.common_dirs
    )


def sample_fixes(project: Project) -> list[Path]:
    fixes = select_patches(project)
    return random.Random(0).sample(fixes, min(MAX_FIX_COUNT, len(fixes)))


def measure_refresh(project: Project, work_directory: Path) -> list[object]:
    """For each sampled fix, times the refresh of a matrix that was made without that fix."""
    directory, full_case = copy_checkout(project, work_directory), work_directory / "full"
    seconds, times, equal_count = run_mutate(directory, full_case).seconds, [], 0
    for patch in sample_fixes(project):
        case = work_directory / patch.stem
        case.mkdir()
        shutil.copy(full_case / ".journal", case)
        apply_patch(patch, directory, "--reverse")
        run_mutate(directory, case)
        apply_patch(patch, directory)
        times.append(run_mutate(directory, case).seconds)
        equal_count += are_directories_equal(case, full_case)
    formatted_times = ", ".join(f"{duration:.1f}" for duration in sorted(times))
    return [
        seconds,
        formatted_times,
        statistics.median(times) / seconds,
        f"{equal_count} of {len(times)}",
    ]


def measure_flex(project: Project, work_directory: Path) -> list[object]:
    """Compares FLEX's time with that of the paper's number of whole runs of the test suite.

    A whole run is timed with the project's own test command.
    """
    directory = copy_checkout(project, work_directory)
    flex_seconds = 0.0
    suite_run_count = 0.0
    equal_count = 0
    find_failing_tests(project, directory)
    start = time.perf_counter()
    find_failing_tests(project, directory)
    suite_seconds = time.perf_counter() - start
    fixes = sample_fixes(project)
    for patch in fixes:
        case = work_directory / patch.stem / project.name / "fault"
        record_all_case = work_directory / "every"
        apply_patch(patch, directory, "--reverse")
        locate_command = [FAULTLENS, "locate", str(directory), "--jobs=1", "--out"]
        flex_seconds += (
            run_timed([*locate_command, case]).seconds
            - run_timed([*locate_command, record_all_case, "--no-flex"]).seconds
        )
        run_timed([*locate_command, record_all_case, "--record-all"])
        apply_patch(patch, directory)
        overhead_timing = run_timed(
            [FAULTLENS, "evaluate", case.parents[1], "--table=overhead", "--format=csv"]
        )
        suite_run_count += (
            float(next(csv.DictReader(io.StringIO(overhead_timing.output)))["paper_overhead"]) - 1
        )
        rank_command = [
            FAULTLENS,
            "rank",
            "--technique=flex-ochiai",
            "--level=line",
            "--format=csv",
        ]
        equal_count += (
            run_timed([*rank_command, case]).output
            == run_timed([*rank_command, record_all_case]).output
        )
    return [
        suite_run_count,
        suite_run_count * suite_seconds,
        flex_seconds,
        suite_run_count * suite_seconds / flex_seconds,
        f"{equal_count} of {len(fixes)}",
    ]


def measure_jobs(project: Project, work_directory: Path) -> list[object]:
    one_job_seconds, two_job_seconds = (
        run_mutate(
            ensure_checkout(project), work_directory / job_count, "--jobs", job_count
        ).seconds
        for job_count in "12"
    )
    return [
        one_job_seconds,
        two_job_seconds,
        one_job_seconds / two_job_seconds,
        are_directories_equal(work_directory / "1", work_directory / "2"),
    ]


def measure_shards(project: Project, work_directory: Path) -> list[object]:
    cases = {
        f"{index}/{SHARD_COUNT}": work_directory / str(index) for index in range(1, SHARD_COUNT + 1)
    }
    times = [
        run_mutate(ensure_checkout(project), case, "--shard", shard).seconds
        for shard, case in cases.items()
    ]
    return [statistics.mean(times), max(times), max(times) / statistics.mean(times)]


def find_processes_using(directory: Path) -> list[Path]:
    """The /proc entries of the processes whose environment contains `directory`."""

    def has_directory_in_environment(process: Path) -> bool:
        try:
            return bytes(directory) in (process / "environ").read_bytes()
        except OSError:
            return False

    return [
        process for process in Path("/proc").glob("[0-9]*") if has_directory_in_environment(process)
    ]


def check_resume_after_kill(work_directory: Path, requested_languages: tuple[str, ...]) -> None:
    print_header("Language", "Killed", "Resumed to the same files", "Tree unchanged", "No process")
    languages, generator = ["c", "python", "rust", "java"], random.Random(0)
    for language_index, language in enumerate(languages):
        if requested_languages and language not in requested_languages:
            continue
        original = REPOSITORY_ROOT / "tests/fixtures" / language / "basic"
        scratch_directory = work_directory / f"{language}-tmp"
        directory = shutil.copytree(original, work_directory / language)
        uninterrupted_case = work_directory / "whole"
        case = work_directory / "case"
        scratch_directory.mkdir()
        shutil.rmtree(uninterrupted_case, ignore_errors=True)
        seconds = run_mutate(directory, uninterrupted_case).seconds
        results: list[tuple[bool, ...]] = []
        while len(results) < len(range(language_index, KILL_COUNT, len(languages))):
            shutil.rmtree(case, ignore_errors=True)
            process = subprocess.Popen(
                [FAULTLENS, "mutate", directory, "--out", case],
                stderr=subprocess.DEVNULL,
                env=os.environ | {"TMPDIR": str(scratch_directory)},
            )
            start = time.perf_counter()
            try:
                # Bias the kill towards the end of the run, since files are written only then.
                process.wait(seconds * generator.random() ** 0.4)
                seconds = time.perf_counter() - start
            except subprocess.TimeoutExpired:
                process.kill()
            if process.wait() < 0:
                run_mutate(directory, case)
                is_clean = not find_processes_using(scratch_directory)
                results.append(
                    (
                        are_directories_equal(case, uninterrupted_case),
                        are_directories_equal(directory, original),
                        is_clean,
                    )
                )
        print_row(language, len(results), *map(sum, zip(*results, strict=True)))


BENCHMARKS: dict[str, tuple[Callable[[Project, Path], list[object]], list[str]]] = {
    "refresh": (measure_refresh, ["Full, s", "Refreshed, s", "Median fraction", "Equal"]),
    "flex": (measure_flex, ["The paper's runs", "Seconds", "FLEX, s", "Ratio", "Same ranking"]),
    "jobs": (measure_jobs, ["One job, s", "Two, s", "Ratio", "Equal"]),
    "shards": (measure_shards, ["Mean, s", "Slowest, s", "Ratio"]),
}


def main(name: str, *requested_names: str) -> None:
    os.environ.update(prepare_environment())
    if name == "kills":
        with tempfile.TemporaryDirectory() as work_directory:
            return check_resume_after_kill(Path(work_directory), requested_names)
    measure, columns = BENCHMARKS[name]
    print_header("Project", *columns)
    for project in (project for project in load_projects() if project.name in requested_names):
        with tempfile.TemporaryDirectory() as work_directory:
            print_row(project.name, *measure(project, Path(work_directory)))


if __name__ == "__main__":
    main(*sys.argv[1:])
