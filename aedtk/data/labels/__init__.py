"""Label files as people have them: tables, Audacity tracks, Raven selections and tag lists."""

from aedtk.data.labels.names import match_names
from aedtk.data.labels.options import LabelOptions
from aedtk.data.labels.read import read_labels
from aedtk.data.labels.types import Labels

__all__ = ["LabelOptions", "Labels", "match_names", "read_labels"]
