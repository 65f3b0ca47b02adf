"""The recipes on tiny corpora in the public layouts, with the traps that the real ones hold."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aedtk.data.datadir import read_datadir
from aedtk.data.download import read_manifest

REPOSITORY = Path(__file__).parents[2]
EGS = REPOSITORY / "egs"
BRIEF = ["--set", "train.epochs=1", "--ngpu", "0"]
QUICK = [*BRIEF, "--set", "features.bands=16", "--set", "augment.band_shift=0"]  # and no pilot
EVENTS = [(0.2, 0.9, "car"), (1.0, 1.8, "people walking")]


def run(script, *options, fails=False):
    """From a folder that isn't the recipe's, in the environment that runs the tests."""
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    result = subprocess.run([script, *options], env=environment, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def run_recipe(name, *options, script="run.sh", fails=False):
    options = ("--corpus", "my corpus", "--workdir", "my work", *options)
    return run(EGS / name / script, *options, fails=fails)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


CORPUS, WORK = Path("my corpus"), Path("my work")


def write_audio(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(list(str(path).encode())).normal(0, 0.01, 32000)
    for number, (onset, offset, _) in enumerate(EVENTS, 1):
        span = np.arange(int(onset * 16000), int(offset * 16000))
        samples[span] += 0.2 * np.sin(span * 0.3 * number)
    soundfile.write(path, samples, 16000)


def write_rows(path, rows, separator="\t"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(map(str, row)) + "\r\n" for row in rows))


def stems(folder):
    return sorted(file.stem for file in read_datadir(WORK / "data" / folder).audio.values())


def labels_of(folder):
    return [[event[:3] for event in events] for events in read(folder).events.values()]


def read(folder):
    return read_datadir(WORK / "data" / folder)


def score(system):
    return json.loads((WORK / "exp" / system / "score.json").read_text())


def make_tut():
    development, evaluation = (
        CORPUS / f"TUT-sound-events-2017-{part}" for part in ("development", "evaluation")
    )
    clips = [f"audio/street/a{number}.wav" for number in range(8)]
    for clip in clips:
        write_audio(development / clip)
        rows = [(clip, "street", *event, "mixture", Path(clip).stem) for event in EVENTS]
        write_rows(development / f"meta/street/{Path(clip).stem}.ann", rows)
        write_rows(development / f"non_verified/meta/street/{Path(clip).stem}.ann", [(0, 1, "old")])
    for fold in range(4):
        stem, test = development / f"evaluation_setup/street_fold{fold + 1}", clips[fold::4]
        rows = [(clip, "street", *event) for clip in clips if clip not in test for event in EVENTS]
        write_rows(Path(f"{stem}_train.txt"), rows)
        write_rows(Path(f"{stem}_test.txt"), [(clip, "street") for clip in test])
    shutil.copytree(development / "evaluation_setup", development / "non_verified/evaluation_setup")
    write_audio(evaluation / "audio/street/a0.wav")  # the name of a development recording too
    write_rows(evaluation / "meta/street/a0.ann", EVENTS)
    write_rows(evaluation / "evaluation_setup/street_test.txt", [("audio/street/a0.wav", "street")])


def test_tut2017_follows_the_official_lists():
    make_tut()
    run_recipe("tut2017", "--stop-stage", "1")
    assert labels_of("all") == [EVENTS] * 9
    assert stems("2/test") == ["a1", "a5"]
    assert sorted(stems("2/train") + stems("2/valid")) == ["a0", "a2", "a3", "a4", "a6", "a7"]
    assert stems("eval/valid") == ["a0", "a4"]
    assert ["evaluation" in id_ for id_ in read("eval/test").audio] == [True]

    (CORPUS / "TUT-sound-events-2017-development/audio/street/a3.wav").unlink()
    message = run_recipe("tut2017", fails=True)
    assert "missing, such as" in message
    assert "a3.wav" in message


def test_tables_show_published_figures_and_reuse_finished_runs():
    make_tut()
    options = ["--config", "conf/default.yaml", "--folds", "eval", "--seeds", "1", *QUICK]
    options += ["--heads", "linear chain-lower_f1"]
    run_recipe("tut2017", *options, script="tables.sh")
    results = (WORK / "exp/RESULTS.md").read_text()
    assert str(CORPUS.absolute()) in results
    assert "lower_f1" in results
    assert "published" in results.lower()
    assert 0 <= score("seed0/default_chain-lower_f1/eval")["segment"]["macro_f1"] <= 1

    models = sorted(WORK.rglob("model.safetensors"))
    written = [model.stat().st_mtime_ns for model in models]
    run_recipe("tut2017", *options, "--stop-stage", "3", script="tables.sh")
    assert len(models) == 2
    assert [model.stat().st_mtime_ns for model in models] == written


def make_urbansed(training_clips):
    root = CORPUS / "URBAN-SED_v2.0.0"
    for part, clips in {"train": training_clips, "validate": 1, "test": 1}.items():
        for stem in (f"{part}/soundscape_{part}_bimodal{n}" for n in range(clips)):
            write_audio(root / f"audio/{stem}.wav")
            write_rows(root / f"annotations/{stem}.txt", EVENTS)
            (root / f"annotations/{stem}.jams").write_text('{"annotations": []}')


def test_cheap_labels_are_compared_on_one_test_set():
    make_urbansed(training_clips=5)
    run_recipe("urbansed", "--heads", "linear", *QUICK, script="cheap_labels.sh")
    assert [len(stems(f"mixed/{part}")) for part in ("train", "weak", "unlabelled")] == [1, 2, 2]
    assert read("tags/train").events is None and read("tags/valid").events is None
    folds = ["eval", "few", "mixed", "tags"]
    assert len({score(f"default_linear/{fold}")["test_set"] for fold in folds}) == 1
    results = (WORK / "exp/RESULTS.md").read_text()
    assert "Fold few | Fold mixed | Fold tags" in results and "Left out" not in results


def test_urbansed_reads_each_label_once():
    make_urbansed(training_clips=1)
    run_recipe("urbansed", "--stop-stage", "1")
    assert labels_of("all") == [EVENTS] * 3
    assert stems("eval/valid") == ["soundscape_validate_bimodal0"]


def test_a_wrong_folder_is_named():
    CORPUS.mkdir()
    assert f"no annotations/validate in {CORPUS.absolute()}" in run_recipe("urbansed", fails=True)


def test_chime_home_trains_both_phases_and_the_control():
    root = CORPUS / "chime_home"
    chunks = [f"CR_lounge_1.s{source}_chunk{n}" for source in range(11) for n in range(3)]
    for chunk, vote in zip(chunks, ["cv", "S", "pc"] * 11, strict=True):
        write_audio(root / f"chunks/{chunk}.16kHz.wav")
        write_audio(root / f"chunks/{chunk}.48kHz.wav")
        write_rows(
            root / f"chunks/{chunk}.csv", [("annotation_a1", "b"), ("majorityvote", vote)], ","
        )
    rows = [(n, chunk, n // 6) for n, chunk in enumerate(chunks[:30])]
    write_rows(root / "development_chunks_refined_crossval_dcase2016.csv", rows, ",")
    write_rows(root / "evaluation_chunks_refined.csv", enumerate(chunks[30:]), ",")

    message = run_recipe("chime_home", "--folds", "1", *QUICK, "--set", "finetune.epochs=1")
    assert "30 development and 3 evaluation chunks" in message
    assert stems("1/test") == [f"{chunk}.16kHz" for chunk in chunks[:6]]
    assert list(read("eval/test").tags.values()) == [["c", "v"], [], ["c", "p"]]
    sources = [{stem.split("_chunk")[0] for stem in stems(f"1/{p}")} for p in ("train", "valid")]
    assert sources[0].isdisjoint(sources[1])
    for system, loss in {"linear": "bce", "linear-mfom": "mfom", "linear-control": "bce"}.items():
        assert f"loss: {loss}" in (WORK / f"exp/default_{system}/1/config.yaml").read_text()
        assert 0 <= score(f"default_{system}/1")["tagging"]["eer"] <= 1
    assert (WORK / "exp/tsne.png").read_bytes().startswith(b"\x89PNG")


def test_esc10_keeps_the_official_folds_and_the_takes_of_a_source_together():
    for kind, folder in enumerate(["001 - Dog bark", "002 - Rain"]):
        for fold in range(1, 6):
            for take in "AB":
                write_audio(CORPUS / folder / f"{fold}-{kind}{fold}-{take}.ogg")
    assert "differ from the 400" in run_recipe("esc10", "--stop-stage", "1")
    assert read("all").classes == ["Dog bark", "Rain"]
    assert stems("3/test") == ["3-03-A", "3-03-B", "3-13-A", "3-13-B"]
    assert {s[:-1] for s in stems("3/valid")}.isdisjoint(s[:-1] for s in stems("3/train"))

    (WORK / "downloads").symlink_to(CORPUS.absolute())
    message = run(EGS / "esc10/run.sh", "--workdir", WORK, "--stage", "1", fails=True)
    assert "Delete that folder" in message


def test_esc10_verifies_the_real_clips():
    clips = REPOSITORY.parent / "shared/data/esc10"
    if not clips.is_dir():
        pytest.skip("needs the ESC-10 clips")
    assert "Verified the 400" in run_recipe("esc10", "--corpus", clips, "--stop-stage", "1")
    assert len(stems("1/test")) == 80


def test_desed_skips_missing_clips_and_keeps_its_test_set_apart():
    def strong_set(audio, table, names, absent=()):
        rows = [(name, *event) for name in [*names, *absent] for event in EVENTS]
        write_rows(CORPUS / table, [("filename", "onset", "offset", "event_label"), *rows])
        for name in names:
            write_audio(CORPUS / audio / name)

    for part in ("train", "validation"):
        stem = f"{part}/synthetic21_{part}/soundscapes"
        strong_set(
            f"dcase_synth/audio/{stem}", f"dcase_synth/metadata/{stem}.tsv", ["0.wav", "1.wav"]
        )
    test = ["Ya_0.000_10.000.wav", "Yb_0.000_10.000.wav"]
    strong_set(
        "audio/validation/validation", "metadata/validation/validation.tsv", test, ["Yx.wav"]
    )
    real = ["Yc.wav", test[0]]
    strong_set("audio/train/strong_label_real", "metadata/train/audioset_strong.tsv", real)
    rows = [("filename", "event_labels")] + [(f"Yw{n}.wav", "car,people walking") for n in range(4)]
    write_rows(CORPUS / "metadata/train/weak.tsv", rows)
    write_audio(CORPUS / "audio/train/weak/Yw0.wav")
    (CORPUS / "audio/train/weak/Yw1.wav").touch()
    (CORPUS / "audio/train/unlabel_in_domain").mkdir()
    message = run_recipe("desed", fails=True)
    assert "unlabel_in_domain holds no audio" in message
    assert "stage 1 failed" in message

    write_audio(CORPUS / "audio/train/unlabel_in_domain/Yu.wav")
    message = run_recipe("desed", "--heads", "linear", *QUICK)
    assert "Skipped 2 recordings whose audio is missing" in message
    assert stems("eval/train") == ["0", "1", "Yc"]
    assert all("dcase_synth" in file.parts for file in read("eval/valid").audio.values())
    assert stems("eval/test") == [Path(name).stem for name in test]
    assert len(stems("all")) == 9
    assert 0 <= score("default_linear/eval")["psds1"] <= 1


def test_the_demo_learns_classes_that_depend_on_each_other():
    assert "synthetic" in run(EGS / "demo/run.sh", "--workdir", WORK, "--set", "train.epochs=3")
    for head in ("linear", "chain"):
        assert score(f"default_{head}/eval")["segment"]["macro_f1"] >= 0.85
    data = read("all")
    present = [data.classes_in(id_) for id_ in data.audio]
    with_bell = np.mean(["bark" in classes for classes in present if "bell" in classes])
    without = np.mean(["bark" in classes for classes in present if "bell" not in classes])
    assert with_bell > without + 0.2


def test_a_failed_download_names_the_licence_and_the_ways_out():
    for folder in ("bin", "utils"):
        shutil.copytree(REPOSITORY / folder, folder)
    outputs = shutil.ignore_patterns("data", "downloads", "dump", "exp")
    recipe = shutil.copytree(EGS / "tut2017", Path("egs/tut2017"), ignore=outputs)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/corpus.zip"
        (recipe / "conf/archives.txt").write_text(f"{url} unchecked")
        message = run(recipe / "run.sh", fails=True)
    assert message.index("non-commercial") < message.index(url)
    assert "--corpus" in message
    assert "egs/demo" in message


@pytest.mark.parametrize(
    "manifest", sorted(EGS.glob("*/conf/archives.txt")), ids=lambda p: p.parts[-3]
)
def test_manifests_use_https(manifest):
    assert all(archive.url.startswith("https://") for archive in read_manifest(manifest))


def new_recipe(folder, fails=False):
    return run(sys.executable, "-m", "aedtk", "new-recipe", folder, fails=fails)


def test_a_new_recipe_scores_a_folder_of_audacity_tracks():
    for number in range(6):
        write_audio(CORPUS / f"take {number}.wav")
        write_rows(CORPUS / f"take {number}.txt", EVENTS)
    new_recipe(WORK)
    run(WORK / "run.sh", "--corpus", CORPUS, "--heads", "chain", *BRIEF)
    assert 0 <= score("default_chain/eval")["segment"]["macro_f1"] <= 1
    assert (WORK / "exp/default_chain/eval/report.html").is_file()


def test_a_new_recipe_cross_validates_tags_by_group():
    names = [f"site{site}/{take}.wav" for site in range(6) for take in "ab"]
    for name in names:
        write_audio(CORPUS / name)
    write_rows(
        Path("my tags.csv"), [("filename", "label"), *zip(names, "xy" * 6, strict=True)], ","
    )
    new_recipe(WORK)
    options = ["--labels", "my tags.csv", "--group-by", "^[^/]+", "--cross-validate", "3"]
    run(WORK / "run.sh", "--corpus", CORPUS, *options, "--stop-stage", "1")
    assert [stems(f"{fold}/test") for fold in "123"] == [["a", "a", "b", "b"]] * 3
    assert len(set(read("1/test").groups.values())) == 2


def test_new_recipe_overwrites_nothing():
    new_recipe(WORK)
    (WORK / "conf/default.yaml").write_text("mine")
    assert "run.sh" in new_recipe(WORK, fails=True)
    (WORK / "run.sh").unlink()
    assert "default.yaml" in new_recipe(WORK, fails=True)
    assert (WORK / "conf/default.yaml").read_text() == "mine"
