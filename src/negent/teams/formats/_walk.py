"""Kernels that find records in a stream of tokens. They stop at a fault and report none."""

from negent.core.arrays import Floats, Ints, Ints32
from negent.teams.model._compile import entry


@entry
def walk_lists(numbers: Floats, heads: Ints) -> int:
    """Find lists that each begin with their length, from `heads[0]`; return how many are whole."""
    for index in range(len(heads) - 1):
        at = heads[index]
        if at >= len(numbers) or not 0 <= numbers[at] < len(numbers) - at or numbers[at] % 1:
            return index
        heads[index + 1] = at + 1 + int(numbers[at])
    return len(heads) - 1


@entry
def walk_functions(numbers: Floats, heads: Ints, first: int) -> int:
    """Find WCSP functions from number `first` on; return the first that is no list of tuples."""
    for index in range(first, len(heads) - 1):
        at = heads[index]
        left = len(numbers) - at - 3
        if left < 0 or not abs(numbers[at]) <= left or numbers[at] % 1:
            return index
        arity = int(abs(numbers[at]))
        count = numbers[at + arity + 2]
        if not count * (arity + 1) <= left - arity or count % 1:
            return index
        heads[index + 1] = at + arity + 3 + int(max(count, 0)) * (arity + 1)
    return len(heads) - 1


@entry
def locate_tuples(
    numbers: Floats, heads: Ints, sizes: Ints32, table_start: Ints, entries: Ints, costs_at: Ints
) -> int:
    """Give each tuple of the WCSP functions at `heads` its table entry and its cost's token.

    Returns the token of a value outside its domain, or -1.
    """
    listed = 0
    for index in range(len(heads)):
        head = heads[index]
        arity = int(abs(numbers[head]))
        at = head + arity + 3
        for _ in range(int(numbers[at - 1])):
            place = 0
            for position in range(arity):
                size, value = sizes[int(numbers[head + 1 + position])], numbers[at]
                if not 0 <= value < size or value != int(value):
                    return int(at)
                place = place * size + int(value)
                at += 1
            entries[listed] = table_start[index] + place
            costs_at[listed] = at
            listed += 1
            at += 1
    return -1
