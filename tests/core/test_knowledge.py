"""The operations on knowledge, against what their definitions say of each actor."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from drykernel import _native

NUM_ACTORS = 5
MESSAGES = st.lists(st.tuples(*[st.integers(0, NUM_ACTORS - 1)] * 2), min_size=4, max_size=20)


def exchange(messages):
    """The actors, and what each message carried."""
    shadow = _native.Shadow()
    region = _native.Region(shadow, 4096, 1, True)
    actors, sent = [_native.Actor(shadow) for _ in range(NUM_ACTORS)], []
    for sender, receiver in messages:
        actors[sender].read_bytes(region, 0, 1, 0)
        sent.append(actors[sender].release())
        actors[receiver].acquire(sent[-1], 0)
    return actors, sent


@given(MESSAGES, st.lists(st.integers(1, 3), min_size=4, max_size=4), st.integers(1, 4))
def test_a_quorum_knows_what_every_sufficient_set_knows(messages, weights, needed):
    actors, sent = exchange(messages)
    offers = list(zip(sent[-4:], weights, strict=True))
    subsets = [subset for size in range(1, 5) for subset in itertools.combinations(offers, size)]
    sufficient = [subset for subset in subsets if sum(weight for _, weight in subset) >= needed]
    quorum = _native.Knowledge().joined_quorum(sent[-4:], weights, needed)
    for actor in actors:
        least = min(max(offer.tick_of(actor) for offer, _ in subset) for subset in sufficient)
        assert quorum.tick_of(actor) == least


@given(MESSAGES)
def test_joining_in_doubt_loses_nothing(messages):
    actors, sent = exchange(messages)
    for first, second in itertools.permutations(sent[-4:], 2):
        joined = first.joined_in_doubt(second, 1)
        for actor in actors:
            assert joined.tick_of(actor) == max(first.tick_of(actor), second.tick_of(actor))
