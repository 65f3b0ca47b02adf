"""Encoders of transformers. All but the last test use tiny models with random weights."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from aedtk import UserError, load_model
from aedtk.config.schema import Features
from aedtk.data.datadir import DataDir
from aedtk.data.labels import read_labels
from aedtk.detection.decode import decode_set
from aedtk.detection.export import export_onnx
from aedtk.features.build import build_front_end

transformers = pytest.importorskip("transformers")
RATE = 16000
V1 = Path(__file__).parents[1] / "fixtures" / "v1"
SIZES = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 24}
WAVEFORM = SIZES | {"conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2}
WHISPER = {"layers": 4, "attention_heads": 2, "ffn_dim": 24}
WHISPER = {f"{part}_{k}": v for part in ("encoder", "decoder") for k, v in WHISPER.items()}
MOONSHINE = {"encoder_num_attention_heads": 2, "decoder_num_attention_heads": 2}
# Each kind's class, as its authors publish it, and its settings.
KINDS = {
    "whisper": (
        "WhisperForConditionalGeneration",
        WHISPER | {"d_model": 16, "max_source_positions": 200},
    ),
    "ast": ("ASTForAudioClassification", SIZES | {"max_length": 256, "num_mel_bins": 36}),
    "wav2vec2": ("Wav2Vec2ForCTC", WAVEFORM),
    "hubert": ("HubertModel", WAVEFORM | {"do_stable_layer_norm": True}),
    "wavlm": ("WavLMModel", WAVEFORM),
    "data2vec": ("Data2VecAudioModel", WAVEFORM),
    "w2v-bert": ("Wav2Vec2BertModel", SIZES),
    "conformer": ("Wav2Vec2ConformerModel", WAVEFORM),
    "moonshine": (
        "MoonshineForConditionalGeneration",
        MOONSHINE | {"hidden_size": 16, "intermediate_size": 24},
    ),
}
main_kinds = pytest.mark.parametrize("kind", ["whisper", "ast", "wav2vec2"])


def save_tiny(kind, folder, seed=0, **options):
    """Saves a random model as the hub lays it out, and returns its encoder."""
    torch.manual_seed(seed)
    cls = getattr(transformers, KINDS[kind][0])
    model = cls(cls.config_class(**KINDS[kind][1])).eval().requires_grad_(False)
    encoder = model.get_encoder() if kind in ("whisper", "moonshine") else model.base_model
    for parameter in encoder.parameters():  # biases and norms start trivial
        parameter += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(folder, **options)
    if kind == "w2v-bert":
        transformers.SeamlessM4TFeatureExtractor().save_pretrained(folder)
    return encoder


def front_end_of(folder, **settings):
    return build_front_end(Features(pretrained=str(folder), **settings))


def frames_of(front_end, samples, pieces=1):
    return np.concatenate(list(front_end.stream(np.array_split(samples, pieces))))


def noise(samples):
    return np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)


def test_whisper_equals_its_middle_layer(tmp_path):
    encoder, samples = save_tiny("whisper", tmp_path, max_shard_size="1MB"), noise(4 * RATE)
    samples[:400] = samples[-400:] = 0  # the two pad differently: with zeros and by reflection
    extractor = transformers.WhisperFeatureExtractor(chunk_length=4)
    bands = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    states = encoder(bands, output_hidden_states=True).hidden_states[2][0]
    ours = front_end_of(tmp_path).embed(torch.from_numpy(samples[:-1]))
    assert_close(ours, torch.layer_norm(states, (16,)), atol=1e-3, rtol=0)


def test_ast_is_the_mean_of_each_column_of_patches(tmp_path):
    encoder, samples = save_tiny("ast", tmp_path), noise(2 * RATE)
    extractor = transformers.ASTFeatureExtractor(num_mel_bins=36, max_length=256, mean=-3, std=5)
    extractor.save_pretrained(tmp_path)
    bands = extractor(np.pad(samples, 1400), sampling_rate=RATE, return_tensors="pt").input_values
    columns = encoder(bands).last_hidden_state[0, 2:].view(3, 25, 16).mean(0)
    np.testing.assert_allclose(frames_of(front_end_of(tmp_path), samples), columns[:21], atol=1e-4)


@pytest.mark.parametrize("kind", list(KINDS)[2:])
def test_other_encoders_give_their_own_output_and_tuning_starts_from_it(tmp_path, kind):
    encoder, samples = save_tiny(kind, tmp_path), torch.from_numpy(noise(RATE))
    frozen = front_end_of(tmp_path, layers=6 if kind == "moonshine" else 4)
    inputs = frozen.extractor(samples.numpy(), sampling_rate=RATE, return_tensors="pt")
    output = encoder(inputs[encoder.main_input_name], output_hidden_states=True)
    assert frozen.hop == (0.024 if kind == "moonshine" else 0.02)
    assert_close(frozen.tokens(samples), output.last_hidden_state[0])
    if kind in ("conformer", "moonshine"):
        with pytest.raises(UserError, match="can't be tuned"):
            front_end_of(tmp_path, tuned_layers=1)
        return
    split = front_end_of(tmp_path, layers=3, tuned_layers=2)
    ours = split.tuned_part().eval()(split.tokens(samples)[None])
    assert_close(ours, torch.layer_norm(output.hidden_states[3], (16,)), atol=1e-5, rtol=0)


@main_kinds
def test_any_length_however_it_is_cut(tmp_path, kind):
    save_tiny(kind, tmp_path)
    front_end = front_end_of(tmp_path)
    hop, window = front_end.hop_samples, round(front_end.window_seconds * RATE)
    for length in (1, hop - 1, hop, window, window + 1, 2 * window + 77):
        whole = frames_of(front_end, noise(length))
        assert whole.shape == (1 + length // hop, 16) and np.isfinite(whole).all()
    np.testing.assert_array_equal(frames_of(front_end, noise(length), 7), whole)


@main_kinds
def test_a_sound_changes_the_frame_at_its_time(tmp_path, kind):
    save_tiny(kind, tmp_path)
    if kind == "wav2vec2":
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(tmp_path)
    front_end, quiet = front_end_of(tmp_path), noise(12 * RATE) / 100
    before = frames_of(front_end, quiet)
    for time in (0.5, 11.3):
        loud, at = quiet.copy(), round(time * RATE)
        loud[at - 40 : at + 40] += noise(80) * (0.05 if kind == "wav2vec2" else 5)
        change = np.abs(frames_of(front_end, loud) - before).sum(1)
        assert change.argmax() == round(time / front_end.hop)


@pytest.mark.parametrize(("kind", "tuned"), [("wav2vec2", 0), ("whisper", 1), ("ast", 1)])
def test_detection_needs_only_the_model_file(own_toy, tmp_path, kind, tuned):
    save_tiny(kind, tmp_path / "encoder")
    settings = [f"features.pretrained={tmp_path / 'encoder'}", f"features.tuned_layers={tuned}"]
    settings += ["model.bands=auto", "train.optimizer=muon", "train.epochs=4"]
    own_toy.train(tmp_path / "system", *settings, train="few")
    shutil.rmtree(tmp_path / "encoder")

    own_toy.decode(tmp_path / "system", tmp_path / "out", data="few")
    decoded = read_labels(tmp_path / "out" / "events.tsv").events
    detector = load_model(tmp_path / "system")
    assert any(decoded.values())
    for name, path in own_toy.read("few").audio.items():
        assert [e[:3] for e in detector.detect(path)] == sorted(e[:3] for e in decoded[name])
    if tuned:
        before, after = (
            detector.front_end.tuned_part(),
            detector.models[0].network.encoder.pretrained,
        )
        pairs = zip(before.parameters(), after.parameters(), strict=True)
        assert 0 < max((a - b).abs().max() for a, b in pairs) < 0.01  # at a share of the rate
    with pytest.raises(UserError, match="pretrained front end"):
        export_onnx(tmp_path / "system", tmp_path / "model.onnx")


def test_changed_weights_are_not_mixed(own_toy, tmp_path):
    def train(name, *options):
        setting = f"features.pretrained={tmp_path / 'encoder'}"
        return own_toy.train(tmp_path / name, setting, train="few", options=options)

    save_tiny("whisper", tmp_path / "encoder")
    train("old")
    save_tiny("whisper", tmp_path / "encoder", seed=1)
    with pytest.raises(UserError, match="other pretrained weights"):
        train("new", "--init", tmp_path / "old")
    assert "6 extracted, 0 reused" in train("new")
    with pytest.raises(UserError, match="front end"):
        load_model(tmp_path / "old", tmp_path / "new")


def test_a_config_cannot_bring_in_code(tmp_path):
    save_tiny("wav2vec2", tmp_path)
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = tmp_path / "config.json"
    added = {"auto_map": {"AutoModel": "theirs.Model", "AutoConfig": "theirs.Config"}}
    added |= dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "theirs")
    config.write_text(json.dumps(json.loads(config.read_text()) | added))
    assert front_end_of(tmp_path).encoder.config._attn_implementation == "sdpa"
    assert not (tmp_path / "ran").exists()


def test_unusable_models_are_explained(tmp_path, monkeypatch):
    save_tiny("whisper", tmp_path)
    with pytest.raises(UserError, match="has 4 layers, of which 2 would be used and 3 tuned"):
        front_end_of(tmp_path, tuned_layers=3)
    weights, config = tmp_path / "model.safetensors", tmp_path / "config.json"
    settings = json.loads(config.read_text())
    for key, value, message in (
        ("model_type", "bert", "bert"),
        ("model_type", "clap", "plain audio encoder"),
        ("d_model", 8, "misshapen"),
    ):
        config.write_text(json.dumps(settings | {key: value}))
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
    monkeypatch.setattr("aedtk.features.build.find_spec", lambda name: None)
    with pytest.raises(UserError, match="pretrained extra"):
        front_end_of(tmp_path)


@pytest.mark.parametrize("kind", ["whisper", "ast"])
def test_format_1_gives_the_scores_that_it_gave(tmp_path, kind):
    """From the model file alone, and from stored features whose audio has gone."""
    then = np.loadtxt(V1 / kind / "scores.tsv", skiprows=1)[:, 2:]
    t, detector = np.arange(4 * RATE) / RATE, load_model(V1 / kind)
    clip = 0.2 * np.sin(2 * np.pi * 400 * t) * (t % 2 > 1) + 0.05 * np.sin(2 * np.pi * 300 * t**2)
    np.testing.assert_allclose(detector.scores(clip, RATE)[: len(then)], then, atol=1e-4)

    data = DataDir(tmp_path, {"clip": tmp_path / "gone.wav"}, {"clip": 4.0}, ["low"], None)
    decode_set(detector, data, [V1 / kind / "feats.h5"], tmp_path, frame_scores=True)
    now = np.loadtxt(tmp_path / "scores/clip.tsv", skiprows=1)[:, 2:]
    np.testing.assert_allclose(now, then, atol=1e-4)


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_real_weights_tell_a_tone_from_noise(name):
    try:
        front_end = front_end_of(name, layers=2)
    except UserError as error:
        if "can't be downloaded" not in str(error):
            raise
        pytest.skip(f"needs {name} from the hub")
    samples = noise(2 * RATE)
    samples[RATE:] = 0.2 * np.sin(np.arange(RATE) / 3)
    frames = frames_of(front_end, samples)
    first, second = frames[10:40].mean(0), frames[60:90].mean(0)
    is_tone = np.square(frames - second).sum(1) < np.square(frames - first).sum(1)
    assert not is_tone[3:48].any() and is_tone[53:98].all()
