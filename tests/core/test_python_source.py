import ast
import gc

from drykernel.core.python_source import parse_python


def test_parsing_survives_collection_callbacks_that_parse():
    def parse_too(phase, info):
        ast.parse("((((1))))")

    thresholds = gc.get_threshold()
    gc.callbacks.append(parse_too)
    gc.set_threshold(1)
    try:
        tree = parse_python("x = [1, [2, [3]]]\n" * 20)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(parse_too)
    assert len(tree.body) == 20
    assert gc.isenabled()
