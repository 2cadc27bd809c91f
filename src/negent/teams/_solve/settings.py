"""The tuned numbers of `solve`. Work is counted in about nanoseconds."""

from dataclasses import dataclass

from negent.teams.rows.settings import RowSettings

Pair = tuple[float, float]


@dataclass(frozen=True)
class Settings(RowSettings):
    """A share of 0 turns a stage off. "By kind" means for tables alone, then with sums."""

    # Reduction
    least_reducible: float = 0.03
    """Share of the variables that must be easy to eliminate, to repay lowering again. 2 is off."""
    reduction_limits: Pair = (128, 4096)
    """Entries that a message may always have beside wide tables, and may never exceed."""
    at_once: tuple[int, float, int] = (2000, 2e5, 2**14)
    """Variables, entries, and those of a message, up to which elimination beats a search."""

    # Portfolio
    rank_weights: tuple[float, ...] = (8.0, 3.0, 1.0)
    """Work of the heuristics that start afresh, by the rank of their best: winners get most."""
    improver_weights: Pair = (10.0, 3.0)
    """Work of a heuristic that starts from the best: if it gained in the last half, and if not."""
    head_start: Pair = (20_000, 100.0)
    """From so many variables, short anneals get this work per edge first, for an early answer."""
    longest_sweep: float = 5e7
    """Work of a sweep of messages, which cannot pause, past which it waits for a long run."""
    slices: tuple[float, float, float] = (2e5, 30, 4e6)
    """Work between pauses: at first, so that all start; the run's over this, added; at most."""
    rounds: tuple[int, int, int] = (200, 8, 20_000)
    """The same between reports, in microseconds: early ones are short, for a quick answer."""
    rounds_ahead: int = 4
    """Rounds by which news from other workers is late, so that none waits."""
    exchange_period: int = 9
    """Rounds after which workers swap decisions without a record, to give fusion variety."""

    # The horizon
    opening: int = 100_000
    """Microseconds of work in which the speed is measured, at least."""
    opening_rates: Pair = (0.3, 1.0)
    """The same for each literal, edge and term, by kind, so that all set-up is over by then."""
    horizon_shares: Pair = (0.9, 0.97)
    """Shares that are counted on: of the time left, as speed varies; and of the work in all."""
    trial_share: float = 0.15
    """Share of the horizon for short runs, which find the schedule of the long one. 1 is off."""
    commitment: float = 4.0
    """Factor on the work of the heuristic that wins those trials, and of a proof that is near."""
    tree_like: tuple[int, float] = (400, 0.08)
    """Size of a neighbourhood, and its `loopiness` below which one long run beats fused ones."""
    large_glass: Pair = (2000, 20.0)
    """Variables past which only long runs pay on such a glass, and the commitment to them."""
    most_sweeps: Pair = (5, 1e5)
    """Sweeps past which restarts do better: for each variable squared, and at most."""
    hurried_stride: float = 0.05
    """Most progress of a sweep in a run that is late, so that it still cools."""

    # Row agents
    row_share: float = 8.0
    """Work of row agents, which on a problem of rows leave all else far behind."""
    row_sweeps: tuple[float, float, float] = (25, 8, 5000)
    """Sweeps of their first run, for an early decision; the growth; and the most that pay."""
    row_news: float = 0.05
    """Share of a run between two offers of its best, each of which is fused."""

    # Moves that keep hard constraints, and constraint weighting
    kempe_share: float = 8.0
    """Work of Kempe chains, which are far ahead where variables must differ."""
    kempe_ladder: tuple[Pair, int, float] = ((16, 1e-4), 60, 5e5)
    """A trial cooling: its range in largest costs, its temperatures, and the work at each."""
    kempe_schedule: tuple[tuple[float, ...], ...] = ((0, 0.85, 1), (0.6, 0.15, 0.002))
    """Points of a run, and the share of that cooling's fall in cost that is still to come there."""
    kempe_spread: float = 1.3
    """Factor by which a run may be hotter or colder than that."""
    kempe_forgetting: float = 0.1
    """Share of a run after which it has left its start, and its best begins to count."""
    propagation_share: float = 2.0
    """Work of annealing by unit propagation: the best where clauses encode counts."""
    propagation_moves: tuple[int, int] = (20, 2)
    """Its moves that count as a sweep, and the most flips in one: the rest is forced."""
    matching_share: float = 100.0
    """Work of the one optimal matching, which often ends the search."""
    weighting_share: Pair = (0.3, 1.5)
    """Work of constraint weighting, by kind: the best for tight packings and limits."""
    weighting_tries: tuple[int, int, int] = (6, 48, 3)
    """A step's variables; values, and swaps, for each; other constraints to seek partners in."""
    weighting_memory: Pair = (10.0, 0.5)
    """Rises for each constraint after which all weights fade, and the share that they keep."""
    weighting_patience: Pair = (10, 1e4)
    """Rises of hard weights for each feasible state: least and most, as no one rate suits all."""
    weighting_growth: float = 1.2
    """Growth of the objective's weight at each feasible state that is no record."""

    # Simulated annealing
    long_share: Pair = (1.5, 1.0)
    """Work of ever longer runs from random, by kind: the best on frustrated problems."""
    short_share: float = 1.0
    """Work of brief runs, which fusion combines: the best on large, loosely tied problems."""
    priced_share: float = 3.0
    """Work of runs over the values that the bound favours: the best with sums."""
    reheat_share: float = 0.4
    """Work of runs from the best decision, which refine it or a given start."""
    first_sweeps: tuple[int, int, int, int] = (30, 20, 150, 8)
    """Sweeps of the first long, short, priced and reheated run: the fewest that are of use."""
    sweep_growth: float = 1.6
    """Growth of each run over the one before, so that the last is a good part of the time."""
    glass_start: float = 0.9
    """A long run's start on a spin glass, in glass temperatures: above 1 no gain is kept."""
    race_work: Pair = (4e7, 2e8)
    """Work of a long and of a priced run up to which variants of its schedule are tried too."""
    rivals: int = 2
    """Those variants at each length: a schedule may be several halvings from the best. 0 is off."""
    reheat_range: Pair = (0.2, 0.9)
    """A reheat's start, from cold (0) to hot (1) in logarithms: it moves, but does not forget."""
    reheat_work: float = 2000
    """The run's work per variable that earns a reheat one more sweep, so that none takes over."""
    priced_temperatures: Pair = (0.3, 0.5)
    """Shares of hot and cold in a priced run, whose values differ less."""
    priced_breadth: float = 0.6
    """Promising values for each variable beyond its first: few, as the bound is nearly tight."""
    priced_steps: Pair = (50, 8)
    """Steps of the bound before a priced run: so many, and one for each so many sweeps."""
    priced_least_use: float = 0.01
    """Share of recent roundings from which a value is promising whatever its regret."""

    # Adaptive penalties on sums
    pressure_rates: tuple[float, float, float] = (2.0, 1.0, 0.3)
    """Rise of ln(penalty) in a sweep, times sqrt(sweeps), unpriced and priced; and its most."""
    broken_shares: Pair = (0.2, 0.01)
    """Share of the time for which a sum may be broken, at a run's start and at its end."""
    least_pressure: float = 0.5
    """Least penalty, in temperatures, so that it can rise again quickly."""
    stiffening: tuple[float, float, float] = (1.5, 1.3, 64.0)
    """After an infeasible run: growth of hard penalties and of breadth; the former's limit."""
    repair_share: float = 1.0
    """Work spent on the sums that a run leaves broken, beside the run's own."""
    repair_rates: Pair = (1.1, 0.003)
    """Growth of the rate of rise at each step of a repair; rate of fall beside it, nearly none."""
    pressed_slice: float = 1 / 12
    """Most of a run between two updates of that least penalty."""

    # Perturb-and-MAP
    belief_share: float = 1.0
    """Work of min-sum on perturbed costs: the paper's perception."""
    belief_noises: tuple[float, ...] = (0.05, 0.3, 1.0)
    """Gumbel noises to draw from, in cold temperatures: no one size suits all problems."""
    belief_dampings: tuple[float, ...] = (0.0, 0.5, 0.7, 0.9)
    """Dampings to draw from, likewise."""
    belief_rounds: tuple[int, int, int] = (6, 40, 4)
    """Least and most rounds of feedback in a draw, likewise; and the sweeps in a round."""
    belief_gain: float = 0.4
    """Share of a belief that is fed back in the last round, enough to make it settle."""

    # Fusion
    fusion_limit: int = 1024
    """Entries of a message in fusing: islands of differences are seldom wider. 0 is off."""
    jitter: float = 1e-6
    """Noise in fusing, in cold temperatures: enough to break ties, and so to cross plateaus."""
    completion: tuple[int, int] = (256, 64)
    """Entries of a message, and values of a variable, in completing a partial start exactly."""

    # Branch and bound
    proof_priorities: tuple[float, ...] = (64.0, 16.0, 8.0, 5.6, 1.6)
    """Work of the proof: while eliminating; closing in; at first; near; else. Empty is off."""
    proof_budgets: tuple[float, float, float] = (1e6, 1.4, 2e8)
    """Work of a turn of each of its parts: the first, its growth, and the most."""
    proof_trial: Pair = (4e6, 2e7)
    """Work that an elimination may always take, and for which a proof always counts as near."""
    proof_gaps: tuple[float, float, float] = (0.15, 0.05, 0.03)
    """Closing in: this gap while the bound rises, or this share of it searched. Near: this gap."""
    near_depth: int = 12
    """A search that backtracks to this depth is near too: few subtrees are left."""
    stalled_shares: Pair = (0.2, 0.5)
    """Share of a turn for a bound that has stalled, and for branching under one that has not."""
    order_tries: int = 25
    """Elimination orders to try; later ones are seldom better. 0 is off."""
    order_work: float = 3000
    """The run's work per variable before orders are tried, which a quick proof never needs."""
    nearly_ordered: int = 60
    """Variables that an order may leave out and count as one try, not a quarter of all."""
    branching: bool = True
    """Whether to search depth first."""
    restart_share: float = 0.2
    """Share of the gap that the root's bound must close to be worth a new search."""
    split_above: int = 10
    """Larger domains are halved, since neighbouring values are often alike."""
    node_gain: float = 0.1
    """Share of a node's gap that a sweep must close to earn another."""

    # Lagrangian relaxation
    price_stride: tuple[float, float, float] = (2.0, 1.1, 0.9)
    """A price's first step, in cold temperatures; its factor after a gain, and after a loss."""
    price_rates: tuple[float, float, float] = (0.3, 0.1, 0.05)
    """Rates of the running means: of a slope; of its square; of the bound and the roundings."""
    price_softening: float = 0.1
    """Added to a slope's mean square, in terms squared, so that a row nearly met moves little."""
    stall_steps: tuple[int, int] = (10, 120)
    """Steps over which a bound's rise is judged, by kind: prices make it zigzag."""
    stall_share: float = 1e-3
    """Share of the gap under which that rise is a stall."""

    # Priorities
    limit_tries: float = 5
    """A trial limit on a maximum gets one in this many of the time left, so that several fit."""

    # Conflicts
    conflict_work: int = 2_000_000
    """Microseconds of work that naming a conflict gets even past the limit."""
    conflict_allowance: tuple[int, int] = (3, 30_000)
    """A smaller conflict's proof may take this times the first proof, or these microseconds."""
