"""The front end that a config names."""

from importlib.util import find_spec

from aedtk.config import plugins
from aedtk.config.schema import Features
from aedtk.errors import UserError
from aedtk.features.frontend import FrontEnd, Weights
from aedtk.features.logmel import LogMel
from aedtk.features.torchaudio_import import import_torchaudio


def build_front_end(settings: Features, stored: Weights | None = None) -> FrontEnd:
    """`stored` is a model file's copy of the encoder that `settings.pretrained` names."""
    if settings.is_log_mel:
        return LogMel(settings)
    if settings.pretrained is None:
        name, options = settings.front_end, settings.front_end_options
        return plugins.build("features.front_end", name, FrontEnd, settings, options=options).eval()
    try:
        return _open_pretrained(settings, stored)
    except (UserError, MemoryError, OSError):
        raise
    except Exception as error:  # those of transformers, safetensors and onnxruntime share no base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"features.pretrained: {settings.pretrained} is damaged, or doesn't map a waveform to "
            f"embeddings ({reason}). Download or save it again, or name another model."
        ) from None


def _open_pretrained(settings: Features, stored: Weights | None) -> FrontEnd:
    extra, library = ("onnx", "onnxruntime") if settings.is_onnx else ("pretrained", "transformers")
    if not find_spec(library):
        raise UserError(
            f"{settings.pretrained} needs the {extra} extra: pip install 'aedtk[{extra}]'"
        )
    if settings.is_onnx:
        from aedtk.features.onnx_encoder import OnnxEncoder

        return OnnxEncoder(settings, stored)
    import_torchaudio()  # before transformers does, in a way that works beside any torch
    from aedtk.features.pretrained import open_pretrained

    return open_pretrained(settings, stored)
