"""From a command's flags to a library function's arguments."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any


def picked(flags: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: flags[name] for name in names if name in flags}


def reading(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of ``load_examples`` that are among these flags."""
    from unconfound.data.tables import Layout

    columns = ("text", "label", "confounder", "group", "score", "prediction")
    layout = Layout(**picked(flags, (field.name for field in fields(Layout))))
    return picked(flags, [*columns, "positive_label", "positive_confounder", "drop_missing"]) | {"layout": layout}
