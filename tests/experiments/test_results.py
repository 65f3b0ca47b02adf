import hashlib
import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

from aedtk.config.draft import Draft
from aedtk.config.loading import config_yaml, load_config
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.events import Event
from aedtk.errors import UserError
from aedtk.scoring.detection import score_events
from aedtk.scoring.evaluation import EventComparison
from aedtk.scoring.tagging import score_tags

EGS = Path(__file__).parents[2] / "egs"
PUBLISHED = "Frame macro F1 (published)"


def save(folder, score):
    folder.mkdir(parents=True)
    (folder / "score.json").write_text(json.dumps(score))


def detector(seconds, found, label="car"):
    """The score of a system that finds the first `found` seconds of one event."""
    return score_events({"x": [Event(0, seconds, label)]}, {"x": [Event(0, found, label)]})


def table(text, title):
    """The first Markdown table after a heading, as {row: {column: cell}}."""
    lines = text.split(title)[1].split("\n\n|")[1].split("\n\n")[0].strip().splitlines()
    header, _, *rows = [[cell.strip() for cell in x.strip("|").split(" | ")] for x in lines]
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def test_folds_pool_their_counts_and_eval_stands_apart(aedtk, tmp_path):
    for fold, score in {"1": detector(1, 1), "2": detector(9, 1), "eval": detector(3, 1)}.items():
        save(tmp_path / "default_chain" / fold, score)
    text = aedtk("results", tmp_path, "--command", "./run.sh --nj 2", "--corpus", "/standin").stdout
    assert text == (tmp_path / "RESULTS.md").read_text()
    assert "./run.sh --nj 2" in text and "/standin" in text
    # 2·2 / (10 + 2), where the mean of the folds would be 0.6
    assert table(text, "folds pooled")["default_chain"]["Segment macro F1"] == "0.333"
    assert table(text, "Segment F1 by class")["car"]["default_chain"] == "0.333"
    assert table(text, "by fold")["default_chain"]["Fold 2"] == "0.200"
    assert table(text, "Fold eval")["default_chain"]["Segment macro F1"] == "0.500"


def test_seeds_variants_and_published_figures(aedtk, tmp_path):
    found = {"linear": (1, 3), "chain": (3, 3), "chain-random1": (1, 1), "chain-random2": (3, 3)}
    for name, by_seed in found.items():
        for seed, seconds in enumerate(by_seed):
            save(tmp_path / f"seed{seed}" / f"my-conf_{name}" / "eval", detector(3, seconds))
    published = tmp_path / "published.tsv"
    published.write_text(
        "system\tfold\tmetric\tvalue\tclass\n"
        "linear\teval\tsegment.macro_f1\t0.625\n"
        "linear\teval\tsegment.macro_f1\t0.7\tcar\n"
        "Winner\teval\tsegment.error_rate\t0.791\n"
    )
    text = aedtk("results", tmp_path, "--published", published).stdout
    heads = table(text, "By head")
    assert list(heads) == ["my-conf_chain", "my-conf_linear"]
    assert heads["my-conf_linear"]["Segment macro F1"] == "0.750 ± 0.354"
    assert [row["Segment macro F1 (published)"] for row in heads.values()] == ["–", "0.625"]
    orders = table(text, "By variant of my-conf_chain")
    assert orders[r"my-conf_chain-random\*"]["Segment macro F1"] == "0.750 ± 0.354"
    assert table(text, "Segment F1 by class")["car"]["my-conf_linear (published)"] == "0.700"
    others = table(text, "not run here")
    assert others == {"Winner, eval": {"Segment error rate (published)": "0.791"}}


def save_run(folder, score, recipe, *changes):
    """A score beside the config that `train` would have stored for a recipe's paper.yaml."""
    save(folder, score)
    head = folder.parent.name.partition("_")[2].partition("-")[0]
    config = load_config(EGS / recipe / "conf/paper.yaml", [f"model.head={head}", *changes])
    (folder / "config.yaml").write_text(config_yaml(Draft(config).plan()))


