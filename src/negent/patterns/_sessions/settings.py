"""The tuned numbers of `sessions`."""

from dataclasses import dataclass

from negent.patterns.incidents.settings import BindingSettings


@dataclass(frozen=True)
class Settings(BindingSettings):
    """For contributors and ablations. Costs are in nats."""

    abnormal_above: float = 3.0
    """A session is abnormal if it breaks a rule that a normal one would break once in twenty."""
    rare_step: float = 0.004
    """A step in a smaller share of normal sessions is abnormal: those are never wholly clean."""
    rare_outcome: float = 0.05
    """With no normal log, an outcome with at most this share counts as unseen."""
    rare_error: float = 0.2
    """With no normal log, a step that is an error is abnormal in a smaller share than this."""
    concurrency: bool = True
    """Whether the next step is free between steps that each run beside another."""
    tables: tuple[str, ...] = ("step", "together", "repeats", "more", "before", "next")
    """The tables that are scored."""
