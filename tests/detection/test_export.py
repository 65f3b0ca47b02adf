import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from typer.testing import CliRunner

from aedtk import UserError, load_model
from aedtk.cli.main import app
from aedtk.config.loading import load_config
from aedtk.features.build import build_front_end
from aedtk.inference.windows import decoding_geometry
from aedtk.models.model import Model
from aedtk.models.network import Network

onnxruntime = pytest.importorskip("onnxruntime")
RECIPES = Path(__file__).parents[2] / "egs"


def export(model, out):
    CliRunner().invoke(app, ["export", str(model), str(out)], catch_exceptions=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(out, options)


def check_every_length(network, folder):
    """Lengths on both sides of each place where the windows change."""
    for name, weight in network.named_parameters():  # so that scores vary, and a slip shows
        weight.data *= 3 if name.startswith("head") else 1.5
    network.mean.fill_(-4)
    network.scale.fill_(0.3)
    front_end = build_front_end(network.plan.features)
    Model(front_end, network, [0.5] * 3, [0, 2, 9], [1] * 3, [0] * 3, "").save(
        folder / "model.safetensors"
    )
    session, detector = export(folder, folder / "model.onnx"), load_model(folder)
    length, overlap, stride = decoding_geometry(network, front_end.hop)
    counts = [length + n * (length - overlap) + d for n in (0, 1) for d in (-stride, 0, 1)]
    rng = np.random.default_rng(0)
    for count in [1, 2, stride + 1, *counts, 3 * length + 5]:
        size = (count - 1) * front_end.hop_samples + 3
        loudness = np.exp(rng.normal(-3, 1, size // 500 + 1)).repeat(500)[:size]
        samples = (loudness * rng.normal(size=size)).astype(np.float32)
        (scores,) = session.run(None, {"waveform": samples})
        expected = detector.scores(samples, front_end.sample_rate)
        assert scores.shape == expected.shape
        np.testing.assert_allclose(scores, expected, atol=2e-5)
    assert network.tagging or expected.std(0).min() > 1e-3


@pytest.mark.parametrize(
    "changes",
    [
        "model.head=linear",
        "model.head=gru decode.window=2",
        "model.head=chain chain.order=[c,a,b]",
        "model.head=chain model.task=tagging decode.window=2",
        "model.channels=[] model.band_pool=[]",
    ],
)
def test_onnx_equals_the_detector(small_network, tmp_path, changes):
    check_every_length(small_network(*changes.split()), tmp_path)


@pytest.mark.parametrize(("recipe", "task"), [("tut2017", "detection"), ("chime_home", "tagging")])
def test_the_papers_networks(tmp_path, recipe, task):
    changes = [f"model.task={task}", "decode.window=0.96", "decode.bfloat16=false"]
    config = load_config(RECIPES / recipe / "conf/paper.yaml", [*changes, "chain.order=[c,a,b]"])
    torch.manual_seed(0)
    network = Network(config, ["a", "b", "c"]).eval()
    # Thresholds at the median score make a greedy chain take both of its branches.
    latent = torch.rand(99, network.encoder.width) * 2 - 1
    network.thresholds.copy_(network.scores(latent).detach().median(0).values)
    check_every_length(network, tmp_path)


def test_the_metadata_is_enough_to_find_the_events(toy, toy_detector, tmp_path):
    session, detector = export(toy_detector, tmp_path / "a.onnx"), load_model(toy_detector)
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    events = 0
    for path in toy.read("test").audio.values():
        samples, rate = soundfile.read(path, dtype="float32")
        assert rate == about["sample_rate"]
        (scores,) = session.run(None, {"waveform": samples})
        peaks = scores > about["thresholds"]
        active = scores > np.multiply(about["thresholds"], about["extensions"])
        for event in detector.detect(path):
            first, end = (round(time / about["frame_seconds"]) for time in event[:2])
            column = active[:, about["classes"].index(event.label)]
            assert peaks[first:end, about["classes"].index(event.label)].any()
            assert column[first:end].all() and not (first and column[first - 1])
            events += 1
    assert events
    assert (tmp_path / "a.onnx").stat().st_size < 500_000


def test_swapped_arguments_harm_nothing(toy_detector, tmp_path):
    with pytest.raises(UserError, match=r"must end in \.onnx"):
        export(tmp_path / "a.onnx", toy_detector / "model.safetensors")


def test_a_missing_extra_is_named(toy_detector, tmp_path, monkeypatch):
    monkeypatch.setattr("aedtk.cli.export.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"aedtk\[onnx\]"):
        export(toy_detector, tmp_path / "a.onnx")
