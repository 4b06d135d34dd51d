"""A short run of the fuzzer, and the damaged files that longer ones have tripped over."""

import numpy as np
import pytest
from fuzzing import LINES, PARSERS, opened_native, run_case, saved, sealed_native

from ngramc import Model
from ngramc._stores.trie import NO_SLOT

CASES = 25


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_files_are_refused_or_safe_to_use(parser, tmp_path):
    sound_files = PARSERS[parser].sound_files(tmp_path)
    accepted = sum(run_case(parser, number, sound_files, tmp_path) for number in range(CASES))
    assert 0 < accepted < CASES


@pytest.fixture
def forge(tmp_path):
    """Save a model, let `change(description, arrays)` alter it, and make the checksums right again."""

    def forge(model, change, **options):
        header, body = opened_native(saved(model, tmp_path, **options))
        arrays = {
            name: np.ndarray(place["shape"], place["dtype"], body, place["offset"])
            for name, place in header["arrays"].items()
        }
        change(header["model"], arrays)
        (tmp_path / "forged.ngc").write_bytes(sealed_native(header, body))
        return tmp_path / "forged.ngc"

    return forge


def test_repaired_checksums_are_accepted(forge):
    assert Model.load(forge(Model.train(LINES), lambda description, _: description.update(lowercase=True))).lowercase


@pytest.mark.parametrize("verify", [True, False])
def test_large_count_of_a_node_that_does_not_exist(verify, forge):
    path = forge(Model.train(["a b"] * 300), lambda _, arrays: arrays["counts.1.large_nodes"].fill(300))
    with pytest.raises(ValueError, match="damaged"):
        Model.load(path, verify=verify)


def test_count_in_a_hole(forge):
    def change(_, arrays):
        arrays["counts.2.small"][arrays["nodes.2"][: len(arrays["counts.2.small"]), 0] == NO_SLOT] = 200

    with pytest.raises(ValueError, match="damaged"):
        Model.load(forge(Model.train(LINES), change)).most_common(2)
