"""The one door to JAX: the check for the extra, the compilation cache, and batched calls."""

import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from negent.core.cache import cache_folder
from negent.core.errors import require_extra
from negent.core.progress import note

require_extra("dreams")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import optax  # noqa: E402

__all__ = ["Tensor", "compiled", "dispatcher", "jax", "jit", "jnp", "optax"]

Tensor = Any
"""A JAX array inside a kernel, and a NumPy array outside."""

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")

dispatcher: ContextVar[Callable[..., Any] | None] = ContextVar("dispatcher", default=None)
"""If set, takes every kernel call of this thread, so that several agents can share one."""

# These halve the time to compile, and networks this small run no slower for it.
_QUICK_COMPILATION = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_backend_optimization_level": 1,
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_parallel_codegen_split_count": 1,
}


@cache
def _compiler_options() -> dict[str, Any]:
    if jax.default_backend() != "cpu":
        return {}
    try:
        jax.jit(lambda x: x, compiler_options=_QUICK_COMPILATION).lower(0.0).compile()
    except jax.errors.JaxRuntimeError:  # XLA drops options from one release to the next
        return {}
    return _QUICK_COMPILATION


@cache
def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` with a static first argument."""
    return jax.jit(function, static_argnums=0, compiler_options=_compiler_options())


def compiled(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """A kernel with NumPy arrays in and out. Its first argument fixes the shapes."""

    @wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Any:
        if (dispatch := dispatcher.get()) is not None:
            return dispatch(function, *arguments)
        return jax.tree.map(np.asarray, jit(function)(*arguments))

    return call


@cache
def _say_compiling() -> None:
    note("compiling the networks for a task of this size; later runs reuse them")


def _on_event(event: str, **_: Any) -> None:
    if event == "/jax/compilation_cache/cache_misses":
        _say_compiling()


def _keep_compiled_kernels() -> None:
    config: Any = jax.config
    if config.jax_compilation_cache_dir is not None:
        return
    folder = cache_folder() / "jax"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        config.update("jax_compilation_cache_dir", str(folder))
        config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


_keep_compiled_kernels()
jax.monitoring.register_event_listener(_on_event)
