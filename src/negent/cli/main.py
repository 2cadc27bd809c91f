"""The entry point: finds the commands, and turns errors into exit statuses."""

import errno
import gc
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

import negent
from negent.cli.output import locks
from negent.cli.signals import stop_on_signals
from negent.cli.terminal import NoteHandler, lost_output, print_error, silence, stops, write_out
from negent.core.errors import CheckFailed, CheckUnfinished, NegentError
from negent.core.progress import logger

_ENGINES = ("teams", "patterns", "spikes", "dreams")
_SINGLE_COMMANDS = ("causes", "motifs", "demo", "compile")


def build_app(first_word: str = "", second_word: str = "") -> App:
    """The commands. Each is a module with a function `command`; only those in reach are loaded."""
    app = App(
        name="negent",
        help="Find structure and decide by minimising surprise.",
        version=negent.__version__,
        default_parameter=Parameter(negative=(), show_default=_shown_default),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for rank, engine in enumerate(_ENGINES):
        package = import_module(f"negent.cli.{engine}")
        group = App(name=engine, help=package.__doc__, sort_key=rank)
        if engine == first_word:
            modules = pkgutil.iter_modules(package.__path__)
            names = [module.name for module in modules if not module.name.startswith("_")]
            _add(group, package.__name__, names, second_word)
        app.command(group)
    if first_word not in _ENGINES:
        _add(app, "negent.cli", _SINGLE_COMMANDS, first_word)
    return app


def _shown_default(value: object) -> str | None:
    """A default for the help, unless it only says that the flag was not given."""
    return None if value is None or value is False or value in ((), "") else str(value)


def _add(app: App, package: str, names: Sequence[str], asked: str) -> None:
    for name in [asked] if asked in names else names:
        app.command(import_module(f"{package}.{name}").command, name=name)


def main(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    handler, level = NoteHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    lost_output.clear()
    stops.clear()
    try:
        with locks:
            status = _status_of(arguments)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    write_out("")  # what the help left in the buffer
    if lost_output and not isinstance(fault := lost_output[0], BrokenPipeError):
        print_error(f"standard output cannot be written: {fault.strerror}")
        return 3 if status == 3 else 1
    return status


def _status_of(arguments: Sequence[str]) -> int:
    try:
        build_app(*arguments[:2])(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except NegentError as error:
        print_error(str(error))
        return {CheckFailed: 3, CheckUnfinished: 130}.get(type(error), 1)
    except MemoryError:
        print_error("there is not enough memory for this input")
        return 1
    except RuntimeError as error:
        if "can't start new thread" not in str(error):
            raise
        print_error("the system allows no more threads; ask for fewer with --threads")
        return 1
    except KeyboardInterrupt:
        if not lost_output:
            print_error("stopped before there was a result")
        return 130
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):
            raise
        lost_output.append(error)  # by the help or a progress bar, which write for themselves
        silence(sys.stdout.fileno())
    return 0


def run() -> None:
    """The `negent` program."""
    # Numba and JAX make so many lasting objects that collecting them is a quarter of a short run.
    gc.set_threshold(100_000, 20, 100)
    # Jobs run their own threads, which --threads limits; the linear algebra's would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    stop_on_signals()
    status = main(sys.argv[1:])
    gc.freeze()  # spares a last collection at exit
    sys.exit(status)
