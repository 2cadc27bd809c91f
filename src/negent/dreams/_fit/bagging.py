"""An ensemble for each output. Each member holds back another piece of the log (Breiman 1996)."""

from typing import NamedTuple

import numpy as np

from negent.core.arrays import Bools, Floats
from negent.core.parallel import Pool
from negent.core.progress import Progress
from negent.dreams._fit.laguerre import Regression, dead_times
from negent.dreams._fit.settings import Settings
from negent.dreams._fit.training import Course
from negent.dreams._fit.windows import within
from negent.dreams.plant.encoder import Dreamer
from negent.dreams.plant.signals import Signals, steps_of


class Job(NamedTuple):
    outputs: list[Signals]
    settings: Settings
    seed: int

    @property
    def members(self) -> int:
        return int(np.clip(self.settings.all_members // len(self.outputs), *self.settings.members))


class Recipe(NamedTuple):
    output: int
    observed: bool
    """Whether it is fitted one step ahead, with a load, or in free runs."""
    order: int = 0
    member: int = 0


class Candidate(NamedTuple):
    """A member at the end of a stage."""

    dreamer: Dreamer
    held: Bools
    """The steps that it has not seen."""


def grow(job: Job, feedback: bool, pool: Pool, progress: Progress) -> list[list[Candidate]]:
    """Each output's candidates, fitted in the way that suits it."""
    settings, count = job.settings, job.members
    ways = (False, True) if settings.observed is None else (settings.observed,)
    kinds = [Recipe(output, way) for output in range(len(job.outputs)) for way in ways]
    kinds = list(pool.each("choosing orders", _with_order, job, kinds, progress))
    pilots = range(0, count, max(count // settings.pilots, 1))
    grown: dict[Recipe, list[Candidate]] = {}

    def train(stage: str, recipes: list[Recipe]) -> None:
        recipes = [recipe for recipe in recipes if recipe not in grown]
        grown.update(zip(recipes, pool.each(stage, _train, job, recipes, progress), strict=True))

    def error(kind: Recipe) -> Floats:
        own = [grown[kind._replace(member=member)] for member in pilots]
        return np.array([min(_short_error(job, kind.output, one) for one in c) for c in own])

    if len(ways) == 2:
        train("trying both ways", [k._replace(member=member) for k in kinds for member in pilots])
        pairs = zip(kinds[::2], kinds[1::2], strict=True)
        kinds = [b if _steps_win(error(a), error(b), feedback, settings) else a for a, b in pairs]
    train("fitting", [kind._replace(member=member) for kind in kinds for member in range(count)])
    return [[one for m in range(count) for one in grown[k._replace(member=m)]] for k in kinds]


def _steps_win(free: Floats, stepped: Floats, feedback: bool, settings: Settings) -> bool:
    """Free runs forgive a model's faults. Single steps are right where the errors are loads."""
    ratio = np.median(stepped / free)
    if feedback:
        return bool(ratio < 1 / settings.clear_gain or free.min() > settings.small_error)
    return bool(ratio < settings.clear_gain)


def _course(job: Job, signals: Signals, recipe: Recipe, order: int) -> Course:
    # One step ahead, a control must not explain the reading that it answers.
    regression = Regression(signals, min(order, job.settings.orders[2]) + 1, job.settings)
    delays = dead_times(regression, int(recipe.observed), job.settings)
    course = Course(signals, order, delays, job.settings, [job.seed, recipe.member])
    if not recipe.observed:
        course.fit(job.settings.lengths[0], observed=False)
    return course


def _with_order(job: Job, recipe: Recipe) -> Recipe:
    signals, settings = job.outputs[recipe.output], job.settings
    # Each state takes a weight for every control and for the output, and each weight ten readings.
    most = np.isfinite(signals.output).sum() / (10 * (signals.controls.shape[1] + 1))
    orders = [order for order in settings.orders if order <= max(most, settings.orders[0])]
    # On the steps that it has seen, a high order can pass off any residual as its own oscillation.
    held = _held(signals, 0.5, settings.held_back)
    linear = (_course(job, signals.only(~held), recipe, order).dreamer() for order in orders)
    errors = np.array([_short_error(job, recipe.output, Candidate(one, held)) for one in linear])
    return recipe._replace(order=orders[np.argmax(errors <= settings.order_slack * errors.min())])


def _held(signals: Signals, start: float, share: float) -> Bools:
    """One piece of the readings, which wraps round the end of the log."""
    counts = np.cumsum(np.isfinite(signals.output))
    return np.asarray((counts / counts[-1] - start) % 1 < share)


def _train(job: Job, recipe: Recipe) -> list[Candidate]:
    signals, settings = job.outputs[recipe.output], job.settings
    held = _held(signals, recipe.member / job.members, settings.held_back)
    larger = [order for order in settings.orders if order >= recipe.order]
    order = larger[min(recipe.member % settings.extra_orders, len(larger) - 1)]
    course, candidates = _course(job, signals.only(~held), recipe, order), []
    course.add_network()
    for length in settings.lengths[1:2] if recipe.observed else settings.lengths:
        course.fit(length, recipe.observed)
        candidates.append(Candidate(course.dreamer(), held))
    return candidates


def warm_up(signals: Signals, settings: Settings) -> int:
    return min(settings.warm_up, len(signals.output) // 15)


def _short_error(job: Job, output: int, candidate: Candidate) -> float:
    """The RMSE of short free runs in the held-back steps."""
    signals, settings = job.outputs[output].only(candidate.held), job.settings
    signals = signals.past_dead_time(candidate.dreamer.member.delays.max())
    spans = within(signals.cut_at_gaps(settings.gap).spans(settings.lengths[0]), settings.steps)
    errors = candidate.dreamer.dream(signals, spans, warm_up(signals, settings)).errors
    return float(
        np.sqrt(errors @ errors / np.isfinite(signals.output[steps_of(spans)]).sum()) + 1e-12
    )
