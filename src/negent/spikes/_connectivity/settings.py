"""The tuned numbers of `connectivity`. A step is 1 ms or one bin, if that is longer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """A stage is switched off by its flag, or by an empty tuple."""

    # Responses
    flank: int = 30
    """Steps past the longest delay, which show the background."""
    boxes: tuple[int, ...] = (1, 2, 3, 5)
    """Steps that a sharp response may last."""
    decays: tuple[float, ...] = (1.5, 3.0, 6.0)
    """Time constants of exponential responses, in steps. Each is measured over two of them."""
    plateaus: tuple[float, ...] = (6.0, 12.0)
    """Widths of half-Gaussian responses, in steps, as inhibition leaves them."""
    usual_response: tuple[float, float] = (6, 8)
    """The delay and the length, in steps, that each halve a response's share of the error rate."""
    adapt_responses: bool = True
    """Move those shares toward the recording's clear edges."""
    likeness: float = 0.1
    """A clear edge votes for the responses whose cosine with its own is about this near to 1."""
    default_votes: tuple[float, float] = (4, 0.1)
    """Votes that the default shares keep, in all and per clear edge, so that none is ruled out."""
    overlaps: float = 0.001
    """The p-value at which the overlap of similar responses is allowed for; 0 for not at all."""

    # Backgrounds
    scales: tuple[float, ...] = (2.5, 4.0, 6.5, 10.0, 16.0, 40.0)
    """Steps over which a symmetric background may change, from sharp bursts to drift."""
    extent: tuple[float, float] = (2.5, 1.5)
    """The envelope about lag 0 and the correlation length of such a background, in scales."""
    rhythms: tuple[float, ...] = (6.0, 11.0, 22.0)
    """Periods of oscillating backgrounds, in steps: from ripples to gamma."""
    coherence: tuple[float, float] = (3, 0.7)
    """The envelope and the correlation length of a rhythm, in periods."""
    kinks: tuple[float, float] = (20, 15)
    """The same in steps for the Matern process, which sudden and staggered bursts need."""
    depths: tuple[int, ...] = (-4, -3, -2, -1, 0, 1, 2)
    """A background changes by 2.5 to one of these powers times the mean count."""
    smoothing: float = 3.0
    """Steps over which a correlogram's local level is taken."""
    learn_backgrounds: bool = True
    """Add the shape that the unconnected pairs share."""
    sample: tuple[int, int] = (20, 1000)
    """The fewest pairs that show a shared shape, and the most that are learned from."""
    unconnected: float = 3.5
    """Nats. A pair with a more surprising response does not teach what a background is."""
    slack: float = 0.004
    """Matern variance added to the learned shape, as a share of its own: no pair fits exactly."""
    odd_pairs: float = 0.005
    """The share of pairs assumed to have any background at all, so that none is ruled out."""

    # Latencies
    latencies: bool = True
    """Take out the kink left by units that join bursts at different times."""
    anchors: tuple[int, int] = (6, 24)
    """The fewest units that fix latencies, and the most active ones that all are timed against."""
    burst_peak: tuple[float, float] = (2.5, 4)
    """The least height of a burst's peak (noise is 0.3), and its half width in steps: a narrower
    one could come from synapses in a chain."""

    # Tests of pairs, in standard deviations
    first_look: tuple[float, float] = (1.0, 2.8)
    """For speed: the nats within which backgrounds are tried, unless z then exceeds the second."""
    second_look: tuple[float, float] = (5, 4)
    """The nats of posterior, or of prior, within which they are tried then."""
    overdispersion: bool = True
    """Widen the noise for units that fire in bursts of their own."""
    strong_peaks: bool = True
    """Choose the background without a peak so high that no response fits it exactly."""
    strong_peak: tuple[float, float] = (4.5, 7.0)
    """The z of such a response, and the height of its top over the running median."""
    neighbourhood: int = 8
    """Steps on each side that give the level around a peak."""
    mask_reverse: bool = True
    """Test a pair without the lags of a clear response in the other direction."""
    mask_mutual: bool = True
    """Do so too if both sides stand out, which could pass for one symmetric background."""
    clear: float = 3.8
    """The z from which a response bends the background."""
    mask_stride: int = 6
    """Masks are rounded up to this many steps, as each needs tables of its own."""
    onset: float = 0.75
    """The delay is the first lag at this share of the height: a peak's top, a trough's start."""
    doubtful: float = 3.0
    """The z left to a pair that only looks like something else, to rank it under the edges."""

    # Artefacts of spike sorting
    dips: bool = True
    """Mask the lags at which a sorter loses overlapping spikes."""
    dead_time: float = 0.002
    """Seconds within which it does."""
    dip: tuple[float, float, float] = (0.85, 4, 0.35)
    """A dip's most counts over the usual, both sides' summed z, and least ratio of those z."""
    duplicates: bool = True
    """Drop the edges of a unit that repeats another's spikes."""
    duplicate: tuple[float, int, float] = (0.3, 10, 3)
    """Its least spikes in common: as a share of its own, as a count, and as times chance."""
    fastest_synapse: float = 0.0007
    """Seconds. Spikes in common are centred nearer to lag 0 than this."""
    splits: bool = True
    """Drop a peak or trough that the two units' autocorrelograms share: one neuron, cut in two."""
    split: tuple[float, float, float] = (0.5, 0.4, 0.7)
    """The most counts in their refractory time, over those just beyond; the least share of the
    response that the autocorrelograms, and the other side, must show; and the least share of the
    autocorrelograms' teeth that the correlogram must."""
    synchrony: bool = True
    """Drop a peak that is already under way at lag 0."""
    zero_lag: tuple[int, float, float, float] = (4, 0.7, 0.3, 3)
    """Its latest start in steps, least shares of its height at and after lag 0, and z at lag 0."""

    # Signs
    dale: bool = True
    """Give a pair's error rate to the sign of its source's other edges."""
    exceptions: float = 0.05
    """The share of edges against their source's sign, as mixed units and relays leave them."""
    density: float = 0.1
    """The prior odds of a synapse, by which a doubtful pair has a say in its source's sign."""

    # Strengths
    deconvolution: bool = True
    """Take out the side lobes that bursts add to a response, and drop edges that are such lobes."""
    tail: float = 1.5
    """The z by which a lag next to a response must stand out to belong to it."""
    unsure_lobes: float = 0.5
    """The share by which a side lobe may be off, as a burst's spikes are not all as strong."""
    facilitation: float = 2.0
    """Times the mean response that a burst's first spike may evoke, and so enlarge the echo by."""

    # Indirect edges
    conditioning: bool = True
    """Test an edge again where the target's other parents are silent."""
    suspects: tuple[int, float] = (8, 0.15)
    """The most parents held silent, and the share of the edge that they must be able to explain."""
    margins: tuple[int, int] = (2, 3)
    """Steps by which a parent acts before its response, and after twice its length."""
    remains: tuple[float, float] = (3.0, 0.25)
    """An edge stays if it keeps this z, and this share of a direct edge's z in the bins left."""
    burst_marks: bool = True
    """Drop the edges that act only in network bursts."""
    burst: tuple[int, float, int, float] = (20, 4, 8, 0.05)
    """A burst's steps, least z and least spikes, and the least share of all spikes in bursts."""
    burst_prior: tuple[float, float, float] = (0.1, 0.5, 0.5)
    """Edges assumed beforehand: marks of bursts, additive synapses and multiplicative ones."""
    misfit: float = 0.35
    """The share by which a synapse may differ from what either kind predicts between bursts."""
    hidden_units: bool = True
    """Drop the edges that two synapses through an unrecorded unit would leave."""
    fewest_edges: int = 10
    """Fewer do not show what this recording's synapses are like."""
    log_strengths: tuple[float, float] = (0.3, 0.3)
    """The least spread of log strengths, and the log of the tails that a strength misses."""
    delay_jitter: float = 0.6
    """Steps by which a measured delay may be off."""
    convincing: float = 3.0
    """Nats by which the weak edges' delays must favour paths."""
