import importlib

import pytest

from drykernel.targets.gpu.numba_cuda.library import rules


@pytest.mark.parametrize("name", ["libdevice", "fp16", "bf16"])
def test_every_function_compiles_and_runs(cuda, on_device, name):
    from drykernel.targets.gpu.numba_cuda.compiler import context

    module = importlib.import_module(f"numba.cuda.{name}")
    functions = {getattr(module, member) for member in module.__all__ if member != "atomicAdd"}
    scope, calls = {}, []
    for function in sorted(functions & rules.RULES.keys(), key=repr):
        signature = next(filter(None, (_typed(context, function, arity) for arity in (1, 2, 3))))
        scope[function.__name__] = function
        first = "[0]" if hasattr(signature.return_type, "types") else ""
        calls.append(f"{function.__name__}({', '.join('x' * len(signature.args))}){first}")
    exec(f"def compute(x): return ({', '.join(calls)})", scope)
    results = dict(zip(calls, on_device(scope["compute"], [1.0], results=len(calls)).ravel(), strict=True))
    assert results["sqrtf(x)" if name == "libdevice" else "hsqrt(x)"] == 1
    assert [call for call, value in results.items() if value != value] == []


def _typed(context, function, arity):
    from numba.core import errors, types

    try:
        return rules.find_case(context.descriptor.typing_context, function, [types.float64] * arity).signature
    except errors.TypingError:
        return None
