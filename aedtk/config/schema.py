"""Every setting, with its default. The defaults are the fast, accurate system.

`auto` values are derived from the training data; see `aedtk.training.derive`.
"""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

Auto = Literal["auto"]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Optimizer = Literal["muon", "adamw", "adam", "sgd"]
Order = Literal["higher_f1", "lower_f1", "higher_freq", "lower_freq", "random"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Features(Section):
    """The front end: log-mel bands, or a pretrained encoder's embeddings."""

    pretrained: str | None = None
    sample_rate: Annotated[int, Field(ge=1000, le=768_000)] = 44100
    window: Positive = 0.04
    hop: Positive = 0.02
    n_fft: Annotated[int, Field(ge=16, le=65536)] = 2048
    bands: Annotated[int, Field(ge=1, le=1024)] = 64

    @model_validator(mode="after")
    def _fits_the_sample_rate(self) -> Self:
        hop = self.hop * self.sample_rate
        if not math.isclose(hop, round(hop)):
            raise ValueError(f"hop is {hop:g} samples; make it a whole number, or times drift")
        if not 1 <= round(self.window * self.sample_rate) <= self.n_fft or hop > self.n_fft:
            raise ValueError("window and hop are in seconds, and must fit in n_fft samples")
        return self


class Model(Section):
    task: Auto | Literal["detection", "tagging"] = "auto"
    encoder: Literal["crnn"] = "crnn"
    head: Literal["linear", "gru", "chain"] = "chain"
    window: Auto | Positive = "auto"
    bands: Auto | PositiveInt = "auto"
    background: Share = 0.6
    input_norm: bool = False
    channels: list[PositiveInt] = [16, 32, 64, 64]
    time_pool: Auto | list[PositiveInt] = "auto"
    band_pool: list[PositiveInt] = [2, 2, 2, 2]
    activation: Literal["relu", "elu"] = "relu"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    gru_units: Auto | PositiveInt = "auto"
    bidirectional: bool = True
    pooling: Literal["mean_max", "last"] = "mean_max"

    @model_validator(mode="after")
    def _one_value_a_block(self) -> Self:
        for pool in (self.time_pool, self.band_pool):
            if self.channels and pool != "auto" and len(pool) != len(self.channels):
                raise ValueError("channels, time_pool and band_pool need one value a block each")
        return self


class Chain(Section):
    order: Order | list[str] = "higher_freq"
    order_seed: NonNegativeInt = 0
    units: PositiveInt = 32
    shortcut: bool = True
    feedback: Literal["probability", "decision"] = "probability"
    teacher_forcing: Share = 0.5


class Train(Section):
    seed: NonNegativeInt = 0
    epochs: Auto | PositiveInt = "auto"
    batch_size: Auto | PositiveInt = "auto"
    crops: Literal["random", "fixed"] = "random"
    balance: Share = 0.5
    prior_bias: bool = True
    optimizer: Optimizer = "muon"
    learning_rate: Positive = 0.003
    weight_decay: NonNegative = 0.3
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    keep: Literal["average", "last", "best"] = "average"
    loss: Literal["bce", "mfom"] = "bce"
    bfloat16: bool = True


class Finetune(Section):
    """Replaces the same keys of `train` under `aedtk train --finetune`."""

    epochs: Auto | PositiveInt = 10
    optimizer: Optimizer = "muon"
    learning_rate: Positive = 0.0005


class Mfom(Section):
    alpha: Positive | dict[str, Positive] = 3.0
    beta: float = 0.0
    repeats: PositiveInt = 1
    through_labels: bool = True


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


class Decode(Section):
    window: Auto | Positive = "auto"
    tuning: Literal["robust", "frame_f1"] = "robust"
    clip_score: Literal["max", "mean"] = "max"
    bfloat16: bool = False


class Config(Section):
    features: Features = Field(default_factory=Features)
    model: Model = Field(default_factory=Model)
    chain: Chain = Field(default_factory=Chain)
    train: Train = Field(default_factory=Train)
    finetune: Finetune = Field(default_factory=Finetune)
    mfom: Mfom = Field(default_factory=Mfom)
    mixed: Mixed = Field(default_factory=Mixed)
    augment: Augment = Field(default_factory=Augment)
    decode: Decode = Field(default_factory=Decode)
