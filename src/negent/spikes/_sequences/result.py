"""What the sequence finder returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from negent.core.arrays import Floats, Ints
from negent.core.io.files import PathLike
from negent.core.results import Listing, Result, counted
from negent.spikes._sequences.findings import Assembly, Findings, Sequence
from negent.spikes._sequences.grid import lay_out
from negent.spikes._sequences.matching import locate
from negent.spikes._sequences.model import SequenceModel
from negent.spikes._sequences.nmf import Factors, factorise
from negent.spikes._sequences.scales import frame_of
from negent.spikes._sequences.settings import Settings
from negent.spikes.formats.groups import Group
from negent.spikes.recording.recording import Recording
from negent.spikes.recording.trials import Trials

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_ACTIVITY_POINTS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class Sequences(Result):
    """The sequences of a recording: by group and duration, the best supported first.

    Attributes
    ----------
    assemblies
        The groups of units that fire together in no order.
    trials, decoded
        With conditions: the trials, and by group of units the condition that each one is given
        by a decoder that has not seen it, as a position in ``trials.conditions``.
    """

    sequences: tuple[Sequence, ...]
    model: SequenceModel
    recording: Recording
    assemblies: tuple[Assembly, ...]
    trials: Trials | None
    decoded: Mapping[Group, Ints]
    interrupted: bool = False

    @classmethod
    def of(
        cls,
        found: list[Findings],
        recording: Recording,
        trials: Trials | None,
        decoded: Mapping[Group, Ints],
        interrupted: bool = False,
    ) -> Sequences:
        banks = tuple(each.bank for each in found if each.sequences) or (found[0].bank,)
        sequences = tuple(sequence for each in found for sequence in each.sequences)
        assemblies = tuple(assembly for each in found for assembly in each.assemblies)
        return cls(
            sequences, SequenceModel(banks), recording, assemblies, trials, decoded, interrupted
        )

    @property
    def bin_width(self) -> float:
        return self.model.bin_width

    @property
    def duration(self) -> float:
        """Seconds of the longest template, which no sequence exceeds unless it is warped."""
        return self.model.merged.scale.duration

    @property
    def decoding_accuracy(self) -> float | None:
        """The share of left-out trials that are given their own condition; a mean over groups."""
        if self.trials is None or not self.decoded:
            return None
        return float(np.mean(np.array(list(self.decoded.values())) == self.trials.codes))

    @property
    def decoding_chance(self) -> float | None:
        """The share of the commonest condition."""
        return (
            float(np.bincount(self.trials.codes).max() / len(self.trials)) if self.trials else None
        )

    def activity(self, index: int) -> tuple[Floats, Floats]:
        """An assembly's activity in bins of its width: their middles in seconds, and its values."""
        return self.assemblies[index].activity_in(self.recording)

    def factors(self) -> Factors:
        """A convolutional factorisation of the recording, started from these sequences.

        Its activations are graded and its templates cover all units, so it predicts activity
        better than events do, and says less about who takes part.
        """
        grid = lay_out(self.recording, self.model.merged.scale, Settings())
        return factorise(grid, locate(self.model.merged, self.recording, grid))

    def save(self, path: PathLike) -> None:
        """Write the model, to find these sequences in another recording."""
        self.model.save(path)

    def summary(self) -> str:
        text = (
            f"in {counted(len(self.recording.units), 'unit')} and {self.recording.duration:,.6g} s"
        )
        if self.sequences:
            events = counted(sum(len(sequence.times) for sequence in self.sequences), "event")
            text = f"{counted(len(self.sequences), 'sequence')} with {events} {text}"
            if len(self.model.banks) == 1:
                text += f" (duration {self.duration:.3g} s, bins of {self.bin_width:.3g} s)"
        else:
            text = f"no sequence stands out from chance {text}"
        if count := len(self.assemblies):
            text += f"; {count} {'assembly fires' if count == 1 else 'assemblies fire'} in no order"
        if self.decoded:
            text += f"; left-out trials decode at {self.decoding_accuracy:.2f}"
            text += f" (chance {self.decoding_chance:.2f})"
        return text

    def _events(self, found: Sequence | Assembly) -> list[dict[str, Any]]:
        columns: dict[str, list[Any]] = {
            "time": found.times.tolist(),
            "strength": found.strengths.tolist(),
        }
        if isinstance(found, Sequence):
            columns["warp"] = found.warps.tolist()
        if self.trials is not None:
            at = self.trials.at(found.times)
            columns["trial"] = np.append(self.trials.rows.astype(object), np.array([None]))[
                at
            ].tolist()
            columns["condition"] = np.array([*self.trials.labels, None], object)[at].tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _overview(self, assembly: Assembly) -> tuple[Floats, Floats]:
        """The activity, averaged down to a number of points that fits a figure."""
        times, values = assembly.activity_in(self.recording)
        firsts = np.arange(0, len(times), -(-len(times) // _ACTIVITY_POINTS))
        sizes = np.diff(firsts, append=len(times))
        return times[firsts + sizes // 2], np.add.reduceat(values, firsts) / sizes

    def to_dict(self) -> dict[str, Any]:
        fields = ["units", "lags", "evidence", "p", "order_p", "significant", "duration", "group"]
        fields += ["preferred", "selectivity_p"] if self.trials else []
        return {
            "sequences": [self._fields(each, fields) for each in self.sequences],
            "assemblies": [
                self._fields(each, ["units", "weights", "width", "evidence", "p", "group"])
                | {"activity": dict(zip(("times", "values"), self._overview(each), strict=True))}
                for each in self.assemblies
            ],
            **(self._decoding(self.trials) if self.trials else {}),
            "bin_width": self.bin_width,
            "duration": self.duration,
            "interrupted": self.interrupted,
        }

    def _fields(self, found: Sequence | Assembly, names: list[str]) -> dict[str, Any]:
        fields = {name: getattr(found, name) for name in names}
        return fields | {"units": list(found.units), "events": self._events(found)}

    def _decoding(self, trials: Trials) -> dict[str, Any]:
        columns = trials.rows.tolist(), trials.labels
        return {
            "conditions": list(trials.conditions),
            "decoding_accuracy": self.decoding_accuracy,
            "decoding_chance": self.decoding_chance,
            "trials": [
                {
                    "trial": row,
                    "condition": label,
                    "decoded": trials.conditions[guess],
                    "group": group,
                }
                for group, guesses in self.decoded.items()
                for row, label, guess in zip(*columns, guesses, strict=True)
            ],
        }

    @property
    def _is_grouped(self) -> bool:
        found: list[Sequence | Assembly] = [*self.sequences, *self.assemblies]
        return any(each.group is not None for each in found)

    def _event_rows(self) -> tuple[list[str], list[list[Any]]]:
        columns = ["sequence", "time", "strength", "warp"]
        columns += ["trial", "condition"] * bool(self.trials) + ["group"] * self._is_grouped
        rows = [
            [index, *event.values(), sequence.group][: len(columns)]
            for index, sequence in enumerate(self.sequences)
            for event in self._events(sequence)
        ]
        return columns, sorted(rows, key=lambda row: row[1])

    def to_frame(self) -> pd.DataFrame:
        """One row per event of a sequence, in the order of time. Sequences count from 0."""
        import pandas as pd

        columns, rows = self._event_rows()
        return pd.DataFrame(rows, columns=columns)

    def listings(self) -> list[Listing]:
        columns, rows = self._event_rows()
        events = [
            [at, round(time, 4), round(nats, 1), round(warp, 2), *more]
            for at, time, nats, warp, *more in rows
        ]
        by_trial = (
            {"preferred": "preferred", "selectivity p": "selectivity_p"} if self.trials else {}
        )
        own = {
            "span (s)": "span",
            "p": "p",
            "significant": "significant",
            **by_trial,
            "units in order": "units",
        }
        listings = [
            self._listing("Sequences", "sequence", self.sequences, own),
            self._listing(
                "Assemblies",
                "assembly",
                self.assemblies,
                {"width (s)": "width", "p": "p", "units by weight": "units"},
            ),
            Listing("Events", ["sequence", "time (s)", *columns[2:]], events),
        ]
        return [listing for listing in listings if listing.rows]

    def _listing(
        self, title: str, noun: str, found: tuple[Sequence | Assembly, ...], fields: dict[str, str]
    ) -> Listing:
        fields = {"group": "group", **fields} if self._is_grouped else fields
        rows = [
            [index, len(each.times), *(_short(getattr(each, name)) for name in fields.values())]
            for index, each in enumerate(found)
        ]
        return Listing(title, [noun, "events", *fields], rows)

    def figures(self) -> dict[str, Figure]:
        from negent.spikes._sequences import plots

        figures = self._trial_figures(self.trials) if self.trials else {}
        shown = [
            plots.Shown(
                _name("sequence", at, s.group, s.preferred),
                s.units,
                s.lags,
                s.times,
                s.warps,
                s.duration,
            )
            for at, s in enumerate(self.sequences)
        ]
        if shown:
            figures["Raster, sorted by sequence"] = plots.sorted_raster(self.recording, shown)
            figures["Mean event"] = plots.mean_events(
                self.recording, shown, frame_of(self.recording)
            )
        together = [
            plots.Together(
                _name("assembly", at, a.group), a.units, a.weights, a.times, *self._overview(a)
            )
            for at, a in enumerate(self.assemblies)
        ]
        if together:
            figures["Assemblies"] = plots.assemblies(together)
        return figures or self.recording.figures()

    def _trial_figures(self, trials: Trials) -> dict[str, Figure]:
        from negent.spikes._sequences import trial_plots

        bands = [
            (_name("sequence", at, each.group, each.preferred), each.preferred or "", each.units)
            for at, each in enumerate(self.sequences)
        ]
        figure = trial_plots.sorted_trials(self.recording, trials, bands)
        figures = {"Sorted activity in the trials of each condition": figure}
        if self.decoded:
            figures["Decoding of left-out trials"] = trial_plots.confusion(
                trials, list(self.decoded.values())
            )
        return figures


def _name(noun: str, index: int, *more: Group) -> str:
    return ", ".join([f"{noun} {index}", *(str(each)[:20] for each in more if each is not None)])


def _short(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value
