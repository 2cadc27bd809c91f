"""From normal rows to each channel's views and their limits."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.core.errors import InputError
from negent.core.progress import Progress, note, silent
from negent.dreams._watch import _signals, calibration, generators, sampling
from negent.dreams._watch import layout as at
from negent.dreams._watch._charts import follow
from negent.dreams._watch.cleaning import counts_rows, thinned
from negent.dreams._watch.layout import SPAN, TAIL, Learned, Rows, Tables
from negent.dreams._watch.regression import Fit, lagged, spread
from negent.dreams._watch.settings import Settings
from negent.dreams.regimes.discriminator import WindowDiscriminator

if TYPE_CHECKING:
    from negent.dreams.world_model.api import WorldModel

MIN_SAMPLES = 50
MAX_MODES = 16
_EXACT = 128
"""The windows whose distance is found by a full search."""


def learn(
    normal: Rows,
    columns: Sequence[str],
    controls: Collection[str],
    modes: Collection[str],
    settings: Settings,
    online: bool = False,
    neural_seed: int | None = None,
    progress: Progress = silent,
) -> Learned:
    """Learn every channel that has enough normal readings."""
    sources = _sources(normal, columns, controls, modes, say=not online)
    channels = at.new_channels(len(sources))
    channels["column"], channels["mode"], channels["watched"] = np.transpose(sources)
    inputs, count = int((channels["watched"] == 0).sum()), len(normal.times)
    share = settings.rank_share * (len(channels) - inputs) ** settings.rank_growth
    changes: dict[str, Any] = dict(settings.online) if online else {"rank_share": share}
    settings = replace(settings, **changes)
    least, total, most = settings.memory_rows
    size = SPAN + -(-min(max(total // len(channels), least), most, count) // SPAN) * SPAN
    memories = np.zeros((len(channels), len(at.SHAPES), 2, size), np.float32)
    table, cuts = np.full((len(channels), count), np.nan), np.diff(normal.numbers, prepend=-2) > 1
    learners = []
    for c, channel in enumerate(channels):
        progress("learning", c, 2 * len(channels))
        learner = _Learner(channel, normal, cuts, len(channels) - inputs, settings, online)
        table[c] = learner.held
        if channel["watched"]:
            table[c] = learner.alone(table, inputs, memories[c])
        learners.append(learner)
    waits = np.diff(normal.times)
    interval = float(np.median(waits[waits > 0])) if (waits > 0).any() else np.nan
    calendars = np.zeros((len(channels), max(channels["slots"].max(), 1)))
    names = [columns[column] for column in channels["column"]]
    learned = Learned(
        Tables(channels, calendars, memories), names, [], normal.times[count // 2], interval, count
    )
    likely = generators.likely_inputs(
        np.array([each.surprises for each in learners[inputs:]]), settings
    )
    for c, learner in enumerate(learners):
        progress("learning", len(channels) + c, 2 * len(channels))
        calendars[c, : len(learner.calendar)] = learner.calendar
        if c >= inputs and learner.kind != "constant":
            others = [(inputs + each).tolist() for each in likely[c - inputs]]
            if network := learner.among(c, table, others, inputs, neural_seed):
                learned.networks[c] = network
        learned.kinds.append(learner.kind)
    return learned


def _sources(
    normal: Rows,
    columns: Sequence[str],
    controls: Collection[str],
    modes: Collection[str],
    say: bool,
) -> list[tuple[int, float, bool]]:
    """Each channel's column, its word if that holds modes, and whether it is watched."""
    sources, left = [], dict[str, list[str]]()
    for column, (name, values) in enumerate(zip(columns, normal.values, strict=True)):
        rows = np.flatnonzero(values == values)
        words = np.unique(values[rows]) if name in modes else [np.nan]
        if name in modes and not 1 < len(words) <= MAX_MODES:
            left.setdefault(f"left out, as text with one word or over {MAX_MODES}", []).append(name)
        elif len(rows) < (2 if name in controls or name in modes else MIN_SAMPLES):
            left.setdefault(f"not watched, with under {MIN_SAMPLES} readings", []).append(name)
        elif counts_rows(normal.numbers[rows], values[rows]):
            left.setdefault("not watched, as they only count up", []).append(name)
        else:
            watched = name not in controls and name not in modes
            sources += [(column, word, watched) for word in words]
    if not any(watched for *_, watched in sources):
        cause = f"it needs a column of numbers with at least {MIN_SAMPLES} normal readings"
        raise InputError(f"has no column of sensor readings to watch: {cause}")
    for why, names in left.items() if say else ():
        note(f"{why}: {', '.join(names)}")
    return sorted(sources, key=lambda source: source[2])


