"""`numba.cuda` is ours inside a run, and only there."""

import importlib
import inspect
import os
import subprocess
import sys

import pytest

from drykernel.core.errors import UnsupportedError
from drykernel.targets.gpu.numba_cuda import names, standin

REPLACES_THE_SIMULATOR = """
import sys
from drykernel.targets.gpu.numba_cuda.standin import installed

with installed():
    assert not {"numba", "numpy"} & set(sys.modules)

import numba.cuda
theirs, finders = numba.cuda, list(sys.meta_path)
with installed():
    with installed():
        from numba import cuda
    import numba.cuda.cudadrv.devicearray as arrays
    assert numba.cuda is cuda and cuda.implementation == "drykernel"
    assert arrays.DeviceNDArray.__module__.startswith("drykernel")
assert numba.cuda is theirs is sys.modules["numba.cuda"] and sys.meta_path == finders
"""


def test_installing_is_lazy_nests_and_restores():
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", REPLACES_THE_SIMULATOR], env=environment, check=True)


@pytest.mark.parametrize("path", [*names.FACADES, *names.ALIASES, "random", "libdevice"])
def test_every_listed_module_imports_with_all_its_names(session, path):
    module = importlib.import_module(f"numba.cuda.{path}".rstrip("."))
    assert module is standin.module(path)
    assert [name for name in dir(module) if not hasattr(module, name)] == []


def test_a_refused_name_survives_probes_and_refuses_use(cuda, session):
    assert not hasattr(cuda.compile_ptx, "__wrapped__")
    assert not hasattr(cuda, "nvvmutils")
    assert dict(inspect.getmembers(cuda))["to_device"] is cuda.to_device
    assert session.refusals == []
    with pytest.raises(UnsupportedError, match=r"numba\.cuda\.compile_ptx"):
        cuda.compile_ptx(print, ())
    assert len(session.refusals) == 1


def test_the_vendors_internals_are_refused_but_a_typo_is_the_programs_error(cuda):
    with pytest.raises(UnsupportedError, match=r"numba\.cuda\.cudadrv\.nvrtc"):
        importlib.import_module("numba.cuda.cudadrv.nvrtc")
    with pytest.raises(AttributeError, match="no attribute 'to_devise'") as caught:
        cuda.to_devise  # noqa: B018
    assert not isinstance(caught.value, UnsupportedError)


def test_there_is_one_device(cuda, capsys):
    assert cuda.is_available() and cuda.detect()
    assert "CPU model" in capsys.readouterr().out
    with cuda.gpus[0]:
        assert cuda.current_context().device is cuda.select_device(0) is cuda.gpus.current
    with pytest.raises(IndexError):
        cuda.select_device(1)


def test_numbas_cuda_ufunc_target_is_ours_in_every_run_and_only_there():
    from numba.np.ufunc.decorators import Vectorize

    for _ in range(2):
        with standin.installed():
            assert Vectorize.target_registry["cuda"].__module__.startswith("drykernel")
        assert dict.get(Vectorize.target_registry, "cuda") is None
