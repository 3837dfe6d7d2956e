"""Makes Hypothesis generate the same examples in every build and run."""

from __future__ import annotations

import functools
import random
import sys
import types
from collections.abc import Iterable
from typing import Any

from _faultlens_sources import get_original_path

EXPLANATION_PHASES = ("shrink", "explain")


def seed_generation() -> None:
    """Call before each test. Unlike --hypothesis-seed, this keeps the database of failing examples."""
    core: Any = sys.modules.get("hypothesis.core")
    if core:
        getattr(core, "threadlocal", core)._hypothesis_global_random = random.Random(0)
        pin_source_constants()


@functools.lru_cache
def pin_source_constants() -> None:
    """Hypothesis draws literals from the project's sources, to which probes and mutants add some."""
    constants_ast: Any = sys.modules.get("hypothesis.internal.constants_ast")
    read_constants = getattr(constants_ast, "constants_from_module", None)
    if read_constants is None:
        return

    def read_original_constants(module: types.ModuleType, **options: Any) -> Any:
        original = types.ModuleType("original")
        original.__file__ = get_original_path(getattr(module, "__file__", None) or "")
        return read_constants(original if original.__file__ else module, **options)

    for name, module in list(sys.modules.items()):
        if name.startswith("hypothesis.") and hasattr(module, "constants_from_module"):
            vars(module)["constants_from_module"] = read_original_constants


def remove_time_limits(test_functions: Iterable[Any]) -> None:
    """Removes deadlines, which probes could exceed, and the phases that only explain a failure."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis is None:
        return
    for test_function in test_functions:
        function = getattr(test_function, "__func__", test_function)
        settings = getattr(function, "_hypothesis_internal_use_settings", None)
        if settings is not None:
            function._hypothesis_internal_use_settings = hypothesis.settings(
                settings,
                deadline=None,
                phases=[phase for phase in settings.phases if phase.name not in EXPLANATION_PHASES],
                suppress_health_check={
                    *settings.suppress_health_check,
                    hypothesis.HealthCheck.too_slow,
                },
            )
