"""Finding a user's own encoder, head or front end, by entry point or as `package.module:Class`.

Model and feature files hold such names too, and must not be able to run code. So `find` imports
only entry points and the modules in AEDTK_PLUGINS. Any other module has to be imported already.
"""

import os
import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, TypeVar

from pydantic import ValidationError, validate_call

from aedtk.errors import UserError, some

T = TypeVar("T")

VARIABLE = "AEDTK_PLUGINS"
# Each key that can name a plug-in, with its group of entry points and its built-in values.
KEYS = {
    "features.front_end": ("aedtk.front_ends", ["log_mel"]),
    "model.encoder": ("aedtk.encoders", ["crnn"]),
    "model.head": ("aedtk.heads", ["linear", "gru", "chain"]),
}


def named_modules(config: Mapping[str, Any]) -> dict[str, str]:
    """The module of each plug-in that a config names, by its key."""
    return {
        key: _target(key, config[key]).partition(":")[0]
        for key, (_, built_in) in KEYS.items()
        if key in config and config[key] not in built_in
    }


def import_named(config: Mapping[str, Any]) -> None:
    """Import what the user's own config names, so that `find` finds it."""
    for key, module in named_modules(config).items():
        _import(key, module)


def find(key: str, name: str, base: type[T]) -> type[T]:
    """The subclass of `base` that `name` stands for."""
    target = _target(key, name)
    module, _, attribute = target.partition(":")
    installed = [point.value for point in entry_points(group=KEYS[key][0])]
    if target in installed or module in os.environ.get(VARIABLE, "").replace(",", " ").split():
        _import(key, module)
    if module not in sys.modules:
        raise UserError(
            f"{key} is {name}, and aedtk imports no code that only a file names. "
            f"If you trust that module, set {VARIABLE}={module}, or in Python import it first."
        )
    found = vars(sys.modules[module]).get(attribute)  # getattr could set off a lazy import
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(
            f"{key}: {module} has no subclass of aedtk.{base.__name__} named {attribute}. "
            "Check the name; docs/extending.md has an example."
        )
    return found


def build(key: str, name: str, base: type[T], *arguments: object, options: dict[str, Any]) -> T:
    """An instance of a plug-in. Its options are converted to the types that it declares."""
    cls = find(key, name, base)
    instance = cls.__new__(cls)
    initialise = validate_call(config={"arbitrary_types_allowed": True})(cls.__init__)
    try:
        initialise(instance, *arguments, **options)
    except ValidationError as error:
        problems = some(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise UserError(f"{key}_options don't suit {name} ({problems}). Correct them.") from None
    return instance


def _target(key: str, name: str) -> str:
    """A name as `module:Class`."""
    group, built_in = KEYS[key]
    module, _, attribute = name.partition(":")
    if all(part.isidentifier() for part in [*module.split("."), attribute]):
        return name
    points = entry_points(group=group)
    if name not in points.names:
        raise UserError(
            f"{key}: '{name}' should be {some(map(repr, [*built_in, *sorted(points.names)]))} or "
            "package.module:Class. Upgrade aedtk or install the plug-in if it should be known."
        )
    return points[name].value


def _import(key: str, module: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        raise UserError(
            f"{key}: {module} can't be imported ({error}). "
            "Install it, or add its folder to PYTHONPATH."
        ) from None
