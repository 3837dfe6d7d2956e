"""Lists a project's tests. It reads its request from list.json, and replaces it by the listing."""

from __future__ import annotations

import faulthandler
import functools
import os
import random
import re
import sys
import traceback
from types import ModuleType
from typing import Any, NoReturn

import _faultlens_suites as suites
from _faultlens_framework import DJANGO_MESSAGE, ProjectFiles, read_text
from _faultlens_names import choose_stable_names, has_volatile_value

ROOT = os.getcwd()
# Parameters, or a name with something like a generated number in it.
POSSIBLY_GENERATED = re.compile(r"::.*(?:\[|\d[0-9a-f]{2})")


def describe_failure(error: BaseException) -> dict[str, Any]:
    frames = [
        (code.co_filename, line)
        for code, line in suites.get_frames(error)
        if suites.is_project_file(code.co_filename, ROOT)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    relative_frames = [(os.path.relpath(path, ROOT), line) for path, line in frames]
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    if isinstance(error, SyntaxError):
        summary = f"{type(error).__name__}: {error.msg}"
    return {
        "frames": relative_frames,
        "message": "".join(f"{path}:{line}: " for path, line in relative_frames[-1:]) + summary,
        "is_syntax_error": isinstance(error, SyntaxError),
        "is_missing_module": isinstance(error, ModuleNotFoundError),
        "is_django_error": type(error).__module__ == "django.core.exceptions",
    }


def collect_tests(framework: ModuleType, seed: int, timeout: float) -> dict[str, Any] | None:
    """Loads the tests in a fork. Returns `None` if that stops without naming a failed module."""
    loader = suites.Loader([])
    temporary_paths: list[str] = []

    def record_temporary_path(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            temporary_paths.append(arguments[0])

    def write_collection(suite: suites.Suite) -> NoReturn:
        read_source = functools.lru_cache(read_text)

        def read_test_source(name: str) -> str:
            path = suite.get_source_path(suite.tests[name])
            return read_source(path) if os.path.isfile(path) else ""

        # Neither survives the fork of a warm process and the sandbox's reset after each cell.
        has_temporary_files = any(map(os.path.exists, temporary_paths))
        collection = {
            "ids": list(suite.tests),
            "volatile_ids": [
                name for name in suite.tests if has_volatile_value(name, read_test_source)
            ],
            "failures": {name: describe_failure(error) for name, error in loader.failures.items()},
            "needs_cold_start": has_temporary_files or suites.has_background_work(),
        }
        suites.write_json("collection.json", collection)
        os._exit(0)

    def load_tests() -> int:
        faulthandler.dump_traceback_later(timeout, exit=True)
        sys.addaudithook(record_temporary_path)
        random.seed(seed)
        framework.load_tests(loader, write_collection)
        return 1

    suites.write_json("collection.json", None)
    suites.run_in_child(load_tests)
    return suites.read_json("collection.json")


def find_fatal_error(
    collection: dict[str, Any], files: ProjectFiles, sources: list[str]
) -> str | None:
    """Returns the message for a load failure that no ranking could explain."""
    failures = collection["failures"].values()
    for failure in failures:
        if failure["is_django_error"] and not files.can_configure_django():
            return DJANGO_MESSAGE
        if failure["is_syntax_error"] and any(
            path in sources for path, _ in failure["frames"][-1:]
        ):
            return f"the project does not compile: {failure['message']}"
    is_environment_incomplete = all(
        failure["is_missing_module"] and not any(path in sources for path, _ in failure["frames"])
        for failure in failures
    )
    if failures and is_environment_incomplete and not collection["ids"]:
        return (
            "the tests cannot be loaded. Activate an environment that has the project's "
            f"dependencies.\n{next(iter(failures))['message']}"
        )
    return None


def list_tests(request: dict[str, Any]) -> dict[str, Any]:
    files = ProjectFiles(request["files"])
    if files.needs_django_runner():
        return {"error": DJANGO_MESSAGE}
    framework_name = files.choose_framework()
    framework = suites.import_framework(framework_name)
    collection = collect_tests(framework, 0, request["timeout"])
    if collection is None:
        sys.exit(1)
    error = find_fatal_error(collection, files, request["sources"])
    if error:
        return {"error": error}
    ids = collection["ids"]
    is_repeated = any(map(POSSIBLY_GENERATED.search, ids))
    other = (is_repeated and collect_tests(framework, 1, request["timeout"])) or collection
    return {
        "framework": framework_name,
        "tests": choose_stable_names(ids, other["ids"], set(collection["volatile_ids"])),
        "load_failures": collection["failures"],
        "needs_cold_start": collection["needs_cold_start"],
    }


if __name__ == "__main__":
    suites.write_json("list.json", list_tests(suites.read_json("list.json")))
