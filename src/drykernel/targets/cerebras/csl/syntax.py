"""The syntax tree. Statements are expressions too, and types are expressions.

The parser resolves local names: each local has a numbered slot in the frame of its function or top-level
item.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from drykernel.core.spans import Span


@dataclass(eq=False, repr=False)
class Node:
    span: Span


@dataclass(eq=False, repr=False)
class Literal(Node):
    value: int | float | bytes


@dataclass(eq=False, repr=False)
class Name(Node):
    """`slot` is None for a global or a predeclared name."""

    name: str
    slot: int | None


@dataclass(eq=False, repr=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False, repr=False)
class Operators(Node):
    """A run of binary operators of one precedence `level`, applied from the left."""

    level: int
    first: Node
    rest: list[tuple[str, Node, Span]]


@dataclass(eq=False, repr=False)
class AddressOf(Node):
    operand: Node


@dataclass(eq=False, repr=False)
class Dereference(Node):
    pointer: Node


@dataclass(eq=False, repr=False)
class Member(Node):
    base: Node
    name: str


@dataclass(eq=False, repr=False)
class Index(Node):
    base: Node
    indices: list[Node]


@dataclass(eq=False, repr=False)
class Call(Node):
    callee: Node
    arguments: list[Node]


@dataclass(eq=False, repr=False)
class BuiltinCall(Node):
    name: str
    arguments: list[Node]


@dataclass(eq=False, repr=False)
class Initializer(Node):
    """`.{...}` or `T{...}`. `names` is empty when the items have none."""

    type: Node | None
    names: tuple[str, ...]
    items: list[Node]


@dataclass(eq=False, repr=False)
class TensorAccess(Node):
    """`|i, j|{m, n} -> base[indices]`."""

    slots: list[int]
    extents: list[Node]
    base: Node
    indices: list[Node]


@dataclass(eq=False, repr=False)
class ArrayType(Node):
    shape: list[Node]
    element: Node


@dataclass(eq=False, repr=False)
class PointerType(Node):
    target: Node
    many: bool
    const: bool


@dataclass(eq=False, repr=False)
class FunctionType(Node):
    parameters: list[Node]
    result: Node
    is_task: bool


@dataclass(eq=False, repr=False)
class ContainerType(Node):
    """A struct or union. `qualifier` is `packed`, `extern` or empty; `name` is that of its constant."""

    is_union: bool
    qualifier: str
    fields: dict[str, Node]
    name: str = ""


@dataclass(eq=False, repr=False)
class EnumType(Node):
    base: Node | None
    members: dict[str, Node | None]
    name: str = ""


@dataclass(eq=False, repr=False)
class Comptime(Node):
    operand: Node


@dataclass(eq=False, repr=False)
class Assembly(Node):
    pass


@dataclass(eq=False, repr=False)
class Block(Node):
    label: str | None
    statements: list[Node]


@dataclass(eq=False, repr=False)
class If(Node):
    """A whole `if ... else if ... else` chain, as conditions with their bodies."""

    arms: list[tuple[Node, Node]]
    otherwise: Node | None


@dataclass(eq=False, repr=False)
class Switch(Node):
    subject: Node
    arms: list[tuple[list[Node], Node]]
    otherwise: Node | None


@dataclass(eq=False, repr=False)
class While(Node):
    label: str | None
    inline: bool
    condition: Node
    step: Node | None
    body: Node


@dataclass(eq=False, repr=False)
class For(Node):
    label: str | None
    inline: bool
    sequence: Node
    item_slot: int
    index_slot: int | None
    body: Node


@dataclass(eq=False, repr=False)
class Jump(Node):
    """`break`, `continue` or `return`."""

    keyword: str
    label: str | None
    value: Node | None


@dataclass(eq=False, repr=False)
class Assign(Node):
    """`operator` is empty for a plain `=`."""

    operator: str
    target: Node
    value: Node


@dataclass(eq=False, repr=False)
class Declaration(Node):
    """A `const`, `var` or `param`. `slot` is None for a global, whose expressions need `num_slots`."""

    keyword: str
    name: str
    type: Node | None
    value: Node | None
    attributes: dict[str, Node]
    storage: str
    slot: int | None
    comptime: bool = False
    addressed: bool = False
    """Whether `&` is applied to this local."""
    num_slots: int = 0


class Parameter(NamedTuple):
    name: str
    slot: int
    type: Node
    comptime: bool
    span: Span


@dataclass(eq=False, repr=False)
class Function(Node):
    name: str
    parameters: list[Parameter]
    result: Node
    body: Block | None
    is_task: bool
    inline: bool
    storage: str
    attributes: dict[str, Node]
    num_slots: int


class TopLevelBlock(NamedTuple):
    body: Node
    num_slots: int


class File(NamedTuple):
    path: str
    declarations: dict[str, Declaration | Function]
    comptime_blocks: list[TopLevelBlock]
    layout: TopLevelBlock | None
