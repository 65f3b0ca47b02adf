"""Every setting, and the plan: all of them resolved.

The keys in `DERIVED` are `auto` unless the user sets them, and `aedtk.training.planning` derives
them from the data. Their values here serve where no rule applies, and for a stored model that
lacks the key.
"""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Optimizer = Literal["muon", "adamw", "adam", "sgd", "nesterov"]
Order = Literal["higher_f1", "lower_f1", "higher_freq", "lower_freq", "random"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Features(Section):
    """The front end: log-mel bands, a pretrained encoder's embeddings, or a plug-in's frames."""

    front_end: str = "log_mel"
    front_end_options: dict[str, Any] = {}
    pretrained: str | None = None
    layers: PositiveInt | None = None
    tuned_layers: NonNegativeInt = 0
    output: str | None = None
    sample_rate: Annotated[int, Field(ge=10, le=768_000)] = 44100
    window: Positive = 0.04
    hop: Positive = 0.02
    n_fft: Annotated[int, Field(ge=16, le=65536)] = 2048
    bands: Annotated[int, Field(ge=1, le=1024)] = 64
    low: NonNegative = 0.0
    high: Positive | None = None
    floor: Annotated[float, Field(ge=1e-30)] = 1e-10

    @property
    def is_log_mel(self) -> bool:
        return self.front_end == "log_mel" and self.pretrained is None

    @property
    def is_onnx(self) -> bool:
        return str(self.pretrained).lower().endswith(".onnx")

    @model_validator(mode="after")
    def _names_one_front_end(self) -> Self:
        if self.pretrained and self.front_end != "log_mel":
            raise ValueError("front_end and pretrained each name a front end; keep one")
        if (self.layers or self.tuned_layers) and (not self.pretrained or self.is_onnx):
            raise ValueError("layers and tuned_layers need a transformers model as pretrained")
        return self

    @model_validator(mode="after")
    def _fits_the_sample_rate(self) -> Self:
        hop, given = self.hop * self.sample_rate, self.model_fields_set
        if "sample_rate" not in given:  # it will be derived to suit the other keys
            return self
        if "hop" in given and not math.isclose(hop, round(hop)):
            raise ValueError(f"hop is {hop:g} samples; make it a whole number, or times drift")
        if not self.low < (self.high or self.sample_rate / 2) <= self.sample_rate / 2:
            raise ValueError("low and high are in Hz, and must rise to half the rate at most")
        lengths = [getattr(self, key) * self.sample_rate for key in given & {"window", "hop"}]
        fit = all(1 <= round(length) <= self.n_fft for length in lengths)
        if self.is_log_mel and "n_fft" in given and not fit:
            raise ValueError("window and hop are in seconds, and must fit in n_fft samples")
        return self


class Architecture(Section):
    task: Literal["detection", "tagging"] = "detection"
    encoder: str = "crnn"
    encoder_options: dict[str, Any] = {}
    head: str = "linear"
    head_options: dict[str, Any] = {}
    edges: bool = False
    window: Positive = 4.0
    bands: PositiveInt = 64
    relative_level: bool = False
    background: Share = 0.3
    input_norm: bool = False
    channels: list[PositiveInt] = [16, 32, 64, 64]
    time_pool: list[PositiveInt] = [2, 2, 1, 1]
    band_pool: list[PositiveInt] = [2, 2, 2, 2]
    activation: Literal["relu", "elu"] = "relu"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    gru_units: PositiveInt = 64
    bidirectional: bool = True
    pooling: Literal["mean_max", "last"] = "mean_max"

    @property
    def uses_chain_section(self) -> bool:
        return self.head in ("gru", "chain")

    @model_validator(mode="after")
    def _one_value_a_block(self) -> Self:
        for key in self.model_fields_set & {"time_pool", "band_pool"}:
            if self.channels and len(getattr(self, key)) != len(self.channels):
                raise ValueError("channels, time_pool and band_pool need one value a block each")
        return self


class Chain(Section):
    order: Order | list[str] = "higher_freq"
    order_seed: NonNegativeInt = 0
    units: NonNegativeInt = 0
    shortcut: bool = True
    feedback: Literal["beam", "probability", "decision"] = "beam"
    beam: Annotated[int, Field(ge=1, le=256)] = 8
    teacher_forcing: Share = 1.0


class Train(Section):
    seed: NonNegativeInt = 0
    epochs: Positive = 100.0
    patience: NonNegativeInt = 0
    batch_size: PositiveInt = 32
    bag: PositiveInt = 1
    crops: Literal["random", "fixed"] = "random"
    balance: Share = 0.5
    prior_bias: bool = True
    optimizer: Optimizer = "muon"
    learning_rate: Positive = 0.005
    pretrained_rate: Positive = 0.03
    weight_decay: NonNegative = 0.3
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    keep: Literal["average", "last", "best"] = "average"
    loss: Literal["bce", "mfom", "mfom_f1", "mfom_eer"] = "bce"
    bfloat16: bool = True
    tensorboard: bool = False


class Finetune(Section):
    """Replaces the same keys of `train` under `aedtk train --finetune`."""

    epochs: Literal["auto"] | Positive = 10.0
    optimizer: Optimizer = "muon"
    learning_rate: Positive = 0.0005


class Mfom(Section):
    alpha: Positive | dict[str, Positive] = 3.0
    beta: float = 0.0
    repeats: PositiveInt = 1
    through_labels: bool = True
    balance: NonNegative = 1.0


class Mixed(Section):
    """Training on strong, weak (tagged) and unlabelled sets together."""

    strong_share: Positive = 1.0
    weak_share: Positive = 1.0
    unlabelled_share: Positive = 1.0
    weak_weight: NonNegative = 0.2
    consistency: NonNegative = 2.0


class Augment(Section):
    stretch: Annotated[float, Field(ge=0, le=1)] = 0.3
    band_shift: NonNegative = 1.5
    contrast: Share = 0.3
    gain_db: NonNegative = 6.0
    filter_db: NonNegative = 5.0
    mix: Share = 0.5
    dropouts: Share = 0.0


class Decode(Section):
    window: Positive = 32.0
    tuning: Literal["events", "robust", "frame_f1"] = "events"
    rivals: bool = True
    clip_score: Literal["max", "mean"] = "max"
    bfloat16: bool = False


class Plan(Section):
    """What a system is trained with. `reasons` says why each derived key has its value."""

    features: Features = Field(default_factory=Features)
    model: Architecture = Field(default_factory=Architecture)
    chain: Chain = Field(default_factory=Chain)
    train: Train = Field(default_factory=Train)
    finetune: Finetune = Field(default_factory=Finetune)
    mfom: Mfom = Field(default_factory=Mfom)
    mixed: Mixed = Field(default_factory=Mixed)
    augment: Augment = Field(default_factory=Augment)
    decode: Decode = Field(default_factory=Decode)
    reasons: dict[str, str] = Field(default_factory=dict, exclude=True)


DEFAULTS = {
    f"{name}.{key}": value
    for name, section in Plan().model_dump().items()
    for key, value in section.items()
}
_DERIVED_BY_SECTION = {
    "features": "sample_rate window hop n_fft bands low high floor",
    "model": "task head edges window bands relative_level background time_pool band_pool gru_units",
    "train": "epochs patience batch_size bag",
    "augment": "stretch band_shift dropouts",
    "decode": "window",
}
DERIVED = [f"{name}.{key}" for name, keys in _DERIVED_BY_SECTION.items() for key in keys.split()]
