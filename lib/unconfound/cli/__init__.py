"""The ``unconfound`` command. Each module here holds one command and imports its heavy libraries when it runs."""

import sys
import warnings
from importlib import import_module

import typer

from unconfound.errors import UnconfoundError

COMMANDS: list[str] = [
    "reproduce",
    "record",
    "figures",
    "cache",
    "bench",
    "data",
    "inspect",
    "audit",
    "fit",
    "predict",
    "compare",
    "assignments",
    "grade",
]


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Text classifiers that learn the task, not the source.")(lambda: None)
    for name in COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one line on standard error and status 1."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        try:
            build_app()(args=arguments, prog_name="unconfound")
        except UnconfoundError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(1)
