"""The paper's three phases, in the order in which arrays number them."""

PHASES = ("waking", "dreaming", "lucid")
