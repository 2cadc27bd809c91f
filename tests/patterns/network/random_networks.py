import random

from negent.patterns import ANY, Network, step

REPEATS = [(1, 1)] * 6 + [(0, 1), (0, 2), (2, 3), (0, None), (1, None), (2, None)]


def random_case(seed):
    """A small network with every kind of neuron and synapse, and a record for it."""
    rng = random.Random(seed)

    def weight():
        return rng.uniform(-1.5, 1.5)

    network = Network(bare_gain=weight())
    symbols = [network.symbol(text) for text in "abc"]
    inputs, tops = [*symbols, *symbols, ANY], []
    for number in range(rng.randint(2, 4)):
        if rng.random() < 0.4:
            members = {member: weight() for member in rng.sample(inputs, 2)}
            inputs.append(network.category(f"category {number}", members))
        steps = [
            step(
                {source: weight() for source in rng.sample(inputs, rng.choice([1, 1, 2]))},
                *rng.choice(REPEATS),
            )
            for _ in range(rng.randint(1, 3))
        ]
        if tops and rng.random() < 0.3:
            steps[0] = network[tops[-1]].steps[0]
        layer = rng.choice(["main", "main", "main", None, "other"])
        pattern = network.pattern(f"pattern {number}", steps, weight(), layer)
        tops += [pattern] * (layer == "main")
        inputs += [pattern] * (rng.random() < 0.4)
    for _ in range(rng.choice([0, 0, 4])):
        network.context(rng.choice(tops + symbols), rng.choice(tops + symbols), weight())
    if tops and rng.random() < 0.3:
        network.inhibitor("rivals", tops[:2], exhaustive=True)
    return network, rng.choices("aabbcz", k=rng.choice([0, 1, 3, 4, 5, 5]))
