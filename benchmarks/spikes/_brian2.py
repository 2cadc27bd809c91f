"""The network in Brian2's standalone C++ mode. Run by the peers' Python: IN.npz FOLDER."""

import json
import sys
import time

import brian2 as b
import numpy as np

EQUATIONS = """
du_in/dt = -u_in / tau_in : 1
du_rec/dt = -u_rec / tau_rec : 1
dz_in/dt = -z_in / tau_in : 1
dz_rec/dt = -z_rec / tau_rec : 1
bias : 1
odds : 1
total : 1 (linked)
"""


def pathway(source, target, name, weights, delay):
    synapses = b.Synapses(
        source,
        target,
        "w : 1",
        on_pre=f"u_{name}_post += w\nw -= eta * z_{name}_post",
        on_post="w += clip(eta * ((x_pre + prior) * exp(-w) - prior - cost), -inf, 1)",
        delay=delay,
        name=f"synapses_{name}",
    )
    is_synapse = np.ones(weights.shape, bool) if name == "in" else ~np.eye(len(weights), dtype=bool)
    pre, post = np.nonzero(is_synapse)
    synapses.connect(i=pre, j=post)
    synapses.w = weights[pre, post]
    return synapses


def main(path, folder):
    given = np.load(path)
    settings, weights = json.loads(str(given["settings"])), given["weights"]
    count, groups = weights.shape[1], settings["groups"]
    input_count, chance = len(weights) - count, settings["rate"] * 1e-3
    b.set_device("cpp_standalone", directory=folder, build_on_run=False)
    b.prefs.core.default_float_dtype = np.float32
    b.defaultclock.dt = 1 * b.ms
    b.seed(0)
    names = {
        "tau_in": settings["input_tau"] * b.second,
        "tau_rec": settings["recurrent_tau"] * b.second,
        "bias_drift": settings["bias_rate"] * chance * groups / count,
        "eta": settings["learning_rate"],
        "chance": chance,
    } | {
        name: settings[name]
        for name in ("prior", "cost", "bias_rate", "input_gain", "recurrent_gain")
    }

    def relay(source, size, tau, delay):
        """Presynaptic traces, one per unit, which count spikes as they arrive."""
        group = b.NeuronGroup(
            size,
            f"dx/dt = -x / {tau} : 1\nhit : 1",
            threshold="hit > 0",
            reset="hit = 0\nx += 1",
            method="exact",
        )
        link = b.Synapses(source, group, on_pre="hit += 1", delay=delay)
        link.connect(j="i")
        return group, link

    inputs = b.SpikeGeneratorGroup(input_count, given["units"], given["steps"] * b.ms)
    neurons = b.NeuronGroup(
        count,
        EQUATIONS,
        threshold="rand() * total < chance * odds",
        reset="z_in += 1\nz_rec += 1\nbias -= bias_rate",
        method="exact",
        dtype={
            "odds": np.float64,
            "total": np.float64,
        },  # the softmax cannot subtract its maximum here
    )
    pools = b.NeuronGroup(groups, "total : 1", dtype=np.float64)
    membership = np.arange(count) // (count // groups)
    neurons.total = b.linked_var(pools, "total", index=membership)
    neurons.run_regularly(
        "bias += bias_drift\nodds = exp(input_gain * u_in + recurrent_gain * u_rec + bias)",
        when="before_groups",
    )
    pooling = b.Synapses(neurons, pools, "total_post = odds_pre : 1 (summed)")
    pooling.connect(i=np.arange(count), j=membership)
    heard, hearing = relay(inputs, input_count, "tau_in", 0 * b.ms)
    echoed, echoing = relay(neurons, count, "tau_rec", settings["delay"] * b.second - 2 * b.ms)
    forward = pathway(heard, neurons, "in", weights[:input_count], 0 * b.ms)
    recurrent = pathway(echoed, neurons, "rec", weights[input_count:], 0 * b.ms)
    spikes = b.SpikeMonitor(neurons)
    parts = (inputs, neurons, pools, pooling, heard, hearing, echoed, echoing, forward, recurrent)
    b.Network(*parts, spikes).run(int(given["length"]) * b.ms, namespace=names)

    start = time.perf_counter()
    b.device.build(directory=folder, run=False)
    build, runs = time.perf_counter() - start, []
    for _ in range(3):
        b.device.run(with_output=False)
        runs.append(b.device._last_run_time)
    learned = [[float(f(part.w[:])) for f in (np.mean, np.std)] for part in (forward, recurrent)]
    print(
        json.dumps(
            {
                "build": build,
                "seconds": sorted(runs)[1],
                "weights": learned,
                "spikes": int(spikes.num_spikes),
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
