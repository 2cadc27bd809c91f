"""Tasks for a team: the best fit of skills within everyone's hours, and why more is too much."""

from negent import teams

hours_free = {"Ada": 16, "Ben": 20, "Cy": 12}
# task: (hours, how well Ada, Ben and Cy would do it)
tasks = {
    "design": (8, [9, 4, 6]),
    "database": (10, [7, 8, 3]),
    "front end": (9, [6, 5, 9]),
    "tests": (6, [8, 6, 7]),
    "review": (4, [9, 7, 5]),
    "manual": (5, [5, 6, 8]),
}
hours, fit = zip(*tasks.values(), strict=True)

model = teams.Model(maximize=True)
owner = model.named_variables(tasks, list(hours_free))
model.costs(owner, fit)
for person, limit in hours_free.items():
    model.linear(owner, hours, value=person, at_most=limit, name=f"{person}'s hours")
model.all_different(["design", "review"], name="nobody reviews their own design")

plan = teams.solve(model)
print(plan.summary(), plan.assignment)

model.count(["database", "front end"], "Ada", exactly=2, name="Ada builds both ends")
print("that clashes:", [rule.name for rule in teams.solve(model).conflict])
