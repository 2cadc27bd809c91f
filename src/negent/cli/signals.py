"""SIGTERM and SIGHUP, which stop the `negent` program as Ctrl-C does."""

import os
import signal
import sys
import threading
import time
from typing import Any

from negent.cli.terminal import silence, stop_once, stops

_REPEAT_SECONDS = 0.1


def stop_on_signals() -> None:
    """Handle both signals, unless the caller ignores them, as nohup does."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def stop(*_: object) -> None:
        for descriptor in terminals:
            if not os.isatty(descriptor):  # it has hung up
                silence(descriptor)
        stop_once()

    if hasattr(signal, "pthread_kill"):
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        sys.unraisablehook = _forget_a_dropped_stop
        arguments = (reader, numbers, threading.get_ident())
        threading.Thread(target=_repeat_until_stopped, args=arguments, daemon=True).start()
    for number in numbers:
        signal.signal(number, stop)


def _repeat_until_stopped(wakeups: int, numbers: list[int], main_thread: int) -> None:
    """A signal does not end a blocking call that begins just after it, or is in another thread."""
    while (number := os.read(wakeups, 1)[0]) not in numbers:
        pass
    while True:
        time.sleep(_REPEAT_SECONDS)
        if not stops:
            signal.pthread_kill(main_thread, number)


def _forget_a_dropped_stop(dropped: Any) -> None:
    """Python drops what a finaliser or a callback from C raises, as while Numba compiles."""
    if dropped.exc_type is KeyboardInterrupt and stops:
        stops.clear()
    else:
        sys.__unraisablehook__(dropped)
