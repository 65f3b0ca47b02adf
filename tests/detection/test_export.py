"""Exporting takes seconds, so each test's network covers several cases at once."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from typer.testing import CliRunner

from aedtk import UserError, load_model
from aedtk.cli.main import app
from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.events.decoder import EventDecoder
from aedtk.events.rule import Rule
from aedtk.features.build import build_front_end
from aedtk.inference.windows import decoding_geometry
from aedtk.models.model import Model
from aedtk.models.network import Network

onnxruntime = pytest.importorskip("onnxruntime")
ROOT = Path(__file__).parents[2]
WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = None
import numpy as np, onnxruntime, soundfile
from aedtk.events.decoder import EventDecoder

session = onnxruntime.InferenceSession(sys.argv[1])
about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
for path in sys.argv[2:]:
    samples, rate = soundfile.read(path, dtype="float32")
    inputs = {"waveform": samples, "columns": np.array([3 * len(about["classes"])])}
    (scores,) = session.run(None, inputs)
    print(json.dumps(EventDecoder.from_dict(about).events([scores], len(samples) / rate)))
"""


def export(model, out):
    CliRunner().invoke(app, ["export", str(model), str(out)], catch_exceptions=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(out, options)


def check_every_length(session, detector):
    """Lengths on both sides of each place where the windows change."""
    front_end, rng = detector.front_end, np.random.default_rng(0)
    length, overlap, stride = decoding_geometry(detector.models[0].network, front_end.hop)
    counts = [length + n * (length - overlap) + d for n in (0, 1) for d in (-stride, 0, 1)]
    for count in [1, 2, stride + 1, *counts, 3 * length + 5]:
        size = (count - 1) * front_end.hop_samples + 3
        loudness = np.exp(rng.normal(-3, 1, size // 500 + 1)).repeat(500)[:size]
        samples = (loudness * rng.normal(size=size)).astype(np.float32)
        samples[size // 3 : size // 2] = 0  # digital silence
        (scores,) = session.run(None, {"waveform": samples})
        expected = detector.scores(samples, front_end.sample_rate)
        assert scores.shape == expected.shape
        np.testing.assert_allclose(scores, expected, atol=2e-5)
    assert detector.tagging or expected.std(0).min() > 1e-3


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("tut2017", "model.task=detection model.head=chain"),
        ("chime_home", "model.task=tagging model.head=gru"),
    ],
)
def test_the_papers_networks(tmp_path, recipe, changes):
    changes += " decode.window=0.96 decode.bfloat16=false chain.order=[c,a,b]"
    plan = Draft(load_config(ROOT / "egs" / recipe / "conf/paper.yaml", changes.split())).plan()
    torch.manual_seed(0)
    network = Network(plan, ["a", "b", "c"]).eval().requires_grad_(False)
    for name, weight in network.named_parameters():  # so that scores vary, and a slip shows
        weight *= 3 if name.startswith("head") else 1.5
    network.mean.fill_(-4)
    network.scale.fill_(0.3)
    # Thresholds at the median score make a greedy chain take both of its branches.
    encoded = network.encode(torch.randn(9, 96, 64) - 4).flatten(0, 1)
    network.thresholds.copy_(network.scores(encoded).median(0).values)
    rules = [Rule(smoothing=frames) for frames in (0, 2, 9)]
    decoder = EventDecoder(network.classes, 0.01, rules).to_dict()
    model = Model(build_front_end(plan.features), network, decoder, [0] * 3, [0] * 3, "")
    model.save(tmp_path / "model.safetensors")
    check_every_length(export(tmp_path, tmp_path / "model.onnx"), load_model(tmp_path))


def test_a_default_models_scores_and_its_events_without_torch(toy, tmp_path):
    settings = ["model.relative_level=true", "model.background=0.3", "decode.window=3"]
    settings += ["model.head=chain", "chain.units=0", "chain.feedback=beam"]
    toy.copy(tmp_path / "work").train(tmp_path, "train.epochs=15", *settings)
    session, detector = export(tmp_path, tmp_path / "a.onnx"), load_model(tmp_path)
    assert {rule.method for rule in detector.decoder.rules} == {"edges"}
    check_every_length(session, detector)

    paths = list(toy.read("test").audio.values())
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["sample_rate"]) == soundfile.info(paths[0]).samplerate
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "a.onnx", *paths]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    found, expected = [json.loads(line) for line in lines], detector.detect_many(paths)
    assert sum(map(len, expected)) > 5
    for theirs, ours in zip(found, expected, strict=True):
        assert theirs == [pytest.approx(list(event), abs=1e-4) for event in ours]

    content = (tmp_path / "a.onnx").read_bytes()
    assert len(content) < 500_000 and str(ROOT).encode() not in content


def test_swapped_arguments_harm_nothing(toy_detector, tmp_path):
    with pytest.raises(UserError, match=r"must end in \.onnx"):
        export(tmp_path / "a.onnx", toy_detector / "model.safetensors")


def test_a_missing_extra_is_named(toy_detector, tmp_path, monkeypatch):
    monkeypatch.setattr("aedtk.cli.export.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"aedtk\[onnx\]"):
        export(toy_detector, tmp_path / "a.onnx")
