"""Lists or runs the tests of `meson test`. Run it with `meson runpython`, in the build directory.

    list PATH               write the resolved tests to PATH as JSON
    run INDICES ARGUMENT... run `meson test ARGUMENT...` without the tests at INDICES, a JSON list

`meson introspect` omits test setups and expected failures, and `meson test` cannot select one of two
tests that share a name. Both modes therefore intercept Meson's own list of test runners.
"""

import json
import os
import sys
from typing import Any

from mesonbuild import mtest

# Meson otherwise picks a random byte for each test.
MALLOC_PERTURB_BYTE = "165"


def describe_test(runner: Any, inherited_environment: dict[str, str]) -> dict[str, Any]:
    test, environment = runner.test, runner.runobj.env
    unset_options = [
        f"--unset={name}" for name in inherited_environment if name not in environment
    ]
    prefix = ["env", *unset_options] if unset_options else []
    return {
        "name": test.name,
        "suites": [suite.partition(":")[2] or suite for suite in test.suite],
        "command": prefix + runner.cmd + test.cmd_args if runner.cmd else [],
        "environment": [
            item
            for item in environment.items()
            if item not in inherited_environment.items()
        ],
        "directory": test.workdir,
        "timeout": runner.timeout,
        "is_tap": str(test.protocol) == "tap",
        "expects_failure": bool(
            getattr(test, "expected_fail", False) or getattr(test, "should_fail", False)
        ),
        "exit_code": getattr(test, "expected_exitcode", None) or 0,
    }


def list_tests(output_path: str) -> int:
    inherited_environment = dict(os.environ)
    os.environ["MALLOC_PERTURB_"] = (
        os.environ.get("MALLOC_PERTURB_") or MALLOC_PERTURB_BYTE
    )
    all_runners: list[Any] = []
    mtest.TestHarness.run_tests = lambda _, runners: all_runners.extend(runners)
    exit_code: int = mtest.run_with_args(["--no-rebuild"])
    with open(output_path, "w", encoding="utf-8") as output:
        json.dump(
            [describe_test(runner, inherited_environment) for runner in all_runners],
            output,
        )
    return exit_code


def run_tests(excluded_indices: list[int], arguments: list[str]) -> int:
    run_original = mtest.TestHarness.run_tests
    mtest.TestHarness.run_tests = lambda harness, runners: run_original(
        harness,
        [
            runner
            for index, runner in enumerate(runners)
            if index not in excluded_indices
        ],
    )
    exit_code: int = mtest.run_with_args(arguments)
    return exit_code


if sys.argv[1] == "list":
    sys.exit(list_tests(sys.argv[2]))
sys.exit(run_tests(json.loads(sys.argv[2]), sys.argv[3:]))
