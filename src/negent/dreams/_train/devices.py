"""Where agents train if the user does not say. benchmarks/dreams/devices.py measures both."""

from negent.core.progress import note
from negent.dreams.agent.settings import Device
from negent.dreams.agent.spaces import Spaces
from negent.dreams.world_model.runtime import has_device

_WIDE = 32
_MANY = 8


def device_for_one(spaces: Spaces) -> Device:
    """A small network's products take less time than a GPU needs to start them."""
    return _gpu_if(spaces.observed_columns + spaces.action_columns > _WIDE)


def device_for_many(agents: int, batched: bool | None) -> Device | None:
    """The GPU, if the agents should be batched on it. None leaves the choice to each agent."""
    wanted = agents >= _MANY if batched is None else batched
    return "gpu" if _gpu_if(wanted) == "gpu" else None


def _gpu_if(wanted: bool) -> Device:
    if not (wanted and has_device("gpu")):
        return "cpu"
    note("training on the GPU; --device cpu keeps off it")
    return "gpu"
