import pytest


@pytest.mark.parametrize("family", ["roberta", "gpt2", "bert", "deberta"])
def test_a_tiny_model_is_the_same_every_time(tiny, tmp_path, family):
    def files(name):
        folder = getattr(tiny, family)(tmp_path / name)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    assert files("first") == files("second")
