"""Where compiled code is kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`NEGENT_CACHE_DIR`, or negent's folder in the user's cache. It is safe to delete."""
    return Path(os.environ.get("NEGENT_CACHE_DIR") or platformdirs.user_cache_dir("negent"))