def street(found, cars=304):
    """The score of a set with TUT 2017's counts, of whose events a system finds some."""
    events = [Event(k, k + 1, "car" if k < cars else "children") for k in range(659)]
    return score_events({"x": events}, {"x": events[:found]}) | {"recordings": 24}


def test_the_chain_papers_tables(aedtk, tmp_path):
    orders = [
        "higher_f1",
        "lower_f1",
        "higher_freq",
        "lower_freq",
        *map("random{}".format, "12345"),
    ]
    for found, name in enumerate(["linear", "gru", *(f"chain-{order}" for order in orders)], 1):
        save_run(tmp_path / f"seed0/paper_{name}/1", street(found), "tut2017")
    text = aedtk("results", tmp_path, "--published", EGS / "tut2017/conf/published.tsv").stdout
    heads = {name: row[PUBLISHED] for name, row in table(text, "By head").items()}
    assert heads == {
        "paper_chain-higher_f1": "0.411",
        "paper_gru": "0.375",
        "paper_linear": "0.358",
    }
    assert not [name for name in table(text, "not run here") if "chain" in name]
    variants = table(text, "By variant of paper_chain")
    assert variants["paper_chain-lower_freq"][PUBLISHED] == "0.368"
    mean = variants[r"paper_chain-\*"]
    assert (mean["Runs"], mean[PUBLISHED]) == ("9", "0.374")
    assert mean["Frame macro F1"][:5] == f"{sum(n / (304 + n) for n in range(3, 12)) / 9:.3f}"
    assert table(text, "Frame F1 by class")["car"]["paper_linear (published)"] == "0.538"


@pytest.mark.parametrize(
    ("cars", "changes", "reason"),
    [(303, [], "counts aren't the public"), (304, ["train.epochs=1"], "for other settings")],
)
def test_published_figures_stand_beside_no_other_data_or_settings(
    aedtk, tmp_path, cars, changes, reason
):
    save_run(tmp_path / "paper_linear/1", street(5, cars), "tut2017", *changes)
    text = aedtk("results", tmp_path, "--published", EGS / "tut2017/conf/published.tsv").stdout
    assert PUBLISHED not in table(text, "By head")["paper_linear"] and reason in text
    assert ("Challenge baseline" in text) == (cars == 304)


def test_a_trained_system_is_known_by_its_settings(aedtk, toy, toy_tagger, tmp_path):
    save(folder := tmp_path / "small_linear/eval", detector(3, 3))
    shutil.copy(toy_tagger / "config.yaml", folder)
    small = (toy.root / "small.yaml").read_text()
    own = small.replace("epochs: 2,", "epochs: 20,").replace("window: 2,", "window: 4,")
    (tmp_path / "own.yaml").write_text(own)
    rows = "system\tfold\tmetric\tvalue\tconfig\nlinear\teval\tframe.macro_f1\t0.9\town.yaml\n"
    (tmp_path / "published.tsv").write_text(rows)
    text = aedtk("results", tmp_path, "--published", tmp_path / "published.tsv").stdout
    assert table(text, "By head")["small_linear"][PUBLISHED] == "0.900"


def test_the_mfom_papers_tables_need_the_verified_download(aedtk, tmp_path):
    values = {"linear": 0.5, "linear-control": 0.1, "linear-mfom": 0.9}
    for (name, value), seed, fold in product(values.items(), "01", "12345"):
        tagging = score_tags({"x": ["c"], "y": []}, {"x": {"c": value}, "y": {"c": 0.5}})
        score = {"tagging": tagging, "recordings": 389 + (fold == "1")}
        save_run(tmp_path / f"seed{seed}/paper_{name}/{fold}", score, "chime_home")
    conf, corpus = shutil.copytree(EGS / "chime_home/conf", tmp_path / "conf"), tmp_path / "corpus"
    archive = Path(shutil.make_archive(corpus / "archives/chime", "zip", conf))
    checksum = hashlib.md5(archive.read_bytes()).hexdigest()
    (conf / "archives.txt").write_text(f"http://127.0.0.1/chime.zip md5:{checksum}")
    command = ["results", tmp_path, "--published", conf / "published.tsv", "--corpus", corpus]
    assert "(published)" not in aedtk(*command).stdout

    aedtk("download", conf / "archives.txt", corpus)  # the archive is there, so nothing is fetched
    text = aedtk(*command).stdout
    rows = table(text, "EER by fold").values()
    assert [row["Fold 3"][:5] for row in rows] == ["0.500", "1.000", "0.000"]
    assert [row["Fold 3 (published)"] for row in rows] == ["0.093", "–", "0.079"]
    tag = table(text, "paper_linear-mfom by tag and fold")["c"]
    assert (tag["Pooled"], tag["Pooled (published)"]) == ("0.000 ± 0.000", "0.152")


