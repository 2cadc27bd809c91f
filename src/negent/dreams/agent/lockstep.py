"""Several agents in step, so that one `vmap` call does the same work for all of them.

Each agent runs its ordinary loop in a thread. A kernel call waits until every agent has one, and
the commonest kind is then made for all that want it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np

from negent.dreams.world.runtime import dispatcher, jax, jit

_Value = TypeVar("_Value")


class _Call(NamedTuple):
    kernel: tuple[Callable[..., Any], Any]
    """The function and its static argument."""
    arguments: tuple[Any, ...]
    answer: Future[Any]


@cache
def _batched(function: Callable[..., Any]) -> Callable[..., Any]:
    return jit(lambda static, *arguments: jax.vmap(partial(function, static))(*arguments))


def _answer(calls: list[_Call], width: int) -> None:
    # Filled up to a fixed width, so that each kernel is compiled once.
    arguments = [call.arguments for call in calls + calls[:1] * (width - len(calls))]
    function, static = calls[0].kernel
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *arguments)
    results = jax.tree.map(np.asarray, _batched(function)(static, *stacked))
    for index, call in enumerate(calls):
        call.answer.set_result(jax.tree.map(lambda leaf, at=index: leaf[at], results))


def in_lockstep(jobs: Sequence[Callable[[], _Value]]) -> list[_Value]:
    """The results of `jobs`, whose kernel calls are batched."""
    requests: SimpleQueue[_Call | None] = SimpleQueue()

    def dispatch(function: Callable[..., Any], static: Any, *arguments: Any) -> Any:
        call = _Call((function, static), arguments, Future())
        requests.put(call)
        return call.answer.result()

    def run(job: Callable[[], _Value]) -> _Value:
        dispatcher.set(dispatch)
        try:
            return job()
        finally:
            requests.put(None)

    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(run, job) for job in jobs]
        running, failure = len(jobs), None
        waiting: list[_Call] = []
        while running:
            try:
                if len(waiting) < running:
                    if (call := requests.get()) is None:
                        running -= 1
                    else:
                        waiting.append(call)
                elif failure is None:
                    ((kernel, _),) = Counter(call.kernel for call in waiting).most_common(1)
                    _answer([call for call in waiting if call.kernel == kernel], len(jobs))
                else:
                    for call in waiting:
                        call.answer.set_exception(failure)
            except BaseException as error:  # Ctrl-C too: each agent must hear of it
                failure = error
            waiting = [call for call in waiting if not call.answer.done()]
        return [future.result() for future in futures]
