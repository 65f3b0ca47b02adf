"""Sound event detection and audio tagging.

>>> import aedtk
>>> events = aedtk.load_model("model.safetensors").detect("street.wav")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from aedtk.data.events import Event
from aedtk.errors import UserError

if TYPE_CHECKING:
    from aedtk.detection.detector import Detector, load_model
    from aedtk.detection.live import Listener
    from aedtk.features.frontend import FrontEnd
    from aedtk.models.encoders.encoder import Encoder, ParameterGroups
    from aedtk.models.heads.head import Head

__all__ = [
    "Detector",
    "Encoder",
    "Event",
    "FrontEnd",
    "Head",
    "Listener",
    "ParameterGroups",
    "UserError",
    "load_model",
]
__version__ = "0.2.0"
_NEED_TORCH = {
    "Detector": "aedtk.detection.detector",
    "load_model": "aedtk.detection.detector",
    "Listener": "aedtk.detection.live",
    "FrontEnd": "aedtk.features.frontend",
    "Encoder": "aedtk.models.encoders.encoder",
    "ParameterGroups": "aedtk.models.encoders.encoder",
    "Head": "aedtk.models.heads.head",
}


def __getattr__(name: str) -> object:
    """Import torch only when something that needs it is used."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module 'aedtk' has no attribute {name!r}")
    return getattr(import_module(_NEED_TORCH[name]), name)