def test_systems_are_averaged_over_the_same_classes(aedtk, tmp_path):
    reference = {"x": [Event(0, 1, "a"), Event(1, 2, "b")]}
    for name, extra in {"a_linear": [], "a_chain": [Event(3, 4, "c")]}.items():
        save(tmp_path / name / "eval", score_events(reference, {"x": [Event(0, 1, "a"), *extra]}))
    rows = table(aedtk("results", tmp_path).stdout, "By head").values()
    assert [row["Segment macro F1"] for row in rows] == ["0.500", "0.500"]
    assert len({row["Segment micro F1"] for row in rows}) == 2


def clips(found, fold="", length=0.1, **options):
    """The whole score of a system that finds the one event in so many of 20 clips."""
    reference = {f"{fold}/{k}": [Event(1, 1 + length, "a")] for k in range(20)}
    return EventComparison(reference, dict(list(reference.items())[:found]), **options).score()


def test_events_lead_with_intervals_and_a_paired_test(aedtk, tmp_path):
    for (name, found), fold in product({"a_chain": 18, "a_linear": 10}.items(), "12"):
        save(tmp_path / name / fold, clips(found, fold, length=0.1 + 0.01 * (fold == "2")))
    text = aedtk("results", tmp_path).stdout
    row = table(text, "By head")["a_linear"]
    assert list(row.items())[2:4] == [("Collar", "±20–22 ms"), ("Event macro F1", "0.667")]
    assert row["Clip sets right"] == "0.500"
    low, high = map(float, table(text, "95% intervals")["a_linear"]["Event micro F1"].split(" to "))
    assert (low, high) == pytest.approx((0.52, 0.79), abs=0.03)  # 2r / (1 + r), r = 0.5 ± 0.15
    test = table(text, "Paired tests against a_linear")["a_chain"]
    assert test["Difference"] == "+0.281" and float(test["p"]) < 0.01
    assert "Paired tests against a_chain" in aedtk("results", tmp_path, "--against=a_chain").stdout


@pytest.mark.parametrize("other", [{"length": 0.5}, {"collar": 0.021}, {"onsets": True}])
def test_unlike_collars_are_not_pooled(aedtk, tmp_path, other):
    save(tmp_path / "a_linear/1", clips(9, "1"))
    save(tmp_path / "a_linear/2", clips(9, "2", **other))
    text = aedtk("results", tmp_path).stdout
    row = table(text, "By head")["a_linear"]
    assert "unlike collars" in text and "Event macro F1" not in row and "Segment macro F1" in row
    assert ("DCASE event macro F1" in row) == ("length" in other)
    assert "Event macro F1" not in table(text, "95% intervals")["a_linear"]


def test_a_score_from_before_collars_and_intervals_stands_beside_a_new_one(aedtk, tmp_path):
    new = clips(10)
    save(tmp_path / "a_chain/eval", new)
    save(tmp_path / "a_linear/eval", {key: new[key] for key in ("segment", "frame")})
    text = aedtk("results", tmp_path).stdout
    assert [row["Event macro F1"] for row in table(text, "By head").values()] == ["0.667", "–"]
    assert list(table(text, "95% intervals")) == ["a_chain"]


def test_named_folds_stand_side_by_side(aedtk, tmp_path):
    for fold, found in {"eval": 3, "few": 1}.items():
        save(tmp_path / "a_linear" / fold, detector(3, found))
    row = table(aedtk("results", tmp_path).stdout, "side by side")["a_linear"]
    assert row == {"Fold eval": "1.000", "Fold few": "0.500"}


