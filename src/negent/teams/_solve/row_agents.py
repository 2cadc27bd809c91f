"""Runs of the row agents in `teams.rows`: perception, which gives the bound, and then control."""

from itertools import count

import numpy as np

from negent.teams._solve.fusion import Heuristic, Incumbent
from negent.teams._solve.horizon import Pace
from negent.teams.rows.agents import RowAgents, Schedule
from negent.teams.rows.automata import Division, compile_rows


def row_runs(best: Incumbent) -> Heuristic:
    """A brief run for an early decision, then ever longer ones. It ends if there are no rows."""
    settings = best.settings
    for division in compile_rows(best.lowered, settings):
        if isinstance(division, Division):
            break
        best.work += division
        yield None
    else:
        return
    schedule, (sweeps, growth, most) = Schedule.of(division, settings), settings.row_sweeps
    agents = RowAgents(division, range(len(division.rows)), schedule, best.rng)
    place, offered = np.argsort(agents.variables), np.inf
    for run in count():
        best.tries_rows = run < 2 <= len(division.rows)
        pace, bounded, reported = Pace(best, sweeps), False, 0.0
        for progress in pace:
            pace.spend(agents.sweep(schedule.at(progress)))
            if not bounded and progress[-1] >= settings.perception:
                (bound, work), bounded = agents.bound(), True
                best.work += work
                best.raise_bound(bound)
            if agents.state.record[0] < offered and progress[-1] >= reported + settings.row_news:
                offered, reported = agents.state.record[0], progress[-1]
                yield best.score(agents.state.best[place])
            yield None
        offered = agents.state.record[0]
        yield best.score((agents.state.best if offered < np.inf else agents.state.decision)[place])
        sweeps = min(growth * sweeps, most)
