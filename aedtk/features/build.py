"""The front end that a config names."""

from aedtk.config.schema import Features
from aedtk.features.frontend import Checkpoint, FrontEnd
from aedtk.features.hub import open_pretrained, restore
from aedtk.features.logmel import LogMel


def build_front_end(settings: Features, stored: Checkpoint | None = None) -> FrontEnd:
    """`stored` is a model file's copy of the encoder that `settings.pretrained` names."""
    if settings.pretrained is None:
        return LogMel(settings)
    front_end = restore(stored) if stored else open_pretrained(settings.pretrained)
    front_end.settings = settings
    return front_end
