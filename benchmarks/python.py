"""Real Python packages: where their bugs rank, and the kill matrix's speed against other tools.

    benchmarks/run python bugs [PACKAGE]... [--plain COUNT] [--fauxpy]
    benchmarks/run python speed [PACKAGE]...

Each bug is one definition reverted to the previous release.
"""

import argparse
import ast
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cases import TECHNIQUES, compare_with_plain, get_function_rank, read_csv_rows
from common import (
    CACHE_DIRECTORY,
    FAULTLENS,
    Timing,
    print_header,
    print_row,
    run_timed,
)
from registries import fetch_sdist

# The versions before and after the fixes, and the package's directory or file.
FIXES = {
    "semver": ("2.10.1", "2.10.2", "semver.py"),
    "cachetools": ("4.1.0", "4.1.1", "cachetools"),
    "sqlparse": ("0.4.2", "0.4.3", "sqlparse"),
}
# Most of sqlparse's mutants are in module-level tables, and each costs a run of every test.
SAMPLE_RATES = {"sqlparse": 0.1}
SPEED_SUBJECTS = {
    "cachetools": ("5.5.2", "src/cachetools"),
    "semver": ("3.0.4", "src/semver"),
    "boltons": ("24.1.0", "boltons/setutils.py"),
}
TOOL_REQUIREMENTS = ["pytest==9.2.0", "pytest-cov", "mutmut==3.10.0", "fest-mutate==0.1.3"]
FAUXPY_REQUIREMENTS = ["fauxpy==0.7.0"]
# FauxPy is stopped after this many times as long as `locate` took.
FAUXPY_TIMEOUT_FACTOR = 22


def ensure_virtualenv(name: str, packages: list[str]) -> Path:
    directory = CACHE_DIRECTORY / name
    if not directory.exists():
        run_timed([sys.executable, "-m", "venv", directory])
        run_timed([directory / "bin/pip", "install", *packages])
    return directory


def copy_release(package: str, version: str, work_directory: Path) -> Path:
    return shutil.copytree(
        fetch_sdist(package, version), work_directory / f"{package}-{version}", dirs_exist_ok=True
    )


def iter_definitions(text: str, node: ast.AST, scope: str = "") -> Iterator[tuple[str, str, str]]:
    """Yields (key, function name, source) for each function and module-level assignment."""
    assigned_names: list[str] = []
    for child in ast.iter_child_nodes(node):
        source = isinstance(child, ast.stmt) and ast.get_source_segment(text, child) or ""
        if isinstance(child, ast.ClassDef):
            yield from iter_definitions(text, child, f"{scope}{child.name}.")
        elif isinstance(child, ast.FunctionDef):
            # A property's getter and setter share a name.
            decorators = "".join(
                f" @{ast.unparse(decorator)}" for decorator in child.decorator_list
            )
            yield scope + child.name + decorators, scope + child.name, source
        elif isinstance(child, ast.Assign):
            name = ast.unparse(child.targets[0])
            yield scope + name + "'" * assigned_names.count(name), "<module>", source
            assigned_names.append(name)


def iter_reverted_sources(
    old_release: Path, new_release: Path, package: str
) -> Iterator[tuple[str, str, str, str]]:
    """Yields (file, key, function name, file's text) for each definition that can be reverted."""
    for path in (
        [new_release / package]
        if package.endswith(".py")
        else sorted(new_release.glob(f"{package}/**/*.py"))
    ):
        file = str(path.relative_to(new_release))
        fixed_source = path.read_text()
        old_source = (old_release / file).read_text() if (old_release / file).exists() else ""
        old_definitions = {
            key: text for key, _, text in iter_definitions(old_source, ast.parse(old_source))
        }
        for key, function, text in iter_definitions(fixed_source, ast.parse(fixed_source)):
            if (
                old_definitions.get(key, text) != text
                and fixed_source.count(text) == 1
                and not key.endswith("version__")
            ):
                yield file, key, function, fixed_source.replace(text, old_definitions[key])


