"""Compiles a project and runs its tests for runner.rs. Messages are lines of JSON.

`warm` loads the tests once and forks for each request. `cold` forks before it has loaded them: for a
change that must be active during imports, for a test module whose import fails, and for a suite
whose imports leave threads, processes or temporary files.
"""

from __future__ import annotations

import builtins
import gc
import json
import mmap
import os
import py_compile
import random
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

import _faultlens_probes
import _faultlens_suites as suites
from _faultlens_side_effects import SideEffectTracker
from _faultlens_sources import hide_instrumentation

probes = _faultlens_probes.probes
MAX_MESSAGE_LENGTH = 2000


def run_in_fork(handler: Callable[..., object], request: dict[str, Any]) -> int:
    """Calls `handler` with `request` in a fork, and returns the fork's wait status."""
    child = os.fork()
    if child == 0:
        try:
            handler(request)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1]


class Channel:
    """Takes over standard input and output, so that tests cannot reach them."""

    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
        null_device = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1):
            os.dup2(null_device, stream)

    def receive(self) -> dict[str, Any]:
        line = self.requests.readline()
        return json.loads(line) if line else os._exit(0)

    def send(self, **message: object) -> None:
        os.write(self.replies, json.dumps(message).encode() + b"\n")


def create_reply(result: suites.Result, with_frames: bool) -> dict[str, object]:
    error = result.error if result.outcome == "failed" else None
    if error is None:
        return {"outcome": result.outcome}
    traceback_frames = suites.get_frames(error)
    frames = [(code.co_filename, line) for code, line in traceback_frames]
    # Only strings, since formatting an object would run the program's code.
    message = "".join(part[:MAX_MESSAGE_LENGTH] for part in error.args if type(part) is str)
    return {
        "outcome": result.outcome,
        "error": type(error).__name__,
        "is_assertion": isinstance(error, AssertionError)
        or type(error).__name__ in ("Failed", "DocTestFailure"),
        "frames": frames[::-1] if with_frames else frames[-1:],
        "message": ascii(message),
        "test_line_offsets": [
            line - code.co_firstlineno
            for code, line in traceback_frames
            if probes and probes.is_test_file(code.co_filename)
        ],
    }


class TestRunner:
    """Runs a request's tests, and forks again after each test whose side effects cannot be undone."""

    def __init__(self, channel: Channel, suite: suites.Suite, loader: suites.Loader) -> None:
        self.channel, self.suite = channel, suite
        self.missing_test_reply = (
            {"outcome": "failed", "error": "ImportError"}
            if loader.failures
            else {"outcome": "missing"}
        )
        self.tracker = SideEffectTracker() if probes else None
        self.random_state = random.getstate()
        # Shared with the forks: the count of finished tests, and whether the next can run without a
        # sandbox reset.
        self.progress = memoryview(mmap.mmap(-1, 8)).cast("I")
        # Otherwise the garbage collector would write to, and so copy, every page in every fork.
        gc.freeze()

    def run_request(self, request: dict[str, Any]) -> int:
        self.progress[0], self.progress[1], status = 0, True, 0
        while self.progress[1] and self.progress[0] < len(request["tests"]):
            status = run_in_fork(self.run_until_side_effect, request)
        return status

    def run_until_side_effect(self, request: dict[str, Any]) -> None:
        original_pid, tracker = os.getpid(), self.tracker if len(request["tests"]) > 1 else None
        if tracker:
            tracker.start_tracking()
        if probes:
            probes.apply_options()
        for name, step_limit in request["tests"][self.progress[0] :]:
            self.progress[1] = False
            reply = self.run_test(name, step_limit, request)
            if os.getpid() != original_pid:
                return
            if probes and request["lines"]:
                reply["lines"] = probes.take_lines()
            self.channel.send(**reply)
            self.progress[0] += 1
            self.progress[1] = tracker is not None and not tracker.has_external_effects
            if not tracker or tracker.has_external_effects or tracker.needs_new_process():
                return

    def run_test(self, name: str, step_limit: int, request: dict[str, Any]) -> dict[str, object]:
        tests = self.suite.tests
        if name not in tests:
            return dict(self.missing_test_reply)
        sequence = [tests[other] for other in (*request["preceding"], name) if other in tests]
        random.setstate(self.random_state)
        start = time.perf_counter()
        if probes:
            probes.start_counting(step_limit)
        result = self.suite.run_sequence(sequence)
        if probes:
            probes.stop_counting()
        return {**create_reply(result, request["frames"]), "seconds": time.perf_counter() - start}


