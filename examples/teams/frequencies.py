"""Channels for radio masts: near neighbours must be two channels apart, others should differ."""

import networkx as nx
import numpy as np

from negent import teams

masts = nx.random_geometric_graph(60, 0.25, seed=1)
places = np.array([masts.nodes[mast]["pos"] for mast in masts])
channels = np.arange(1, 9)
apart = np.abs(channels[:, None] - channels)

model = teams.Model()
channel = model.variables("mast", len(masts), channels)
for one, two in masts.edges:
    distance = np.linalg.norm(places[one] - places[two])
    if distance < 0.06:
        costs = np.where(apart < 2, np.inf, 0)
    else:
        costs = np.round(1 / distance) * np.select([apart == 0, apart == 1], [4, 1])
    model.factor([channel[one], channel[two]], costs, name=f"masts {one} and {two}")

plan = teams.solve(model, work=200_000)
print(plan.summary())
print("channels:", *plan[channel])
for factor in plan.explain(3):
    print(f"{factor.name} interfere most: {factor.cost}")
