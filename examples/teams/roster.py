"""A fortnight's roster for a ward, and a new one after somebody falls ill."""

from itertools import pairwise

import numpy as np

from negent import teams

people = [f"nurse {letter}" for letter in "ABCDEFGHIJKL"]
shifts = ["-", "E", "L", "N"]  # off, early, late, night
days = 14

model = teams.Model()
duty = model.variables("duty", (people, days), shifts)

dislike = np.random.default_rng(0).integers(0, 5, (len(people), days, len(shifts)))
model.costs(duty, dislike * [0, 1, 1, 2], name="dislike")
for day in range(days):
    for shift, wanted in {"E": 3, "L": 3, "N": 2}.items():
        model.count(duty[:, day], shift, exactly=wanted, name=f"{shift} on day {day}")
for person, row in zip(people, duty, strict=True):
    model.count(row, ["E", "L", "N"], at_least=9, at_most=10, name=f"hours of {person}")
    model.count(row, "N", at_most=3, weight=10, name=f"nights of {person}")
    model.window(row, "-", 6, at_least=1, name=f"rest of {person}")
    for pair in pairwise(row):
        model.require(pair, lambda today, tomorrow: today + tomorrow not in ("NE", "NL", "LE"))

plan = teams.solve(model, work=300_000)
print(plan.summary())
for person, row in zip(people, plan[duty], strict=True):
    print(person, *row)

# Charge for each change, so that the new roster stays close to the one already handed out.
model.costs(duty, 3 * (plan[duty][..., None] != shifts), name="change")
model.count(duty[0, 3:6], "-", exactly=3, name="nurse A is ill")
mended = teams.solve(model, start=plan, work=300_000)
print("with nurse A ill on days 3 to 5,", (mended[duty] != plan[duty]).sum(), "shifts change")
