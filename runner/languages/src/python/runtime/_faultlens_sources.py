"""Shows `inspect` and tracebacks the source without probes, with the active mutant applied."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import io
import linecache
import os
from collections.abc import Callable
from typing import Any

from _faultlens_header import ACTIVE_MUTANT, TRACES_MUTANTS
from _faultlens_probes import REACHED_AND_INFECTED, Probes
from _faultlens_suites import RUNTIME_DIRECTORY, read_json

ROOT = os.getcwd()


def get_original_path(path: str) -> str | None:
    """Returns the unmodified copy of the file at the absolute `path`, if it is a ranked source."""
    original_path = os.path.join(RUNTIME_DIRECTORY, "originals", path[len(ROOT) + 1 :])
    return (
        original_path if path.startswith(ROOT + os.sep) and os.path.isfile(original_path) else None
    )


def hide_instrumentation(probes: Probes, before_reading: Callable[[], None]) -> None:
    """`before_reading` is called before `inspect` reads the source of an instrumented file."""
    get_lines, get_source_lines = linecache.getlines, inspect.getsourcelines
    # Bound now, since a test may replace `open` with a mock.
    open_file = io.FileIO

    @functools.lru_cache
    def read_mutants() -> list[dict[str, Any]]:
        return read_json("mutants.json")

    @functools.lru_cache
    def read_lines(path: str, mutant_index: int) -> list[str]:
        with open_file(get_original_path(path) or path) as file:
            text = file.readall()
        mutant = read_mutants()[mutant_index] if mutant_index >= 0 else None
        if mutant and mutant["path"] == path:
            text = text[: mutant["start"]] + mutant["text"].encode() + text[mutant["end"] :]
        source = importlib.util.decode_source(text)
        return io.StringIO(source if source.endswith("\n") else source + "\n").readlines()

    def get_original_lines(filename: str, module_globals: Any = None) -> list[str]:
        if filename in probes.instrumented_files:
            return read_lines(filename, probes.header_u32[ACTIVE_MUTANT] - 1)
        return get_lines(filename, module_globals)

    def get_traced_source_lines(target: Any) -> tuple[list[str], int]:
        path = inspect.getsourcefile(inspect.unwrap(target))
        if path not in probes.instrumented_files:
            return get_source_lines(target)
        before_reading()
        lines, first_line = get_source_lines(target)
        # The caller sees each mutant in these lines, even if it never executes them.
        for index, mutant in enumerate(read_mutants() if probes.header_u32[TRACES_MUTANTS] else ()):
            if mutant["path"] == path and 0 <= mutant["line"] - max(first_line, 1) < len(lines):
                probes.mutants[index] = REACHED_AND_INFECTED
        return lines, first_line

    vars(linecache)["getlines"] = get_original_lines
    vars(inspect)["getsourcelines"] = get_traced_source_lines
