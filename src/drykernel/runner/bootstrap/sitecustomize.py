"""Joins each Python process of a checked program to its run.

`drykernel run` puts this folder first on PYTHONPATH. The interpreter may be any Python 3, with or
without drykernel, and may have a sitecustomize of its own, which runs afterwards.
"""

import importlib.machinery
import importlib.util
import os
import sys


def _join_run() -> None:
    folder = os.environ.get("DRYKERNEL_RUN")
    if not folder or not os.path.isdir(folder):
        return
    try:
        from drykernel.runner import child

        child.join(folder)
    except Exception as error:
        with open(os.path.join(folder, str(os.getpid()) + ".unchecked"), "w", errors="replace") as file:
            file.write(sys.executable + " (" + type(error).__name__ + ": " + str(error) + ")")


def _run_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_HERE = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
_join_run()
_run_hidden_sitecustomize()
