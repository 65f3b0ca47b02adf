"""Files of each format, which every later version must open. Never write them again.

They come from the toy corpus of tones. v1 has no audio, since stored features don't need it.
"""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from aedtk import load_model
from aedtk.config.schema import Train
from aedtk.data.datadir import read_datadir
from aedtk.data.events import Region
from aedtk.data.labels import read_labels
from aedtk.detection.decode import decode_set
from aedtk.features.store import FeatureStore
from aedtk.models.model import Model
from aedtk.models.tensor_file import under_prefix
from aedtk.training.checkpoint import Progress
from aedtk.training.optimizer import Optimizer

FIXTURES = Path(__file__).with_name("fixtures")
V1, V2 = FIXTURES / "v1", FIXTURES / "v2"


def test_a_data_directory_features_and_model_give_the_scores_that_they_gave(tmp_path):
    data = read_datadir(V1 / "data")
    decode_set(load_model(V1), data, [V1 / "feats.h5"], tmp_path, frame_scores=True)
    now, then = (np.loadtxt(folder / "scores/clip.tsv", skiprows=1) for folder in (tmp_path, V1))
    np.testing.assert_allclose(now, then, atol=1e-3)
    found = {
        event.label: event[:2] for event in read_labels(tmp_path / "events.tsv").events["clip"]
    }
    assert len(found) == len(data.events["clip"]) > 1
    for event in data.events["clip"]:
        assert found[event.label] == pytest.approx(event[:2], abs=0.2)


@pytest.mark.parametrize("folder", [V1, V2], ids=["1", "2"])
def test_a_checkpoint_restores_weights_and_optimiser(folder):
    model = Model.load(folder)
    network = copy.deepcopy(model.network).requires_grad_(True)
    optimizer = Optimizer(network, Train(optimizer="muon"))
    state = Progress(network, copy.deepcopy(network), optimizer, torch.zeros(2))
    assert state.resume(folder / "checkpoint.safetensors", model.fingerprint)
    assert state.step == state.history[-1]["step"] > 0
    stored = under_prefix("optimizer", load_file(folder / "checkpoint.safetensors"))
    torch.testing.assert_close(optimizer.state_dict(), stored, atol=0, rtol=0)
    assert all(map(torch.equal, state.average.parameters(), model.network.parameters()))


def test_a_model_of_the_first_defaults_gives_exactly_the_events_that_it_gave():
    """It was trained with narrow layers, and each class was then given another smoothing."""
    found = load_model(FIXTURES / "v1_defaults").detect(FIXTURES / "tones.flac")
    then = json.loads((FIXTURES / "v1_defaults" / "events.json").read_text())
    assert [list(event[:3]) for event in found] == [event[:3] for event in then]
    assert [event.confidence for event in found] == pytest.approx([e[3] for e in then], abs=1e-4)


def test_features_of_format_1_are_not_taken_for_audio_that_they_cannot_vouch_for(tmp_path):
    folder = shutil.copytree(V1, tmp_path / "v1")
    shutil.copy(FIXTURES / "tones.flac", folder / "clip.wav")
    (folder / "data" / "reco2dur").unlink()
    detector, data = load_model(folder), read_datadir(folder / "data")
    decode_set(detector, data, [folder / "feats.h5"], tmp_path / "out", frame_scores=False)
    found = read_labels(tmp_path / "out" / "events.tsv").events["clip"]
    assert found and [e[:3] for e in found] == [e[:3] for e in detector.detect(folder / "clip.wav")]
    assert (folder / "feats.h5").read_bytes() == (V1 / "feats.h5").read_bytes()


def test_files_of_format_2_give_the_events_that_they_gave(tmp_path):
    data, detector = read_datadir(V2 / "data"), load_model(V2)
    assert data.regions == {"tones": [Region(0, 8), Region(0, 12, "low")]}
    assert FeatureStore([V2 / "feats.h5"]).find(data, detector.front_end)
    decode_set(detector, data, [V2 / "feats.h5"], tmp_path, frame_scores=False)
    then = json.loads((V2 / "events.json").read_text())
    decoded = read_labels(tmp_path / "events.tsv").events["tones"]
    for found in (decoded, detector.detect(data.audio["tones"])):
        assert [event[:3] for event in found] == [pytest.approx(e[:3], abs=0.01) for e in then]
