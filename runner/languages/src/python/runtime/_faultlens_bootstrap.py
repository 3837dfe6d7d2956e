"""Installs the import redirections and the probes. Running it again has no effect.

sitecustomize imports this file. A process that ignores PYTHONPATH runs it by its absolute path, from
the first instrumented module that it executes.
"""

import os
import sys

RUNTIME_DIRECTORY = os.path.dirname(__file__)

sys.path.append(RUNTIME_DIRECTORY)
try:
    import _faultlens_imports
    import _faultlens_probes
finally:
    sys.path.pop()

_faultlens_imports.install_finder()
_faultlens_probes.start_probes()
