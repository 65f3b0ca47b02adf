"""A plan in the making."""

from typing import Any

from aedtk.config.loading import Config, validate
from aedtk.config.schema import DEFAULTS, DERIVED, Plan


class Draft:
    """The first value that a key gets is final, and the user's come first."""

    def __init__(self, config: Config) -> None:
        self.values = dict(config)
        self.reasons = {key: "Set in the config" for key in DERIVED if key in config}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __getitem__(self, key: str) -> Any:
        return self.values.get(key, DEFAULTS[key])

    def get(self, key: str, otherwise: Any) -> Any:
        return self.values.get(key, otherwise)

    def choose(self, key: str, value: Any, reason: str) -> Any:
        """Give a key this value unless it has one. Returns the value that holds."""
        if key not in self.values:
            self.values[key], self.reasons[key] = value, reason
        return self.values[key]

    def copy(self) -> "Draft":
        other = Draft(self.values)
        other.reasons = dict(self.reasons)
        return other

    def plan(self) -> Plan:
        sections: dict[str, Any] = {"reasons": self.reasons}
        for name, value in self.values.items():
            section, key = name.split(".")
            sections.setdefault(section, {})[key] = value
        return validate(sections, "The config, with what was derived from the data")
