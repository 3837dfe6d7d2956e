"""pytest: running selected tests, and the run of the whole suite.

pytest's protocol costs several times what a small test does, so an instrumented program skips it for
the tests on which it can have no effect.
"""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import shlex
import sys
import unittest
import warnings
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import _faultlens_hypothesis
import _faultlens_probes
import _faultlens_unittest
import pytest
from _faultlens_pytest_collection import CollectionPlugin
from _faultlens_suites import Loader, Result, Suite
from _pytest.capture import DontReadFromInput
from _pytest.logging import catching_logs
from _pytest.runner import runtestprotocol
from _pytest.unittest import TestCaseFunction
from _pytest.warnings import catch_warnings_for_item

if TYPE_CHECKING:
    from _faultlens_suites import Report, Serve

OPTIONS = ["--assert=plain", "--capture=no", "--quiet"]
STAGES = ["protocol", "setup", "call", "teardown", "makereport"]
HOOKS = ["pyfunc_call", "fixture_setup", *(f"runtest_{stage}" for stage in STAGES)]
SLOW_PATH_MARKS = {"skip", "skipif", "xfail", "filterwarnings"}
# pytest's own fixtures that need none of its hooks.
PLAIN_FIXTURES = {"monkeypatch", "recwarn", "pytestconfig", "doctest_namespace"}
SKIP_EXCEPTIONS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class ServerPlugin(CollectionPlugin):
    """Replaces pytest's loop over all tests with `serve`."""

    def __init__(self, loader: Loader, serve: Serve) -> None:
        super().__init__(loader)
        self.serve = serve
        self.fast_paths: dict[int, Callable[[Any], Result] | None] = {}
        self.failures: list[Result] = []
        self.is_skipped = False

    def serve_items(self, items: dict[str, Any]) -> None:
        self.serve(Suite(items, self.run_sequence, get_source_path))

    def pytest_collectstart(self, collector: Any) -> None:
        # Formatting a traceback would call the `__repr__` methods of the program.
        collector.repr_failure = lambda *_, **__: "failed"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        config, items = session.config, self.name_items(session)
        emulate_capture(config)
        _faultlens_hypothesis.remove_time_limits(
            item.obj for item in items.values() if isinstance(item, pytest.Function)
        )
        with catch_warnings_for_item(config=config, ihook=config.hook, when="runtest", item=None):
            if _faultlens_probes.probes and has_plain_protocol(config):
                self.fast_paths = {id(item): choose_fast_path(item) for item in items.values()}
            self.serve_items(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        # These reports are those of the test itself, and not of its subtests.
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        self.is_skipped = any(report.skipped for report in reports)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if (yield).get_result().failed:
            self.failures.append(Result("failed", call.excinfo and call.excinfo.value))

    def run_sequence(self, items: list[Any]) -> Result:
        fast_path = len(items) == 1 and self.fast_paths.get(id(items[0]))
        if fast_path:
            _faultlens_hypothesis.seed_generation()
            return run_fast_path(fast_path, items[0])
        for item, next_item in zip(items, [*items[1:], None]):
            self.failures.clear()
            _faultlens_hypothesis.seed_generation()
            # Formatting a failure takes far longer than most tests.
            item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        if self.failures:
            return self.failures[0]
        return Result("skipped" if self.is_skipped else "passed")


class ReportPlugin(CollectionPlugin):
    """Reports the outcomes of pytest's own loop."""

    def __init__(self, loader: Loader, report: Report) -> None:
        super().__init__(loader)
        self.report = report
        self.names: dict[int, str] = {}
        self.outcome = "passed"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        self.names = {id(item): name for name, item in self.name_items(session).items()}
        excluded_names = self.loader.excluded_names
        session.items[:] = [
            item for item in session.items if self.names[id(item)] not in excluded_names
        ]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self.outcome = "passed"
        self.report(self.names[id(item)], None)
        _faultlens_hypothesis.seed_generation()
        if not (yield).excinfo:
            self.report(self.names[id(item)], self.outcome)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = type(report).__name__.lower() == "subtestreport"
        if self.outcome != "failed" and (report.failed or (report.skipped and not is_subtest)):
            self.outcome = report.outcome


def get_source_path(item: Any) -> str:
    return str(getattr(item, "path", None) or item.fspath)


def emulate_capture(config: Any) -> None:
    """Gives tests the standard streams that they have under pytest's capture, without its cost."""
    options = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    if getattr(config._parser.parse_known_args(options), "capture", "no") in ("fd", "sys"):
        sys.stdin = DontReadFromInput()  # type: ignore[abstract, unused-ignore]
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")


def is_pytest_function(function: Callable[..., object]) -> bool:
    return str(getattr(function, "__module__", "")).startswith(("_pytest.", __name__))


def has_plain_protocol(config: Any) -> bool:
    """Whether no plugin takes part in a test, and no warning can fail one."""
    if int(pytest.__version__.split(".")[0]) < 8:
        return False
    hooks = (getattr(config.hook, f"pytest_{name}").get_hookimpls() for name in HOOKS)
    return all(
        is_pytest_function(implementation.function) for hook in hooks for implementation in hook
    ) and not any(action == "error" for action, *_ in warnings.filters)


def is_plain_fixture(name: str, fixture: Callable[..., object]) -> bool:
    if is_pytest_function(fixture):
        return name in PLAIN_FIXTURES or name.startswith("_xunit")
    # With `getfixturevalue`, it could use any other fixture.
    return inspect.isfunction(fixture) and "getfixturevalue" not in fixture.__code__.co_names


def choose_fast_path(item: Any) -> Callable[[Any], Result] | None:
    if type(item) not in (pytest.Function, TestCaseFunction):
        return None
    is_async = inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj)
    if is_async or any(mark.name in SLOW_PATH_MARKS for mark in item.iter_markers()):
        return None
    fixtures = {
        name: definitions[-1].func
        for name, definitions in item._fixtureinfo.name2fixturedefs.items()
    }
    if type(item) is TestCaseFunction:
        has_only_class_setup = all(name.startswith("_unittest_setUpClass") for name in fixtures)
        return run_unittest if has_only_class_setup else None
    real_fixtures = {
        name
        for name, fixture in fixtures.items()
        if fixture.__name__ != "get_direct_param_fixture_func"
    }
    if "request" in item._fixtureinfo.argnames or not all(
        is_plain_fixture(name, fixtures[name]) for name in real_fixtures
    ):
        return None
    has_all_arguments = set(item._fixtureinfo.argnames) <= set(fixtures)
    return run_function if has_all_arguments and not real_fixtures else run_with_fixtures


