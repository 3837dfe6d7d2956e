"""The builtins that instrumented code calls. The runner generates `_faultlens_header`.

An operator or a condition becomes `_fl_at[site](...)`. That is a C function unless the site is traced
or changed, so it adds little time and no frames.
"""

from __future__ import annotations

import atexit
import builtins
import itertools
import json
import mmap
import operator
import os
import re
import sys
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from _faultlens_header import (
    ACTIVE_MUTANT,
    CALL_CAPACITY,
    CALL_COUNT,
    CALL_DIGEST,
    FORCED_PREDICATE,
    HEADER_SIZE,
    LEVEL_CALLS,
    LINE_COVERED,
    MUTANT_INFECTED,
    MUTANT_REACHED,
    PREDICATE_FALSE,
    PREDICATE_TRUE,
    STEP_COUNT,
    STEP_LIMIT,
    STEP_LIMIT_EXCEEDED,
    TRACE_LEVEL,
    TRACES_MUTANTS,
    TRACES_ONLY_LINES,
)

REACHED_AND_INFECTED = MUTANT_REACHED | MUTANT_INFECTED
# A Python step is a statement, which takes about as long as this many steps of a compiled language.
STEP_WEIGHT = 100
# A `stacklevel` does not count frames whose file name contains both "importlib" and "_bootstrap".
HIDDEN_FILE_NAME = os.path.join(os.path.dirname(__file__), "importlib_bootstrap")
COVERED_PATTERN = re.compile(re.escape(bytes([LINE_COVERED])))

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.is_,
    "is not": operator.is_not,
    # These two get the value of `item in container`, since no C function has that operand order.
    "in": operator.truth,
    "not in": operator.not_,
    "unary -": operator.neg,
    "unary +": operator.pos,
    "unary ~": operator.invert,
    "unary not": operator.not_,
    "unary not not": operator.truth,
}
# Only these can be evaluated speculatively: they call no program code and allocate little.
PURE_TYPES = (int, float, bool)
PURE_OPERATORS = {
    "+",
    "-",
    "*",
    "/",
    "//",
    "%",
    "&",
    "|",
    "^",
    "<",
    "<=",
    ">",
    ">=",
    "==",
    "!=",
}


def hide_from_stacklevel(function: Callable[..., Any]) -> Callable[..., Any]:
    function.__code__ = function.__code__.replace(co_filename=HIDDEN_FILE_NAME)
    return function