def locate_bugs(name: str, work_directory: Path, plain_count: int, with_fauxpy: bool) -> None:
    (old_version, new_version, package), case = FIXES[name], work_directory / "case"
    project = copy_release(name, new_version, work_directory)
    command = [FAULTLENS, "mutate", str(project)]
    sample_rate = SAMPLE_RATES.get(name, 1.0)
    mutate_timing = run_timed([*command, "--out", case, "--sample", str(sample_rate)])
    failed_before = {
        row["test"] for row in read_csv_rows(case / "kill-tests.csv") if row["outcome"] == "fail"
    }
    for file, key, function, faulty_source in iter_reverted_sources(
        copy_release(name, old_version, work_directory), project, package
    ):
        fixed_source = (project / file).read_text()
        (project / file).write_text(faulty_source)
        (case / "tests.csv").unlink(missing_ok=True)
        # `locate` exits with an error when no test fails. The tests then do not detect this change,
        # so it is skipped.
        locate_timing = run_timed(
            ["sh", "-c", '"$@" || true', "sh", FAULTLENS, "locate", project, "--out", case]
        )
        tests = read_csv_rows(case / "tests.csv") if (case / "tests.csv").exists() else []
        if failing := {row["test"] for row in tests if row["outcome"] == "fail"} - failed_before:
            ranks = [get_function_rank(case, technique, function, file) for technique in TECHNIQUES]
            ranks.append(get_function_rank(case, "combined", function, file, "--without=changes"))
            mutant_count = len(read_csv_rows(case / "kill-matrix.csv"))
            failing_summary = f"{len(failing)} of {len(tests)}"
            ratio = (
                compare_with_fauxpy(project, package, locate_timing.seconds) if with_fauxpy else ""
            )
            with_fauxpy = False
            times = (mutate_timing.seconds, locate_timing.seconds, ratio)
            print_row(f"{name} `{key}`", mutant_count, failing_summary, *times, *ranks)
        (project / file).write_text(fixed_source)
    if plain_count:
        print(name, compare_with_plain(command, case, sample_rate, plain_count))


def run_with_timeout(
    timeout_seconds: float, command: list[str], project: Path
) -> tuple[Timing, bool]:
    """Runs `command` for at most `timeout_seconds`. Returns its timing and whether it finished."""
    script = f'timeout --kill-after=2 {timeout_seconds:.1f} "$@" 2>&1; true'
    timing = run_timed(["sh", "-c", script, "sh", *command], project)
    return timing, timing.seconds < round(timeout_seconds, 1)


def compare_with_fauxpy(project: Path, package: str, locate_seconds: float) -> str:
    """The ratio of the time of FauxPy's mutation-based mode to `locate_seconds`."""
    python = ensure_virtualenv("fauxpy", FAUXPY_REQUIREMENTS) / "bin/python"
    command = [
        str(python),
        "-u",
        "-m",
        "pytest",
        "-o",
        "addopts=",
        "--src",
        package,
        "--family",
        "mbfl",
    ]
    timing, is_done = run_with_timeout(FAUXPY_TIMEOUT_FACTOR * locate_seconds, command, project)
    assert "Running Mutant" in timing.output, timing.output[-2000:]
    print(
        "FauxPy's last progress line:",
        re.findall("Running Mutant.*", timing.output)[-1],
        file=sys.stderr,
    )
    return f"{'' if is_done else 'over '}{timing.seconds / locate_seconds:.0f}"


def measure_fest(project: Path, source: str, backend: str, rate: float) -> tuple[str, float]:
    """Returns fest's summary and its mutants per second, or 0 if it timed out or killed none.

    The timeout is the time that its mutants would take at `rate` mutants per second.
    """
    command = ["fest", "run", "--workers", "2", "--source", source, "--backend"]

    def parse_count(label: str, timing: Timing) -> int:
        return int(re.findall(rf"{label}:\s*(\d+)", timing.output)[-1])

    mutant_count = parse_count(
        "Mutants generated", run_with_timeout(600, [*command, "plugin"], project)[0]
    )
    (project / ".coverage").unlink(missing_ok=True)
    timing, is_done = run_with_timeout(
        mutant_count / rate, [*command, backend, "--no-coverage-cache"], project
    )
    if not is_done:
        return f"{mutant_count} in over {timing.seconds:.1f} s", 0
    kill_count = parse_count("Killed", timing)
    result = f"{mutant_count} in {timing.seconds:.1f} s, {kill_count} killed"
    return result, mutant_count / timing.seconds if kill_count else 0