def run_fast_path(fast_path: Callable[[Any], Result], item: Any) -> Result:
    os.environ["PYTEST_CURRENT_TEST"] = f"{item.nodeid} (call)".replace("\0", "(null)")
    logging_plugin = item.config.pluginmanager.get_plugin("logging-plugin")
    # pytest's handler fails a test whose message cannot be formatted.
    log_capture = (
        catching_logs(logging_plugin.report_handler, logging_plugin.log_level)
        if logging_plugin
        else contextlib.nullcontext()
    )
    with warnings.catch_warnings(record=True), log_capture:
        try:
            result = fast_path(item)
        except BaseException as error:  # noqa: BLE001 - whatever a mutant raises is its result
            result = Result("failed", error)
    return Result("skipped") if isinstance(result.error, SKIP_EXCEPTIONS) else result


def run_unittest(item: Any) -> Result:
    return _faultlens_unittest.run_sequence([item.cls(item.name)], SKIP_EXCEPTIONS)


def run_function(item: Any) -> Result:
    item.obj(**{name: item.callspec.params[name] for name in item._fixtureinfo.argnames})
    return Result("passed")


def run_with_fixtures(item: Any) -> Result:
    state = item.session._setupstate
    try:
        state.setup(item)
        item.runtest()
    except BaseException:
        # The test's own exception takes precedence over one in the teardown.
        with contextlib.suppress(BaseException):
            state.teardown_exact(None)
        raise
    state.teardown_exact(None)
    return Result("passed")


def load_tests(loader: Loader, serve: Serve) -> None:
    plugin = ServerPlugin(loader, serve)
    plugin.run_pytest(OPTIONS)
    # pytest stops before its loop if the conftest.py of the root or of a test path fails.
    if loader.failures:
        plugin.serve_items({})


def run_test_command(loader: Loader, report: Report) -> int:
    exit_code = ReportPlugin(loader, report).run_pytest([])
    return 0 if exit_code == pytest.ExitCode.NO_TESTS_COLLECTED else exit_code
