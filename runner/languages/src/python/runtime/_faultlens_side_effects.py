"""Detects the side effects of a test that the next test could observe, and undoes the simple ones."""

from __future__ import annotations

import array
import contextlib
import functools
import gc
import io
import itertools
import operator
import os
import random
import re
import sys
import tempfile
import threading
import unittest
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, cast

# With more objects than this to compare after each test, a new process is faster.
MAX_TRACKED_OBJECTS = 30_000
UNITTEST_ATTRIBUTES = ("_class_cleanups", "tearDown_exceptions")
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
FILE_EVENTS = {
    "os.remove",
    "os.rename",
    "os.mkdir",
    "os.rmdir",
    "os.chmod",
    "os.link",
    "os.symlink",
    "os.truncate",
    "os.utime",
}
EXTERNAL_EVENTS = {
    "os.fork",
    "os.system",
    "os.posix_spawn",
    "subprocess.Popen",
    "socket.bind",
    "sqlite3.connect",
    "ctypes.dlopen",
}
PROCESS_EVENTS = {"os.chdir", "os.putenv", "os.unsetenv", "resource.setrlimit"}
# The objects that these refer to can change, but the references cannot.
IMMUTABLE_CONTAINERS = {
    tuple,
    frozenset,
    FunctionType,
    MethodType,
    property,
    classmethod,
    staticmethod,
}
IMMUTABLE_CONTAINERS |= {GetSetDescriptorType, MemberDescriptorType, re.Pattern}
# Reads the state of objects that the garbage collector does not see as references.
STATE_READERS: dict[type, Callable[[Any], object]] = {
    type(threading.Lock()): repr,
    type(threading.RLock()): repr,
    itertools.count: repr,
    bytearray: bytes,
    array.array: bytes,
    io.StringIO: lambda stream: stream.closed or (stream.tell(), stream.getvalue()),
    io.BytesIO: lambda stream: stream.closed or (stream.tell(), stream.getvalue()),
    type(functools.lru_cache(len)): lambda function: function.cache_info(),
    random.Random: random.Random.getstate,
}
AUDITED_EVENTS = {"open"} | FILE_EVENTS | EXTERNAL_EVENTS | PROCESS_EVENTS


def is_class(item: object) -> bool:
    return issubclass(type(item), type)


