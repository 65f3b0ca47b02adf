import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch

from aedtk.errors import UserError
from aedtk.models import tensor_file
from aedtk.models.model import Model


@pytest.fixture
def original(toy_detector):
    return (toy_detector / "model.safetensors").read_bytes()


def test_a_model_is_written_again_as_it_was_read(toy_detector, original, tmp_path):
    Model.load(toy_detector).save(tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == original


def test_damage_anywhere_is_noticed_or_harmless(original, tmp_path):
    path, rng = tmp_path / "model.safetensors", np.random.default_rng(0)
    header, refused = 8 + int.from_bytes(original[:8], "little"), 0
    for place in [*rng.integers(header, size=300), *rng.integers(len(original), size=30)]:
        data = bytearray(original)
        data[place] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        try:
            model = Model.load(path)
        except UserError as error:
            refused += str(path) in str(error)
        else:
            model.save(path)
            assert path.read_bytes() == original
    assert refused > 300


def test_other_files_are_refused_and_a_pickle_is_not_run(original, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path, foreign = tmp_path / "model.safetensors", safetensors.torch.save({"a": torch.ones(1)})
    tensor_file.save_tensors(path, "checkpoint", {}, {})
    checkpoint = path.read_bytes()
    for data in (b"", original[:-1], original[:100], foreign, checkpoint, pickle.dumps(Touch())):
        path.write_bytes(data)
        with pytest.raises(UserError, match="damaged or is not an aedtk model"):
            Model.load(path)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match="no such model file"):
        Model.load(tmp_path / "elsewhere")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = tmp_path / "model.safetensors"
    safetensors.torch.save_file({}, path, {"aedtk": json.dumps({"format_version": 99})})
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        Model.load(path)


def test_settings_that_this_version_does_not_know_ask_for_an_upgrade(toy_detector, tmp_path):
    tensors, about = tensor_file.load_tensors(toy_detector / "model.safetensors", "model", "")
    about["config"]["model"]["head"] = "of_the_future"
    tensor_file.save_tensors(tmp_path / "model.safetensors", "model", tensors, about)
    with pytest.raises(UserError, match=r"model\.head.*Upgrade"):
        Model.load(tmp_path)
