"""unittest: discovery, running selected tests, and the run of the whole suite."""

from __future__ import annotations

import os
import re
import sys
import unittest
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import _faultlens_hypothesis
from _faultlens_suites import Loader, Result, Suite

if TYPE_CHECKING:
    from _faultlens_suites import Report, Serve

FIXTURE_ID = re.compile(r"(?:setUp|tearDown)(Class|Module) \((.*)\)")


class ResultRecorder(unittest.TestResult):
    """Reduces unittest's events to one result for each test."""

    # Exceptions, other than SkipTest, that skip a subtest.
    skip_exceptions: tuple[type[BaseException], ...] = ()

    def __init__(self, tests: list[Any]) -> None:
        super().__init__()
        self.tests = tests
        # By `id`, since two test objects can compare equal.
        self.results: dict[int, Result] = {}

    def find_affected_tests(self, test: Any) -> list[Any]:
        """A class or module fixture is reported in place of all tests that use it."""
        fixture = not isinstance(test, unittest.TestCase) and FIXTURE_ID.fullmatch(test.id())
        if not fixture:
            return [test]
        scope, name = fixture.groups()
        template = "{0.__module__}.{0.__qualname__}" if scope == "Class" else "{0.__module__}"
        return [test for test in self.tests if template.format(type(test)) == name]

    def record_result(self, test: Any, result: Result) -> None:
        for affected_test in self.find_affected_tests(test):
            previous = self.results.get(id(affected_test))
            if previous is None or previous.outcome != "failed":
                self.results[id(affected_test)] = result

    def get_result(self, test: Any) -> Result:
        return self.results.get(id(test), Result("passed"))

    def startTest(self, test: Any) -> None:
        _faultlens_hypothesis.seed_generation()
        super().startTest(test)

    def addError(self, test: Any, err: Any) -> None:
        self.record_result(test, Result("failed", err[1]))

    def addFailure(self, test: Any, err: Any) -> None:
        self.record_result(test, Result("failed", err[1]))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err and not isinstance(err[1], self.skip_exceptions):
            self.record_result(test, Result("failed", err[1]))

    def addSkip(self, test: Any, reason: Any) -> None:
        # A skipped subtest is passed as an object of its own, so its test is not skipped.
        self.record_result(test, Result("skipped"))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.record_result(test, Result("skipped"))

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.record_result(test, Result("failed"))


def run_sequence(tests: list[Any], skip_exceptions: tuple[type[BaseException], ...] = ()) -> Result:
    recorder = ResultRecorder(tests)
    recorder.skip_exceptions = skip_exceptions
    # A suite runs the fixtures of each test's class and module too.
    unittest.TestSuite(tests).run(recorder)
    return recorder.get_result(tests[-1])


class Discovery(unittest.TestLoader):
    """Passes import errors to `loader` with their tracebacks, which unittest keeps only as text."""

    def __init__(self, loader: Loader, prefix: str) -> None:
        super().__init__()
        self.loader, self.prefix = loader, prefix

    def _get_module_from_name(self, name: str) -> Any:
        if not self.loader.should_import(self.prefix + name):
            raise unittest.SkipTest("excluded")
        try:
            __import__(name)
        except unittest.SkipTest:
            raise
        except BaseException as error:
            self.loader.add_failure(self.prefix + name, error)
            raise
        return sys.modules[name]


def iterate_tests(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from iterate_tests(test) if isinstance(test, unittest.TestSuite) else [test]


def discover_tests(loader: Loader) -> tuple[unittest.TestSuite, dict[str, Any]]:
    """Returns the suite as unittest would run it, and its tests by name."""
    # Discovery enters only packages, so these need `python -m unittest discover -s`.
    plain_directories = [
        name
        for name in ("tests", "test")
        if os.path.isdir(name) and not os.path.exists(f"{name}/__init__.py")
    ]
    suite, ids, tests = unittest.TestSuite(), [], []
    for directory in [".", *plain_directories]:
        prefix = "" if directory == "." else f"{directory}."
        discovered = Discovery(loader, prefix).discover(directory, top_level_dir=directory)
        suite.addTest(discovered)
        for test in iterate_tests(discovered):
            if type(test).__module__ != unittest.loader.__name__:
                ids.append(prefix + "::".join(test.id().rsplit(".", 1)))
                tests.append(test)
            elif hasattr(test, "_exception"):
                # If the import succeeded, this is the error of the module's `load_tests`.
                loader.add_failure(prefix + test._testMethodName, test._exception)
    return suite, loader.name_tests(ids, tests)


def get_source_path(test: Any) -> str:
    return getattr(sys.modules.get(type(test).__module__), "__file__", None) or os.devnull


def load_tests(loader: Loader, serve: Serve) -> None:
    tests = discover_tests(loader)[1]
    _faultlens_hypothesis.remove_time_limits(
        getattr(test, getattr(test, "_testMethodName", ""), None) for test in tests.values()
    )
    if not sys.warnoptions:
        # As `python -m unittest` does, which matters to tests that record warnings.
        warnings.simplefilter("default")
    serve(Suite(tests, run_sequence, get_source_path))


def remove_tests(suite: Any, excluded_ids: set[int]) -> None:
    """Edits nested suites in place, since `load_tests` may return a subclass with its own `run`."""
    suite._tests = [test for test in suite if id(test) not in excluded_ids]
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            remove_tests(test, excluded_ids)


def run_test_command(loader: Loader, report: Report) -> int:
    suite, tests = discover_tests(loader)
    remove_tests(suite, {id(tests.pop(name)) for name in loader.excluded_names if name in tests})
    names = {id(test): name for name, test in tests.items()}

    class ReportingResult(ResultRecorder):
        def report_result(self, test: Any) -> None:
            if id(test) in names:
                report(names[id(test)], self.get_result(test).outcome)

        def record_result(self, test: Any, result: Result) -> None:
            super().record_result(test, result)
            if not isinstance(test, unittest.TestCase):
                for affected_test in self.find_affected_tests(test):
                    self.report_result(affected_test)

        def startTest(self, test: Any) -> None:
            if id(test) in names:
                report(names[id(test)], None)
            super().startTest(test)

        def stopTest(self, test: Any) -> None:
            super().stopTest(test)
            self.report_result(test)

    recorder: Any = ReportingResult(list(tests.values()))
    # `python -m unittest` shows each warning once, unless the interpreter has a -W option.
    unittest.TextTestRunner(
        resultclass=lambda *_, **__: recorder, warnings=None if sys.warnoptions else "default"
    ).run(suite)
    return int(any(result.outcome == "failed" for result in recorder.results.values()))
