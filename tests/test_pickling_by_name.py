"""`datasets` hashes a function's model with dill, so as to cache what `map` gives."""

import pytest

from ngramc import Model


@pytest.mark.parametrize("mmap", [False, True])
def test_datasets_can_tell_models_apart(mmap, tmp_path):
    fingerprint = pytest.importorskip("datasets.fingerprint")

    def hashed():
        return fingerprint.Hasher.hash(Model.load(tmp_path / "model.ngc", mmap=mmap))

    Model.train(["a b"], output=tmp_path / "model.ngc")
    first = hashed()
    assert hashed() == first
    Model.train(["a c"], output=tmp_path / "model.ngc")
    assert hashed() != first
