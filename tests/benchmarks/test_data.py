"""Fetching public data, from a git repository on this machine."""

import gzip
import hashlib
import lzma
import shutil
import subprocess

import pytest

from benchmarks.data import __main__ as command
from benchmarks.data import conversions, fetching

CONLLU = "# text = ab\n1\ta\t_\n2\tb\t_\n\n# text = c\n1\tc\t_\n\n"
CONTENTS = {"x/one.txt.xz": b"first", "x/two.txt": b"second", "words.txt": b"a b\nc\n"}
CHECKSUMS = {name: hashlib.sha256(content).hexdigest() for name, content in CONTENTS.items()}


@pytest.fixture
def source(tmp_path):
    """A repository whose newest commit has spoilt a file of the commit that the source names."""
    if not shutil.which("git"):
        pytest.skip("git is absent")
    (tree := tmp_path / "server" / "owner" / "name" / "deep").mkdir(parents=True)

    def git(*arguments):
        words = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(words, cwd=tree.parent, check=True, capture_output=True).stdout

    (tree / "one.a").write_text("a namesake")
    (tree / "one.b").write_text("first")
    (tree / "two.gz").write_bytes(gzip.compress(b"second"))
    (tree / "s.conllu").write_text(CONLLU)
    git("init")
    git("add", ".")
    git("commit", "-m", "Add data")
    commit = git("rev-parse", "--short", "HEAD").decode().strip()
    (tree / "one.b").write_text("spoilt")
    git("commit", "-am", "Change data")
    files = [
        {"to": "x/one.txt.xz", "path": "*/one.*"},
        {"to": "x/{}.txt", "path": "deep/{}*", "names": ["two"]},
        {"to": "words.txt", "path": "*.conllu", "convert": "spaced_sentences"},
    ]
    return {"repository": "owner/name", "commit": commit, "licence": "MIT", "files": files}


@pytest.fixture
def fetch(source, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "read_sources", lambda: [source])
    monkeypatch.setattr(fetching, "read_checksums", lambda: CHECKSUMS)
    return lambda: command.fetch(tmp_path / "data", server=(tmp_path / "server").as_uri())


def test_files_come_from_their_commit_converted_and_compressed(fetch, tmp_path):
    fetch()
    assert lzma.decompress((tmp_path / "data/x/one.txt.xz").read_bytes()) == b"first"
    assert (tmp_path / "data/x/two.txt").read_bytes() == b"second"
    assert (tmp_path / "data/words.txt").read_bytes() == b"a b\nc\n"
    shutil.rmtree(tmp_path / "server")
    fetch()  # has nothing to ask for
    (tmp_path / "data/words.txt").write_text("edited")
    with pytest.raises(SystemExit, match=r"differ from ours:\s+words.txt"):
        fetch()
    assert (tmp_path / "data/words.txt").read_text() == "edited"


def test_other_content_is_not_written(fetch, source, tmp_path, capsys):
    del source["commit"]
    with pytest.raises(SystemExit):
        fetch()
    assert "x/one.txt.xz: nothing at */one.* in owner/name" in capsys.readouterr().out
    assert [file.name for file in (tmp_path / "data/x").iterdir()] == ["two.txt"]


@pytest.mark.parametrize("change", [{"repository": "owner/gone"}, {"commit": "1234567"}])
def test_a_lost_source_is_named(fetch, source, change, capsys):
    source.update(change)
    with pytest.raises(SystemExit):
        fetch()
    assert f"{source['repository']}: fatal" in capsys.readouterr().out


def test_every_second_packing_is_kept():
    text = b"3\n a\n 150 2 1\n42\n69\n b\n 150 1 1\n7\n c\n 150 1 1\n8\n"
    assert conversions.every_second_packing([text]).decode().splitlines() == [
        '{"name": "a", "capacity": 150, "listed": 1, "sizes": [42, 69]}',
        '{"name": "c", "capacity": 150, "listed": 1, "sizes": [8]}',
    ]


def test_the_manifest_and_the_checksums_name_the_same_files():
    sources = fetching.read_sources()
    names = [file.to for source in sources for file in fetching.files_of(source)]
    names += [pattern for source in sources for pattern in source.get("prepared", {})]
    assert sorted(names) == sorted(fetching.read_checksums())


def test_the_tracks_spikes_convert_to_our_checksum(data):
    content = conversions.matclust_spikes([(data / "spikes/linear_track/spikes.mat").read_bytes()])
    wanted = fetching.read_checksums()["spikes/linear_track/spikes.csv"]
    assert hashlib.sha256(content).hexdigest() == wanted
