"""ONNX files that map a waveform to embeddings."""

import numpy as np
import pytest

from aedtk import UserError, load_model
from aedtk.config.loading import load_config
from aedtk.config.schema import Features
from aedtk.features.build import build_front_end

onnx = pytest.importorskip("onnx")
RATE, SIZE, HOP = 8000, 400, 160
# Each frame's energy at 16 frequencies, with no padding. A pooled graph averages its frames.
GRAPH = """
<ir_version: 10, opset_import: ["" : 18]>
encoder (float[{shape}] waveform) => (float[?, ?, ?] scores, float[?, ?, 16] {output})
<int64[3] flat = {{1, 1, -1}}, int64[1] time = {{1}}, float floor = {{0.001}}>
{{
    samples = Reshape(waveform, flat)
    scores = Conv<strides = [160]>(samples, filters)
    size = Abs(scores)
    raised = Add(size, floor)
    bands = Log(raised)
    frames = Transpose<perm = [0, 2, 1]>(bands)
    {output} = {last}
}}
"""


def save_graph(path, shape="samples", pooled=False, output="embedding"):
    last = "ReduceMean(frames, time)" if pooled else "Identity(frames)"
    model = onnx.parser.parse_model(GRAPH.format(shape=shape, last=last, output=output))
    turns = np.arange(1, 17)[:, None, None] * 200 * np.arange(SIZE) / RATE
    filters = (np.hanning(SIZE) * np.cos(2 * np.pi * turns)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(filters, "filters"))
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    return path


def front_end_of(path, hop=HOP / RATE, **settings):
    return build_front_end(Features(pretrained=str(path), sample_rate=RATE, hop=hop, **settings))


@pytest.mark.parametrize(
    ("shape", "pooled"), [("samples", False), ("batch, 800", False), ("1, samples", True)]
)
def test_a_click_shows_in_the_frame_at_its_time(tmp_path, shape, pooled):
    front_end = front_end_of(save_graph(tmp_path / "a.onnx", shape, pooled), window=0.05)
    for length in (1, HOP, 12 * RATE + 7):
        samples = np.zeros(length, np.float32)
        samples[11 * RATE : 11 * RATE + 1] = 1
        frames = np.concatenate(list(front_end.stream(np.array_split(samples, 5))))
        assert frames.shape == (1 + length // HOP, 16)
    assert frames.sum(1).argmax() == 11 * RATE // HOP


def test_detection_needs_only_the_model_file(own_toy, tmp_path):
    path = save_graph(tmp_path / "a.onnx", "batch, 4000", pooled=True)
    own_toy.train(tmp_path / "exp", f"features.pretrained={path}", "features.hop=0.1", train="few")
    audio = own_toy.read("test").audio["clip44"]
    before = load_model(tmp_path / "exp").scores(audio)
    path.unlink()
    (tmp_path / "weights.bin").unlink()
    np.testing.assert_array_equal(load_model(tmp_path / "exp").scores(audio), before)
    assert before.shape == (21, 3)


def test_mistakes_are_explained(tmp_path):
    path = save_graph(tmp_path / "a.onnx", output="last")
    with pytest.raises(UserError, match=r"Set features\.sample_rate"):
        load_config(None, [f"features.pretrained={path}"])
    with pytest.raises(UserError, match=r"outputs scores, last\. Set features\.output"):
        front_end_of(path)
    with pytest.raises(UserError, match=r"about every 0\.02 s"):
        front_end_of(path, hop=0.1, output="last")
    with pytest.raises(UserError, match=r"would hear 0\.1 s every 0\.5 s"):
        front_end_of(save_graph(path, "800"), hop=0.5)
    path.write_text("not a graph")
    with pytest.raises(UserError, match="damaged"):
        front_end_of(path)
    with pytest.raises(UserError, match="no such file"):
        front_end_of(tmp_path / "absent.onnx")