def serve_warm() -> None:
    channel, listing = Channel(), suites.read_json("list.json")
    loader = suites.Loader(listing["tests"], set(listing["load_failures"]))

    def serve(suite: suites.Suite) -> NoReturn:
        runner = TestRunner(channel, suite, loader)
        if probes:
            probes.stop_counting()
        if loader.failures and not suite.tests:
            os._exit(1)
        channel.send(outcome="loaded")
        while True:
            channel.send(outcome="end", status=runner.run_request(channel.receive()))

    if probes:
        hide_instrumentation(probes, lambda: None)
    suites.import_framework(listing["framework"]).load_tests(loader, serve)


class ColdLoader(suites.Loader):
    """Forks for each request at the first point of loading that can depend on the request."""

    def __init__(self, listing: dict[str, Any]) -> None:
        super().__init__(listing["tests"], set(listing["load_failures"]))
        self.channel = Channel()
        self.request: dict[str, Any] = {}

    def wait_for_request(self) -> None:
        """Returns only in a fork, which shares all that was loaded before the first call."""
        if self.request:
            return
        gc.freeze()
        random_state = random.getstate()
        self.channel.send(outcome="loaded")
        while True:
            self.request = self.channel.receive()
            child = os.fork()
            if child == 0:
                break
            self.channel.send(outcome="end", status=os.waitpid(child, 0)[1])
        random.setstate(random_state)
        if probes:
            probes.apply_options()
            probes.start_counting(self.request["load_steps"])

    def handle_first_probe(self, line: int) -> None:
        self.wait_for_request()
        vars(builtins)["_fl_line"](line)

    def get_requested_name(self) -> str:
        self.wait_for_request()
        return self.request["tests"][0][0]

    def should_import(self, name: str) -> bool:
        if name not in self.excluded_names:
            return True
        requested_name = self.get_requested_name()
        return name == requested_name or (
            requested_name in self.excluded_names and name in self.request["preceding"]
        )

    def add_failure(self, name: str, error: BaseException) -> None:
        super().add_failure(name, error)
        if name == self.get_requested_name():
            self.send_import_result(error)

    def take_lines(self) -> list[int]:
        return probes.take_lines() if probes and self.request["lines"] else []

    def send_import_result(self, error: BaseException | None) -> NoReturn:
        if probes:
            probes.stop_counting()
        result = suites.Result("passed" if error is None else "failed", error)
        self.channel.send(**create_reply(result, self.request["frames"]), lines=self.take_lines())
        os._exit(0)

    def serve(self, suite: suites.Suite) -> NoReturn:
        if self.get_requested_name() in self.excluded_names:
            # The requested import did not fail, or another failure stopped loading before it.
            self.send_import_result(
                None if suite.tests else next(iter(self.failures.values()), None)
            )
        self.channel.send(outcome="loaded", lines=self.take_lines())
        runner = TestRunner(self.channel, suite, self)
        if suites.has_background_work():
            runner.run_until_side_effect(self.request)
            os._exit(0)
        os._exit(suites.get_exit_code(runner.run_request(self.request)))


def serve_cold() -> None:
    listing = suites.read_json("list.json")
    loader = ColdLoader(listing)
    if probes:
        vars(builtins)["_fl_line"] = loader.handle_first_probe
        hide_instrumentation(probes, loader.wait_for_request)
    # The framework may import the project, as pytest does `packaging`.
    framework = suites.import_framework(listing["framework"])
    if listing["needs_cold_start"]:
        loader.wait_for_request()
    try:
        framework.load_tests(loader, loader.serve)
    finally:
        os._exit(0)


def compile_files() -> None:
    """Replaces the files in compile.json by those that do not compile."""

    def fails_to_compile(path: str) -> bool:
        try:
            py_compile.compile(os.path.abspath(path), doraise=True)
        except (py_compile.PyCompileError, RecursionError, MemoryError):
            return True
        return False

    suites.write_json(
        "compile.json", list(filter(fails_to_compile, suites.read_json("compile.json")))
    )


if __name__ == "__main__":
    commands = {"warm": serve_warm, "cold": serve_cold, "compile": compile_files}
    random.seed(0)
    commands[sys.argv.pop(1)]()
