"""The interface between the commands and the test frameworks.

A framework is a module with `load_tests(loader, serve)` and `run_test_command(loader, report)`.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Collection
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from _faultlens_names import make_unique, match_names

RUNTIME_DIRECTORY = os.path.dirname(__file__)


class Result(NamedTuple):
    outcome: str  # "passed", "skipped" or "failed"
    error: BaseException | None = None


class Suite(NamedTuple):
    # The framework's test objects by name, in collection order.
    tests: dict[str, Any]
    # Runs test objects in order with shared fixtures, and returns the result of the last.
    run_sequence: Callable[[list[Any]], Result]
    get_source_path: Callable[[Any], str]


if TYPE_CHECKING:
    Serve = Callable[[Suite], NoReturn]
    # Takes a test's name and its outcome, which is `None` when the test starts.
    Report = Callable[[str, "str | None"], None]


class Loader:
    """Selects the test modules to import, records those that fail, and names the tests."""

    def __init__(self, listed_names: list[str], excluded_names: Collection[str] = ()) -> None:
        self.listed_names, self.excluded_names = listed_names, excluded_names
        self.failures: dict[str, BaseException] = {}

    def should_import(self, name: str) -> bool:
        return name not in self.excluded_names

    def add_failure(self, name: str, error: BaseException) -> None:
        self.failures.setdefault(name, error)

    def name_tests(self, ids: list[str], tests: list[Any]) -> dict[str, Any]:
        return dict(zip(match_names(make_unique(ids), self.listed_names), tests))


def import_framework(name: str) -> ModuleType:
    return importlib.import_module(f"_faultlens_{name}")


def read_json(file_name: str) -> Any:
    with open(os.path.join(RUNTIME_DIRECTORY, file_name), encoding="utf-8") as file:
        return json.load(file)


def write_json(file_name: str, value: object) -> None:
    with open(os.path.join(RUNTIME_DIRECTORY, file_name), "w", encoding="utf-8") as file:
        json.dump(value, file)


def get_frames(error: BaseException) -> list[tuple[CodeType, int]]:
    """Returns the frames of `error` outside this runtime, outermost first."""
    return [
        (frame.f_code, line or 0)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(RUNTIME_DIRECTORY)
    ]


def is_project_file(path: str, root: str) -> bool:
    return path.startswith(root + os.sep) and "site-packages" not in path


def has_background_work() -> bool:
    """Whether this process has threads or child processes, which a fork of it would lack."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return threading.active_count() > 1


def get_exit_code(wait_status: int) -> int:
    if os.WIFEXITED(wait_status):
        return os.WEXITSTATUS(wait_status)
    return 128 + os.WTERMSIG(wait_status)


def run_in_child(function: Callable[[], int]) -> int:
    """Calls `function` in a fork, with its output flushed, and returns the fork's exit code."""
    child = os.fork()
    if child == 0:
        exit_code = 1
        try:
            exit_code = function()
        except BaseException:  # noqa: BLE001 - the fork must not return into its caller
            traceback.print_exc()
        finally:
            with contextlib.suppress(Exception):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(exit_code)
    return get_exit_code(os.waitpid(child, 0)[1])
