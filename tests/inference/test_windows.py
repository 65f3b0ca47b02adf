from itertools import product

import numpy as np
import pytest
import torch

from aedtk.inference import scores as inference
from aedtk.inference.scores import clip_scores, frame_scores
from aedtk.inference.windows import Geometry, cut, decoding_geometry

HOP = 0.02


def scores_of(networks, recordings):
    streams = frame_scores(
        networks, HOP, [(n, np.array_split(x, 3)) for n, x in recordings.items()]
    )
    return {name: np.concatenate(list(blocks)) for name, blocks in streams}


def noise(frames):
    return np.random.default_rng(frames).normal(size=(frames, 16)).astype(np.float32)


@pytest.mark.parametrize("geometry", [Geometry(12, 4, 2), Geometry(8, 4, 4), Geometry(5, 0, 1)])
def test_windows_do_not_depend_on_the_blocks(geometry):
    for frames in range(1, 40):
        stream = np.arange(frames)[:, None]
        whole, *others = (
            [(w.frames.tolist(), w.repeated, w.is_last) for w in cut("", blocks, geometry)]
            for blocks in ([stream], np.array_split(stream, 7), stream[:, None])
        )
        assert others == [whole, whole]
        assert {row[0] for window in whole for row in window[0]} == set(range(frames))
        assert [window[2] for window in whole] == [False] * (len(whole) - 1) + [True]
        assert frames < geometry.length or {len(w[0]) for w in whole} == {geometry.length}


@pytest.mark.parametrize(("window", "overlap"), [(0.4, 0.12), (0.4, 2), (0.36, 2), (0.04, 0.04)])
def test_every_frame_is_scored_once_at_any_length(small_network, monkeypatch, window, overlap):
    """With an encoder that has no memory, windows must make no difference at all."""
    monkeypatch.setitem(inference.BATCH_FRAMES, "cpu", 70)
    network = small_network(f"decode.window={window}", f"model.window={overlap}")
    network.encode = lambda x: x[:, ::2, torch.arange(network.encoder.width + 1) % 16]
    recordings = {str(frames): noise(frames) for frames in range(1, 70)}
    scores = scores_of([network], recordings)
    assert list(scores) == list(recordings)
    for name, x in recordings.items():
        expected = network.scores(network.encode(torch.from_numpy(x)[None])[0])
        np.testing.assert_allclose(scores[name], expected.detach(), atol=1e-6)


@pytest.mark.parametrize("change", ["model.head=chain", "model.background=0.6"])
def test_there_is_no_seam(small_network, change):
    network, x = small_network(change, "model.window=4", "decode.window=12"), noise(1400)
    with torch.no_grad():
        whole = network.scores(network.encode(torch.from_numpy(x)[None])[0]).numpy()
        pieces = [network.scores(r) for r in network.encode(torch.from_numpy(x).view(7, 200, 16))]
    seam = np.abs(torch.cat(pieces).numpy() - whole).max()
    assert np.abs(scores_of([network], {"x": x})["x"] - whole).max() < seam / 20


def test_a_recordings_scores_do_not_depend_on_the_others_in_its_batch(small_network):
    network, recordings = small_network(), {str(n): noise(n) for n in (3, 901, 90, 91, 400)}
    together = scores_of([network], recordings)
    for name, x in recordings.items():
        np.testing.assert_allclose(together[name], scores_of([network], {name: x})[name], atol=1e-6)


def test_scores_come_before_the_recording_has_been_read(small_network, monkeypatch):
    monkeypatch.setitem(inference.BATCH_FRAMES, "cpu", 800)
    blocks = iter([noise(400)] * 1000)
    _, scores = next(frame_scores([small_network()], HOP, [("x", blocks)]))
    next(scores)
    assert blocks.__length_hint__() > 990


def test_a_clips_score_pools_its_windows(small_network):
    x = noise(200)
    for pooling, clip in product(("last", "mean_max"), ("mean", "max")):
        changes = f"model.pooling={pooling}", f"decode.clip_score={clip}"
        network = small_network("model.task=tagging", "decode.window=2", *changes)
        assert decoding_geometry(network, HOP) == (100, 50, 2)
        windows = torch.from_numpy(np.stack([x[:100], x[50:150], x[100:]]))
        expected = getattr(np, clip)(network(windows)[:, 0].sigmoid().detach().numpy(), 0)
        scores = clip_scores(network, [scores_of([network], {"x": x})["x"]])
        np.testing.assert_allclose(scores, expected, atol=1e-6)
