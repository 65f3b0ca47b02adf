import json

import pytest

from aedtk.data.events import Event
from aedtk.errors import UserError
from aedtk.scoring.detection import score_events
from aedtk.scoring.tagging import score_tags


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
