"""Where compiled code is kept between runs."""

import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

_STALE_AFTER = 30 * 24 * 3600
# The names that we and JAX give to entries. Whatever else a user keeps there stays.
_ENTRY = re.compile(r"[0-9a-f]{16}|.*-[0-9a-f]{64}-(cache|atime)")


def cache_folder() -> Path:
    """`NEGENT_CACHE_DIR`, or negent's folder in the user's cache. It is safe to delete."""
    return Path(os.environ.get("NEGENT_CACHE_DIR") or platformdirs.user_cache_dir("negent"))


def prune(part: str, keep: Iterable[str] = ()) -> None:
    """Remove the entries of a part of the cache that are over 30 days old, but for `keep`."""
    with suppress(OSError):
        entries = [
            each for each in (cache_folder() / part).iterdir() if _ENTRY.fullmatch(each.name)
        ]
        old = [each for each in entries if each.stat().st_mtime < time.time() - _STALE_AFTER]
        kept = set(keep) if old else set()
        for entry in old:
            if entry.name not in kept:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
