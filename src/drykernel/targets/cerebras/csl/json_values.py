"""`@import_comptime_value`: a JSON file as a value. An object's keys are written `name:type`."""

from __future__ import annotations

import json
import re
from typing import Any

from drykernel.targets.cerebras.arch import NUM_COLORS
from drykernel.targets.cerebras.csl import types, values
from drykernel.targets.cerebras.csl.coercion import coerce
from drykernel.targets.cerebras.csl.errors import CompileError
from drykernel.targets.cerebras.csl.floats import round_float
from drykernel.targets.cerebras.csl.frames import Frame
from drykernel.targets.cerebras.csl.registry import PREDECLARED
from drykernel.targets.cerebras.csl.sources import read_bytes
from drykernel.targets.cerebras.csl.values import Value

_KEY = re.compile(r"\s*(\w+)\s*:\s*(?:\[(\d{1,7})\])?\s*(\w+)\s*", re.ASCII)


def import_json(frame: Frame, path: str, of: types.Type) -> Value:
    try:
        return _value(frame, json.loads(read_bytes(path)), of)
    except ValueError as error:
        raise CompileError(f"{path} is not valid JSON: {error}") from None


def _value(frame: Frame, item: Any, of: types.Type) -> Value:
    kind = type(item)
    if kind is list and isinstance(of, types.ArrayType) and len(item) == of.count:
        return Value(of, [_value(frame, element, of.element) for element in item])
    if kind is dict and isinstance(of, types.StructType):
        fields = {key.partition(":")[0].strip(): part for key, part in item.items()}
        known = {
            n: _value(frame, part, of.fields[of.index[n]]) if n in of.index else values.VOID
            for n, part in fields.items()
        }
        return coerce(frame, values.struct(known), of)
    if kind is dict and of is types.ANY_STRUCT:
        return values.struct(dict(_field(frame, key, part) for key, part in item.items()))
    if kind is int and isinstance(of, types.IntType):
        return coerce(frame, values.integer(item), of)
    if kind in (int, float) and isinstance(of, types.FloatType):
        return Value(of, round_float(item, of))
    if (kind is bool and of is types.BOOL) or (kind is int and of is types.COLOR and 0 <= item < NUM_COLORS):
        return Value(of, item)
    if kind is str and of is types.STRING:
        return Value(of, item.encode(errors="replace"))
    raise CompileError(f"the JSON value {json.dumps(item)[:60]} is no `{of}`")


def _field(frame: Frame, key: str, item: Any) -> tuple[str, Value]:
    match = _KEY.fullmatch(key)
    if match is None or PREDECLARED.get(match[3], values.VOID).type is not types.TYPE:
        raise CompileError(f'the JSON key "{key[:60]}" is not of the form "name:type"')
    of = PREDECLARED[match[3]].data
    return match[1], _value(frame, item, of if match[2] is None else types.array((int(match[2]),), of))
