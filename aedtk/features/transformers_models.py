"""Building an audio encoder of `transformers` from weights that have been read already.

The library is given no path, so it can load neither pickles nor a repository's code.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.models.auto.feature_extraction_auto import FEATURE_EXTRACTOR_MAPPING_NAMES

from aedtk.errors import UserError, some

# The first serves only pre-training, and the others are Whisper's last norm, which we leave out.
UNUSED = {"masked_spec_embed", "layer_norm.weight", "layer_norm.bias"}


def build_config(name: str, settings: dict[str, Any]) -> Any:
    """Only the architecture's own keys count: the general ones can name code to download."""
    kind = str(settings.get("model_type"))
    cls: Any = None
    if kind in transformers.CONFIG_MAPPING:
        cls = transformers.CONFIG_MAPPING[kind]
    if cls is None or cls not in transformers.FEATURE_EXTRACTOR_MAPPING or cls.sub_configs:
        raise UserError(
            f"features.pretrained: {name} has model_type {kind}, which transformers "
            f"{transformers.__version__} doesn't have as a plain audio encoder. Name another "
            "model, export this one to ONNX, or wrap it as a plug-in."
        )
    own = cls().to_dict().keys() - transformers.PreTrainedConfig().to_dict().keys()
    return cls(**{key: settings[key] for key in own & settings.keys()})


def build_extractor(config: Any, settings: dict[str, Any]) -> Any:
    cls: Any = transformers.FEATURE_EXTRACTOR_MAPPING[type(config)]
    if (
        named := settings.get("feature_extractor_type")
    ) in FEATURE_EXTRACTOR_MAPPING_NAMES.values():
        cls = getattr(transformers, str(named))
    own = inspect.signature(cls.__init__).parameters.keys()
    return cls(**{key: settings[key] for key in own & settings.keys()})


def depth_key(config: Any) -> str:
    """The name of the setting that counts the encoder's layers."""
    keys = ("encoder_layers", "encoder_num_hidden_layers")
    return next((key for key in keys if hasattr(config, key)), "num_hidden_layers")


def encoder_class(config: Any) -> tuple[Any, str]:
    """The class, and the prefix of its tensors in a checkpoint that holds more."""
    cls: Any = transformers.MODEL_MAPPING[type(config)]
    if not getattr(config, "is_encoder_decoder", False):
        return cls, f"{cls.base_model_prefix}."
    with torch.device("meta"):
        return type(cls(config).get_encoder()), "encoder."


def build_encoder(config: Any, tensors: dict[str, Tensor]) -> Any:
    """The tensors have the names that they have on the hub, which every version converts."""
    with _quietly():
        encoder, report = encoder_class(config)[0].from_pretrained(
            None,
            config=config,
            state_dict=dict(tensors),
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # so that they are reported below
        )
    wrong = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])} - UNUSED
    if wrong:
        raise ValueError(f"missing or misshapen: {some(sorted(wrong), 2)}")
    return encoder.requires_grad_(False)


@contextmanager
def _quietly() -> Iterator[None]:
    logging = transformers.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
