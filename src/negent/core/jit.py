"""The decorator for every Numba kernel.

Numba keys its cache on a kernel's own file, so a caller keeps stale code when a callee in another
file changes. Here the cache folder is named after the text of the file and of all that it imports
from negent. That takes Numba's private cache classes, and quick compiling takes its code library,
which is why pyproject.toml caps its version.
"""

import gc
import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import codegen, compiler, event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys

from negent.core.cache import cache_folder, prune
from negent.core.progress import note

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (negent[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)  # a full disk, or a file that is cut off
_config: Any = numba.config


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first use, release the GIL, and cache. `options` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    usual: Any = {"nogil": True, "no_cfunc_wrapper": True, "pipeline_class": _Compiler}
    dispatcher: Any = numba.njit(**usual | options)(function)
    dispatcher._cache = cast(Any, _KernelCache)(function)
    return dispatcher


NO_ALLOCATION = {"_nrt": False, "error_model": "numpy"}
"""Options for a kernel that makes no array and raises nothing: it counts no references."""

inner = kernel(**NO_ALLOCATION, no_cpython_wrapper=True)
"""Such a kernel that only kernels call. Without a wrapper for Python, it compiles sooner."""
inlined = kernel(**NO_ALLOCATION, no_cpython_wrapper=True, forceinline=True)
"""The same, for one that is short or hot."""
inner_allocating = kernel(error_model="numpy", no_cpython_wrapper=True)
"""The same, for one that makes arrays."""

if TYPE_CHECKING:
    ZERO, ONE, YES, NO = 0, 1, True, False
else:
    # Given a plain 0 or True, Numba would compile a callee once more for that literal.
    ZERO, ONE, YES, NO = np.int64(0), np.int64(1), np.True_, np.False_


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()  # it would take an eighth of the time, and find little
        try:
            return cast(Any, super()).compile_extra(function)
        finally:
            if collecting:
                gc.enable()

    def define_pipelines(self: Any) -> Any:
        state = self.state
        if state.flags.no_cpython_wrapper or not state.flags.nrt:
            kind: Any = _PartLibrary if state.flags.no_cpython_wrapper else _PlainLibrary
            state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        return cast(Any, super()).define_pipelines()


class _PlainLibrary(codegen.JITCodeLibrary):
    """Code that counts no references. Two of Numba's three rounds only serve to prune those."""

    def _optimize_functions(self: Any, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self: Any) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PartLibrary(_PlainLibrary):
    """Code that only kernels call. Each of them links in a copy, and optimises that."""

    def _optimize_final_module(self: Any) -> None:
        self._finalized = True
        self._get_module_for_linking()
        names = self._final_module.global_variables
        environments = [str(name) for name in names if "NumbaEnv" in name.name]
        self._final_module = cast(Any, codegen).ll.parse_assembly("\n".join(environments))


class _Locator:
    """Where a kernel is kept. Numba's own locators refuse a read-only folder, as in an image."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file  # Numba's warnings read it
        self._line = function.__code__.co_firstlineno
        root = _config.CACHE_DIR or cache_folder() / "numba"
        self._folder = Path(root, _digest(Path(file)), function.__module__)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> int:
        return 0  # the folder's name already changes with the source

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Layout(CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class _KernelCache(FunctionCache):
    """Numba's cache, quicker to start, and never the reason why a job fails."""

    _impl_class = _Layout

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would ready its whole compiler, a quarter of a short run. Compiled code needs only
        # the runtime, and a compilation readies the rest for itself.
        cast(Any, rtsys).initialize(target_context)
        try:
            found = cast(Any, self)._load_overload(sig, target_context)
        except _UNUSABLE:
            with suppress(OSError):
                cast(Any, self).flush()
            return None
        # Two processes that save a kernel for different types at once can choose one file name.
        return found if found and found.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_UNUSABLE):
            cast(Any, super()).save_overload(sig, data)
        _prune_once()


@cache
def _prune_once() -> None:
    """Remove the old kernels of other versions. Only a run that compiles anyway pays for this."""
    prune("numba", keep=map(_digest, _SOURCE_ROOT.glob("negent/**/*.py")))


@cache
def _digest(file: Path) -> str:
    files, waiting = set(), [file]
    while waiting:
        if (next_file := waiting.pop()) not in files:
            files.add(next_file)
            waiting.extend(_imports(next_file))
    # Numba's own key leaves out whether bounds are checked.
    sources = [numba.__version__, str(_config.BOUNDSCHECK), *map(_source, sorted(files))]
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:16]


@cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8") if file.is_file() else ""


@cache
def _imports(file: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(_source(file)):
        path = _SOURCE_ROOT.joinpath(*module.split("."))
        modules = [path / name for name in re.findall(r"\w+", names)] if path.is_dir() else [path]
        found += [module.with_suffix(".py") for module in modules]
    return found


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        module = str(event.data["dispatcher"].py_func.__module__)
        if not self.said and module.startswith("negent."):
            self.said = True
            note("compiling kernels for this job; later runs start at once")

    def on_end(self, event: Any) -> None:
        """Nothing to say at the end."""


cast(Any, event).register("numba:compile", _CompileNotice())
