from pathlib import Path

from negent.cli.dreams._environment import chatter_aside, environment_options
from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    model: Path,
    /,
    *,
    episodes: int = 10,
    env: str | None = None,
    env_kwargs: str | None = None,
    seed: int = 0,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """Run a saved agent, and report its returns.

    Parameters
    ----------
    model
        An agent that `train --save` wrote.
    episodes
        How many episodes to run.
    env
        A Gymnasium id or module:Class; by default, the id that the agent was trained on.
    env_kwargs
        Options for the environment, as a JSON object.
    seed
        Episode i is reset with this seed plus i.
    """
    from negent import dreams

    options = environment_options(env, env_kwargs)
    with output.working(inputs=[model]) as progress, chatter_aside():
        result = dreams.eval(
            model, episodes, seed=seed, env=env, env_kwargs=options, progress=progress
        )
    output.emit(result)
