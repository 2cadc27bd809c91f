"""Policy search in dreams: how calmly to move, how quickly to believe a load, and the margins."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from negent.core.arrays import Floats
from negent.core.errors import InputError
from negent.core.progress import Progress
from negent.dreams.control.dreaming import Dreams, Law, Scenario
from negent.dreams.control.kalman import kalman_gains
from negent.dreams.control.portable import Design, Policy
from negent.dreams.control.settings import Settings


class Score(NamedTuple):
    """For each candidate, in standard units."""

    error: Floats
    travel: Floats


class Pi:
    """The yardstick: decoupled PI controllers, one for each row of gains and reset times."""

    def __init__(self, design: Design, tunings: Floats) -> None:
        self.design, (self.gain, self.reset) = design, tunings.T[..., None]
        self.inverse = np.linalg.pinv(
            design.responses[: len(design.tracked), -1, : len(design.moved)]
        )

    def begin(self, controls: Floats, measured: Floats, readings: Floats) -> None:
        self.integral = controls

    def decide(self, measured: Floats, readings: Floats, setpoints: Floats) -> Floats:
        push = self.gain * (setpoints - readings[:, : setpoints.shape[1]]) @ self.inverse.T
        low, high = self.design.levels[:, 0], self.design.levels[:, -1]
        self.integral = np.clip(self.integral + push / self.reset, low, high)
        return np.asarray(np.clip(self.integral + push, low, high))


def tune(
    design: Design, dreams: Dreams, settings: Settings, rng: np.random.Generator, progress: Progress
) -> tuple[Design, Score]:
    """The best design, and its score over that of the best PI in the same dreams."""
    scenario, ahead = _scenario(design, dreams, settings, rng), design.responses.shape[1]
    free = design._replace(limits=np.outer([-1e9, 1e9], np.ones(len(design.tails))))

    def search(
        stage: str, make: Callable[[Floats], Law], box: Floats, most: float
    ) -> tuple[Floats, Score]:
        centre, reach = np.log(box).mean(1), np.ptp(np.log(box), axis=1) / 2
        for turn in range(settings.rounds):
            progress(stage, turn, settings.rounds)
            # A Latin hypercube, and the best so far.
            even = np.linspace(-1, 1, settings.candidates - 1)[:, None].repeat(len(box), 1)
            tried = np.exp(np.vstack([centre, centre + reach * rng.permuted(even, axis=0)]))
            controls, readings = dreams.run(
                make(tried.repeat(dreams.count, 0)), len(tried), scenario
            )
            error = np.abs(readings[..., : len(design.tracked)] - scenario.setpoints).mean(
                (1, 2, 3)
            )
            travel = np.abs(np.diff(controls, axis=2)).mean((1, 2, 3)) + 1e-12
            best = np.argmin(error * travel**settings.thrift * np.maximum(travel / most, 1))
            centre, reach = np.log(tried[best]), reach / 2
        return tried[best], Score(error[best], travel[best])

    box = np.array([[0.05, 30], [ahead / 50, ahead]])
    _, pi = search("tuning a PI to compare with", lambda tried: Pi(design, tried), box, np.inf)
    box, most = np.array([[1e-6, 1], [1e-3, 1e3], [1e-5, 1e-1]]), settings.travel * float(pi.travel)
    best, score = search("tuning", lambda tried: Policy(tuned(free, tried)), box, most)
    steady = Policy(tuned(free, best[None].repeat(dreams.count, 0)))
    design = tuned(design, best[None])._replace(margins=_margins(steady, dreams, settings))
    for name, room, margin in zip(
        design.tracked + design.limited, np.diff(design.limits.T), design.margins, strict=True
    ):
        if room < 2 * margin:
            raise InputError(f"the limits on {name} are closer together than loads and noise allow")
    return design, Score(score.error / pi.error, score.travel / pi.travel)


def tuned(design: Design, tunings: Floats) -> Design:
    """The design with rows of: the price of a move, and the variances of the two loads."""
    distinct, which = np.unique(tunings, axis=0, return_inverse=True)
    gains = [
        kalman_gains(own[:, : len(design.moved)], tail, distinct[:, 1], distinct[:, 2])
        for own, tail in zip(design.responses, design.tails, strict=True)
    ]
    return design._replace(gains=np.stack(gains, 1)[which], calm=tunings[:, 0])


def _scenario(
    design: Design, dreams: Dreams, settings: Settings, rng: np.random.Generator
) -> Scenario:
    """Set points that the log has held, each with a step of load in its middle."""
    log, count, episodes = dreams.plant.log, dreams.count, settings.episodes
    length = design.responses.shape[1] * dreams.every
    held = np.column_stack(
        [rng.choice(own[np.isfinite(own)], 2000) for own in log.outputs.T[dreams.goal.tracked]]
    )
    if (
        len(whole := np.flatnonzero(np.isfinite(log.outputs[:, dreams.goal.tracked]).all(1)))
        > episodes
    ):
        held = log.outputs[whole][:, dreams.goal.tracked]
    setpoints = 0.8 * rng.choice(held, (count, episodes)) + 0.2 * held.mean(0)
    loads = rng.normal(0, settings.load, (count, episodes + 1, len(design.moved)))
    loads[:, 0], spread = 0, np.linspace(-1, 1, count)
    return Scenario(
        np.arange(count) * len(log.starts) // count,
        setpoints.repeat(length, 1),
        loads.repeat(length, 1)[:, length // 2 :],
        settings.gain_error ** rng.permutation(spread),
        settings.delay_error * rng.permutation(spread),
    )


def _margins(policy: Policy, dreams: Dreams, settings: Settings) -> Floats:
    """How far each output strays in the usual dream of the log, under a steady set point."""
    plant, ahead = dreams.plant, policy.design.responses.shape[1] * dreams.every
    steps = max(min(len(plant.log.starts), settings.replayed * dreams.every), 3 * ahead)
    steady = dreams.as_logged(np.zeros((steps, len(dreams.goal.tracked))))
    readings = dreams.run(policy, 1, steady).readings[0, :, ahead:]
    strays = np.abs(readings - np.median(readings, 1, keepdims=True))
    usual = np.median(np.quantile(strays, 2 * settings.kept - 1, 1), 0)
    columns = np.add(dreams.goal.outputs, len(plant.controls))
    spans = (np.ptp(plant.ranges, axis=0) / plant.scales)[columns]
    return np.asarray(np.clip(usual, *np.outer(settings.margin, spans)))