def are_identical(first: list[object], second: list[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


class SideEffectTracker:
    """Created after the tests are loaded, and used in forks of that process."""

    def __init__(self) -> None:
        self.root = os.getcwd() + os.sep
        self.module_count = len(sys.modules)
        self.project_modules = self.list_project_modules()
        self.objects = self.list_reachable_objects()
        objects = self.objects or []
        self.referents = list(map(gc.get_referents, objects))
        self.snapshot = gc.get_referents(*objects)
        self.copies = {id(item): item.copy() for item in objects if type(item) in (dict, set)}
        self.opaque_objects = [
            (STATE_READERS[type(item)], item) for item in objects if type(item) in STATE_READERS
        ]
        self.classes = {
            id(gc.get_referents(vars(item))[0]): item for item in objects if is_class(item)
        }
        self.opaque_state = self.read_opaque_state()
        self.original_sys_path = sys.path[:]
        self.temporary_prefixes = tuple(
            os.path.join(tempfile.gettempdir(), prefix) for prefix in ("pytest-of-", "tmp")
        )
        self.has_process_effects = self.has_external_effects = False

    def list_project_modules(self) -> set[str]:
        def is_project_module(module: object) -> bool:
            path = isinstance(module, ModuleType) and vars(module).get("__file__")
            return (
                isinstance(path, str) and path.startswith(self.root) and "site-packages" not in path
            )

        return {name for name, module in list(sys.modules.items()) if is_project_module(module)}

    def list_reachable_objects(self) -> list[Any] | None:
        """The mutable objects of the project's modules, or `None` if there are too many.

        Other modules, and their classes and functions, are not followed.
        """
        visited: dict[int, object] = {}
        tracked: list[Any] = []
        pending: list[object] = [vars(sys.modules[name]) for name in self.project_modules]
        excluded_ids = {
            id(vars(module))
            for name, module in list(sys.modules.items())
            if name not in self.project_modules and isinstance(module, ModuleType)
        }
        # The server restores the global random generator before each test.
        excluded_ids.add(id(vars(random)["_inst"]))
        # A module's warning registry is cleared for each test.
        excluded_ids |= {
            id(vars(sys.modules[name]).setdefault("__warningregistry__", {}))
            for name in self.project_modules
        }
        while pending:
            item = pending.pop()
            item_type = type(item)
            if (
                id(item) in visited
                or id(item) in excluded_ids
                or item_type in (str, int, float, bytes, CodeType, BuiltinFunctionType)
            ):
                continue
            # A mark holds a test's parameters, which other tests may share.
            type_module = str(item_type.__module__)
            is_framework_object = (
                type_module.startswith(("_abc", "_pytest", "_frozen"))
                and ".mark" not in type_module
            )
            if is_framework_object or issubclass(item_type, ModuleType):
                continue
            if (
                issubclass(item_type, (type, FunctionType))
                and getattr(item, "__module__", None) not in self.project_modules
            ):
                continue
            visited[id(item)] = item
            if item_type is FunctionType or type_module in self.project_modules:
                # `__dict__` is created on first access, and can be tracked and restored only then.
                with contextlib.suppress(AttributeError):
                    object.__getattribute__(item, "__dict__")
            if is_class(item) and issubclass(cast(type, item), unittest.TestCase):
                # unittest assigns these classes' attributes for each test, so only the values are
                # tracked.
                pending += (
                    value for name, value in vars(item).items() if name not in UNITTEST_ATTRIBUTES
                )
            else:
                pending += gc.get_referents(item)
            if item_type not in IMMUTABLE_CONTAINERS:
                tracked.append(item)
            if len(tracked) > MAX_TRACKED_OBJECTS:
                return None
        return tracked

    def read_opaque_state(self) -> object:
        """The state that does not consist of references between objects."""
        return (
            [read_state(item) for read_state, item in self.opaque_objects],
            threading.active_count(),
            sys.getrecursionlimit(),
            sys.stdout,
        )

    def start_tracking(self) -> None:
        def audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in AUDITED_EVENTS:
                self.handle_audit_event(event, arguments)

        sys.addaudithook(audit_hook)
        self.opaque_state = self.read_opaque_state()

    def handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in PROCESS_EVENTS:
            self.has_process_effects |= arguments[0] != b"PYTEST_CURRENT_TEST"
        elif event in EXTERNAL_EVENTS:
            self.has_external_effects = True
        elif event != "open" or arguments[2] & WRITE_FLAGS:
            # A temporary file has a unique name, which no other test uses.
            self.has_external_effects |= not str(arguments[0]).startswith(self.temporary_prefixes)

    def needs_new_process(self) -> bool:
        """Undoes the side effects in memory that it can, and returns whether any remain."""
        sys.path[:] = self.original_sys_path
        if (
            self.has_process_effects
            or self.objects is None
            or self.read_opaque_state() != self.opaque_state
        ):
            return True
        if len(sys.modules) != self.module_count:
            self.module_count = len(sys.modules)
            if self.list_project_modules() != self.project_modules:
                return True
        objects = self.objects
        if are_identical(gc.get_referents(*objects), self.snapshot):
            return False
        unchanged_flags = map(are_identical, map(gc.get_referents, objects), self.referents)
        changed = [
            (objects[index], self.referents[index])
            for index, is_same in enumerate(unchanged_flags)
            if not is_same
        ]
        for item, referents in changed:
            if type(item) in (dict, set, list, CellType):
                self.restore_contents(item, referents)
        return not are_identical(gc.get_referents(*objects), self.snapshot)

    def restore_contents(self, item: Any, referents: list[object]) -> None:
        if type(item) is list:
            # The collector lists a list's items from the last.
            item[:] = reversed(referents)
        elif type(item) is CellType:
            if referents:
                item.cell_contents = referents[0]
        elif id(item) in self.classes:
            # Python caches a class's attributes, so they must be set through it.
            owner, copy = self.classes[id(item)], self.copies[id(item)]
            with contextlib.suppress(AttributeError, TypeError):
                for name in item.keys() - copy.keys():
                    type.__delattr__(owner, name)
                for name, value in copy.items():
                    if item.get(name) is not value:
                        type.__setattr__(owner, name, value)
        else:
            # No finaliser may run while a module's globals are empty.
            retained_values = item.copy()
            item.clear()
            item.update(self.copies[id(item)])
            del retained_values
