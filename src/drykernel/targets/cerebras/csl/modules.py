"""An instance of a source file. Its globals come in any order, and each is evaluated when first needed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl import places, syntax, types, values
from drykernel.targets.cerebras.csl.coercion import coerce
from drykernel.targets.cerebras.csl.errors import (
    MAX_INTEGER_BITS,
    CompileError,
    NotModelledError,
    suggestion,
    too_deep,
)
from drykernel.targets.cerebras.csl.frames import Frame, evaluate_known, evaluate_type
from drykernel.targets.cerebras.csl.functions import Function
from drykernel.targets.cerebras.csl.phases import Phase
from drykernel.targets.cerebras.csl.registry import PREDECLARED
from drykernel.targets.cerebras.csl.sources import library_name
from drykernel.targets.cerebras.csl.statements import check_declaration, translate_statement
from drykernel.targets.cerebras.csl.storage import Place, place_of
from drykernel.targets.cerebras.csl.values import Named, Value, Variable

if TYPE_CHECKING:
    from drykernel.targets.cerebras.csl.unit import Unit

Item = syntax.Declaration | syntax.Function
_INTEGER_TYPE = re.compile(r"[iu](0|[1-9]\d{0,7})")


def _has_import(part: object) -> bool:
    if isinstance(part, syntax.BuiltinCall) and part.name == "import_module":
        return True
    if isinstance(part, syntax.Node):
        return any(map(_has_import, vars(part).values()))
    return isinstance(part, list | tuple) and any(map(_has_import, part))


class Module:
    def __init__(
        self,
        unit: Unit,
        file: syntax.File,
        params: Mapping[str, Value],
        span: Span | None,
        parent: Module | None,
    ) -> None:
        """`span` is the call that supplied the parameters."""
        self.unit = unit
        self.file = file
        self.params = params
        self.span = span
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.prefix: str = (
            "" if parent is None else parent.prefix + "".join(f"{n}." for n in [*parent._open][-1:])
        )
        """What the names of its symbols begin with: the constants that it was imported into."""
        self.constants: dict[str, Value] = {}
        self.folded: dict[syntax.Node, Value] = {}
        """The values of expressions that depend on nothing but `constants`."""
        self._places: dict[str, Place] = {}
        self._variables: dict[str, Variable] = {}
        self._open: dict[str, None] = {}
        """The globals that are being evaluated, innermost last."""

    def __str__(self) -> str:
        return f"module {self.file.path}"

    def import_chain(self) -> list[tuple[str, Span | None]]:
        if self.parent is None:
            return []
        return [
            (f"{self.file.path.rpartition('/')[2]} is imported here", self.span),
            *self.parent.import_chain(),
        ]

    def lookup(self, name: str, unit: Unit) -> Place | Value:
        """What a name means in this file's own code."""
        found = self.constants.get(name) or self._places.get(name)
        if found is not None:
            return found
        if name in self.file.declarations:
            return self._evaluate(self.file.declarations[name], unit)
        if name in PREDECLARED:
            return self.constants.setdefault(name, PREDECLARED[name])
        if not _INTEGER_TYPE.fullmatch(name):
            raise CompileError(
                f"`{name}` is not declared{suggestion(name, [*self.file.declarations, *PREDECLARED])}"
            )
        if int(name[1:]) > MAX_INTEGER_BITS:
            raise NotModelledError(f"`{name}` is wider than the limit of {MAX_INTEGER_BITS:,} bits")
        return self.constants.setdefault(
            name, values.type_value(types.integer(int(name[1:]), name[0] == "i"))
        )

    def place(self, name: str, unit: Unit) -> Place | Value:
        """What `module.name` means."""
        if name in self.file.declarations:
            return self.lookup(name, unit)
        from_library, title = library_name(self.file.path), self.file.path.rpartition("/")[2]
        hint = suggestion(name, self.file.declarations)
        if from_library:
            raise NotModelledError(f"`{name}` is not in `<{from_library}>`, or is not modelled{hint}")
        raise CompileError(f"{title} has no member `{name}`{hint}")

    def member(self, name: str) -> Value:
        """A global's value; for a `var`, the one that it starts with."""
        found = self.place(name, self.unit)
        return found if isinstance(found, Value) else self._variables[name].value

    def variable(self, name: str, unit: Unit) -> Variable | None:
        """The storage of a global `var`, `const` or `param`, if it can have any."""
        item = self.file.declarations.get(name)
        if not isinstance(item, syntax.Declaration):
            return None
        found = self.lookup(name, unit)
        if isinstance(found, Named):
            return found.variable
        if isinstance(found, Value) and name not in self._variables and not found.type.comptime_only:
            self._variables[name] = Variable(self.prefix + name, found.type, found, item.span, True, True)
        return self._variables.get(name)

    def _evaluate(self, item: Item, unit: Unit) -> Place | Value:
        if item.name in self._open:
            cycle = [*self._open][[*self._open].index(item.name) :]
            raise CompileError(f"`{item.name}` depends on itself: {' -> '.join([*cycle, item.name])}")
        frame = Frame(unit, self, item.num_slots, item.span)
        self._open[item.name] = None
        phase, unit.phase = unit.phase, Phase.GLOBALS
        try:
            if isinstance(item, syntax.Function):
                function = Function(item, self, unit)
                self.constants[item.name] = Value(function.type, function)
            else:
                self._declare(frame, item)
            if item.storage == "export":
                self._export(frame, item)
        except CompileError as error:
            raise frame.locate(error) from None
        except RecursionError:
            raise too_deep().at(frame.span) from None
        finally:
            unit.phase = phase
            del self._open[item.name]
        return self.lookup(item.name, unit)

    def _declare(self, frame: Frame, node: syntax.Declaration) -> None:
        of = None if node.type is None else evaluate_type(frame, node.type)
        check_declaration(frame, node, of or types.VOID)
        if node.storage == "extern" and of is not None:
            variable = self._variables[node.name] = self.linked(node, of, frame.unit).data
            self._places[node.name] = place_of(variable)
            return
        value = self._initial_value(frame, node, of)
        frame.span = node.span
        if node.keyword != "var":
            self.constants[node.name] = places.named(frame, value, self.prefix + node.name)
            return
        of = value.type
        if not frame.unit.exists_at_run_time(of) and not of.comptime_only:
            raise CompileError(
                f"`{node.name}` has the type `{of}`, but --fp16-format selects `{frame.unit.fp16}`"
            )
        variable = Variable(self.prefix + node.name, of, value, node.span, False, not of.comptime_only)
        # No run-time code can assign a variable that has no storage.
        variable.branch_depth = -1
        self._variables[node.name], self._places[node.name] = variable, place_of(variable)

    def _initial_value(self, frame: Frame, node: syntax.Declaration, of: types.Type | None) -> Value:
        if node.keyword == "param" and node.name in self.params:
            try:
                return self.params[node.name] if of is None else coerce(frame, self.params[node.name], of)
            except CompileError as error:
                error.message = f"param `{node.name}`: {error.message}"
                if self.span is not None and self.parent is None:
                    error.note("its value is given here", self.span)
                raise
        if node.value is not None:
            value = evaluate_known(frame, node.value, f"the value of the global `{node.name}`")
            frame.span = node.value.span
            return value if of is None else coerce(frame, value, of)
        if node.keyword == "param" or of is None:
            raise CompileError(f"the param `{node.name}` has no default, and was given no value", node.span)
        frame.span = node.span
        return values.zero(of)

    def _link_name(self, item: Item, unit: Unit) -> str:
        if "linkname" not in item.attributes:
            return item.name
        frame = Frame(unit, self, item.num_slots, item.span)
        text: bytes = coerce(frame, evaluate_known(frame, item.attributes["linkname"]), types.STRING).data
        return text.decode(errors="replace")

    def _export(self, frame: Frame, item: Item) -> None:
        unit, name = frame.unit, self._link_name(item, frame.unit)
        if name in unit.linked:
            raise CompileError(f"the symbol `{name}` is exported twice", item.span)
        if isinstance(item, syntax.Function):
            unit.linked[name] = self.constants[item.name]
            return
        variable = self.variable(item.name, unit)
        if variable is None or not variable.is_static:
            raise CompileError(
                f"`{item.name}` exists only at compile time, and cannot be exported", item.span
            )
        variable.name = name
        unit.linked[name] = Value(variable.type, variable)

    def linked(self, item: Item, of: types.Type, unit: Unit) -> Value:
        """What an `extern` declaration stands for. For a variable, `data` is the Variable."""
        name = self._link_name(item, unit)
        if name not in unit.linked:
            reason = "linking with separately compiled objects is not modelled"
            raise NotModelledError(f"nothing in this program exports `{name}`, and {reason}", item.span)
        if unit.linked[name].type is not of:
            raise CompileError(f"`{name}` is exported as `{unit.linked[name].type}`, not `{of}`", item.span)
        return unit.linked[name]

    def evaluate_globals(self) -> None:
        """Functions, `extern` variables and params that were given no value wait until they are used.

        So do the globals of an imported file, which the vendor's examples leave ill-typed where they are
        unused. Its own imports cannot wait, since their `comptime` blocks must run.
        """
        items = sorted(self.file.declarations.values(), key=lambda item: item.storage != "export")
        for item in items:
            unset = (
                isinstance(item, syntax.Declaration)
                and item.keyword == "param"
                and item.name not in self.params
            )
            waits = isinstance(item, syntax.Function) or item.storage == "extern" or unset
            if self.parent is not None and isinstance(item, syntax.Declaration) and item.keyword != "param":
                waits = waits or not _has_import(item.value)
            if item.storage == "export" or not waits:
                self.lookup(item.name, self.unit)

    def settle(self) -> None:
        self.evaluate_globals()
        for block in self.file.comptime_blocks:
            self._run(block, Phase.COMPTIME)

    def run_layout(self) -> None:
        if self.file.layout is not None:
            self._run(self.file.layout, Phase.LAYOUT)

    def _run(self, block: syntax.TopLevelBlock, phase: Phase) -> None:
        unit = self.unit
        frame = Frame(unit, self, block.num_slots, block.body.span)
        outer, unit.phase = unit.phase, phase
        try:
            translate_statement(block.body)(frame)
        except CompileError as error:
            raise frame.locate(error) from None
        except RecursionError:
            raise too_deep().at(frame.span) from None
        finally:
            unit.phase = outer
