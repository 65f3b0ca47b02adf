from pathlib import Path

import pytest

from aedtk.config.draft import Draft
from aedtk.config.loading import config_yaml, load_config
from aedtk.errors import UserError

EGS = Path(__file__).parents[2] / "egs"
CLEAN = "train:\n  epochs: 7\n  learning_rate: 0.001\n  bfloat16: false\nchain:\n  order: [é, b]\n"


@pytest.fixture
def load(tmp_path):
    def load_text(text, *overrides, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "my.yaml", overrides)

    return load_text


@pytest.mark.parametrize("path", sorted(EGS.glob("*/conf/*.yaml")), ids=lambda p: p.parts[-3])
def test_every_shipped_config_loads_and_is_written_back_the_same(load, path):
    plan = Draft(load_config(path)).plan()
    assert Draft(load(config_yaml(plan))).plan().model_dump() == plan.model_dump()


@pytest.mark.parametrize("text", ["", "# nothing\n", "train:\n  # epochs: 3\n", "---\n"])
def test_nothing_set_means_the_defaults(load, text):
    assert load(text) == {}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", " \r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("0.001", "1e-3").replace("false", "No").replace("7", "'7'"), "utf-8"),
        (CLEAN.replace(" [é, b]", "\n  - é\n  - b"), "utf-8"),
    ],
)
def test_ordinary_variants_read_the_same(load, text, encoding):
    assert load(text, encoding=encoding) == load(CLEAN)


def test_class_names_stay_text(load):
    config = load("chain:\n  order: [no, 007, 1e3, NA, 'null']\n")
    assert config["chain.order"] == ["no", "007", "1e3", "NA", "null"]
    assert config.items() <= load(config_yaml(Draft(config).plan())).items()


def test_overrides_win_in_order_and_leave_the_other_keys(load):
    config = load(CLEAN, "train.epochs=8", "train.epochs=9", "chain.order=[b, é]")
    assert (config["train.epochs"], config["train.learning_rate"]) == (9, 0.001)
    assert config["chain.order"] == ["b", "é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train:\n  epoch: 3", "train.epoch: unknown key (did you mean train.epochs?)"),
        ("model:\n  order: random", "did you mean chain.order?"),
        ("train:\nseed: 3", "did you mean train.seed?"),
        ("Trian:\n  epochs: 3", "did you mean train?"),
        ("train:\n  epochs: 3\n  epochs: 4", "line 3: 'epochs' is set twice"),
        ("train:\n\tepochs: 3", "not tabs"),
        ("train:\n  epochs:\xa03\n  seed: 1", "no-break spaces"),
        ("train:\n  epochs:", "train.epochs: has no value"),
        ("train:\n  epochs:3", "train: expected indented"),
        ("train:\n  epochs: 0", "train.epochs: '0' should be"),
        ("train:\n  learning_rate: 0,001", "train.learning_rate: '0,001' should be"),
        ("train:\n  learning_rate: nan", "train.learning_rate"),
        ("model:\n  head: LINEAR", "'LINEAR' should be 'linear'"),
        ("features: {sample_rate: 22050, hop: 0.01}", "220.5 samples"),
        ("features: {sample_rate: 8000, n_fft: 512, window: 20}", "in seconds"),
        ("model: {channels: [8], band_pool: [2, 2]}", "one value a block"),
        ("- train", "expected sections"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, text, message):
    with pytest.raises(UserError, match=r"my\.yaml") as error:
        load(text)
    assert message in str(error.value)


def test_other_encodings_and_malformed_overrides_are_explained(load):
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load(CLEAN, encoding="cp1252")
    for override in ("epochs=3", "train.epochs"):
        with pytest.raises(UserError, match=r"section\.key=value"):
            load_config(None, [override])
