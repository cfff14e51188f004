"""The grammar of expressions and types. Each method bears the name of its rule."""

from __future__ import annotations

from drykernel.targets.cerebras.csl import syntax
from drykernel.targets.cerebras.csl.cursor import Cursor
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.lexer import KEYWORDS, Token, number_value, string_value
from drykernel.targets.cerebras.csl.syntax import Node

# Loosest first. Unlike C's, the bit operators share a level and bind tighter than comparisons.
_LEVELS = ("or", "and", "== != < > <= >=", "& ^ |", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, text in enumerate(_LEVELS) for operator in text.split()}
_ENDS_OF_VALUE = frozenset({";", ",", ")", "}", "]", "else"})
_COMPOUND = frozenset({"{", "if", "while", "for", "switch", "inline"})


class ExpressionParser(Cursor):
    def compound(self, is_statement: bool) -> Node:
        """Blocks, loops and choices are expressions too. Their grammar is the subclass's."""
        raise NotImplementedError

    def _at_compound(self) -> bool:
        if self.token.kind == "name":
            return self.peek() == ":" and self.peek(2) in ("{", "for", "while", "inline")
        return self.token.kind in _COMPOUND

    # parameter: "comptime"? (name ":")? type
    def parameter(self) -> syntax.Parameter:
        comptime = self.accept("comptime")
        name = self.token._replace(text="_")
        if self.peek() == ":":
            name = self.expect("name")
            self.advance()
        declared_type = self.expression()
        return syntax.Parameter(name.text, self.declare(name), declared_type, comptime, name.span(self.file))

    def captures(self) -> list[int]:
        self.expect("|")
        if self.token.kind == "|":
            raise self.unexpected("a name")
        return self.items(lambda: self.declare(self.expect("name")), "|")

    def parenthesized(self) -> Node:
        self.expect("(")
        inner = self.expression()
        self.expect(")")
        return inner

    # expression: prefix (binary_operator prefix)*
    def expression(self, lowest: int = 0) -> Node:
        start = self.token
        left = self.prefix()
        while (level := _PRECEDENCE.get(self.token.kind, -1)) >= lowest:
            operator = self.advance().kind
            right = self.expression(level + 1)
            # A run of operators is one node, so that its length does not count as nesting.
            if not isinstance(left, syntax.Operators) or left.level != level:
                left = syntax.Operators(left.span, level, left, [])
            left.span = self.span_from(start)
            left.rest.append((operator, right, left.span))
        return left

    # prefix: ("-" | "!" | "~" | "&") prefix | "comptime" expression | jump | compound | type initializer?
    def prefix(self) -> Node:
        start, depth = self.token, self.depth
        self.descend()
        node: Node
        if start.kind in ("-", "!", "~", "&"):
            self.advance()
            operand = self.prefix()
            node = syntax.Unary(self.span_from(start), start.kind, operand)
            if start.kind == "&":
                node = syntax.AddressOf(node.span, operand)
                if isinstance(operand, syntax.Name) and operand.slot in self.locals:
                    self.locals[operand.slot].addressed = True
        elif self.accept("comptime"):
            node = syntax.Comptime(start.span(self.file), self.expression())
        elif start.kind in ("break", "continue", "return"):
            node = self.jump()
        elif self._at_compound():
            node = self.compound(False)
        else:
            node = self.type_expression()
            if self.token.kind == "{":
                node = self.suffixes(start, self.initializer(start, node))
        self.depth = depth
        return node

    # jump: "return" expression? | "break" (":" name)? expression? | "continue" (":" name)?
    def jump(self) -> Node:
        start = self.advance()
        label = self.expect("name").text if start.kind != "return" and self.accept(":") else None
        value = None if start.kind == "continue" or self.token.kind in _ENDS_OF_VALUE else self.expression()
        return syntax.Jump(self.span_from(start), start.kind, label, value)

    # type: ("*" | "[" "*" "]") "const"? type | "[" expression,+ "]" type | function_type | primary suffix*
    def type_expression(self) -> Node:
        start, depth = self.token, self.depth
        if start.kind not in ("*", "[", "fn", "task"):
            node = self.suffixes(start, self.primary())
            self.depth = depth
            return node
        self.descend()
        self.advance()
        if start.kind in ("fn", "task"):
            self.expect("(")
            self.scopes.append({})
            parameters = [parameter.type for parameter in self.items(self.parameter, ")")]
            result = self.type_expression()
            self.scopes.pop()
            node = syntax.FunctionType(self.span_from(start), parameters, result, start.kind == "task")
        elif start.kind == "[" and (self.token.kind, self.peek()) != ("*", "]"):
            shape, element = self.indices(), self.type_expression()
            node = syntax.ArrayType(self.span_from(start), shape, element)
        else:
            many = start.kind == "[" and self.accept("*") and self.accept("]")
            const, target = self.accept("const"), self.type_expression()
            node = syntax.PointerType(self.span_from(start), target, many, const)
        self.depth = depth
        return node

    def indices(self) -> list[Node]:
        if self.token.kind == "]":
            raise self.unexpected("an expression")
        return self.items(self.expression, "]")

    # suffix: "(" expression,* ")" | "[" expression,+ "]" | ".*" | "." name
    def suffixes(self, start: Token, node: Node) -> Node:
        while self.token.kind in ("(", "[", ".*", "."):
            self.descend()
            kind = self.advance().kind
            if kind == "(":
                arguments = self.items(self.expression, ")")
                node = syntax.Call(self.span_from(start), node, arguments)
            elif kind == "[":
                indices = self.indices()
                node = syntax.Index(self.span_from(start), node, indices)
            elif kind == ".*":
                node = syntax.Dereference(self.span_from(start), node)
            else:
                name = self.field_name()
                node = syntax.Member(self.span_from(start), node, name)
        return node

    def field_name(self) -> str:
        return (self.advance() if self.token.kind in KEYWORDS else self.expect("name")).text

    # primary: name | literal | "(" expression ")" | builtin "(" expression,* ")" | "." initializer | ...
    def primary(self) -> Node:
        start = self.token
        if self.accept("name"):
            return syntax.Name(start.span(self.file), start.text, self.resolve(start.text))
        if start.kind in ("number", "string", "character"):
            return self.literal()
        if start.kind == "(":
            inner = self.parenthesized()
            if isinstance(inner, syntax.Operators):
                inner.level = -1
            return inner
        if self.accept("builtin"):
            self.expect("(")
            arguments = self.items(self.expression, ")")
            return syntax.BuiltinCall(self.span_from(start), start.text[1:], arguments)
        if self.accept("."):
            return self.initializer(start, None)
        if start.kind == "|":
            return self.tensor_access()
        if start.kind in ("struct", "union", "packed", "extern"):
            return self.container_type()
        if start.kind == "enum":
            return self.enum_type()
        if start.kind == "asm":
            return self.assembly()
        if start.kind == "if":
            return self.compound(False)
        raise self.unexpected("an expression")

    def literal(self) -> Node:
        token = self.advance()
        span = token.span(self.file)
        try:
            value = number_value(token.text) if token.kind == "number" else string_value(token.text)
        except CompileError as error:
            raise error.at(span) from None
        if token.kind == "character" and isinstance(value, bytes):
            if len(value) != 1:
                raise CompileError("a character literal holds exactly one byte", span)
            value = value[0]
        return syntax.Literal(span, value)

    # initializer: "{" (("." name "=" expression),* | expression,*) "}"
    def initializer(self, start: Token, of_type: Node | None) -> Node:
        self.expect("{")
        if self.token.kind != "." or self.peek() == "{":
            items = self.items(self.expression, "}")
            return syntax.Initializer(self.span_from(start), of_type, (), items)
        fields: dict[str, Node] = {}

        def field() -> None:
            self.expect(".")
            name = self._new_field(fields)
            self.expect("=")
            fields[name] = self.expression()

        self.items(field, "}")
        return syntax.Initializer(self.span_from(start), of_type, tuple(fields), list(fields.values()))

    def _new_field(self, taken: dict[str, Node] | dict[str, Node | None]) -> str:
        name = self.field_name()
        if name in taken:
            raise self.error(f"the field `{name}` appears twice", self.previous)
        return name

    # tensor_access: "|" name,+ "|" "{" expression,+ "}" "->" primary suffix*
    def tensor_access(self) -> Node:
        start = self.token
        self.scopes.append({})
        slots = self.captures()
        scope = self.scopes.pop()
        self.expect("{")
        extents = self.items(self.expression, "}")
        self.expect("->")
        self.scopes.append(scope)
        element = self.type_expression()
        self.scopes.pop()
        if not isinstance(element, syntax.Index):
            raise CompileError("a tensor access ends in an array element, such as `a[i]`", element.span)
        if len(slots) != len(extents):
            raise self.error("a tensor access needs one extent for each of its indices", start)
        return syntax.TensorAccess(self.span_from(start), slots, extents, element.base, element.indices)

    # container_type: ("packed" | "extern")? ("struct" | "union") "{" (name ":" type),* "}"
    def container_type(self) -> Node:
        span = self.token.span(self.file)
        qualifier = self.advance().kind if self.token.kind in ("packed", "extern") else ""
        is_union = self.accept("union")
        if not is_union:
            self.expect("struct")
        fields: dict[str, Node] = {}

        def field() -> None:
            name = self._new_field(fields)
            self.expect(":")
            fields[name] = self.expression()

        self.expect("{")
        self.items(field, "}")
        return syntax.ContainerType(span, is_union, qualifier, fields)

    # enum_type: "enum" ("(" expression ")")? "{" (name ("=" expression)?),* "}"
    def enum_type(self) -> Node:
        span = self.advance().span(self.file)
        base = self.parenthesized() if self.token.kind == "(" else None
        members: dict[str, Node | None] = {}

        def member() -> None:
            name = self._new_field(members)
            members[name] = self.expression() if self.accept("=") else None

        self.expect("{")
        self.items(member, "}")
        return syntax.EnumType(span, base, members)

    # assembly: "asm" "volatile"? "(" ... ")"    It is refused if reached, so its operands are skipped.
    def assembly(self) -> Node:
        start = self.advance()
        if self.token.text == "volatile":
            self.advance()
        self.expect("(")
        depth = 1
        while depth:
            if self.token.kind == "end":
                raise self.unexpected("`)`")
            depth += {"(": 1, ")": -1}.get(self.advance().kind, 0)
        return syntax.Assembly(start.span(self.file))
