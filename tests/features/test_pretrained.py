import json
import shutil

import numpy as np
import pytest
import torch

from aedtk import UserError, load_model
from aedtk.config.schema import Features
from aedtk.data.labels import read_labels
from aedtk.detection.export import export_onnx
from aedtk.features.build import build_front_end

transformers = pytest.importorskip("transformers")
RATE = 16000
both = pytest.mark.parametrize("kind", ["whisper", "ast"])


def save_tiny(kind, folder, seed=0, **options):
    """Saves a random model as the hub lays it out, and returns its encoder."""
    torch.manual_seed(seed)
    if kind == "whisper":
        sizes = {"layers": 4, "attention_heads": 2, "ffn_dim": 24}
        sizes = {f"{part}_{k}": v for part in ("encoder", "decoder") for k, v in sizes.items()}
        config = transformers.WhisperConfig(d_model=16, max_source_positions=200, **sizes)
        model = transformers.WhisperForConditionalGeneration(config)
        encoder = model.model.encoder
    else:
        sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
        config = transformers.ASTConfig(hidden_size=16, max_length=256, num_mel_bins=36, **sizes)
        model = transformers.ASTForAudioClassification(config)
        encoder = model.audio_spectrogram_transformer
    for parameter in encoder.requires_grad_(False).parameters():  # biases and norms start trivial
        parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder, **options)
    return encoder.eval()


def front_end_of(folder):
    return build_front_end(Features(pretrained=str(folder)))


def frames_of(front_end, samples, pieces=1):
    return np.concatenate(list(front_end.stream(np.array_split(samples, pieces))))


def noise(samples):
    return np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)


def test_whisper_equals_the_middle_layer_of_transformers(tmp_path):
    encoder, samples = save_tiny("whisper", tmp_path, max_shard_size="1MB"), noise(4 * RATE)
    samples[:400] = samples[-400:] = 0  # the two pad differently: with zeros and by reflection
    extractor = transformers.WhisperFeatureExtractor(chunk_length=4)
    bands = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    states = encoder(bands, output_hidden_states=True).hidden_states[2][0]
    ours = front_end_of(tmp_path).embed(torch.from_numpy(samples[:-1]))
    torch.testing.assert_close(ours, torch.layer_norm(states, (16,)), atol=1e-3, rtol=0)


@pytest.mark.parametrize("bare", [False, True])
def test_ast_equals_transformers(tmp_path, bare):
    encoder, samples = save_tiny("ast", tmp_path), noise(2 * RATE)
    if bare:
        encoder.save_pretrained(tmp_path)
    extractor = transformers.ASTFeatureExtractor(num_mel_bins=36, max_length=256, mean=-3, std=5)
    extractor.save_pretrained(tmp_path)
    bands = extractor(np.pad(samples, 1400), sampling_rate=RATE, return_tensors="pt").input_values
    columns = encoder(bands).last_hidden_state[0, 2:].view(3, 25, 16).mean(0)
    np.testing.assert_allclose(frames_of(front_end_of(tmp_path), samples), columns[:21], atol=1e-4)


@both
def test_any_length_however_it_is_cut(tmp_path, kind):
    save_tiny(kind, tmp_path)
    front_end = front_end_of(tmp_path)
    hop = round(front_end.hop * RATE)
    window = (front_end.positions - 1) * hop
    for length in (1, hop - 1, hop, window - 1, window, window + 1, 3 * window + 77):
        whole = frames_of(front_end, noise(length))
        assert whole.shape == (1 + length // hop, 16) and np.isfinite(whole).all()
        np.testing.assert_array_equal(frames_of(front_end, noise(length), 7), whole)


@both
@pytest.mark.parametrize("time", [0.5, 3.6, 57.3])
def test_a_sound_changes_the_frame_at_its_time(tmp_path, kind, time):
    save_tiny(kind, tmp_path)
    front_end, quiet = front_end_of(tmp_path), noise(60 * RATE) / 100
    loud, at = quiet.copy(), round(time * RATE)
    loud[at - 80 : at + 80] += noise(160) * 5
    change = np.abs(frames_of(front_end, loud) - frames_of(front_end, quiet)).sum(1)
    assert change.argmax() == round(time / front_end.hop)


@pytest.mark.parametrize(
    ("kind", "head"), [("whisper", "chain"), ("whisper", "gru"), ("ast", "linear")]
)
def test_detection_needs_only_the_model_file(own_toy, tmp_path, kind, head):
    save_tiny(kind, tmp_path / "encoder")
    settings = [f"features.pretrained={tmp_path / 'encoder'}", f"model.head={head}"]
    own_toy.extract(*settings)
    own_toy.train(tmp_path / "system", *settings)
    shutil.rmtree(tmp_path / "encoder")

    own_toy.decode(tmp_path / "system", tmp_path / "out")
    decoded = read_labels(tmp_path / "out" / "events.tsv").events
    detector = load_model(tmp_path / "system" / "model.safetensors")
    assert any(decoded.values())
    for name, path in own_toy.read("test").audio.items():
        assert [e[:3] for e in detector.detect(path)] == sorted(e[:3] for e in decoded[name])
    with pytest.raises(UserError, match="pretrained front end"):
        export_onnx(tmp_path / "system", tmp_path / "model.onnx")


def test_changed_weights_are_not_mixed(own_toy, tmp_path):
    setting = f"features.pretrained={tmp_path / 'encoder'}"
    save_tiny("whisper", tmp_path / "encoder")
    own_toy.extract(setting)
    assert "up to date" in own_toy.extract(setting)
    own_toy.train(tmp_path / "old", setting)

    save_tiny("whisper", tmp_path / "encoder", seed=1)
    with pytest.raises(UserError, match="have changed"):
        own_toy.train(tmp_path / "new", setting)
    assert "0 reused" in own_toy.extract(setting)
    with pytest.raises(UserError, match="have changed"):
        own_toy.decode(tmp_path / "old", tmp_path / "out")
    with pytest.raises(UserError, match="other pretrained weights"):
        own_toy.train(tmp_path / "new", setting, options=["--init", tmp_path / "old"])
    own_toy.train(tmp_path / "new", setting)
    with pytest.raises(UserError, match="front end"):
        load_model(tmp_path / "old", tmp_path / "new")


def test_unusable_checkpoints_are_explained(tmp_path):
    save_tiny("whisper", tmp_path)
    weights, config = tmp_path / "model.safetensors", tmp_path / "config.json"
    settings = json.loads(config.read_text())
    for change, message in (({"model_type": "bert"}, "bert"), ({"d_model": 8}, "don't fit")):
        config.write_text(json.dumps(settings | change))
        with pytest.raises(UserError, match=message):
            front_end_of(tmp_path)
    config.write_text(json.dumps(settings))
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(UserError, match="damaged"):
        front_end_of(tmp_path)
    weights.rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="pickles are never loaded"):
        front_end_of(tmp_path)
    with pytest.raises(UserError, match="is not a folder"):
        front_end_of(tmp_path / "absent")
