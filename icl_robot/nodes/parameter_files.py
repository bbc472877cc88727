"""ROS parameter files: read as people save them, and written so that ROS cannot misread them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from icl_robot.errors import UserError

EVERY_NODE = "**"
_BODY = "ros__parameters"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """PyYAML lets a repeated key replace the first, which would drop a limit in silence."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 takes 1e-3 for text, and ROS for a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


class _Dumper(yaml.SafeDumper):
    """Quotes all text, or ROS would take a skill named 1e3 for a number."""


_Dumper.add_representer(
    str, lambda to, text: to.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def read_sections(path: Path, nodes: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The dotted parameters for each of ``nodes`` and for ``EVERY_NODE``. None means unset.

    Paths count from the file's folder. A node's own may be a temporary one.
    """
    try:
        tree = yaml.load(path.expanduser().read_bytes(), _Loader) or {}
        if not isinstance(tree, dict):
            raise UserError(f"it must map each node's name to its {_BODY}")
        sections: dict[str, dict[str, Any]] = {name: {} for name in (EVERY_NODE, *nodes)}
        for title, section in tree.items():
            name = str(title).removeprefix("/**/").lstrip("/")
            if name not in sections:
                raise UserError(f"it names the node {name!r}; choose from /**, {', '.join(nodes)}")
            _flatten(_body(title, section), "", sections[name])
        for flat in sections.values():
            _anchor_paths(flat, path.expanduser().absolute().parent)
    except (OSError, ValueError, RuntimeError, yaml.YAMLError, UserError) as error:
        raise UserError(f"cannot read the parameter file {path}: {error}") from error
    return sections


def write_parameters(path: Path, parameters: Mapping[str, Any]) -> Path:
    tree = {"/**": {_BODY: dict(parameters)}}
    text = yaml.dump(tree, Dumper=_Dumper, allow_unicode=True, width=2**30)
    path.write_text(text, encoding="utf-8")
    return path


def _anchor_paths(flat: dict[str, Any], folder: Path) -> None:
    for key, value in flat.items():
        if not isinstance(value, str):
            continue
        is_preset = key in ("robot", "gripper") and value.endswith((".yaml", ".yml"))
        if is_preset or key == "store" or key.endswith(".easy_handeye2"):
            flat[key] = str(folder / Path(value).expanduser()) if value else None


def _body(title: str, section: Any) -> dict[Any, Any]:
    if section is None:  # all of it is commented out
        return {}
    if not isinstance(section, dict) or not isinstance(section.get(_BODY) or {}, dict):
        raise UserError(f"{title} must hold {_BODY}, and that must hold the keys")
    for key in section.keys() - {_BODY}:
        raise UserError(f"{title} has the key {key!r}; indent it under {_BODY}")
    return section.get(_BODY) or {}


def _flatten(tree: Mapping[Any, Any], prefix: str, flat: dict[str, Any]) -> None:
    for key, value in tree.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            _flatten(value, f"{name}.", flat)
        elif name in flat:
            raise UserError(f"it gives {name} twice")
        else:
            flat[name] = _value(name, value)


def _value(name: str, value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        # ROS has no empty, nested or mixed lists.
        rows = [row if isinstance(row, list) else [row] for row in value]
        if len({*map(len, rows)}) > 1:  # joined, they would pass for other boxes or capsules
            raise UserError(f"the rows of {name} differ in length: {value}")
        items = [item for row in rows for item in row]
        kinds = {type(item) for item in items}
        if kinds == {int, float}:
            return [float(item) for item in items]
        if len(kinds) <= 1 and kinds <= {bool, int, float, str}:
            return items or None
    raise UserError(f"{name} must be a number, text, true, false or a list of one kind: {value}")
