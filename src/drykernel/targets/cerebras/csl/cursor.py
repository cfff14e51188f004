"""The parser's place in the tokens, and the local names and labels that are in scope there."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl.errors import MAX_NESTING, CompileError, NotModelledError
from drykernel.targets.cerebras.csl.lexer import Token
from drykernel.targets.cerebras.csl.syntax import Declaration

Item = TypeVar("Item")


class Cursor:
    def __init__(self, tokens: list[Token], file: str) -> None:
        self.file = file
        self._tokens = tokens
        self._position = 0
        self.token = self.previous = tokens[0]
        self.depth = 0
        self.scopes: list[dict[str, int]] = []
        self.num_slots = 0
        self.locals: dict[int | None, Declaration] = {}

    def peek(self, distance: int = 1) -> str:
        return self._tokens[min(self._position + distance, len(self._tokens) - 1)].kind

    def advance(self) -> Token:
        self.previous = self.token
        if self.token.kind != "end":
            self._position += 1
            self.token = self._tokens[self._position]
        return self.previous

    def accept(self, kind: str) -> bool:
        if self.token.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str) -> Token:
        if self.token.kind == kind:
            return self.advance()
        error = self.unexpected("a name" if kind == "name" else f"`{kind}`")
        if kind == ";":
            # The fault is where the statement ends, which may be lines before the next token.
            end = self.previous.column + len(self.previous.text)
            error.span = Span(self.file, self.previous.line, end, end + 1)
        raise error

    def unexpected(self, wanted: str) -> CompileError:
        found = "the end of the file" if self.token.kind == "end" else f"`{self.token.text[:40]}`"
        return self.error(f"expected {wanted}, found {found}", self.token)

    def error(self, message: str, token: Token) -> CompileError:
        return CompileError(message, token.span(self.file))

    def span_from(self, start: Token) -> Span:
        """From `start` to the last token taken, or just `start` if they are on different lines."""
        end = self.previous if self.previous.line == start.line else start
        return Span(self.file, start.line, start.column, end.column + len(end.text))

    def items(self, parse_item: Callable[[], Item], closer: str) -> list[Item]:
        """Items with commas between them, and perhaps after the last, up to and including `closer`."""
        found = []
        while not self.accept(closer):
            found.append(parse_item())
            if not self.accept(",") and self.token.kind != closer:
                raise self.unexpected(f"`,` or `{closer}`")
        return found

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            message = f"the code is nested deeper than the limit of {MAX_NESTING} levels"
            raise NotModelledError(message, self.token.span(self.file))

    def declare(self, name: Token) -> int:
        """A slot for a new local, which may shadow a name of an outer scope."""
        if name.text in self.scopes[-1] and name.text != "_":
            raise self.error(f"`{name.text}` is already declared in this scope", name)
        self.scopes[-1][name.text] = self.num_slots
        self.num_slots += 1
        return self.num_slots - 1

    def resolve(self, name: str) -> int | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None
