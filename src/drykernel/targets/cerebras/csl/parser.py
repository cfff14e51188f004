"""A recursive-descent parser for both dialects of CSL. Each method bears the name of its grammar rule."""

from __future__ import annotations

from drykernel.targets.cerebras.csl import syntax
from drykernel.targets.cerebras.csl.cursor import Cursor
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.lexer import KEYWORDS, Token, number_value, string_value, tokenize
from drykernel.targets.cerebras.csl.syntax import Node

# Loosest first. Unlike C's, the bit operators share a level and bind tighter than comparisons.
_LEVELS = ("or", "and", "== != < > <= >=", "& ^ |", "<< >>", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, text in enumerate(_LEVELS) for operator in text.split()}
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="})
_ENDS_OF_VALUE = frozenset({";", ",", ")", "}", "]", "else"})
_COMPOUND = frozenset({"{", "if", "while", "for", "switch", "inline"})


def parse(source: bytes, path: str) -> syntax.File:
    return _Parser(tokenize(source, path), path).source_file()


class _Parser(Cursor):
    def source_file(self) -> syntax.File:
        declarations: dict[str, syntax.Declaration | syntax.Function] = {}
        blocks = []
        layout = None
        while self.token.kind != "end":
            self.scopes, self.num_slots, self.locals = [{}], 0, {}
            start = self.token
            if self.accept(";"):
                continue
            if self.accept("comptime"):
                blocks.append(syntax.TopLevelBlock(self.block(), self.num_slots))
            elif start.text == "layout":
                if layout is not None:
                    raise self.error("a file can have only one `layout` block", start)
                self.advance()
                layout = syntax.TopLevelBlock(self.block(), self.num_slots)
            else:
                item = self.global_item()
                first = declarations.setdefault(item.name, item)
                if first is not item:
                    error = CompileError(f"`{item.name}` is already declared", item.span)
                    raise error.note("the first declaration is here", first.span)
        return syntax.File(self.file, declarations, blocks, layout)

    # global_item: ("export" | "extern")? (function | declaration)
    def global_item(self) -> syntax.Declaration | syntax.Function:
        storage = self.advance().kind if self.token.kind in ("export", "extern") else ""
        if self.token.kind in ("inline", "fn", "task") or self.token.text == "noinline":
            return self.function(storage)
        if self.token.kind not in ("const", "var", "param"):
            raise self.unexpected("a declaration, a `comptime` block or a `layout` block")
        declaration = self.declaration(storage)
        declaration.num_slots = self.num_slots
        return declaration

    # function: "inline"? ("fn" | "task") name "(" parameter,* ")" attributes type attributes (block | ";")
    def function(self, storage: str) -> syntax.Function:
        inline = self.token.kind not in ("fn", "task") and self.advance().kind == "inline"
        is_task = self.accept("task")
        if not is_task:
            self.expect("fn")
        name = self.expect("name")
        self.expect("(")
        parameters = self.items(self.parameter, ")")
        attributes = self.attributes()
        if self.token.kind == "{":
            raise self.unexpected("a return type, such as `void`")
        result = self.type_expression()
        attributes |= self.attributes()
        body = None
        if storage == "extern":
            self.expect(";")
        else:
            body = self.block()
        span, slots = name.span(self.file), self.num_slots
        return syntax.Function(
            span, name.text, parameters, result, body, is_task, inline, storage, attributes, slots
        )

    # parameter: "comptime"? (name ":")? type
    def parameter(self) -> syntax.Parameter:
        comptime = self.accept("comptime")
        name = self.token._replace(text="_")
        if self.peek() == ":":
            name = self.expect("name")
            self.advance()
        declared_type = self.expression()
        return syntax.Parameter(name.text, self.declare(name), declared_type, comptime, name.span(self.file))

    # attributes: (("align" | "linksection" | "linkname") "(" expression ")")*
    def attributes(self) -> dict[str, Node]:
        found = {}
        while self.token.kind in ("align", "linksection", "linkname"):
            keyword = self.advance().kind
            found[keyword] = self.parenthesized()
        return found

    # declaration: ("const" | "var" | "param") name (":" type)? attributes ("=" expression)? ";"
    def declaration(self, storage: str = "", local: bool = False) -> syntax.Declaration:
        keyword = self.advance().kind
        name = self.expect("name")
        declared_type = self.type_expression() if self.accept(":") else None
        attributes = self.attributes()
        value = self.expression() if self.accept("=") else None
        self.expect(";")
        if value is None and keyword == "const" and not storage:
            raise self.error(f"the constant `{name.text}` needs a value", name)
        if value is None and declared_type is None and keyword != "param":
            raise self.error(f"the variable `{name.text}` needs a type or a value", name)
        if value is not None and storage == "extern":
            raise self.error("an `extern` declaration cannot have a value", name)
        if isinstance(value, syntax.ContainerType | syntax.EnumType):
            value.name = name.text
        slot = self.declare(name) if local else None
        span = name.span(self.file)
        node = syntax.Declaration(span, keyword, name.text, declared_type, value, attributes, storage, slot)
        if local:
            self.locals[slot] = node
        return node

    # block: "{" statement* "}"
    def block(self, label: str | None = None) -> syntax.Block:
        start = self.expect("{")
        self.descend()
        self.scopes.append({})
        statements = []
        while not self.accept("}"):
            if self.token.kind == "end":
                raise self.error("this `{` is never closed", start)
            if not self.accept(";"):
                statements.append(self.statement())
        self.scopes.pop()
        self.depth -= 1
        return syntax.Block(start.span(self.file), label, statements)

    # statement: "comptime"? declaration | body ";"?    The ";" may be left out after a closing brace.
    def statement(self) -> Node:
        if self.token.kind in ("const", "var"):
            return self.declaration(local=True)
        if self.token.kind == "comptime" and self.peek() in ("const", "var"):
            self.advance()
            declaration = self.declaration(local=True)
            declaration.comptime = True
            return declaration
        if self.token.kind == "param":
            raise self.error("a `param` can only be declared at the top level of a file", self.token)
        compound = self._at_compound() or self.token.kind == "comptime"
        statement = self.body()
        if not (compound and self.previous.kind == "}"):
            self.expect(";")
        return statement

    # body: compound | expression (assignment_operator expression)?
    def body(self, is_statement: bool = True) -> Node:
        start = self.token
        if is_statement and self._at_compound():
            return self.compound(is_statement)
        if is_statement and self.accept("comptime"):
            self.descend()
            operand = self.body()
            self.depth -= 1
            return syntax.Comptime(start.span(self.file), operand)
        target = self.expression()
        if self.token.kind not in _ASSIGNMENTS:
            return target
        operator = self.advance().kind[:-1]
        value = self.expression()
        return syntax.Assign(self.span_from(start), operator, target, value)

    def _at_compound(self) -> bool:
        if self.token.kind == "name":
            return self.peek() == ":" and self.peek(2) in ("{", "for", "while", "inline")
        return self.token.kind in _COMPOUND

    # compound: (name ":")? (block | "inline"? (while | for)) | if | switch
    def compound(self, is_statement: bool) -> Node:
        label = None
        if self.token.kind == "name":
            label = self.advance().text
            self.advance()
        if self.token.kind == "{":
            return self.block(label)
        self.descend()
        inline = self.accept("inline")
        node: Node
        if self.token.kind == "while":
            node = self.while_loop(label, inline)
        elif self.token.kind == "for":
            node = self.for_loop(label, inline)
        elif inline:
            raise self.unexpected("`for` or `while`")
        else:
            node = self.if_chain(is_statement) if self.token.kind == "if" else self.switch()
        self.depth -= 1
        return node

    # if: "if" "(" expression ")" body ("else" body)?
    def if_chain(self, is_statement: bool) -> Node:
        span = self.token.span(self.file)
        arms = []
        while self.accept("if"):
            arms.append((self.parenthesized(), self.body(is_statement or self.token.kind == "{")))
            if is_statement and self.token.kind == ";" and self.peek() == "else":
                self.advance()
            if not self.accept("else"):
                return syntax.If(span, arms, None)
        return syntax.If(span, arms, self.body(is_statement))

    # switch: "switch" "(" expression ")" "{" ((expression,+ | "else") "=>" body),* "}"
    def switch(self) -> Node:
        start = self.advance()
        subject = self.parenthesized()
        self.expect("{")
        arms = self.items(self.switch_arm, "}")
        defaults = [body for cases, body in arms if not cases]
        if len(defaults) > 1:
            raise CompileError("a `switch` can have only one `else`", defaults[1].span)
        arms = [arm for arm in arms if arm[0]]
        return syntax.Switch(start.span(self.file), subject, arms, defaults[0] if defaults else None)

    def switch_arm(self) -> tuple[list[Node], Node]:
        if self.accept("else"):
            self.expect("=>")
            return [], self.body(False)
        if self.token.kind == "=>":
            raise self.unexpected("a case")
        return self.items(self.expression, "=>"), self.body(False)

    # while: "while" "(" expression ")" (":" "(" body ")")? body
    def while_loop(self, label: str | None, inline: bool) -> Node:
        start = self.advance()
        condition, step = self.parenthesized(), None
        if self.accept(":"):
            self.expect("(")
            step = self.body()
            self.expect(")")
        return syntax.While(start.span(self.file), label, inline, condition, step, self.body())

    # for: "for" "(" expression ")" ("|" name ("," name)? "|")? body
    def for_loop(self, label: str | None, inline: bool) -> Node:
        start = self.advance()
        sequence = self.parenthesized()
        self.scopes.append({})
        slots = self.captures() if self.token.kind == "|" else [self.declare(start._replace(text="_"))]
        if len(slots) > 2:
            raise self.error("a `for` loop names its element, and perhaps its index", self.previous)
        body = self.body()
        self.scopes.pop()
        index_slot = slots[1] if len(slots) == 2 else None
        return syntax.For(start.span(self.file), label, inline, sequence, slots[0], index_slot, body)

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