def _state() -> Any:
    return at.new_states(1)[0]


class _Learner:
    """Fills one channel's record."""

    def __init__(
        self, channel: Any, normal: Rows, cuts: Bools, count: int, settings: Settings, online: bool
    ) -> None:
        self.channel, self.count, self.settings, self.online = channel, count, settings, online
        self.kind, self.calendar, self.errors = "steady", np.zeros(0), dict[int, float]()
        values = np.ascontiguousarray(normal.values[channel["column"]])
        self.rows = np.flatnonzero(values == values)
        self.local, self.length, self.doubt = normal.local, len(values), 1.0
        self.margin = calibration.margin(len(self.rows), count, settings)
        self.surprises = np.zeros(len(values), np.float32)
        sampling.learn_pace(channel, self.rows, normal.times, cuts, settings)
        held, ages = np.full(TAIL + len(values), np.nan), np.empty(len(values), np.int64)
        _signals.hold(channel, _state(), values, normal.times, normal.local, cuts, held, ages)
        self.held, self.ages, self.values = held[TAIL:], ages[self.rows], values[self.rows]
        self.quantum, self.tiny = sampling.learn_resolution(channel, self.values, settings)

    def alone(self, table: Floats, controls: int, memory: Any) -> Floats:
        """Learn the channel's own views. Gives its rows less the controls' part and glitches."""
        channel, settings, signal = self.channel, self.settings, np.empty(len(self.values))
        if np.ptp(self.values) <= self.tiny:
            self.kind, channel["centre"] = "constant", self.values[0]
            channel["limit"][at.LEVEL, 0] = self.tiny
            return self.held
        _signals.repeats(_state(), self.values, self.ages, signal)
        longest = settings.frozen * self.margin * calibration.peak(signal, settings)
        channel["limit"][at.FROZEN, 0, 0] = max(longest, settings.repeats)
        if controls:
            self._subtract(table, controls)
        self._despike()
        self._predict(self.values)
        self._remember(memory)
        left = np.full(self.length, np.nan)
        left[self.rows] = self.values
        latest = np.maximum.accumulate(np.where(left == left, np.arange(self.length), 0))
        return np.where(self.held == self.held, left[latest], np.nan)

    def _subtract(self, table: Floats, controls: int) -> None:
        """If the controls explain the channel, go on with what they leave."""
        values, settings = self.values, self.settings
        fit = self._warm(generators.control_response(values, table, self.rows, controls, settings))
        if spread(fit.errors) < settings.worthwhile * spread(values - values.mean()):
            self._keep(at.CONTROLS, fit)
            known = np.flatnonzero(fit.errors == fit.errors)
            self.channel["driven"] = np.quantile((values - fit.errors)[known], [0, 1])
            self.values, self.rows = fit.errors[known], self.rows[known]
            self.ages = generators.ages_of(known, self.ages)

    def _warm(self, fit: Fit) -> Fit:
        """The fit without the errors whose lags reach across a gap."""
        if reach := fit.terms[:, 1].max(initial=0):
            fit.errors[self.ages * self.channel["wait"][0] <= reach] = np.nan
        return fit

    def _despike(self) -> None:
        channel, settings, values = self.channel, self.settings, self.values
        steps, (calm, spikes) = np.diff(values), np.empty((2, len(values)))
        _signals.despike(_state(), np.inf, values, self.ages, calm, spikes)
        usual, is_smooth = calibration.peak(np.abs(spikes), settings), steps[1:] @ steps[:-1] > 0
        common = settings.common_jump * np.quantile(np.abs(spikes), 0.99)
        cut = max(settings.glitch[int(is_smooth)] * usual, common)
        channel["glitch"] = max(cut, self.quantum, self.tiny)
        _signals.despike(_state(), channel["glitch"], values, self.ages, calm, spikes)
        self.values = calm
        channel["centre"], channel["scale"] = calm.mean(), max(calm.std(), self.tiny)
        self._calibrate(at.SPIKE, spikes)
        if not self.online:
            factor = calibration.tail_factor(np.abs(spikes[spikes != 0]), self.count, settings)
            limits = channel["limit"][at.SPIKE, 0]
            limits[:] = np.clip(factor * usual, limits, settings.spike_most * limits)

    def _predict(self, calm: Floats) -> None:
        channel, settings = self.channel, self.settings
        self.doubt = calibration.doubt(calm, settings)
        if self._calibrate(at.LEVEL, calm - channel["centre"]):
            self.kind = "drifting" if self.kind == "steady" else self.kind
            self._follow(at.DRIFT, at.LEVEL, calm - channel["centre"], settings.follow)
        channel["past"], errors = generators.own_past(calm, self.ages, settings)
        self._calibrate(at.PAST, errors)
        if not self.online and spread(errors) > settings.noise_like * self.errors[at.LEVEL]:
            channel["limit"][[at.LEVEL, at.DRIFT, at.PAST], :2] *= np.c_[list(settings.lone)]
        centred = errors - np.nan_to_num(errors).mean()
        self.surprises[self.rows] = np.clip(centred / (np.sqrt(spread(errors)) + self.tiny), -3, 3)
        self._noise(at.NOISE, errors, channel["leverage"][at.PAST], self.doubt)
        channel["floor"][at.FROZEN] = 2 / np.sqrt(spread(np.diff(calm)) / 2 + self.tiny**2)
        if at.CALENDAR not in settings.without:
            times = self.local[self.rows]
            channel["slot"], self.calendar, errors = generators.calendar(calm, times, settings)
            channel["slots"] = len(self.calendar)
            if len(self.calendar) and self._calibrate(at.CALENDAR, errors):
                period = channel["slot"] * channel["slots"] / np.median(np.abs(np.diff(times)))
                self._follow(at.CALENDAR, at.CALENDAR, errors, min(1 / period, settings.follow))

    def _follow(self, view: int, fixed: int, signal: Floats, gain: float) -> None:
        """Give a view a reference that follows the signal, whose drift the view `fixed` knows."""
        channel, settings = self.channel, self.settings
        lagging = np.interp(calibration.lack_of(signal, settings), [0, 1], settings.lagging)
        walk, channel["trend"][view] = channel["walk"][fixed], channel["trend"][fixed]
        channel["gain"][view], channel["walk"][view] = gain, settings.holding * walk
        follow(signal, self.ages, gain)
        self._calibrate(view, signal, least=lagging * walk / np.sqrt(2 * gain))

    def _remember(self, memory: Any) -> None:
        channel, settings, scale = self.channel, self.settings, self.channel["scale"]
        room, everyone = memory.shape[-1] - SPAN, np.arange(len(self.ages))
        kept = np.flatnonzero(thinned(everyone, room / len(everyone)))[:room]
        scaled = (self.values - channel["centre"]) / scale
        memory[:] = generators.memory(scaled, self.ages, kept, memory.shape[-1])
        walks_off = channel["walk"][at.LEVEL] * np.sqrt(self.length) > scale
        for shape, view in enumerate(at.RECALLED):
            windows = len(scaled) / np.prod(at.SHAPES[shape])
            is_off = view in settings.without or (view == at.NEAR and walks_off)
            if is_off or windows < settings.least_windows:
                continue
            margin = self.margin * self.doubt * (1 + settings.few_looks / windows)
            limit = margin * self._farthest(shape, memory[shape], kept)
            limit += min(settings.shape_floor, settings.faint * limit)
            if view == at.NEAR:  # noise has yet to show its extremes
                noise = np.sqrt(min(self.errors[at.PAST], self.errors[at.LEVEL]))
                limit += settings.near_noise * noise / scale
            if view == at.NEAR and not self.online:
                reach = calibration.reach(scaled, self.count, settings) - np.abs(scaled).max()
                channel["range"] = scaled.min(), scaled.max(), max(reach, 0)
            limit += max(self.quantum, 10 * self.tiny) / scale
            channel["limit"][view, 0, 0], channel["leverage"][view] = limit, 1 / scale
            channel["floor"][view] = settings.near_enough * limit
        for field in "walk", "trend":
            channel[field][at.NEAR] = channel[field][at.LEVEL] / scale

    def _farthest(self, shape: int, bank: Any, kept: Ints) -> float:
        """The normal peak of the distance to the nearest window elsewhere; infinite if too few."""
        everyone, own = np.arange(len(self.ages)), np.append(np.zeros(SPAN), self.values)
        places, ban = SPAN + np.searchsorted(kept, everyone), max(len(kept) // 20, 2 * SPAN)
        few = np.where(everyone % (1 + len(everyone) // _EXACT) == 0, self.ages // SPAN * SPAN, 0)
        if np.count_nonzero(few) < _EXACT / 8 or len(kept) < 3 * ban:
            return np.inf

        def distances(ages: Ints, familiar: float) -> Floats:
            found, record = np.empty(len(ages)), (self.channel, _state())
            _signals.recall(*record, shape, bank, familiar, own, ages, places, ban, found)
            return found

        # Exact distances for a few windows say what is familiar.
        familiar = float(np.quantile(distances(few, 0.0)[few > 0], self.settings.familiar))
        return max(calibration.peak(distances(self.ages, familiar), self.settings), familiar)

    def among(
        self, own: int, table: Floats, likely: list[list[int]], controls: int, seed: int | None
    ) -> "WorldModel | None":
        """Learn the channel's relations. With a `seed` a network competes; gives it if it wins."""
        channel, settings, rows, network, best = self.channel, self.settings, self.rows, None, None
        if likely[0] and at.OTHERS not in settings.without:
            fit = generators.others(self.values, table, rows, likely[0], settings)
            if spread(fit.errors) < settings.worthwhile * self.errors[at.LEVEL]:
                best = self._relate(at.OTHERS, fit)
        # In a driven plant, the states act on each other even where their noises are apart.
        inputs = likely[bool(controls or seed is not None)]
        if (inputs or controls) and at.RESPONSE not in settings.without:
            fit = self._warm(generators.response(own, table, rows, inputs, controls, settings))
            bar = settings.worthwhile * min(self.errors.values())
            if seed is not None and len(rows) >= settings.neural_rows:
                sources = [*range(controls), *inputs[: settings.inputs]]
                rival = generators.neural(own, table, rows, sources, fit, seed)
                if spread(rival[1].errors) < min(bar, settings.worthwhile * spread(fit.errors)):
                    network, fit = rival
            if spread(fit.errors) < bar and (fit.terms[:, 0] != own).any():
                best = self._relate(at.RESPONSE, fit)
                if (fit.terms[:, 0] < controls).any() and not channel["terms"][at.CONTROLS]:
                    # The controls move it, so a new set point must not be a fault.
                    channel["limit"][at.NEAR : at.RESPONSE] = channel["glitch"] = np.inf
        # The errors of a channel with few steps say where its inputs are, and no more.
        if best and self.quantum**2 < spread(best.errors):
            self._noise(at.MISFIT, best.errors)
            if spread(best.errors) < settings.tight * self.errors[at.LEVEL]:
                self._discriminate(best, table)
        channel["best"] = min(self.errors, key=self.errors.__getitem__)
        self.kind = "neural" if network else self.kind
        return network

    def _relate(self, view: int, fit: Fit) -> Fit:
        self._keep(view - at.OTHERS, fit)
        self._calibrate(view, fit.errors)
        return fit

    def _discriminate(self, fit: Fit, table: Floats) -> None:
        """Learn how errors go with each input, so that a changed gain shows."""
        channel, settings, view = self.channel, self.settings, at.DISCRIMINATOR
        known, unit = fit.errors == fit.errors, np.sqrt(spread(fit.errors)) + self.tiny
        if view in settings.without or np.count_nonzero(known) < settings.folds * settings.window:
            return
        firsts = np.sort(np.unique(fit.terms[:, 0], return_index=True)[1])
        contexts, errors = fit.terms[firsts[: at.CONTEXTS - 1]], fit.errors[known]
        some = slice(settings.fit_rows)
        steps = errors[some, None] / unit, lagged(table, self.rows[known][some], contexts).T
        at.install(channel, WindowDiscriminator.fit(*steps, settings.window), contexts)
        channel["floor"][view], channel["leverage"][view] = unit, settings.window / unit
        signal, rows = np.empty(len(errors)), self.rows[known]
        _signals.discriminate(channel, _state(), table, rows, errors, signal)
        channel["offset"][view] = usual = signal.mean()
        found = calibration.limits(signal - usual, self.count, settings)[3, 0]
        unseen = max(usual, 1) * np.sqrt(settings.discriminator_rows / len(signal))
        channel["limit"][view, 3, 0] = found + unseen

    def _keep(self, which: int, fit: Fit) -> None:
        channel, count, self.kind = self.channel, len(fit.terms), "linear"
        channel["terms"][which], channel["constant"][which] = count, fit.constant
        channel["source"][which, :count], channel["lag"][which, :count] = fit.terms.T
        channel["weight"][which, :count] = fit.weights

    def _calibrate(self, view: int, errors: Floats, least: float = 0.0) -> bool:
        """Set the limits of a view in the channel's units. Says whether it drifts."""
        channel, settings = self.channel, self.settings
        if view != at.SPIKE:
            self.errors[view] = spread(errors)
        if view not in settings.without:
            doubt = self.doubt if view in (at.DRIFT, at.PAST) else 1.0
            found = calibration.limits(errors, self.count, settings, doubt)
            found += np.maximum(least - found[-1], 0)
            found += np.minimum(settings.floor * channel["scale"], settings.faint * found)
            found += self.tiny + self.quantum * np.c_[list(settings.quantum)]
            windows = slice(None if view in at.AVERAGED else 1)
            channel["limit"][view, windows] = found[windows]
        channel["leverage"][view] = 0.5 + (view == at.PAST) * np.abs(channel["past"]).sum() / 2
        if self.online or view in (at.SPIKE, at.PAST) or channel["gain"][view]:
            return False
        walk, channel["trend"][view] = calibration.drift(errors, self.length, settings)
        channel["walk"][view] = walk
        return walk > 0

    def _noise(self, view: int, errors: Floats, leverage: float = 1.0, doubt: float = 1.0) -> None:
        """The log of the errors' size, which says when they have grown or shrunk."""
        channel, settings, sizes = self.channel, self.settings, np.abs(errors[errors == errors])
        if len(sizes) and view not in settings.without:
            floor = max(settings.noise_floor * sizes.mean(), self.quantum / 2, self.tiny)
            logs = np.log1p(sizes / floor)
            channel["floor"][view], channel["offset"][view] = floor, logs.mean()
            channel["leverage"][view] = leverage / (floor + sizes.mean())
            found = calibration.limits(logs - logs.mean(), self.count, settings, doubt)
            channel["limit"][view, 2:] = found[2:] + settings.noise_margin
            # A short calm is common, and so is a long one between coarse steps.
            channel["limit"][view, : 4 if self.quantum > sizes.mean() else 3, 1] = np.inf
