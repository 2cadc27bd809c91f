"""Where agents live: in threads, or in one actor on each Dask worker."""

import pickle
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

from negent.core.workers import connect, thread_count
from negent.teams.team.agent import Agent

_POLL_SECONDS = 0.2

Calls = Mapping[int, tuple[Any, ...]]


class HostLost(Exception):
    """A worker is gone, and its `agents` with it."""

    def __init__(self, agents: list[int]) -> None:
        super().__init__(agents)
        self.agents = agents


class Host:
    """Some agents, called by number."""

    def __init__(self) -> None:
        self._agents: dict[int, Agent] = {}

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        """Call a method of each agent. The method "hire" makes the agents anew."""
        if method == "hire":
            self._agents = {number: Agent(*arguments) for number, arguments in calls.items()}
            return {}
        return {k: getattr(self._agents[k], method)(*arguments) for k, arguments in calls.items()}

    def call_packed(self, packed: bytes) -> bytes:
        """`call` between our own processes. Dask's encoding would turn named tuples into plain
        ones, and arrays read-only."""
        return pickle.dumps(self.call(*pickle.loads(packed)))


class _Reachable(Protocol):
    def call(self, method: str, calls: Calls) -> dict[int, Any]: ...


class _RemoteHost:
    def __init__(self, client: Any, worker: str) -> None:
        self._client, self._worker = client, worker
        self._actor: Any = None
        self._future = client.submit(Host, actor=True, workers=[worker], pure=False)

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        try:
            if self._actor is None:
                with self._client.as_current():  # an actor sends its calls by the current client
                    self._actor = self._wait(self._future)
            packed = self._wait(self._actor.call_packed(pickle.dumps((method, calls))))
        except Exception as error:  # Dask tells of a lost actor in several ways
            if self._worker in self._client.nthreads():
                raise
            raise ConnectionError(self._worker) from error
        answers: dict[int, Any] = pickle.loads(packed)
        return answers

    def _wait(self, pending: Any) -> Any:
        while True:
            try:
                return pending.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                if self._worker not in self._client.nthreads():
                    raise


class Hosts:
    """All hosts, called side by side. Agent k lives on host k modulo their number."""

    def __init__(self, hosts: list[_Reachable], agents: int, pool: ThreadPoolExecutor) -> None:
        self._hosts, self._agents, self._pool = hosts, agents, pool
        self._local = isinstance(hosts[0], Host)
        self.small = False
        """Whether the agents have so little to do that threads would only wait for each other."""

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        """The answers, in the order of the calls. Raises `HostLost`."""
        shares: dict[int, dict[int, tuple[Any, ...]]] = {}
        for agent, arguments in calls.items():
            shares.setdefault(agent % len(self._hosts), {})[agent] = arguments
        tasks = [(host, method, share) for host, share in shares.items()]
        in_turn = len(tasks) == 1 or (self.small and self._local)
        results = list((map if in_turn else self._pool.map)(self._attempt, tasks))
        for (host, _, _), result in zip(tasks, results, strict=True):
            if result is None:
                raise HostLost(list(range(host, self._agents, len(self._hosts))))
        answers = {agent: answer for result in results for agent, answer in (result or {}).items()}
        return {agent: answers[agent] for agent in calls if agent in answers}

    def _attempt(self, task: tuple[int, str, Calls]) -> dict[int, Any] | None:
        try:
            return self._hosts[task[0]].call(*task[1:])
        except OSError:
            return None


@contextmanager
def hosting(agents: int, threads: int | None, cluster: str | None) -> Iterator[Hosts]:
    if cluster is None:
        count = min(thread_count(threads), agents)
        with ThreadPoolExecutor(count) as pool:
            yield Hosts([Host() for _ in range(count)], agents, pool)
        return
    with connect(cluster) as client:
        workers = sorted(client.nthreads())[:agents]
        with ThreadPoolExecutor(len(workers)) as pool:
            yield Hosts([_RemoteHost(client, worker) for worker in workers], agents, pool)
