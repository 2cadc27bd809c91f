"""An object that lives on a Dask worker, which may be lost."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Any

_POLL_SECONDS = 0.0005
_POLLS_A_CHECK = 400


@dataclass(frozen=True)
class _Parcel:
    """Dask takes bare tuples and dicts apart, and named tuples would arrive as plain ones."""

    content: Any


class _Resident:
    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        self._object = make(*arguments)

    def call(self, method: str, arguments: _Parcel) -> _Parcel:
        return _Parcel(getattr(self._object, method)(*arguments.content))


class Actor:
    """``make(*arguments)`` on one worker. Setting `leaving` ends any wait for it."""

    def __init__(
        self, client: Any, worker: str, leaving: Event, make: Callable[..., Any], *arguments: Any
    ) -> None:
        self.worker, self._client, self._leaving = worker, client, leaving
        self._future = client.submit(
            _Resident, make, *arguments, actor=True, workers=[worker], pure=False
        )
        self._resident: Any = None

    def call(self, method: str, *arguments: Any) -> Any:
        """What a method of the object returns. Raises `OSError` if the worker is lost."""
        try:
            if self._resident is None:
                with self._client.as_current():  # an actor sends its calls by the current client
                    self._resident = self._wait(self._future)
            return self._wait(self._resident.call(method, _Parcel(arguments))).content
        except Exception as error:  # Dask tells of a lost actor in several ways
            if self.worker in self._client.nthreads():
                raise
            raise ConnectionError(self.worker) from error

    def _wait(self, pending: Any) -> Any:
        """Dask would wait for ever for a worker that is gone, and its timeouts have a race."""
        polls = count(1)
        while not pending.done():
            if self._leaving.wait(_POLL_SECONDS) or (
                next(polls) % _POLLS_A_CHECK == 0 and self.worker not in self._client.nthreads()
            ):
                raise ConnectionError(self.worker)
        return pending.result()
