"""Chooses between pytest and unittest, from the environment and the project's files."""

from __future__ import annotations

import fnmatch
import importlib.util
import os
import re
from pathlib import Path

DJANGO_MESSAGE = (
    "these tests need Django's test runner (`python manage.py test`), which Faultlens does not "
    "support yet, so none was run. Faultlens can run them with pytest-django, if that is installed "
    "and configured."
)
PYTEST_CONFIGURATION = re.compile(r"^\[(?:tool[.:])?pytest\b", re.MULTILINE)
PYTEST_STYLE = re.compile(
    r"^(?:\s*(?:import|from) pytest\b|(?:async )?def test(?!_suite\b)|class Test\w*(?:\(object\))?:)",
    re.MULTILINE,
)
LOAD_TESTS = re.compile(r"^def load_tests\(", re.MULTILINE)
TEST_CASE = re.compile(r"^class \w+\(.*TestCase", re.MULTILINE)
DJANGO_TEST_IMPORT = re.compile(r"^(?:from|import) (?:django|rest_framework)\.test", re.MULTILINE)
DJANGO_RUNNER = re.compile(r"execute_from_command_line|get_runner\(|DiscoverRunner")


def read_text(path: str) -> str:
    return Path(path).read_text(encoding="utf-8", errors="replace")


class ProjectFiles:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def find(self, *name_patterns: str) -> list[str]:
        return [
            path
            for path in self.paths
            if any(fnmatch.fnmatch(os.path.basename(path), pattern) for pattern in name_patterns)
        ]

    def contains(self, expression: re.Pattern[str], *name_patterns: str) -> bool:
        return any(expression.search(read_text(path)) for path in self.find(*name_patterns))

    def is_configured_for_pytest(self) -> bool:
        return bool(self.find("conftest.py", "*pytest.ini", "*pytest.toml")) or self.contains(
            PYTEST_CONFIGURATION, "pyproject.toml", "setup.cfg", "tox.ini"
        )

    def has_tests_only_unittest_finds(self) -> bool:
        return self.contains(LOAD_TESTS, "test*.py", "__init__.py") or self.contains(
            TEST_CASE, "test.py", "test[!_]*.py"
        )

    def needs_unittest(self) -> bool:
        return (
            not self.is_configured_for_pytest()
            and not self.contains(PYTEST_STYLE, "test_*.py")
            and not self.find("*_test.py")
            and self.has_tests_only_unittest_finds()
        )

    def can_configure_django(self) -> bool:
        """Whether a plugin or a conftest.py can take the place of Django's test runner."""
        if importlib.util.find_spec("pytest_django"):
            return self.is_configured_for_pytest() or "DJANGO_SETTINGS_MODULE" in os.environ
        return bool(importlib.util.find_spec("pytest")) and self.contains(
            re.compile("django"), "conftest.py"
        )

    def needs_django_runner(self) -> bool:
        return (
            self.contains(DJANGO_RUNNER, "manage.py", "run*tests.py")
            and self.contains(DJANGO_TEST_IMPORT, "*.py")
            and not self.can_configure_django()
        )

    def choose_framework(self) -> str:
        has_pytest = importlib.util.find_spec("pytest")
        return "pytest" if has_pytest and not self.needs_unittest() else "unittest"
