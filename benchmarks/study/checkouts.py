"""Prepares a project's reference release for testing, and runs its own test command."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import run_timed
from registries import fetch_jar

from .projects import REGRESSIONS_DIRECTORY, Project
from .releases import ensure_release

JUNIT_ARTIFACTS = [
    *(f"org.junit.jupiter:junit-jupiter-{part}:5.10.2" for part in ("api", "engine", "params")),
    *(
        f"org.junit.platform:junit-platform-{part}:1.10.2"
        for part in ("commons", "engine", "launcher", "console", "reporting")
    ),
    "org.opentest4j:opentest4j:1.3.0",
    "org.apiguardian:apiguardian-api:1.1.2",
]
FAST_STARTUP_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
JAVAC = f"javac {' '.join(f'-J{flag}' for flag in FAST_STARTUP_FLAGS)} -g -nowarn -proc:none -encoding ISO-8859-1"
CLASS_PATH = ["classes/test", "classes/main", "src/main/resources", "src/test/resources", "lib/*"]
# For each language: the build command, the test command, and a pattern for a failed test in its
# output.
TEST_TOOLS = {
    "python": (
        "",
        "python -B -m pytest -q --tb=no -rfE -p no:cacheprovider",
        r"^(?:FAILED|ERROR) (\S+)",
    ),
    "rust": (
        "cargo test --offline --tests --no-run",
        "cargo test --offline --tests --no-fail-fast",
        r"^test (\S+) .*\.\.\. FAILED|\(signal: \d+, (\w+)",
    ),
    "java": (
        (
            f"find src/main/java -name '*.java' -newer classes | xargs -r {JAVAC} -d classes/main"
            " -cp 'classes/main:lib/*' && touch classes"
        ),
        (
            f"java {' '.join(FAST_STARTUP_FLAGS)} -cp '{':'.join(CLASS_PATH)}' org.junit.platform.console.ConsoleLauncher"
            " execute --scan-class-path classes/test --details=summary --disable-ansi-colors"
        ),
        r"^  JUnit Jupiter:(.+)",
    ),
    "c": ("", "ctest --test-dir build --timeout 5", r"^\s+\d+ - (\S+) \((?!Disabled|Skipped)"),
}
# A suite that runs longer than this is assumed to have a test that never ends.
SUITE_TIMEOUT_SECONDS = 30
COMMAND_TIMEOUT_SECONDS = 10
MAX_OUTPUT_LENGTH = 20_000


def prepare_environment() -> dict[str, str]:
    virtualenv = REGRESSIONS_DIRECTORY / "python"
    if not virtualenv.exists():
        run_timed([sys.executable, "-m", "venv", virtualenv])
    return os.environ | {
        "VIRTUAL_ENV": str(virtualenv),
        "PATH": f"{virtualenv}/bin:{os.environ['PATH']}",
        "PYTHONPATH": "",
        "LC_ALL": "C.UTF-8",
        "USE_VALGRIND": "0",
        "PYTHONHASHSEED": "0",
        "RUSTFLAGS": "--cap-lints=allow",
        "RUST_BACKTRACE": "0",
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }


def run_shell(command: str, directory: Path, timeout_seconds: float = 600) -> tuple[int, str]:
    """Returns the exit code and the output, or (-9, "") after `timeout_seconds`."""
    with subprocess.Popen(
        f"ulimit -v 16000000; ulimit -f 200000; {command}",
        shell=True,
        cwd=directory,
        env=prepare_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as child:
        try:
            output = child.communicate(timeout=timeout_seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return -9, ""
    return child.returncode, output.decode(errors="replace")


def run_checked(command: str, directory: Path) -> None:
    exit_code, output = run_shell(command, directory)
    if exit_code:
        raise SystemExit(f"{command} failed in {directory}:\n{output[-3000:]}")


def prepare_java(project: Project, directory: Path) -> dict[str, Any]:
    (directory / "lib").mkdir()
    for artifact in JUNIT_ARTIFACTS + project.needs:
        shutil.copy(fetch_jar(artifact), directory / "lib")
    for source_set in (directory / "src").iterdir():
        shutil.copytree(
            source_set / "java", source_set / "resources", ignore=shutil.ignore_patterns("*.java")
        )
    build_command = f"{JAVAC} -cp 'lib/*' -d classes/main $(find src/main/java -name '*.java')"
    run_checked(build_command, directory)
    test_sources = "$(find src/test/java -name '*.java')"
    run_checked(
        f"{JAVAC} -encoding UTF-8 -cp 'classes/main:lib/*' -d classes/test {test_sources}",
        directory,
    )
    return {"language": "java", "build": build_command, "class-path": CLASS_PATH}


def record_tests(project: Project, directory: Path) -> Iterator[dict[str, Any]]:
    """Yields a `[[test]]` table for each project command whose exit code and output repeat."""
    if not project.commands:
        return
    with tempfile.TemporaryDirectory() as work_directory:
        built_project = shutil.copytree(directory, Path(work_directory, "built"), symlinks=True)
        run_checked(project.settings["build"], built_project)
        for line in run_shell(project.commands, built_project)[1].splitlines():
            name, command = line.split(" ", 1)
            exit_code, output = result = run_shell(command, built_project)
            if not output.isascii() or len(output) > MAX_OUTPUT_LENGTH:
                command = f"({command}) | cksum"
                exit_code, output = result = run_shell(command, built_project)
            if result == run_shell(command, built_project):
                yield {"name": name, "run": command, "exit": exit_code, "output": output}


def format_toml(table: dict[str, Any]) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())


def ensure_checkout(project: Project) -> Path:
    directory = project.cache_directory / project.name
    if (directory / "faultlens.toml").exists():
        return directory
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(ensure_release(project, project.releases[0]), directory, symlinks=True)
    for path in [path for glob in project.without for path in directory.glob(glob)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run_checked(project.prepare, directory)
    settings = project.settings
    match project.language:
        case "python":
            run_checked(f"pip install pytest==9.2.0 {' '.join(project.needs)}", directory)
        case "rust":
            run_checked(f"cargo fetch && {TEST_TOOLS['rust'][0]}", directory)
        case "java":
            settings = prepare_java(project, directory) | settings
    tables = [format_toml(settings), *map(format_toml, record_tests(project, directory))]
    (directory / "faultlens.toml").write_text("\n[[test]]\n".join(tables))
    return directory


def find_failing_tests(project: Project, directory: Path) -> set[str] | None:
    """The tests that fail, or None if the program does not build or load."""
    build_command, test_command, failure_pattern = TEST_TOOLS[project.language]
    if run_shell(build_command or project.settings.get("build", ""), directory)[0]:
        return None
    if tests := tomllib.loads((directory / "faultlens.toml").read_text()).get("test"):
        results = (
            (test, run_shell(test["run"], directory, COMMAND_TIMEOUT_SECONDS)) for test in tests
        )
        return {
            test["name"] for test, result in results if result != (test["exit"], test["output"])
        }
    exit_code, output = run_shell(test_command, directory, SUITE_TIMEOUT_SECONDS)
    if "during collection" in output:
        return None
    return {match[0][:200] for match in re.finditer(failure_pattern, output, re.MULTILINE)} | (
        {"timeout"} if exit_code == -9 else set()
    )
