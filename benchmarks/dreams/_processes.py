"""Generated plants with dead time, a load and a limit, and how their control is scored."""

from dataclasses import replace
from itertools import product

import numpy as np

from negent.dreams.datasets import Heater

ROWS = 3000


class Tank(Heater):
    """Its outflow goes with the root of its level, and its valve is an equal-percentage one."""

    def step(self, valve):
        chance, size = self._rng.random(), self._rng.normal(0, self.load)
        self._load = size if chance < 1 / 400 else self._load
        self._pipe = [*self._pipe[1:], self._rest * 3 ** (np.clip(valve, 0, 100) / 100 - 0.5)]
        self._jacket += (self._pipe[0] + self._load - self._jacket) / self.lags[0]
        outflow = np.sqrt(self._rest * max(self._product, 0))
        self._product += 2 * (self._jacket - outflow) / self.lags[1]


class Boiler(Heater):
    """It first answers the wrong way, and its load wanders."""

    def step(self, valve):
        self._load = 0.998 * self._load + 0.063 * self._rng.normal(0, self.load)
        self._pipe = [*self._pipe[1:], self._heat(valve)]
        change = (self._pipe[0] + self._load - self._jacket) / self.lags[0]
        self._jacket += change
        self._product += (self._jacket - 8 * change - self._product) / self.lags[1]


TUNED_ON = {
    "heater": Heater(),
    "long dead time": Heater(lags=(5, 15), dead_time=35, curve=2.0, seed=1),
    "integrator": Heater(lags=(5, np.inf), dead_time=8, curve=1.0, seed=2),
    "noisy, slow cooler": Heater(-60, (15, 70), 15, 0.7, 2.5, 0.4, seed=3),
}
HELD_OUT = {
    "tank": Tank(lags=(4, 60), dead_time=10, noise=0.15, seed=4),
    "inverse response": Boiler(lags=(10, 25), dead_time=6, curve=1.3, seed=5),
    "quick, heavy loads": Heater(100, (2, 9), 4, 1.8, 4.0, 0.2, seed=6),
}


class Pi:
    """With the integral held within the valve's range, and the set point below the limit."""

    def __init__(self, gain, reset, highest):
        self.gain, self.reset, self.highest, self.integral = gain, reset, highest, 50.0

    def act(self, readings):
        push = self.gain * (min(readings["setpoint"], self.highest) - readings["temperature"])
        self.integral = min(max(self.integral + push / self.reset, 0), 100)
        return {"valve": min(max(self.integral + push, 0), 100)}


def run(plant, controller, setpoints):
    """The true temperature and the valve, on a fresh plant with other loads than the log's."""
    plant, rows = replace(plant, seed=plant.seed + 100), []
    for setpoint in setpoints:
        valve = controller.act(plant.read() | {"setpoint": setpoint})["valve"]
        rows.append((plant._product, valve))
        plant.step(valve)
    return np.transpose(rows)


def score(plant, controller):
    """The mean absolute error and the valve's mean move, over six set points."""
    setpoints = plant._rest + np.repeat([0, 6, -4, 2, -8, 4], ROWS // 6)
    temperature, valve = run(plant, controller, setpoints)
    return np.abs(temperature - setpoints).mean(), np.abs(np.diff(valve)).mean()


def best_pi(plant):
    """The score of the best PI in hindsight, from a grid and then a finer one."""
    best = np.sign(plant.gain) * 1.5, 50.0
    for reach in 6, 1.7, 1.2:
        factors = np.geomspace(1 / reach, reach, 5)
        tried = product(best[0] * factors, best[1] * factors)
        found, best = min((score(plant, Pi(*one, np.inf)), one) for one in tried)
    return found


def hold(plant, controller, setpoint, loads):
    """The temperature under one set point."""
    plant = replace(plant, load=plant.load * loads)
    return run(plant, controller, np.full(ROWS // 2, setpoint))[0]
