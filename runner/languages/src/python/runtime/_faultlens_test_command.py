"""Runs the whole suite with the framework's own runner, and appends each outcome to report.jsonl."""

from __future__ import annotations

import functools
import json
import os
import random
import sys
from typing import Any

import _faultlens_suites as suites

REPORT_PATH = os.path.join(suites.RUNTIME_DIRECTORY, "report.jsonl")


class ReportFile:
    def __init__(self) -> None:
        self.descriptor = os.open(REPORT_PATH, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)

    def append(self, name: str, outcome: str | None) -> None:
        os.write(self.descriptor, json.dumps([name, outcome]).encode() + b"\n")

    def read_outcomes(self) -> dict[str, str | None]:
        with open(REPORT_PATH, encoding="utf-8") as file:
            return dict(map(json.loads, file))


class ReportingLoader(suites.Loader):
    def __init__(
        self, listed_names: list[str], excluded_names: set[str], report: ReportFile
    ) -> None:
        super().__init__(listed_names, excluded_names)
        self.report = report

    def add_failure(self, name: str, error: BaseException) -> None:
        super().add_failure(name, error)
        self.report.append(name, "failed")


def run_framework(framework: Any, loader: ReportingLoader) -> int:
    random.seed(0)
    return framework.run_test_command(loader, loader.report.append)


def run_suite() -> int:
    """A test that ends the process fails, and the remaining tests run in a new process."""
    listing, report = suites.read_json("list.json"), ReportFile()
    framework = suites.import_framework(listing["framework"])
    excluded_names = set(suites.read_json("excluded.json"))
    while True:
        loader = ReportingLoader(listing["tests"], excluded_names, report)
        exit_code = suites.run_in_child(functools.partial(run_framework, framework, loader))
        outcomes = report.read_outcomes()
        unfinished_names = [name for name, outcome in outcomes.items() if outcome is None]
        if not unfinished_names:
            return exit_code or int("failed" in outcomes.values())
        for name in unfinished_names:
            report.append(name, "failed")
        excluded_names.update(outcomes)


if __name__ == "__main__":
    sys.exit(run_suite())
