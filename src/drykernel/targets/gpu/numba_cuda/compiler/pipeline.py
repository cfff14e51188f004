"""Numba's passes, as they are run for device code."""

from __future__ import annotations

import weakref
from typing import Any

from numba.core import compiler, compiler_machinery, cpu_options, errors, ir, typed_passes, types

from drykernel.core.spans import is_user_file
from drykernel.targets.gpu.numba_cuda.compiler.lowering import CheckedLower

NO_ALLOCATION = (
    "device code cannot allocate memory, as a new array, list, set, dictionary or string would need: "
    "use cuda.local.array(), a tuple, or an array made on the host"
)
_CONTAINERS = (types.List, types.Set, types.DictType, types.ListType)

overloads: weakref.WeakSet[object] = weakref.WeakSet()
"""The functions that implement an `@overload`."""


def make_flags(*, debug: bool, fastmath: bool) -> compiler.Flags:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False
    flags.error_model = "python" if debug else "numpy"
    flags.fastmath = cpu_options.FastMathOptions(fastmath)
    return flags


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class TypeInference(typed_passes.BaseTypeInference):
    _name = "drykernel_type_inference"

    def run_pass(self, state: Any) -> Any:
        if state.func_ir.is_generator:
            raise errors.TypingError("generators are not supported in device code", loc=state.func_ir.loc)
        # Without a runtime Numba lets a function return no array but its own argument, as a device does.
        # Its own library has to return views, and so may an overload, which can be inlined.
        context = state.targetctx
        returns_views = state.func_id.func in overloads or not is_user_file(state.func_ir.loc.filename)
        state.targetctx = context.subtarget(enable_nrt=returns_views)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = context


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class RejectContainers(compiler_machinery.AnalysisPass):
    _name = "drykernel_reject_containers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        if is_user_file(state.func_ir.loc.filename):
            for block in state.func_ir.blocks.values():
                for assignment in block.find_insts(ir.Assign):
                    if isinstance(state.typemap.get(assignment.target.name), _CONTAINERS):
                        raise errors.TypingError(NO_ALLOCATION, loc=assignment.value.loc)
        return False


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(typed_passes.BaseNativeLowering):
    _name = "drykernel_lowering"
    lowering_class = CheckedLower


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[compiler_machinery.PassManager]:
        manager = compiler_machinery.PassManager("cuda")
        manager.passes.extend(compiler.DefaultPassBuilder.define_untyped_pipeline(self.state).passes)
        for step in (
            TypeInference,
            RejectContainers,
            typed_passes.PreLowerStripPhis,
            typed_passes.InlineOverloads,
            typed_passes.NoPythonSupportedFeatureValidation,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            CheckedLowering,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(step, step.name())
        manager.finalize()
        return [manager]
