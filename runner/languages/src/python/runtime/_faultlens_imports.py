"""Redirects imports of the project's installed packages to the scratch copy."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec

REDIRECTIONS_PATH = os.path.join(os.path.dirname(__file__), "redirections.json")


class ScratchCopyFinder:
    def __init__(self, paths_by_module: dict[str, str]) -> None:
        self.paths_by_module = paths_by_module

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.paths_by_module:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, self.paths_by_module[name])


def install_finder() -> None:
    is_installed = any(isinstance(finder, ScratchCopyFinder) for finder in sys.meta_path)
    if is_installed or not os.path.exists(REDIRECTIONS_PATH):
        return
    with open(REDIRECTIONS_PATH, encoding="utf-8") as file:
        redirections = json.load(file)
    sys.meta_path.insert(0, ScratchCopyFinder(redirections["modules"]))
    if os.path.realpath(sys.executable) == os.path.realpath(redirections["launcher"]):
        sys.executable = redirections["launcher"]
        if sys.prefix == os.path.dirname(os.path.dirname(sys.executable)):
            sys.prefix = sys.exec_prefix = redirections["prefix"]
