import pytest

from negent import InputError, MissingExtraError
from negent.core import errors
from negent.core.workers import workers


def test_threads_and_a_cluster_agree(cluster):
    for where in ({"threads": 2}, {"cluster": cluster}):
        with workers(**where) as pool:
            assert list(pool.map(abs, range(-3, 1))) == [3, 2, 1, 0]


@pytest.mark.parametrize("where", [{"threads": 0}, {"cluster": " "}])
def test_bad_settings_are_refused(where):
    with pytest.raises(InputError, match=next(iter(where))), workers(**where):
        pass


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[dreams\]"'):
        errors.require_extra("dreams")
