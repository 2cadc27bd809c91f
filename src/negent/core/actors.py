"""Objects that keep state between calls: on threads, or on Dask workers, which may be lost."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any

from negent.core.progress import note

_POLL_SECONDS = 0.0005
_POLLS_A_CHECK = 400


class _Parcel:
    """Dask takes bare tuples and dicts apart, and named tuples would arrive as plain ones."""

    def __init__(self, content: Any) -> None:
        self.content = content


class _Resident:
    """Its first call makes the object, and later ones call its methods."""

    def call(self, parcel: _Parcel) -> _Parcel:
        target, *arguments = parcel.content
        if isinstance(target, str):
            return _Parcel(getattr(self._object, target)(*arguments))
        self._object: Any = target(*arguments)
        return _Parcel(None)


class Actor:
    """An object on a thread of its own. The first call gives its class, the rest name methods."""

    remote = lost = False

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._resident: Any = _Resident()

    def call(self, target: str | Callable[..., Any], *arguments: Any) -> Any:
        """What the method returns, or None once the actor is `lost`."""
        return self._resident.call(_Parcel((target, *arguments))).content

    def submit(self, target: str | Callable[..., Any], *arguments: Any) -> Future[Any]:
        """`call`, after all that were submitted before."""
        return self._thread.submit(self.call, target, *arguments)

    def close(self) -> None:
        self.lost = True
        self._thread.shutdown(cancel_futures=True)


class DaskActor(Actor):
    """An object in a worker process."""

    remote = True

    def __init__(self, client: Any, worker: str) -> None:
        super().__init__()
        self._client, self._worker, self._resident = client, worker, None
        self._future = client.submit(_Resident, actor=True, workers=[worker], pure=False)

    def call(self, target: str | Callable[..., Any], *arguments: Any) -> Any:
        if self.lost:
            return None
        try:
            if self._resident is None:
                with self._client.as_current():  # an actor sends its calls by the current client
                    self._resident = self._wait(self._future)
            return self._wait(self._resident.call(_Parcel((target, *arguments)))).content
        except Exception as error:  # Dask tells of a lost actor in several ways
            if not isinstance(error, OSError) and self._worker in self._client.nthreads():
                raise
            if not self.lost:
                note(f"the worker at {self._worker} was lost")
            self.lost = True
            return None

    def _wait(self, pending: Any) -> Any:
        """Dask would wait for ever for a worker that is gone, and its timeouts have a race."""
        polls = count(1)
        while not pending.done():
            due = next(polls) % _POLLS_A_CHECK == 0
            if self.lost or (due and self._worker not in self._client.nthreads()):
                raise ConnectionError(self._worker)
            time.sleep(_POLL_SECONDS)
        return pending.result()
