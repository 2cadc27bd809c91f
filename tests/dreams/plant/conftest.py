from pathlib import Path

import pytest

from negent import dreams

MODELS = Path(__file__).parents[1] / "models"


@pytest.fixture(scope="session")
def heater():
    """`fit(Heater().log(1500), controls="valve")`, with five members."""
    return dreams.Plant.load(MODELS / "plant.negent")