@pytest.mark.parametrize("change", ["audio", "labels", "folder"])
def test_scores_of_an_earlier_corpus_are_left_out(aedtk, tmp_path, change):
    data, exp = tmp_path / "data", tmp_path / "exp"

    def run(system, folds, file="x.wav", sound=b"one", end=2):
        (tmp_path / file).write_bytes(sound)
        content = {"x": tmp_path / file}, {"x": 3}, ["car"], {"x": [Event(0, end, "car")]}
        write_datadir(DataDir(data / "all", *content))
        for fold in folds:
            write_datadir(DataDir(test := data / fold / "test", *content))
            aedtk("score", test, test, "--output", exp / system / fold / "score.json")
        return aedtk("results", exp, "--data", data).stdout

    assert "Left out" not in run("a_linear", "12")
    if change == "folder":
        text = run("a_chain", "1", file="y.wav", sound=b"two")
    else:
        text = run("a_chain", "12", **({"sound": b"two"} if change == "audio" else {"end": 1}))
    assert re.search("Left out.*: a_linear/1, a_linear/2", text)
    assert list(table(text, "By head")) == ["a_chain"]


def test_a_run_with_other_settings_stays_out_of_the_pool(aedtk, toy, tmp_path):
    runs = {
        "1": ("few", "train.learning_rate=0.01"),
        "2": ("few", "train.seed=2"),
        "3": ("valid_tagged", "train.seed=3"),  # other data, so other derived settings
        "eval": ("few", "train.epochs=1"),
    }
    for fold, (data, setting) in runs.items():
        save(folder := tmp_path / "a_linear" / fold, detector(3, 3))
        toy.train(folder, setting, train=data, valid="test")
    text = aedtk("results", tmp_path).stdout
    assert re.search(r"Left out, as trained with other settings.*: a_linear/1\.", text)
    assert table(text, "folds pooled")["a_linear"]["Folds"] == "2 3"
    assert "a_linear" in table(text, "Fold eval")


def test_a_seed_that_lacks_a_fold_stays_out_of_the_pool(aedtk, tmp_path):
    for place in ("seed0/a_linear/1", "seed0/a_linear/2"):
        save(tmp_path / place, detector(3, 3))
    save(tmp_path / "seed1/a_linear/1", detector(3, 1))
    row = table(aedtk("results", tmp_path).stdout, "By head")["a_linear"]
    assert (row["Folds"], row["Runs"], row["Segment macro F1"]) == ("1 2", "1", "1.000")


def test_tagging_folds_are_averaged(aedtk, tmp_path):
    for fold, value in {"1": 0.9, "2": 0.5}.items():
        tagging = score_tags({"x": ["a"], "y": []}, {"x": {"a": value}, "y": {"a": 0.5}})
        save(tmp_path / "default_linear" / fold, {"tagging": tagging})
    text = aedtk("results", tmp_path).stdout
    expected = {"Fold 1": "0.000", "Fold 2": "0.500", "Pooled": "0.250"}
    assert table(text, "EER by fold")["default_linear"] == expected
    assert table(text, "by tag and fold")["a"] == expected


def test_runs_scored_against_other_labels_are_flagged(aedtk, tmp_path):
    save(tmp_path / "a_linear/1", detector(3, 1))
    save(tmp_path / "a_chain/1", detector(3, 2))
    assert "not all scored" not in aedtk("results", tmp_path).stdout
    save(tmp_path / "old_chain/1", detector(5, 2))
    assert "not all scored" in aedtk("results", tmp_path).stdout


def test_labels_stay_text(aedtk, tmp_path):
    save(tmp_path / "a_linear/eval", detector(1, 1, "<b>|*x*"))
    assert list(table(aedtk("results", tmp_path).stdout, "F1 by class")) == [r"\<b\>\|\*x\*"]


def test_missing_and_damaged_scores_are_named(aedtk, tmp_path):
    with pytest.raises(UserError, match="has no SYSTEM/FOLD"):
        aedtk("results", tmp_path)
    save(tmp_path / "a_linear/1", {"segment": {}})
    with pytest.raises(UserError, match=r"score\.json is damaged"):
        aedtk("results", tmp_path)
