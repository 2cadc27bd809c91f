from pathlib import Path

from negent.cli.dreams._environment import chatter_aside, environment_options
from negent.cli.output import DEFAULT_OUTPUT, Output


def command(
    model: Path,
    /,
    *,
    replay: int | None = None,
    env: str | None = None,
    env_kwargs: str | None = None,
    output: Output = DEFAULT_OUTPUT,
) -> None:
    """List the ideas that an agent found in lucid dreams, or replay one.

    Parameters
    ----------
    model
        An agent that `train --save` wrote.
    replay
        Re-enact the idea with this id in the environment, and compare it with its dream.
    env
        A Gymnasium id or module:Class; by default, the id that the agent was trained on.
    env_kwargs
        Options for the environment, as a JSON object.
    """
    from negent import dreams

    options = environment_options(env, env_kwargs)
    with output.working(inputs=[model]), chatter_aside():
        result = dreams.ideas(model, replay, env=env, env_kwargs=options)
    output.emit(result)
