"""The few things about an agent that can be chosen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from negent.core.errors import InputError

MAX_SEEDS = 256

Kind = Literal["invertible", "bigan"]
Device = Literal["cpu", "gpu"]
Part = Literal[
    "dreams",
    "planner",
    "ideas",
    "memory",
    "phases",
    "caution",
    "temperature",
    "lucidity",
    "champion",
    "alarm",
]


@dataclass(frozen=True)
class Settings:
    world_model: Kind = "invertible"
    without: tuple[Part, ...] = ()

    def __post_init__(self) -> None:
        for name, given, kind in (
            ("world_model", [self.world_model], Kind),
            ("without", self.without, Part),
        ):
            for value in given:
                if value not in get_args(kind):
                    raise InputError(f"{name} takes {', '.join(get_args(kind))}; not {value!r}")

    def uses(self, part: Part) -> bool:
        return part not in self.without


def path_for_seed(path: Path, seed: int, seeds: int) -> Path:
    """Where one of several agents is saved."""
    return path.with_stem(f"{path.stem}-{seed}") if seeds > 1 else path
