"""Artefacts of spike sorting (Bar-Gad et al. 2001), and co-firing too fast for a synapse."""

import numpy as np

from negent.core.arrays import Bools, Floats, Ints
from negent.spikes._connectivity.correlograms import Correlograms, Pair
from negent.spikes._connectivity.lags import Lags
from negent.spikes._connectivity.stats import anscombe


def have_dips(counts: Floats, lags: Lags) -> Bools:
    """Whether coincidences are lacking on both sides of lag 0, against the lags just beyond.

    A detector may also put off the spikes that it misses, and so fill one side. Lag 0, where no
    synapse acts, is then still low, and the dead time as a whole holds no more than usual.
    """
    dead, (depth, least_z, balance) = lags.dead, lags.settings.dip
    found = np.zeros(len(counts), dtype=bool)
    for inner in {(dead + 1) // 2, dead} if dead and lags.settings.dips else ():
        lacks = []
        for side in (counts[:, lags.reach + 1 :], counts[:, lags.reach - 1 :: -1]):
            seen, far = side[:, :inner].sum(axis=1), side[:, dead : 4 * dead]
            # The lower of two stretches, since a synapse may lift one of them.
            usual = inner * np.minimum(far.mean(axis=1), side[:, 4 * dead : 8 * dead].mean(axis=1))
            lack = 2 * (np.sqrt(usual) - np.sqrt(seen + 0.25)) / np.sqrt(1 + inner / far.shape[1])
            lacks.append(np.where(seen < depth * usual, lack, 0))
        weaker, stronger = np.sort(lacks, axis=0)
        found |= (weaker > balance * stronger) & (weaker + stronger > least_z)
    if dead and lags.settings.dips:
        apart = np.abs(lags.axis)
        level = np.median(counts[:, (apart > dead) & (apart <= 4 * dead)], axis=1)
        centre, whole = counts[:, lags.reach], counts[:, apart <= dead].mean(axis=1)
        is_low = (centre < depth * level) & (anscombe(level) - anscombe(centre) > least_z)
        found |= is_low & (whole < level)
    return found


def find_duplicates(correlograms: Correlograms, lags: Lags) -> Ints:
    """For each unit, the larger unit whose spikes it repeats, or else itself."""
    spikes, settings = correlograms.spikes, lags.settings
    originals = np.arange(len(spikes))
    if not (lags.dead and settings.duplicates):
        return originals
    share, fewest, times_chance = settings.duplicate
    near = correlograms.later[:, :, : lags.step + 1].sum(axis=2)
    least = np.maximum(share * np.minimum(spikes, spikes.T), fewest)
    central = np.abs(lags.axis) <= lags.step
    for first, second in np.argwhere(np.triu(near + near.T >= least, 1)).tolist():
        counts = correlograms.between(first, second)
        level = np.median(counts[np.abs(lags.axis) <= 5 * lags.step])
        excess = (counts - level)[central]
        if excess.sum() < max(least[first, second], times_chance * level * central.sum()):
            continue
        if abs(excess @ lags.axis[central]) * lags.width < settings.fastest_synapse * excess.sum():
            copy, original = sorted((second, first), key=lambda unit: spikes[unit, unit])
            originals[copy] = original
    return originals


def is_split(correlograms: Correlograms, pair: Pair, contrast: Floats, lags: Lags) -> bool:
    """Whether a response is a tooth of one neuron's autocorrelogram, whose spikes two units share.

    Their own autocorrelograms then have that tooth too. And their correlogram has the neuron's
    refractory period or, if other spikes fill that, is the same symmetric comb all along.
    """
    counts, apart = correlograms.between(*pair), abs(lags.axis)
    first, second = correlograms.spikes[pair], correlograms.spikes[pair[::-1]]
    own = correlograms.autocorrelograms[list(pair)].sum(axis=0) * first * second / (first + second)
    depth, share, likeness = lags.settings.split
    predicted, mirrored = np.array([own, counts[::-1]]) @ contrast / (counts @ contrast + 1e-12)
    beyond = counts[(apart > lags.dead) & (apart <= 5 * lags.dead)].mean()
    rests = max(counts[apart <= lags.dead].mean(), counts[lags.reach]) < depth * beyond
    curves = np.array([own, counts])
    curves[:, lags.reach] = curves[:, lags.reach + 1]
    teeth, seen = curves - curves @ lags.smoother
    is_comb = counts @ contrast > 0 and mirrored > share and teeth @ seen > likeness * teeth @ teeth
    return bool(predicted > share and (rests or is_comb))


def is_synchrony(counts: Floats, baseline: Floats, lags: Lags, start: int, end: int) -> bool:
    """Whether a peak is already under way at lag 0, as no effect of the source can be."""
    _, at_zero, after_zero, least_z = lags.settings.zero_lag
    excess = (counts - baseline)[lags.reach :]
    height = np.sort(excess[start : end + 1])[-2 * lags.step :].mean()
    unbroken = start <= lags.step or excess[:start].min() > after_zero * height
    noise = np.sqrt(baseline[lags.reach] + 1)
    return bool(unbroken and excess[0] > max(at_zero * height, least_z * noise))
