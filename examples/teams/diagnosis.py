"""Why will the car not start? The likeliest faults, and the other explanations that remain."""

import math
from collections import Counter

from negent import teams

faults = {"flat battery": 0.05, "bad starter": 0.01, "empty tank": 0.02, "blown fuse": 0.03}
# symptom: the chance that each fault brings it about
symptoms = {
    "will not start": {"flat battery": 0.95, "bad starter": 0.9, "empty tank": 0.99},
    "dark lamps": {"flat battery": 0.8, "blown fuse": 0.9},
    "gauge at zero": {"flat battery": 0.5, "empty tank": 0.95, "blown fuse": 0.3},
}


def noisy_or(chances):
    def surprise(shown, *present):
        misses = (1 - chance for chance, there in zip(chances, present, strict=True) if there)
        absent = 0.999 * math.prod(misses)
        return -math.log(1 - absent if shown else absent)

    return surprise


# A cost is minus the log of a probability, so the cheapest decision is the likeliest.
model = teams.Model()
model.named_variables([*faults, *symptoms], [False, True])
for fault, chance in faults.items():
    model.factor(fault, [-math.log(1 - chance), -math.log(chance)])
for symptom, causes in symptoms.items():
    model.factor([symptom, *causes], noisy_or(causes.values()))

seen = {"will not start": True, "dark lamps": False, "gauge at zero": True}
best = teams.solve(model, evidence=seen).assignment
print("likeliest:", [fault for fault in faults if best[fault]])

drawn = teams.sample(model, evidence=seen, count=1000).samples
stories = Counter(" and ".join(fault for fault in faults if row[fault]) for row in drawn)
for story, count in stories.most_common(3):
    print(f"{count / len(drawn):.0%} {story}")
