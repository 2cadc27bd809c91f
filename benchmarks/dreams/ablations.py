"""What each of the agent's stages, and each of the paper's mechanisms, is worth."""

from dataclasses import replace
from typing import get_args

import numpy as np
from scipy.stats import rankdata, sem, wasserstein_distance

from benchmarks.dreams.held_out import TASKS
from benchmarks.dreams.tasks import GOALS, median_and_range
from benchmarks.harness import Section, case
from negent import dreams
from negent.dreams import datasets
from negent.dreams._train.api import train_agents
from negent.dreams._train.session import Request
from negent.dreams.agent.lucidity import measure
from negent.dreams.agent.settings import Part, Settings
from negent.dreams.world_model import ensemble
from negent.dreams.world_model.api import KINDS
from negent.dreams.world_model.energies import Energies

SEEDS = range(3)


STAGES = {
    **{part: {"without": (part,)} for part in get_args(Part) if part != "alarm"},
    "action repeat": {"stride": 0},
    "places for recent steps": {"recent_rows": 0},
    "places for rare steps": {"rare_rows": 0},
    "dreams that go on": {"carry_on": 0},
}
HELD_OUT_SEEDS = range(100, 110)


def learning_curve(task, changes, seed):
    """The steps and the test return after each cycle."""
    curve = []

    def test(agent):
        curve.append((agent.steps, dreams.eval(agent, 3, seed=1000, env=task).mean_return))

    train_agents(Request(task, task.budget), replace(Settings(), **changes), {seed: None}, test)
    return curve


def _scores(curves):
    """For each seed: the mean return from 40% of the steps on, and the final one."""
    scores = []
    for steps, returns in map(np.transpose, curves):
        latest = np.searchsorted(steps, np.linspace(0.4, 1, 7) * steps[-1], "right") - 1
        scores.append([returns[np.maximum(latest, 0)].mean(), returns[-1]])
    return np.array(scores)


def stage_table(curves):
    """From the learning curves of each stage and task, one for each seed."""
    whole = {task: _scores(curves[None, task]) for task in TASKS}
    rows = [["whole agent", *(f"{m:.0f}" for task in TASKS for m in whole[task].mean(0))]]
    for stage in STAGES:
        rows.append([f"without {stage}"])
        for task in TASKS:
            gains = _scores(curves[stage, task]) - whole[task][: len(curves[stage, task])]
            pairs = zip(gains.mean(0), sem(gains), strict=True)
            rows[-1] += [f"{mean:+.1f} ± {error:.1f}" for mean, error in pairs]
    method = f"""Three tasks and {len(whole[TASKS[0]])} seeds that the agent was never tuned on: a
    crane with a swinging load and a reactor that trips (250 steps each), and a ball that is paid
    only beyond a ridge (700 steps). The policy is tested on 3 episodes after each cycle. "Along" is
    its mean return from 40% of the steps on, and "final" the last. The first row has returns. The
    others have the mean change on the same seeds, with its standard error, so a stage helps where
    its figure is clearly negative. The alarm has a table of its own."""
    columns = [f"{task.__name__}, {when}" for task in TASKS for when in ("along", "final")]
    return Section("The agent without each stage", method, ["agent", *columns], rows)


@case
def stages(data):
    return stage_table(
        {
            (stage, task): [learning_curve(task, changes, seed) for seed in HELD_OUT_SEEDS]
            for stage, changes in {None: {}, **STAGES}.items()
            for task in TASKS
        }
    )


def _timid_log(task, seed, steps=200):
    env, rng, rows, over = task(), np.random.default_rng(seed), [], True
    for action in rng.uniform(-0.3, 0.3, (steps, 1)):
        if over:
            before = env.reset(seed=int(rng.integers(2**31)))[0]
        after, reward, ended, cut, _ = env.step(action)
        rows.append((before, action, reward, after, ended))
        before, over = after, ended or cut
    names = "observations", "actions", "rewards", "next_observations", "terminations"
    return dict(zip(names, zip(*rows, strict=True), strict=True))


@case
def stages_offline(data):
    def returns(task, *without):
        logs = {seed: _timid_log(task, seed) for seed in HELD_OUT_SEEDS[:8]}
        runs = [dreams.train(task, 0, seed=s, transitions=logs[s], without=without) for s in logs]
        return np.array(
            [dreams.eval(run.agent, 5, seed=1000, env=task).mean_return for run in runs]
        )

    whole = {task: returns(task) for task in TASKS[:2]}
    rows = [["whole agent", *(f"{scores.mean():.0f}" for scores in whole.values())]]
    for part in "caution", "phases", "temperature":
        gains = [returns(task, part) - scores for task, scores in whole.items()]
        rows.append([f"without {part}", *(f"{g.mean():+.1f} ± {sem(g):.1f}" for g in gains)])
    method = """The agent learns from 200 logged steps whose actions stay within 30% of their range,
    and takes none itself, so no real step corrects a wrong dream. Returns over 5 episodes and 8
    seeds, and their mean change with its standard error."""
    columns = ["agent", *(task.__name__ for task in whole)]
    return Section("The same from a narrow log alone", method, columns, rows)


