"""Turns the bytes of a source file into tokens. Strings and comments may hold any bytes."""

from __future__ import annotations

import re
from typing import NamedTuple

from drykernel.core.spans import Span
from drykernel.targets.cerebras.csl.errors import CompileError, NotModelledError

KEYWORDS = frozenset(
    {"and", "or", "break", "continue", "return", "if", "else", "for", "while", "switch"}
    | {"const", "var", "param", "fn", "task", "comptime", "inline", "export", "extern"}
    | {"struct", "union", "enum", "packed", "align", "linksection", "linkname", "asm"}
)

_TOKEN = re.compile(
    r"""[ \t\f\v]*(?:
      (?P<name>[A-Za-z_]\w*)
    | (?P<newline>(?://[^\r\n]*)?(?:\r\n?|\n|\Z))
    | (?P<number>0[xX][\da-fA-F_]+(?:\.[\da-fA-F]+)?[pP][-+]?\d+\w*
        | 0[xXbBoO]\w* | \d[\d_]*(?:\.(?![.*])\d*)?(?:[eE][-+]?\d+)?\w*)
    | (?P<builtin>@[A-Za-z_]\w*)
    | (?P<string>"(?:[^"\\\r\n]|\\.)*+")
    | (?P<character>'(?:[^'\\\r\n]|\\.)*+')
    | (?P<symbol><<=?|>>=?|=>|->|\.\*|/\*|[-+*/%&|^=!<>]=?|[~.,;:(){}\[\]])
    | (?P<stray>.))""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u\{[0-9a-fA-F]{1,5}\}|.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\\": "\\", "'": "'", '"': '"'}
_STRAY = {'"': "this string has no closing quote", "'": "this character has no closing quote"}


class Token(NamedTuple):
    """`kind` is the text itself for keywords and symbols, else name, builtin, number, string or end."""

    kind: str
    text: str
    line: int
    column: int

    def span(self, file: str) -> Span:
        return Span(file, self.line, self.column, self.column + len(self.text))


def tokenize(source: bytes, file: str) -> list[Token]:
    # Latin-1 maps bytes to characters one to one, so columns count bytes, as spans do.
    text = source.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    tokens = []
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        if kind == "newline":
            line, line_start = line + 1, match.end()
            continue
        word = match[kind]
        if kind == "symbol" or (kind == "name" and word in KEYWORDS):
            kind = word
        token = Token(kind, word, line, match.end() - len(word) - line_start)
        if kind == "/*":
            raise CompileError("CSL has no `/* */` comments; use `//`", token.span(file))
        if kind == "stray":
            shown = f"character `{word}`" if "!" <= word <= "~" else f"byte 0x{ord(word):02x}"
            raise CompileError(_STRAY.get(word, f"unexpected {shown}"), token.span(file))
        tokens.append(token)
    last = tokens[-1] if tokens else Token("", "", 1, 0)
    tokens.append(Token("end", "", last.line, last.column + len(last.text)))
    return tokens


def number_value(text: str) -> int | float:
    digits = text.replace("_", "").lower()
    if len(digits) > 4000:
        raise NotModelledError("this number is longer than the limit of 4000 digits")
    try:
        if digits[:2] in ("0x", "0b", "0o"):
            return float.fromhex(digits) if digits[1] == "x" and "p" in digits else int(digits, 0)
        return int(digits) if digits.isdigit() else float(digits)
    except (ValueError, OverflowError):
        raise CompileError(f"`{text}` is not a number") from None


def string_value(text: str) -> bytes:
    """The bytes between the quotes of a string or character literal."""
    return _ESCAPE.sub(_unescape, text[1:-1]).encode("latin-1")


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1 and code[0] == "x":
        return chr(int(code[1:], 16))
    if len(code) > 1:
        return chr(int(code[2:-1], 16)).encode(errors="surrogatepass").decode("latin-1")
    if code not in _ESCAPES:
        raise CompileError(f"unknown escape sequence `\\{code}`")
    return _ESCAPES[code]
