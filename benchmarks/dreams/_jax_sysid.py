"""jax-sysid's residual network, started from its linear model: `python _jax_sysid.py IN OUT`."""

import json
import sys
import time

import jax
import numpy as np
from jax_sysid.models import LinearModel, Model

STATES, UNITS, STEPS = 6, 12, 1000


def next_state(x, u, params):
    a, b, _, from_state, from_input, bias, to_state, _ = params
    return a @ x + b @ u + to_state @ jax.nn.tanh(from_state @ x + from_input @ u + bias)


def output(x, u, params):
    _, _, c, from_state, from_input, bias, _, to_output = params
    return c @ x + to_output @ jax.nn.tanh(from_state @ x + from_input @ u + bias)


def trained(model, u, y):
    model.loss(rho_x0=1e-4, rho_th=1e-4)
    model.optimization(adam_epochs=STEPS, lbfgs_epochs=STEPS, iprint=-1)
    model.fit(y, u)
    return model


with np.load(sys.argv[1]) as file:
    u, y, test_u, warm_up = file["u"], file["y"], file["test_u"], file["warm_up"]
start, rng = time.process_time(), np.random.default_rng(0)
inputs, outputs = u.shape[1], y.shape[1]
linear = trained(LinearModel(STATES, outputs, inputs), u, y)
hidden = [rng.normal(0, 0.5, shape) for shape in [(UNITS, STATES), (UNITS, inputs), UNITS]]
silent = [np.zeros((STATES, UNITS)), np.zeros((outputs, UNITS))]
model = Model(STATES, outputs, inputs, state_fcn=jax.jit(next_state), output_fcn=jax.jit(output))
model.init(params=[*linear.ssdata()[:3], *hidden, *silent], x0=linear.x0)
trained(model, u, y)
seconds = time.process_time() - start
first = model.learn_x0(test_u[: len(warm_up)], warm_up, verbosity=False, LBFGS_refinement=True)
starts = first, model.x0, np.zeros(STATES)  # the learned one can go wild after a short warm-up
np.save(sys.argv[2], [model.predict(start, test_u)[0] for start in starts])
print(json.dumps({"seconds": seconds}))
