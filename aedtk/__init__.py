"""Sound event detection and audio tagging.

>>> import aedtk
>>> events = aedtk.load_model("model.safetensors").detect("street.wav")
"""

from typing import TYPE_CHECKING

from aedtk.data.events import Event
from aedtk.errors import UserError

if TYPE_CHECKING:
    from aedtk.detection.detector import Detector, load_model
    from aedtk.detection.live import Listener

__all__ = ["Detector", "Event", "Listener", "UserError", "load_model"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Import the detector, and with it torch, only when it is used."""
    if name not in __all__:
        raise AttributeError(f"module 'aedtk' has no attribute {name!r}")
    from aedtk.detection import detector, live

    return getattr(live if name == "Listener" else detector, name)