@case
def stages_keeping_the_best_policy(data):
    rows = []
    for env, steps in ("InvertedDoublePendulum-v5", 500), ("CartPole-v1", 350):
        gains = []
        for seed in HELD_OUT_SEEDS[:5]:
            kept = []
            dreams.train(env, steps, seed=seed, callback=kept.append)
            gains.append(np.mean([_gain_over_latest(agent) for agent in kept]))
        rows.append([env, steps, f"{np.mean(gains):+.0f} ± {sem(gains):.0f}"])
    method = """The return of the policy that is kept, less that of the latest one, on 3 episodes
    after each cycle: the mean over 5 seeds, with its standard error. CartPole was used in tuning,
    but not these seeds."""
    return Section("The best policy against the latest", method, ["task", "steps", "gain"], rows)


def _gain_over_latest(agent):
    source = f"worlds.{agent.meta['active']}.mind.policy"
    layers = {f"policy.layers.{at}": agent.arrays[f"{source}.{at}"] for at in range(6)}
    if np.array_equal(layers["policy.layers.2"], agent.arrays["policy.layers.2"]):
        return 0.0
    latest = dreams.Agent(agent.arrays | layers, agent.meta)
    return np.subtract(*(dreams.eval(a, 3, seed=1000).mean_return for a in (agent, latest)))


@case
def alarm(data):
    def returns(agent, without):
        for steps, reversed_for in (300, 10**9), (50, 0):
            env = datasets.ChangingPendulum(0, reversed_for)
            agent = dreams.train(env, steps, model=agent, without=without).agent
            yield dreams.eval(agent, seed=1000, env=env).mean_return

    starts, rows = [dreams.train("Pendulum-v1", 400, seed=seed).agent for seed in range(5)], []
    for name, without in ("whole agent", []), ("without alarm", ["alarm"]):
        scores = zip(*(returns(agent, without) for agent in starts), strict=True)
        rows.append([name, *map(median_and_range, scores)])
    method = """Pendulum's motor is reversed after 400 steps, and put right 300 later. Median
    (range) of 5 seeds."""
    columns = ["agent", "return, 300 steps after the change", "50 steps after its end"]
    return Section("A world that changes and changes back", method, columns, rows)


def _random_steps(env, count):
    env.action_space.seed(0)
    before, rows = env.reset(seed=0)[0], []
    for _ in range(count):
        action = env.action_space.sample()
        after, reward, _, over, _ = env.step(action)
        rows.append((np.append(before, action), np.append(after - before, reward)))
        before = env.reset()[0] if over else after
    return [np.array(column, float) for column in zip(*rows, strict=True)]


@case
def two_branches(data):
    contexts, outcomes = _random_steps(datasets.Fork(), 3000)
    tests = contexts[2000:]
    drift = 0.7 * tests[:, 1] + 0.15 * tests[:, 2]
    inside, rows = np.abs(tests[:, 0]) < 2.5, []
    for kind in KINDS:
        model = dreams.WorldModel.fit(contexts[:2000], outcomes[:2000], kind=kind)
        latents = np.random.default_rng(0).standard_normal((len(tests), model.shape.latents))
        real, dreamed = (
            (x[:, 0] - drift)[inside] for x in (outcomes[2000:], model.generate(latents, tests))
        )
        agents = [dreams.train(datasets.Fork, 200, seed=s, world_model=kind).agent for s in SEEDS]
        returns = [dreams.eval(a, seed=1000, env=datasets.Fork).mean_return for a in agents]
        between = float(np.mean(np.abs(dreamed) < 0.05))
        rows.append([kind, wasserstein_distance(real, dreamed), between, float(np.median(returns))])
    method = """On `Fork`, each step brings a gust of -0.1 or +0.1. The first two figures compare
    dreamed gusts with real ones after 2,000 random steps; next to no real gust is under 0.05. The
    return is the median of 3 agents after 200 steps."""
    columns = ["world model", "Wasserstein distance", "share of gusts under 0.05", "return"]
    return Section("The two world models on two-branched outcomes", method, columns, rows)


def _auroc(scores, positive):
    count = positive.sum()
    return float((rankdata(scores)[positive].mean() - (count + 1) / 2) / (len(scores) - count))


@case
def coherence_and_bottleneck(data):
    contexts, outcomes = _random_steps(GOALS["Pendulum"].make(), 1000)
    rows = []
    for width in 1, 2, 4:
        model = dreams.WorldModel.fit(contexts, outcomes, kind="bigan", bottleneck=width)
        real, cells = model.contexts.apply(contexts), []
        blank = np.zeros(outcomes.shape, np.float32)
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            hot = real + rng.standard_normal(real.shape, np.float32)
            low, high = (ensemble.read(model.model, c, blank).lost for c in (real, hot))
            energies = Energies.new(real.shape[1] - 1, width, model.shape.settings, rng)
            for _ in range(5):
                energies = energies.trained((real, low), (hot, high), rng)
            calm, wild = (measure(energies.dream, lost) for lost in (low, high))
            level = energies.coherence_level(wild, high)
            separation = _auroc(np.append(calm, wild), np.repeat([False, True], len(real)))
            cells.append([level, np.mean(wild > level), separation])
        rows.append([width, outcomes.shape[1] - width, *np.median(cells, 0).tolist()])
    method = """One BiGAN for each width of z, on 1,000 random Pendulum steps with 4 outcomes. Hot
    dreams start one deviation of noise away from real steps. Medians of 3 discriminators."""
    columns = [
        "width",
        "outcomes - width",
        "threshold, E_dream",
        "hot dreams dropped",
        "AUROC, hot",
    ]
    return Section("The coherence threshold and the bottleneck", method, columns, rows)
