"""Shared variables that a kernel assigns to: globals, nonlocals and attributes. `total += x` races too."""

from __future__ import annotations

import ast
import dis
from collections.abc import Callable
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from drykernel.targets.gpu.plain.containers import MISSING
from drykernel.targets.gpu.plain.slots import Slots, Watch
from drykernel.targets.gpu.plain.spinning import fingerprint
from drykernel.targets.gpu.watched.loops import watch_loop
from drykernel.targets.gpu.watched.source import Draft, codes_within, located


@dataclass(frozen=True, eq=False)
class Binding:
    """A place that holds an object: an entry of a module's globals, or an attribute."""

    owner: Any
    name: str

    @classmethod
    def of_cell(cls, cell: CellType) -> Binding:
        return cls(cell, "cell_contents")

    @property
    def key(self) -> tuple[int, str]:
        return id(self.owner), self.name

    def get(self) -> Any:
        """`MISSING` if it is unbound."""
        if type(self.owner) is dict:
            return self.owner.get(self.name, MISSING)
        try:
            return getattr(self.owner, self.name)
        except (AttributeError, ValueError):
            return MISSING

    def set(self, value: object) -> None:
        if type(self.owner) is dict:
            self.owner[self.name] = value
        else:
            setattr(self.owner, self.name, value)


def outer_variables(function: FunctionType, *, assigned: bool = False) -> dict[str, Binding]:
    """The globals and closure variables that `function` uses, or only those that it assigns."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    found = {} if assigned else {name: Binding.of_cell(cell) for name, cell in cells.items()}
    for code in codes_within(function.__code__):
        for instruction in dis.get_instructions(code):
            operation, name = instruction.opname, instruction.argval
            if operation == "STORE_GLOBAL" or (operation == "LOAD_GLOBAL" and not assigned):
                found[name] = Binding(function.__globals__, name)
            elif operation == "STORE_DEREF" and name in cells and name in code.co_freevars:
                found[name] = Binding.of_cell(cells[name])
    return found


def assigned_attributes(function: FunctionType) -> set[str]:
    instructions = (each for code in codes_within(function.__code__) for each in dis.get_instructions(code))
    return {each.argval for each in instructions if each.opname == "STORE_ATTR"}


class Variable:
    """Rewritten code uses `variable.value` where the source has the variable."""

    def __init__(self, watch: Watch, binding: Binding, name: str) -> None:
        self._binding = binding
        self._name = name
        self._slots = Slots.new(watch, name)

    @property
    def value(self) -> Any:
        self._slots.read(self._name)
        value = self._binding.get()
        if value is MISSING:
            error = NameError if type(self._binding.owner) in (dict, CellType) else AttributeError
            raise error(f"name {self._name!r} is not defined")
        return value

    @value.setter
    def value(self, value: object) -> None:
        self.assign(value)

    def assign(self, value: object) -> object:
        self._slots.write(self._name, self._binding.get(), value)
        self._binding.set(value)
        return value


class _PrivateAttribute:
    """An attribute of an object that the thread made itself."""

    def __init__(self, owner: object, name: str) -> None:
        self._owner, self._name = owner, name

    @property
    def value(self) -> Any:
        return getattr(self._owner, self._name)

    @value.setter
    def value(self, value: object) -> None:
        setattr(self._owner, self._name, value)


class Variables:
    """The assigned variables of one launch."""

    def __init__(self, watch: Watch, functions: list[FunctionType], owner_names: dict[int, str]) -> None:
        self._watch = watch
        self._owner_names = owner_names
        self._variables: dict[tuple[int, str], Variable] = {}
        self.attributes = {name for function in functions for name in assigned_attributes(function)}
        self.bindings: dict[str, Binding] = {}
        for function in functions:
            for name, binding in outer_variables(function, assigned=True).items():
                self._variable(binding, name)
                self.bindings[name] = binding

    def attribute(self, owner: object, name: str) -> Variable | _PrivateAttribute:
        if id(owner) not in self._owner_names:
            return _PrivateAttribute(owner, name)
        return self._variable(Binding(owner, name), f"{self._owner_names[id(owner)]}.{name}")

    def rewritten(self, function: FunctionType) -> CodeType | None:
        """Code that reports these variables and its `while` loops. None if there is no source."""
        draft = Draft.of(function)
        if draft is None:
            return None
        hidden = {
            name
            for code in codes_within(function.__code__)
            for name in (*code.co_varnames, *code.co_cellvars)
        }
        variables = {
            name: self._variables[binding.key]
            for name, binding in outer_variables(function).items()
            if binding.key in self._variables and name not in hidden
        }
        rewriter = _Rewriter(draft, self, variables.get)
        draft.tree.body = rewriter.statements(draft.tree.body)
        return draft.compile()

    def _variable(self, binding: Binding, name: str) -> Variable:
        if binding.key not in self._variables:
            self._variables[binding.key] = Variable(self._watch, binding, name)
        return self._variables[binding.key]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, draft: Draft, shared: Variables, named: Callable[[str], Variable | None]) -> None:
        self._draft = draft
        self._shared = shared
        self._named = named

    def statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        return watch_loop(self._draft, node, fingerprint, self.generic_visit)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        variable = self._named(node.id)
        if variable is None or isinstance(node.ctx, ast.Del):
            return node
        return located(ast.Attribute(self._draft.constant(variable), "value", node.ctx), node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self.visit(node.value)
        variable = self._named(node.target.id)
        return node if variable is None else self._draft.call(variable, "assign", node.value, at=node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr not in self._shared.attributes or isinstance(node.ctx, ast.Del):
            return node
        variable = self._draft.call(self._shared, "attribute", node.value, ast.Constant(node.attr), at=node)
        return located(ast.Attribute(variable, "value", node.ctx), node)
