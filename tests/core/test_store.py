import numpy as np
import pytest

from negent import InputError
from negent.core import store


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model"
    store.save_model(path, "a.b", {"w": np.arange(6.0).reshape(2, 3).T}, {"names": ["é"]})
    return path


def test_transposed_arrays_come_back(saved):
    with store.load_model(saved, "a.b") as (arrays, meta):
        assert arrays["w"].tolist() == [[0, 3], [1, 4], [2, 5]]
        assert meta == {"names": ["é"]}
    assert store.model_kind(saved) == "a.b"


def refusal(path, kind="a.b"):
    with pytest.raises(InputError) as caught, store.load_model(path, kind) as (arrays, _):
        arrays["absent"]
    assert caught.value.file == path
    return caught.value.cause


def test_wrong_files_are_refused(saved, monkeypatch):
    assert "holds a a.b model" in refusal(saved, "c.d")
    assert "damaged" in refusal(saved)
    monkeypatch.setattr(store, "FORMAT_VERSION", 0)
    assert "upgrade negent" in refusal(saved)
    saved.write_bytes(saved.read_bytes()[:-5])
    assert "cut off" in refusal(saved)
    assert store.model_kind(saved) is None
    assert "No such file" in refusal(saved.with_name("other"))
