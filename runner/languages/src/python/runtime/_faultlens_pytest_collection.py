"""What every pytest run shares: overridden options, collection errors and test names."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest
from _faultlens_suites import Loader, get_frames, is_project_file
from _pytest.junitxml import mangle_test_address
from _pytest.reports import CollectReport

# Every test runs, in one process and without coverage measurement.
OPTION_OVERRIDES = {
    "numprocesses": 0,
    "dist": "no",
    "looponfail": False,
    "cov_source": [],
    "maxfail": 0,
    "stepwise": False,
    "stepwise_skip": False,
    "usepdb": False,
    "continue_on_collection_errors": True,
}
# The name of a failure outside any test module or conftest.py, as of a plugin's import or hook.
SESSION_NAME = "pytest.session"


def get_junit_name(node_id: str) -> str:
    *parents, name = mangle_test_address(node_id)
    return f"{'.'.join(parents)}::{name}" if parents else name.strip(".") or SESSION_NAME


def unwrap_error(error: BaseException) -> BaseException:
    """Returns the exception that pytest wrapped in one of its own."""
    while type(error).__module__.startswith(("_pytest", "pytest")):
        cause = error.__cause__ or error.__context__
        if cause is None:
            break
        error = cause
    return error


class CollectionPlugin:
    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.root = os.getcwd()
        self.collection_indices: dict[int, int] = {}
        self.is_collected = False

    def run_pytest(self, arguments: list[str]) -> int:
        try:
            return int(
                pytest.main(["--rootdir=.", *arguments], [self, ExclusionPlugin(self.loader)])
            )
        except BaseException:
            if not self.loader.failures:
                raise
            return 1

    def add_session_failure(self, error: BaseException) -> None:
        """An error that involves none of the project's code is one of its environment or options."""
        cause = unwrap_error(error)
        if self.is_collected or cause in self.loader.failures.values():
            return
        if type(error).__name__ == "ConftestImportFailure":
            path = os.path.relpath(str(vars(error)["path"]), self.root)
            self.loader.add_failure(get_junit_name(path), cause)
        elif any(is_project_file(code.co_filename, self.root) for code, _ in get_frames(cause)):
            self.loader.add_failure(SESSION_NAME, cause)

    def name_items(self, session: Any) -> dict[str, Any]:
        """Uses collection order, which no plugin has shuffled."""
        self.is_collected = True
        indices = self.collection_indices
        items = sorted(session.items, key=lambda item: indices.get(id(item), len(indices)))
        return self.loader.name_tests([get_junit_name(item.nodeid) for item in items], items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self.add_session_failure(outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        early_config.known_args_namespace.cov_source = []
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        options = vars(config.option)
        options.update(OPTION_OVERRIDES)
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = 0
        outcome = yield
        if outcome.excinfo:
            self.add_session_failure(outcome.excinfo[1])

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.add_session_failure(excinfo.value)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        # pytest does not catch SystemExit from an import.
        if outcome.excinfo:
            error = outcome.excinfo[1]
        elif outcome.get_result().failed:
            report = outcome.get_result()
            call = getattr(report, "call", None)
            error = call.excinfo.value if call else RuntimeError(str(report.longrepr))
        else:
            return
        self.loader.add_failure(get_junit_name(collector.nodeid), unwrap_error(error))
        if outcome.excinfo:
            outcome.force_result(CollectReport(collector.nodeid, "failed", repr(error), []))

    def pytest_itemcollected(self, item: Any) -> None:
        self.collection_indices.setdefault(id(item), len(self.collection_indices))


class ExclusionPlugin:
    def __init__(self, loader: Loader) -> None:
        self.loader = loader

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> CollectReport | None:
        name = get_junit_name(collector.nodeid)
        if name == SESSION_NAME or self.loader.should_import(name):
            return None
        return CollectReport(collector.nodeid, "passed", None, [])
