"""The tuned numbers of the world model and of its two energies. Sizes are in deviations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    members: int = 3
    """Networks in the ensemble: the fewest whose disagreement says much."""
    widths: tuple[int, int] = (64, 128)
    """Units in each of two hidden layers, for up to `narrow` inputs and for more."""
    narrow: int = 16
    initial_bias: float = 0.3
    """The spread of a new hidden layer's biases, so that its units bend at different places."""
    initial_output: float = 0.1
    """The factor on a new last layer, so that the first predictions are near the mean."""

    updates: int = 200
    """Gradient steps in an epoch, which is one kernel call, and the rows of each member's batch."""
    batch_size: int = 64
    rate: float = 6e-3
    """AdamW's peak rate and its weight decay. Both are high, for short training on few rows."""
    weight_decay: float = 0.03
    warm_up: int = 8
    """Updates over which any optimiser's rate rises, since each epoch starts Adam afresh."""
    final_rate: float = 0.05
    """The share of the peak at which an epoch's rate ends, to settle the weights."""
    adam_b2: float = 0.99
    """Adam's memory of squared gradients, which must be shorter than an epoch."""
    rows_per_epoch: int = 400
    """`WorldModel.fit` adds an epoch for so many rows, within `epochs`."""
    epochs: tuple[int, int] = (2, 10)
    last_epoch_rate: float = 0.3
    """The share of `rate` that its last epoch gets."""

    tie_thickness: float = 0.01
    """Columns are tied if the rows lie so near to a quadric, as a root mean square. A thicker
    band is a correlation that steps do break, and noise across it slows learning."""
    rows_per_term: int = 3
    """The fewest rows for each term of a quadric, lest any few rows seem to be tied."""

    smoothing: float = 1e-3
    """The squared error under which the absolute loss turns quadratic, and so has a slope."""
    one_hot_weight: float = 2.0
    """On a one-hot column's squared error, which is small beside an absolute one."""
    scale_weight: float = 0.02
    """On the loss of the predicted noise, which must not crowd out that of the mean."""
    resolution: float = 0.1
    """The BiGAN's deviation of p(x | z, c): what G need not explain."""
    game_weight: float = 0.1
    """On its adversarial loss, and on holding G(0, c) to the outcome. Reconstruction leads."""
    anchor_weight: float = 0.1

    energy_widths: tuple[int, int] = (32, 16)
    """Hidden units of E_world and of E_dream: few, so that the energies are smooth."""
    energy_updates: int = 60
    """The energies' gradient steps in a cycle."""
    energy_rate: float = 1e-2
    energy_decay: float = 0.05
    """Their peak rate and weight decay, high for so few steps."""
    incoherent_gap: float = 0.5
    """A dream is incoherent if two members' versions of it lie so far apart."""
