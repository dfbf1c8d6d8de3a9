"""How patterns are numbered and named. Nothing here needs numba.

One channel's pattern is the stable argsort of its samples, and its index is that permutation's place in
lexicographic order. Several channels are the digits of one number, the first channel on top.
"""

import itertools
import math

from streamopn.model.arrays import whole_number
from streamopn.model.errors import InputError
from streamopn.model.limits import MAX_NETWORK_PATTERNS, MAX_ORDER


def network_size(channels: int, order: int = 2) -> int:
    """The number of patterns in a network, if it is within the limit.

    >>> network_size(channels=3), network_size(channels=2, order=3)
    (8, 36)
    """
    each = math.factorial(whole_number("order", order, 2, MAX_ORDER))
    most = sum(each**count <= MAX_NETWORK_PATTERNS for count in range(1, MAX_NETWORK_PATTERNS.bit_length()))
    if channels > most:
        remedy = f"use groups of at most {most}" if most else "use a lower order"
        raise InputError(
            f"a network of {channels} channel{'s' * (channels > 1)} at order {order} would have more than "
            f"{MAX_NETWORK_PATTERNS:,} patterns: {remedy}"
        )
    return each**channels


def permutations(order: int) -> list[tuple[int, ...]]:
    """One channel's patterns, by index. The samples (7, 9, 2) make the pattern (2, 0, 1).

    >>> permutations(3).index((2, 0, 1))
    4
    """
    return list(itertools.permutations(range(order)))


def pattern_labels(channels: int = 1, order: int = 2) -> list[str]:
    """What each pattern looks like, by index: a sign per channel at order 2, else each one's argsort.

    >>> pattern_labels(channels=3)
    ['+++', '++-', '+-+', '+--', '-++', '-+-', '--+', '---']
    >>> pattern_labels(channels=2, order=3)[:3]
    ['012|012', '012|021', '012|102']
    """
    each = ["+", "-"] if order == 2 else ["".join(map(str, label)) for label in permutations(order)]
    return [("" if order == 2 else "|").join(parts) for parts in itertools.product(each, repeat=channels)]


def pattern_name(index: int) -> str:
    """A pattern's name in Zhang et al. (2017), who count from 1.

    >>> pattern_name(2)
    'π3'
    """
    return f"π{index + 1}"
