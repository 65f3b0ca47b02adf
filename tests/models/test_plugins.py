"""The plug-ins of docs/extending.md, as they stand there."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from aedtk import UserError, load_model
from aedtk.models.tensor_file import load_tensors, save_tensors

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
NETS, FRONT_END = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
COMMAND = shlex.split(re.search(r"^\./run\.sh .*", PAGE, re.MULTILINE)[0])
SETTINGS = [*COMMAND[4::2], f"model.head={COMMAND[2].split()[1]}"]


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    (tmp_path / "my_nets.py").write_text(NETS)
    (tmp_path / "my_front_end.py").write_text(FRONT_END)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("AEDTK_PLUGINS", raising=False)
    yield
    forget_modules()


def forget_modules():
    for name in ("my_nets", "my_front_end"):
        sys.modules.pop(name, None)


def test_the_manuals_plug_in_learns_and_opens_only_when_named(toy, tmp_path, monkeypatch):
    assert len(NETS.splitlines()) < 30
    toy.train(tmp_path / "exp", *SETTINGS, "train.epochs=15", "train.optimizer=muon")
    toy.train(tmp_path / "on", "train.epochs=1", *SETTINGS, options=["--init", tmp_path / "exp"])
    forget_modules()
    with pytest.raises(UserError, match=r"model\.safetensors: .*set AEDTK_PLUGINS=my_nets"):
        load_model(tmp_path / "exp")
    assert "my_nets" not in sys.modules

    monkeypatch.setenv("AEDTK_PLUGINS", "other,my_nets")
    detector, test = load_model(tmp_path / "exp"), toy.read("test")
    found = detector.detect_many(test.audio.values())
    pairs = zip(test.audio, found, strict=True)
    assert sum({e.label for e in events} == test.classes_in(id_) for id_, events in pairs) >= 9
    assert detector.embed(test.audio["clip44"]).shape == (101, 32)


def test_entry_points_need_no_naming(toy, tmp_path):
    info = tmp_path / "my_nets-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my-nets\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[aedtk.heads]\nmlp = my_nets:Mlp\n")
    toy.train(tmp_path / "exp", "model.head=mlp", "train.epochs=1", train="few")
    forget_modules()
    assert type(load_model(tmp_path / "exp").models[0].network.head).__name__ == "Mlp"
    (info / "entry_points.txt").unlink()
    with pytest.raises(UserError, match=r"'mlp' should be .* install the plug-in"):
        load_model(tmp_path / "exp")


def test_a_front_end(own_toy, tmp_path):
    settings = "features.front_end=my_front_end:Spectrum", "features.front_end_options={size: 64}"
    own_toy.train(tmp_path / "exp", *settings, "model.bands=auto", train="few")
    detector = load_model(tmp_path / "exp")
    assert detector.front_end.width == detector.models[0].network.plan.model.bands == 32
    for samples in (1, 8000 * 25):
        assert len(detector.scores(np.ones(samples), 8000)) == 1 + samples // 320


@pytest.mark.parametrize("name", ["subprocess:Popen", "my_nets:Mlp", "my_nets:nn"])
def test_a_model_file_cannot_call_other_classes(toy_detector, tmp_path, monkeypatch, name):
    monkeypatch.setenv("AEDTK_PLUGINS", "my_nets")
    tensors, about = load_tensors(toy_detector / "model.safetensors", "model", "")
    about["config"]["model"]["encoder"] = name
    save_tensors(tmp_path / "model.safetensors", "model", tensors, about)
    with pytest.raises(UserError, match=r"no subclass of aedtk\.Encoder"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.encoder=absent:Net", "absent can't be imported.*PYTHONPATH"),
        ("model.encoder_options={widht: 3}", "widht: Unexpected"),
        ("model.encoder_options={width: wide}", "width: Input should be a valid integer"),
    ],
)
def test_mistakes_are_explained(toy, tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        toy.train(tmp_path / "exp", *SETTINGS, setting, train="few")


def test_a_wrong_shape_is_explained(toy, tmp_path):
    (tmp_path / "my_nets.py").write_text(NETS.replace("return x.mT", "return x"))
    with pytest.raises(UserError, match=r"to \(2, 32, 16\), but .* promise \(2, 16, 32\)"):
        toy.train(tmp_path / "exp", *SETTINGS, train="few")
