"""Reading a YAML config and `--set` overrides into the schema."""

import difflib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from aedtk.config import plugins
from aedtk.config.schema import DEFAULTS, DERIVED, Plan
from aedtk.errors import UserError

# What the user has set, by `section.key`. All other keys take their default, or are derived.
Config = Mapping[str, Any]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for the schema to convert, so a class named `no` stays `no`."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.value in ("", "~", "null") and not node.style else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                problem = f"'{key.value}' is set twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.append(key.value)
        return super().construct_mapping(node, deep)


def load_config(path: Path | None = None, overrides: Sequence[str] = ()) -> Config:
    """The keys that a YAML file sets, and then `section.key=value` overrides."""
    settings = (_parse(path.read_bytes(), str(path)) if path else None) or {}
    if not isinstance(settings, dict):
        raise UserError(f"{path}: expected sections such as 'train:', each with indented keys.")
    settings = {name: section or {} for name, section in settings.items()}
    for override in overrides:
        name, equals, value = override.partition("=")
        section, dot, key = name.strip().partition(".")
        if not (equals and dot):
            raise UserError(f"--set {override}: write it as section.key=value, e.g. train.epochs=5")
        if isinstance(settings.setdefault(section, {}), dict):
            settings[section][key] = _parse(value, f"--set {override}")
    for section, _, key in (name.partition(".") for name in DERIVED):
        if isinstance(settings.get(section), dict) and settings[section].get(key) == "auto":
            del settings[section][key]
    source = " or ".join([str(path)] * bool(path) + ["--set"] * bool(overrides))
    plan = validate(settings, source)
    checked = plan.model_dump(exclude_unset=True)
    config = {f"{name}.{k}": value for name, keys in checked.items() for k, value in keys.items()}
    if plan.features.is_onnx and not {"features.sample_rate", "features.hop"} <= config.keys():
        raise UserError(
            f"{source}: an ONNX file doesn't say what audio it expects. Set features.sample_rate "
            "to its rate, and features.hop to the seconds between its embeddings."
        )
    try:
        plugins.named_modules(config)  # a mistyped name shows here, before any work
    except UserError as error:
        raise UserError(f"{source}: {error}") from None
    return config


def for_finetuning(config: Config) -> Config:
    """The config with its finetune section in place of the same keys of `train`."""
    changed = dict(config)
    for key in Plan().finetune.model_dump():
        changed[f"train.{key}"] = config.get(f"finetune.{key}", DEFAULTS[f"finetune.{key}"])
    return {key: value for key, value in changed.items() if value != "auto"}


def validate(sections: dict[str, Any], source: str) -> Plan:
    try:
        return Plan.model_validate(sections)
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(error)}") from None


def config_yaml(plan: Plan) -> str:
    """Every key, as `load_config` reads it."""
    return yaml.safe_dump(plan.model_dump(), sort_keys=False, allow_unicode=True)


def plan_yaml(plan: Plan) -> str:
    """The derived keys, each under its reason. `load_config` reads this too."""
    lines = []
    for name, section in plan.model_dump().items():
        if keys := [key for key in section if f"{name}.{key}" in plan.reasons]:
            lines.append(f"{name}:")
        for key in keys:
            reason = " ".join(plan.reasons[f"{name}.{key}"].split())
            value = json.dumps(section[key], ensure_ascii=False)
            lines += [f"  # {reason}", f"  {key}: {value}"]
    return "\n".join(lines) + "\n"


def _parse(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(
            f"{source}{line}: {error.problem}. Write 'key: value' lines, indented with plain "
            "spaces, not tabs or no-break spaces."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


def _explain(error: ValidationError) -> str:
    """One clause a key: a union fails once for each of its alternatives."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"][:2]))
        if problem["type"] == "extra_forbidden":
            text = f"unknown key{_suggestion(key)}"
        elif problem["type"] == "model_type":
            text = "expected indented 'key: value' lines under it"
        elif problem["input"] is None:
            text = "has no value; give it one, or remove it for the default"
        elif problem["type"] == "value_error":
            text = problem["msg"].removeprefix("Value error, ")
        else:
            text = problem["msg"].replace("Input", repr(problem["input"]), 1)
        problems.setdefault(key, []).append(text)
    return "; ".join(
        f"{key}: {', or '.join(dict.fromkeys(texts))}" for key, texts in problems.items()
    )


def _suggestion(key: str) -> str:
    same_name = [known for known in DEFAULTS if known.split(".")[1] == key.split(".")[-1]]
    candidates = list(DEFAULTS) if "." in key else list(Plan().model_dump())
    close = same_name or difflib.get_close_matches(key.lower(), candidates, n=1)
    return f" (did you mean {close[0]}?)" if close else " (docs/configuration.md lists them all)"