def compare_speed(name: str, work_directory: Path) -> None:
    version, package = SPEED_SUBJECTS[name]
    project = copy_release(name, version, work_directory)
    is_file = package.endswith(".py")
    test_path = f"tests/test_{Path(package).name}" if is_file else "tests"
    (project / "faultlens.toml").write_text(f'include = "{package}"\n')
    for settings_file in ["pyproject.toml", "setup.cfg", "tox.ini", ".pytest.ini", "pytest.ini"]:
        (project / settings_file).unlink(missing_ok=True)
    if name == "boltons":
        # This conftest.py only skips files on Python 2, with a hook that pytest has since changed.
        (project / "tests/conftest.py").unlink()
    os.environ["PYTHONPATH"] = "." if is_file else "src"
    # mutmut runs the suite twice in one process, which makes this test of semver fail.
    options = "addopts = -k 'not test_should_process_parsed_cli_arguments'"
    (project / "pytest.ini").write_text(f"[pytest]\ntestpaths = {test_path}\n{options}\n")
    copied_paths = f"pytest.ini\n  {package.split('/')[0]}" if is_file else "pytest.ini"
    (project / "setup.cfg").write_text(
        f"[mutmut]\nsource_paths = {package}\nalso_copy = {copied_paths}\n"
    )

    faultlens_timing = run_timed(
        [FAULTLENS, "mutate", project, "--jobs", "2", "--out", work_directory / "case"]
    )
    mutant_count = len(read_csv_rows(work_directory / "case/kill-matrix.csv"))
    mutmut_timing, _ = run_with_timeout(600, ["mutmut", "run", "--max-children", "2"], project)
    mutmut_mutant_count = int(re.findall(r"(\d+)/\1 ", mutmut_timing.output)[-1])
    shutil.rmtree(project / "mutants")
    source = package if is_file else f"{package}/**/*.py"
    rate = mutmut_mutant_count / mutmut_timing.seconds
    fest_results = [
        measure_fest(project, source, backend, rate) for backend in ["plugin", "subprocess"]
    ]
    print_row(
        project.name,
        f"{mutant_count} in {faultlens_timing.seconds:.1f} s",
        f"{mutmut_mutant_count} in {mutmut_timing.seconds:.1f} s",
        *(result for result, _ in fest_results),
        mutant_count / faultlens_timing.seconds / max(rate, *(rate for _, rate in fest_results)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["bugs", "speed"])
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--plain", type=int, default=0, help="mutants to also run with --plain")
    parser.add_argument(
        "--fauxpy", action="store_true", help="time FauxPy on each package's first bug"
    )
    arguments = parser.parse_args()
    virtualenv = ensure_virtualenv("python-subjects", TOOL_REQUIREMENTS)
    os.environ.update(VIRTUAL_ENV=str(virtualenv), PATH=f"{virtualenv}/bin:{os.environ['PATH']}")
    if arguments.mode == "bugs":
        print_header(
            "Bug",
            "Mutants",
            "Failing",
            "mutate, s",
            "locate, s",
            "FauxPy ÷ locate",
            *TECHNIQUES,
            "without changes",
        )
    else:
        print_header("Package", "Faultlens", "mutmut", "fest, plugin", "fest, subprocess", "Ratio")
    for name in arguments.packages or (FIXES if arguments.mode == "bugs" else SPEED_SUBJECTS):
        with tempfile.TemporaryDirectory() as work_directory:
            if arguments.mode == "bugs":
                locate_bugs(name, Path(work_directory), arguments.plain, arguments.fauxpy)
            else:
                compare_speed(name, Path(work_directory))


if __name__ == "__main__":
    main()