class Probes:
    def __init__(self, build: dict[str, Any], buffer: memoryview) -> None:
        self.build = build
        self.header_u32 = buffer[:HEADER_SIZE].cast("I")
        self.header_u64 = buffer[:HEADER_SIZE].cast("Q")
        self.predicates, self.mutants = buffer[build["predicates"] :], buffer[build["mutants"] :]
        self.lines = buffer[build["lines"] :]
        self.calls = buffer[build["calls"] :].cast("I")
        self.instrumented_files = {os.path.join(build["root"], path) for path in build["files"]}
        self.sites = [
            OPERATORS[site["symbol"]] if "symbol" in site else operator.truth
            for site in build["sites"]
        ]
        self.step_budget = 0
        self.remaining_steps: Iterator[None] = iter(())

    def apply_options(self) -> None:
        """Activates the mutant or forced predicate, and the tracing, that the header specifies."""
        mutant, forced = self.header_u32[ACTIVE_MUTANT] - 1, self.header_u32[FORCED_PREDICATE] - 1
        sites = self.sites.copy()
        if str(mutant) in self.build["replacements"]:
            site_index, symbol = self.build["replacements"][str(mutant)]
            sites[site_index] = OPERATORS[symbol]
        traces_predicates = self.header_u32[TRACE_LEVEL] and not self.header_u32[TRACES_ONLY_LINES]
        for site_index, site in enumerate(
            self.build["sites"] if traces_predicates or forced >= 0 else ()
        ):
            if "predicate" in site:
                value = bool(forced % 2) if forced // 2 == site["predicate"] else None
                if traces_predicates or value is not None:
                    sites[site_index] = self.create_traced_condition(site["predicate"], value)
            elif self.header_u32[TRACES_MUTANTS]:
                sites[site_index] = self.create_traced_operator(site["symbol"], site["mutants"])
        vars(builtins).update(_fl_mutant=mutant, _fl_at=sites)

    def create_traced_condition(self, predicate: int, forced: bool | None) -> Callable[..., Any]:
        def evaluate_condition(value: object) -> bool:
            truth = bool(value)
            self.predicates[predicate] |= PREDICATE_TRUE if truth else PREDICATE_FALSE
            return truth if forced is None else forced

        return hide_from_stacklevel(evaluate_condition)

    def create_traced_operator(
        self, symbol: str, mutants: list[tuple[int, str]]
    ) -> Callable[..., Any]:
        original, flags = OPERATORS[symbol], self.mutants

        def has_same_result(replacement: str, operands: tuple[object, ...]) -> bool:
            if replacement not in PURE_OPERATORS or any(
                type(value) not in PURE_TYPES for value in operands
            ):
                return False
            try:
                return repr(OPERATORS[replacement](*operands)) == repr(original(*operands))
            except (ArithmeticError, TypeError, ValueError):
                return False

        def apply_operator(*operands: object) -> object:
            for mutant, replacement in mutants:
                if flags[mutant] != REACHED_AND_INFECTED:
                    flags[mutant] = (
                        MUTANT_REACHED
                        if has_same_result(replacement, operands)
                        else REACHED_AND_INFECTED
                    )
            return original(*operands)

        return hide_from_stacklevel(apply_operator)

    def start_counting(self, step_limit: int) -> None:
        """Starts counting steps, and recording calls if the header requests them."""
        self.step_budget = min(step_limit // STEP_WEIGHT, sys.maxsize)
        self.remaining_steps = itertools.repeat(None, self.step_budget)
        steps, lines = (
            itertools.chain(self.remaining_steps, iter(self.exit_at_step_limit, 0)),
            self.lines,
        )

        def record_line(line: int) -> None:
            lines[line] = LINE_COVERED
            next(steps)

        # Without tracing, the line's id is passed as the default of `next`, which is never used.
        vars(builtins)["_fl_line"] = (
            record_line if self.header_u32[TRACE_LEVEL] else types.MethodType(next, steps)
        )
        if self.header_u32[TRACE_LEVEL] == LEVEL_CALLS:
            sys.setprofile(self.record_call)

    def stop_counting(self) -> None:
        sys.setprofile(None)
        self.header_u64[STEP_COUNT] += STEP_WEIGHT * (
            self.step_budget - operator.length_hint(self.remaining_steps)
        )
        self.step_budget = operator.length_hint(self.remaining_steps)

    def take_lines(self) -> list[int]:
        """The lines covered since the last call."""
        count = self.build["predicates"] - self.build["lines"]
        covered = list(map(re.Match.start, COVERED_PATTERN.finditer(self.lines[:count])))
        self.lines[:count] = bytes(count)
        return covered

    def is_test_file(self, path: str) -> bool:
        in_project = path.startswith(self.build["root"]) and "site-packages" not in path
        return in_project and path not in self.instrumented_files

    def exit_at_step_limit(self) -> None:
        self.header_u32[STEP_LIMIT_EXCEEDED] = 1
        os._exit(1)

    def record_call(self, frame: Any, event: str, _: object) -> None:
        code = frame.f_code
        # Lambdas and comprehensions, named in angle brackets, are part of the function that holds them.
        if (
            event == "call"
            and code.co_filename in self.instrumented_files
            and code.co_name[0] != "<"
        ):
            name = f"{code.co_filename[len(self.build['root']) :]}:{code.co_firstlineno}"
            function = zlib.crc32(name.encode(errors="replace"))
            self.header_u64[CALL_DIGEST] = (
                self.header_u64[CALL_DIGEST] * 0x100000001B3 + function
            ) % 2**64
            if self.header_u32[CALL_COUNT] < self.header_u32[CALL_CAPACITY]:
                self.calls[self.header_u32[CALL_COUNT]] = function
            self.header_u32[CALL_COUNT] += self.header_u32[CALL_CAPACITY] > 0


# `None` while the program is not instrumented.
probes: Probes | None = None


def start_probes() -> None:
    global probes
    if probes:
        return
    try:
        with open(os.path.join(os.path.dirname(__file__), "build.json"), encoding="utf-8") as file:
            build = json.load(file)
        with open(build["record"], "r+b") as buffer:
            probes = Probes(build, memoryview(mmap.mmap(buffer.fileno(), 0)))
    except FileNotFoundError:
        return
    probes.apply_options()
    probes.start_counting(probes.header_u64[STEP_LIMIT])
    atexit.register(probes.stop_counting)
