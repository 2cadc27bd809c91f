"""How this engine's kernels are compiled.

They allocate nothing: callers hand them their work space. Numba can then leave out reference
counting, which would otherwise touch every array of a `Graph` at each call, and they compile in
half the time.
"""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.typing import NDArray

from negent.core.arrays import Floats, Ints32
from negent.core.jit import NO_ALLOCATION, inlined, kernel

Stream = NDArray[np.uint64]
FloatMatrix = Annotated[Floats, "two axes"]
IntMatrix = Annotated[Ints32, "two axes"]

entry = kernel(**NO_ALLOCATION)
"""A kernel that Python calls."""

# An unsigned index, `at`, skips the check for negative ones, which lets a loop be vectorised.
if TYPE_CHECKING:
    at = int
    int64 = int
else:
    at = np.uint64
    int64 = np.int64


def new_stream(rng: np.random.Generator) -> Stream:
    """The state of `uniform`. A NumPy generator would cost 4 microseconds at each kernel call."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@inlined
def uniform(stream: Stream) -> float:
    """A number in [0, 1), from the top bits of Knuth's 64-bit congruential generator."""
    stream[0] = stream[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int64(stream[0] >> np.uint64(11)) * 2.0**-53


@inlined
def below(stream: Stream, count: int) -> int:
    return int64(uniform(stream) * count)


@inlined
def least(a: float, b: float) -> float:
    """One machine instruction, which `min` is not."""
    return a if a < b else b


@inlined
def most(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def unmasked(stored: float) -> float:
    """For ``x[i] = least(unmasked(x[i]), y)``, which LLVM would else make a masked store.

    On AMD's processors that takes five times as long. Adding 0 hides where the number came from.
    """
    return stored + np.float32(0)  # type: ignore[return-value]
