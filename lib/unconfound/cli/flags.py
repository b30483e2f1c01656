"""Groups of flags, which are declared once and given to several commands."""

from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

Flag = dict[str, Any]  # a parameter's annotation and default


def optional(kind: Any, metavar: str, about: str) -> Flag:
    return {"annotation": Annotated[kind | None, typer.Option(metavar=metavar, help=about)], "default": None}


def switch(name: str, about: str) -> Flag:
    return {"annotation": Annotated[bool, typer.Option(name, help=about)], "default": False}


def taking(flags: Mapping[str, Flag]) -> Callable[[Any], Any]:
    """Give a command these flags after its own. It receives them as its further keywords."""

    def extended(command: Any) -> Any:
        *own, _ = signature(command, eval_str=True).parameters.values()
        shared = (Parameter(name, Parameter.KEYWORD_ONLY, **flag) for name, flag in flags.items())
        command.__signature__ = Signature([*own, *shared])
        return command

    return extended


def picked(flags: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: flags[name] for name in names if name in flags}
