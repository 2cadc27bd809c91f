"""Where agents live: a few in each actor."""

from collections.abc import Mapping
from typing import Any

from negent.core.actors import Actor

Calls = Mapping[int, tuple[Any, ...]]


class HostLost(Exception):
    """A worker is gone, and with it what its agents had done in this episode."""


class Host:
    """Some agents, called by number."""

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        """Call a method of each agent. The method "hire" makes them anew, from a class each."""
        if method == "hire":
            self._agents = {k: kind(*arguments) for k, (kind, *arguments) in calls.items()}
            return dict.fromkeys(calls)
        return {k: getattr(self._agents[k], method)(*arguments) for k, arguments in calls.items()}


class Hosts:
    """All hosts, called side by side. Agent k lives on host k modulo their number."""

    def __init__(self, actors: list[Actor]) -> None:
        self._actors = actors
        self.small = False
        """Whether the agents have so little to do that threads would only wait for each other."""
        for actor in actors:
            actor.call(Host)

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        """The answers, in the order of the calls. After `HostLost`, hire the agents again."""
        shares: dict[Actor, dict[int, tuple[Any, ...]]] = {}
        for agent, arguments in calls.items():
            shares.setdefault(self._actors[agent % len(self._actors)], {})[agent] = arguments
        if len(shares) == 1 or (self.small and not self._actors[0].remote):
            results = [actor.call("call", method, share) for actor, share in shares.items()]
        else:
            futures = [actor.submit("call", method, share) for actor, share in shares.items()]
            results = [future.result() for future in futures]
        if None in results:
            self._actors = [actor for actor in self._actors if not actor.lost]
            if not self._actors:  # this process holds the whole problem anyway
                self._actors = Hosts([Actor()])._actors
            raise HostLost
        answers = {agent: answer for result in results for agent, answer in result.items()}
        return {agent: answers[agent] for agent in calls}
