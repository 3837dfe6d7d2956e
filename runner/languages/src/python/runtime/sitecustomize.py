"""Starts the runtime in each Python process, then runs the environment's own sitecustomize."""

import os
import sys

import _faultlens_bootstrap

for _directory in sys.path:
    _other = os.path.join(_directory, "sitecustomize.py")
    if _directory != _faultlens_bootstrap.RUNTIME_DIRECTORY and os.path.isfile(_other):
        import runpy

        runpy.run_path(_other)
        break
