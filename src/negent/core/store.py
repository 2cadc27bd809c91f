"""Model files: named arrays and one JSON header in a safetensors file. Nothing is pickled."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike

from negent.core.arrays import Array
from negent.core.errors import InputError
from negent.core.io.files import PathLike, atomic_write

FORMAT_VERSION = 3


def save_model(
    path: PathLike, kind: str, arrays: Mapping[str, ArrayLike], meta: Mapping[str, Any]
) -> None:
    """Write a model of a `kind` such as `patterns.logs`. Equal models give equal bytes."""
    header = json.dumps({"format": FORMAT_VERSION, "kind": kind, "meta": meta})
    # safetensors writes strided arrays wrongly, with no error.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic_write(path) as stream:
        stream.write(safetensors.numpy.save(tensors, metadata={"negent": header}))


def model_kind(path: PathLike) -> str | None:
    """The kind of model in a file, or None if it is no model file."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            return str(json.loads(file.metadata()["negent"])["kind"])
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError):
        return None


@contextmanager
def load_model(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Array], dict[str, Any]]]:
    """Give a model's arrays and metadata.

    Rebuild the model inside the block: a missing or misshapen part then becomes an `InputError`.
    """
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {}).get("negent", "null"))
            _check_header(header, kind)
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        yield arrays, header["meta"]
    except InputError as error:
        raise InputError(error.cause, error.file or path, error.place) from error
    except FileNotFoundError as error:
        raise InputError("cannot be read: No such file or directory", path) from error
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"is not a negent model file, or is cut off ({error})", path) from error
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"the model is damaged ({error!r})", path) from error


def _check_header(header: dict[str, Any] | None, kind: str) -> None:
    if header is None:
        raise InputError("is a safetensors file, but not a negent model")
    if header["format"] > FORMAT_VERSION:
        raise InputError(
            f"has model format {header['format']}, and this negent reads up to "
            f"{FORMAT_VERSION}; upgrade negent"
        )
    if header["kind"] != kind:
        raise InputError(f"holds a {header['kind']} model, but this job needs a {kind} model")
