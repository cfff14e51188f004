"""Numba's lowering, extended to keep a site for each instruction and taints beside each variable."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, lowering, types
from numba.core import ir as numba_ir

from drykernel.targets.gpu.abi import Use
from drykernel.targets.gpu.numba_cuda.compiler import callconv, hooks, loops, source, taint
from drykernel.targets.gpu.numba_cuda.compiler.frame import Frame
from drykernel.targets.gpu.numba_cuda.compiler.taint import Taint, Taints

_SUBSCRIPTS = ("getitem", "static_getitem", "typed_getitem")
_IN_MEMORY = (types.Array, types.Record, types.NumpyFlatType, types.CPointer)
_ZERO_ABSORBS = (operator.mul, operator.imul, operator.and_, operator.iand)
_TRUE_ABSORBS = (operator.or_, operator.ior)


class CheckedLower(lowering.Lower):
    def init(self) -> None:
        super().init()
        self._loops = loops.find_loops(self.func_ir, self.fndesc.typemap)
        self._labels = {id(block): label for label, block in self.blocks.items()}

    def emit_environment_object(self) -> None:
        """Device code cannot reach Python objects, so it has no environment."""

    def pre_lower(self) -> None:
        super().pre_lower()
        function = self.builder.function
        self.frame = Frame(self.library, self.func_ir.func_id.func_name, callconv.caller_site(function))
        function.checked_frame = self.frame
        self.library.codegen.definitions[function.name] = self.library
        self._taint_slots: dict[str, list[ir.Value]] = {}
        self._block_taints: dict[str, Taints] = {}

    def pre_block(self, block: numba_ir.Block) -> None:
        super().pre_block(block)
        self._label = self._labels[id(block)]
        loop = self._loops.get(self._label)
        if loop is not None:
            self.frame.begin_instruction(self._loop_loc(loop))
            loop.iterate(self)

    def _loop_loc(self, loop: loops.Loop) -> numba_ir.Loc:
        """The line of the `for` or `while`, which Python may have moved to the end of the body."""
        ends = [self.blocks[label].terminator.loc for label in sorted(loop.body)]
        return min(ends, key=lambda loc: (loc.filename != self.blocks[self._label].loc.filename, loc.line))

    def lower_inst(self, inst: Any) -> None:
        builder, frame = self.builder, self.frame
        value = getattr(inst, "value", None)
        loc = (
            value.loc if isinstance(inst, numba_ir.Assign) and isinstance(value, numba_ir.Expr) else inst.loc
        )
        frame.begin_instruction(loc, lambda: self._array_name(inst, loc))

        if isinstance(inst, numba_ir.Branch):
            frame.use(builder, taint.worst(builder, self._taints(inst.cond)), Use.BRANCH)
        elif isinstance(inst, numba_ir.Print):
            frame.use(builder, taint.worst(builder, self._operand_taints(inst)), Use.PRINT)
        elif isinstance(inst, numba_ir.Return):
            callconv.return_taints(builder, taint.fitted(self._taints(inst.value), self.fndesc.restype))
        if isinstance(inst, numba_ir.Terminator):
            for target in inst.get_targets():
                if target in self._loops and self._label not in self._loops[target].body:
                    self._loops[target].enter(builder)
        super().lower_inst(inst)

    def _array_name(self, inst: Any, loc: numba_ir.Loc) -> str:
        """The array that the instruction touches, or declares, as the source spells it."""
        node = inst.value if isinstance(inst, numba_ir.Assign) else inst
        if isinstance(node, numba_ir.Global | numba_ir.FreeVar):
            return str(node.name)
        if isinstance(node, numba_ir.SetItem | numba_ir.StaticSetItem | numba_ir.SetAttr):
            holder = node.target
        elif not isinstance(node, numba_ir.Expr):
            return ""
        elif node.op == "iternext":
            return source.variable_name(self.func_ir, node.value)
        elif node.op in _SUBSCRIPTS or node.op == "getattr":
            holder = node.value
        else:
            return self._argument_name(inst)
        is_record = isinstance(self.typeof(holder.name), types.Record)
        name = source.subscripted_name(source.span_of(loc), of_record=is_record)
        return name or source.variable_name(self.func_ir, holder)

    def _argument_name(self, inst: numba_ir.Assign) -> str:
        for operand in inst.value.list_vars():
            operand_type = self.typeof(operand.name)
            if isinstance(operand_type, types.BoundFunction) and isinstance(operand_type.this, types.Array):
                return source.variable_name(self.func_ir, operand).rpartition(".")[0]
            if isinstance(operand_type, types.Array):
                return source.variable_name(self.func_ir, operand)
        if isinstance(self.typeof(inst.target.name), types.Array):
            return source.assigned_name(self.func_ir, self._cur_ir_block, inst)
        return ""

    def _lower_call_RecursiveCall(self, fnty: Any, expr: numba_ir.Expr, signature: Any) -> Any:
        hooks.call(self.builder, "dk_check_stack", [self.frame.site(self.builder, "")])
        loops.burn_fuel(self.builder)
        return super()._lower_call_RecursiveCall(fnty, expr, signature)

    def loadvar(self, name: str) -> ir.Value:
        value = super().loadvar(name)
        return self.frame.set_taints(value, lambda: self._variable_taints(name))

    def lower_assign(self, ty: types.Type, inst: numba_ir.Assign) -> ir.Value:
        value = super().lower_assign(ty, inst)
        self._set_variable_taints(
            inst.target.name, taint.fitted(self._result_taints(inst.value, ty, value), ty)
        )
        return value

    def _taints(self, variable: numba_ir.Var) -> Taints:
        return self._variable_taints(variable.name)

    def _operand_taints(self, node: Any) -> Taints:
        return [one for operand in node.list_vars() for one in self._taints(operand)]

    def _variable_taints(self, name: str) -> Taints:
        if name in self._block_taints:
            return self._block_taints[name]
        return [self.builder.load(slot) for slot in self._slots(name)]

    def _set_variable_taints(self, name: str, taints: Taints) -> None:
        if name in self._singly_assigned_vars:
            self._block_taints[name] = taints
        else:
            for slot, one in zip(self._slots(name), taints, strict=True):
                self.builder.store(taint.as_value(one), slot)

    def _slots(self, name: str) -> list[ir.Value]:
        if name not in self._taint_slots:
            count = taint.count(self.typeof(name))
            self._taint_slots[name] = [cgutils.alloca_once(self.builder, hooks.I32) for _ in range(count)]
        return self._taint_slots[name]

    def _result_taints(self, node: Any, result_type: types.Type, result: ir.Value) -> Taints:
        if isinstance(node, numba_ir.Var):
            return self._taints(node)
        if isinstance(node, numba_ir.Arg):
            return callconv.argument_taints(self.builder.function, self.fndesc.argtypes)[node.index]
        if not isinstance(node, numba_ir.Expr):
            return []
        if node.op == "call":
            return self._call_taints(node, result_type, result)
        if not taint.count(result_type):
            return []
        if node.op in ("binop", "inplace_binop"):
            return self._binary_taints(node, result_type)
        if node.op == "unary":
            return [taint.computed(self.builder, self._taints(node.value))]
        if node.op == "build_tuple":
            return [one for item in node.items for one in self._taints(item)]
        if node.op == "iternext":
            return self._item_taints(self.typeof(node.value.name), iter(self.frame.loads))
        if node.op in _SUBSCRIPTS or node.op == "getattr":
            return self._part_taints(node, result)
        if node.op == "exhaust_iter" and isinstance(self.typeof(node.value.name), types.Array):
            return [self.builder.load(slot) for slot in self.frame.loads[: node.count]]
        if node.op in ("cast", "exhaust_iter", "pair_first"):
            return self._taints(node.value)
        return []

    def _call_taints(self, call: numba_ir.Expr, result_type: types.Type, result: ir.Value) -> Taints:
        builder = self.builder
        callee = self.typeof(call.func.name)
        if isinstance(result_type, types.RangeType | types.SliceType) and isinstance(callee, types.Function):
            how = Use.BRANCH if isinstance(result_type, types.RangeType) else Use.INDEX
            self.frame.use(builder, taint.worst(builder, self._operand_taints(call)), how)
        if isinstance(callee, types.NumberClass) or getattr(callee, "typing_key", None) in (int, float):
            return self._operand_taints(call)
        if isinstance(callee, types.NamedTupleClass):
            by_name = dict(zip(callee.instance_class._fields, call.args, strict=False)) | dict(call.kws)
            fields = [by_name[name] for name in callee.instance_class._fields if name in by_name]
            return [one for field in fields for one in self._taints(field)]
        known = self.frame.taints_of(result)
        if known is not None:
            return known
        operands = [operand for operand in call.list_vars() if operand is not call.func]
        if isinstance(callee, types.Dispatcher | types.RecursiveCall) or any(
            isinstance(self.typeof(operand.name), types.BaseTuple) for operand in operands
        ):
            return []
        return [taint.computed(builder, self._operand_taints(call))] * taint.count(result_type)

    def _binary_taints(self, node: numba_ir.Expr, result_type: types.Type) -> Taints:
        builder = self.builder
        if node.fn in (operator.is_, operator.is_not):
            return []
        if isinstance(result_type, types.BaseTuple):
            return self._taints(node.lhs) + self._taints(node.rhs) if node.fn is operator.add else []
        sides = [self._taints(node.lhs), self._taints(node.rhs)]
        if any(len(side) > 1 for side in sides):
            return []
        result = taint.computed(builder, sides[0] + sides[1])
        if result is None or not isinstance(result_type, types.Integer | types.Boolean):
            return [result]
        if node.fn in _ZERO_ABSORBS or (node.fn in _TRUE_ABSORBS and isinstance(result_type, types.Boolean)):
            for operand, side in zip((node.lhs, node.rhs), sides, strict=True):
                value = self.loadvar(operand.name)
                if isinstance(value.type, ir.IntType) and side:
                    absorbs = builder.icmp_unsigned("==", value, value.type(int(node.fn in _TRUE_ABSORBS)))
                    is_defined = builder.icmp_unsigned("==", taint.as_value(side[0]), hooks.I32(0))
                    result = taint.chosen(builder, builder.and_(absorbs, is_defined), None, result)
        return [result]

    def _part_taints(self, node: numba_ir.Expr, result: ir.Value) -> Taints:
        """The taints of an element, an item or an attribute."""
        holder = self.typeof(node.value.name)
        if isinstance(holder, types.BaseTuple):
            items = taint.of_items(self._taints(node.value), holder)
            if node.op == "getattr":
                fields = getattr(holder, "fields", ())
                return items[fields.index(node.attr)] if node.attr in fields else []
            if isinstance(node.index, int):
                return items[node.index]
            if isinstance(node.index, slice):
                return [one for item in items[node.index] for one in item]
            index = node.index if isinstance(node.index, numba_ir.Var) else node.index_var
            return self._selected_taints(items, index)
        if isinstance(holder, _IN_MEMORY) and len(self.frame.loads) == 1:
            return [self.builder.load(self.frame.loads[0])]
        known = self.frame.taints_of(result)
        return self._taints(node.value) if known is None else known

    def _selected_taints(self, items: list[Taints], index: numba_ir.Var | None) -> Taints:
        builder = self.builder
        if index is None or not isinstance(self.typeof(index.name), types.Integer):
            return []
        self.frame.use(builder, taint.worst(builder, self._taints(index)), Use.INDEX)
        if len({len(item) for item in items}) != 1:
            return []
        position = self._cast_var(index, types.int64)
        result: Taints = [None] * len(items[0])
        for number, item in enumerate(items):
            if any(one is not None for one in item):
                is_it = builder.icmp_signed("==", position, hooks.I64(number))
                result = [
                    taint.chosen(builder, is_it, new, old) for new, old in zip(item, result, strict=True)
                ]
        return result

    def _item_taints(self, iterator: types.IteratorType, loads: Iterator[ir.Value]) -> Taints:
        if isinstance(iterator, types.EnumerateType):
            return [None, *self._item_taints(iterator.source_type, loads)]
        if isinstance(iterator, types.ZipType):
            return [one for part in iterator.source_types for one in self._item_taints(part, loads)]
        if isinstance(iterator, types.ArrayIterator | types.NumpyFlatType) and taint.count(
            iterator.yield_type
        ):
            slot = next(loads, None)
            loaded: Taint = None if slot is None else self.builder.load(slot)
            return [loaded]
        return taint.clean(iterator.yield_type)
