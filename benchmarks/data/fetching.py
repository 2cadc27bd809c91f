"""Fetches the manifest's files with git, and keeps those whose content has our checksum."""

import bz2
import gzip
import hashlib
import lzma
import os
import subprocess
import tempfile
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmarks.data import conversions
from negent.core.io.files import atomic_write

HERE = Path(__file__).parent
_CODECS = {".gz": gzip, ".xz": lzma, ".bz2": bz2}


class File(NamedTuple):
    to: str
    path: str
    convert: str | None


def read_sources():
    return tomllib.loads((HERE / "manifest.toml").read_text(encoding="utf-8"))["source"]


def read_checksums():
    lines = (HERE / "checksums.txt").read_text(encoding="utf-8").splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def files_of(source):
    return [
        File(entry["to"].replace("{}", n), entry["path"].replace("{}", n), entry.get("convert"))
        for entry in source.get("files", [])
        for n in entry.get("names", [""])
    ]


def checksum(folder, pattern):
    """SHA-256 of the decompressed files that match, joined in the order of their paths."""
    paths = sorted(folder.glob(pattern))
    return _sha256(b"".join(_unpacked(p.name, p.read_bytes()) for p in paths)) if paths else None


def fetch(source, checksums, folder, server):
    """Write the source's files that `folder` lacks. Gives what went wrong, a line for each."""
    wanted = [file for file in files_of(source) if not (folder / file.to).exists()]
    if not wanted:
        return []
    with tempfile.TemporaryDirectory() as clone:
        commit = source.get("commit", "HEAD")
        try:
            address = f"{server}/{source['repository']}"
            _git(clone, "clone", "-q", "--bare", "--filter=blob:none", "--", address, ".")
            paths = _git(clone, "ls-tree", "-rz", "--name-only", commit).decode().split("\0")
            found = {file: _find(file, checksums[file.to], clone, commit, paths) for file in wanted}
        except subprocess.CalledProcessError as error:
            return [f"{source['repository']}: {error.stderr.decode(errors='replace').strip()}"]
    for file, content in found.items():
        if content is not None:
            (folder / file.to).parent.mkdir(parents=True, exist_ok=True)
            codec = _CODECS.get(PurePosixPath(file.to).suffix)
            with atomic_write(folder / file.to) as stream:
                stream.write(codec.compress(content) if codec else content)
    return [
        f"{file.to}: nothing at {file.path} in {source['repository']} has our checksum"
        for file, content in found.items()
        if content is None
    ]


def _find(file, wanted, clone, commit, paths):
    candidates = (
        _unpacked(path, _git(clone, "cat-file", "blob", f"{commit}:{path}"))
        for path in sorted(paths)
        if fnmatchcase(path, file.path)
    )
    if file.convert:
        contents = list(candidates)
        candidates = [getattr(conversions, file.convert)(contents)] if contents else []
    return next((content for content in candidates if _sha256(content) == wanted), None)


def _git(folder, *arguments):
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}  # a repository that is gone asks for a login
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True, check=True)
    return done.stdout


def _unpacked(name, content):
    codec = _CODECS.get(PurePosixPath(name).suffix)
    return codec.decompress(content) if codec else content


def _sha256(content):
    return hashlib.sha256(content).hexdigest()
