"""``unconfound predict``: a saved model's predictions, beside every row of a table."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.flags import picked, taking
from unconfound.cli.output import aligned, print_lines
from unconfound.errors import InputError


@contextmanager
def unwinding_when_stopped() -> Iterator[None]:
    """Make ``kill`` and a closed terminal end the run as Ctrl-C does, so that no partial copy of the texts stays."""
    with ExitStack() as stack:
        for stop in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
            if threading.current_thread() is threading.main_thread() and signal.getsignal(stop) == signal.SIG_DFL:
                signal.signal(stop, lambda number, _: sys.exit(128 + number))
                stack.callback(signal.signal, stop, signal.SIG_DFL)
        yield


@taking(picked(training.SETTINGS, ["device"]) | options.LAYOUT)
def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A model that fit saved, or compare's best/.")],
    file: options.File,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Its ending gives the format. Never the input.")],
    text: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="The column of texts, or several. Default: as in training.")
    ] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Estimate the whole file's mix of labels and sources, and predict for it.")
    ] = False,
    overwrite: training.Overwrite = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the frozen pretrained model is, if it has moved.")
    ] = None,
    **shared: Any,
) -> None:
    """Copy a table, adding a prediction and a score to each row."""
    from unconfound.data.tables import check_output, open_table, write_table
    from unconfound.data.tables.table import counted

    check_output(out, file)

    from unconfound.estimators import load
    from unconfound.estimators.folders import check_not_part_of
    from unconfound.estimators.streaming import adapt_to, added_columns, holds_predictions, predict_chunks, text_columns

    check_not_part_of(out, folder)
    estimator = load(folder, device=shared["device"], model=model)
    if not estimator._worded:
        raise InputError(f"{folder} reads a matrix, and no texts. Load it in Python, and call its predict.")
    text = list(text_columns(estimator.table_.get("text", []), text or []))
    table = open_table(file, text, layout := options.reading(shared)["layout"])
    for name in text:
        table.find(name)
    taken = (old := out.expanduser()).is_file() and old.stat().st_size > 0
    if taken and not overwrite and not holds_predictions(old, estimator.classes_.tolist()):
        raise InputError(f"{out} is not a table of this model's predictions. Give another name, or --overwrite.")
    estimator, read = adapt_to(estimator, table, text) if adapt else (estimator, None)
    with unwinding_when_stopped():
        rows = write_table(predict_chunks(estimator, table, text, read), out, source=file, verbatim=layout.verbatim)
    prediction, score, *each = added_columns(table.columns, estimator.classes_.tolist())
    of = "that label, and one for each class" if each else f"the positive label {estimator.positive_label_!r}"
    added = f"{prediction!r} and {score!r}, the probability of {of}"
    if adapt:
        mix = [[str(label), *map("{:.0%}".format, shares)] for label, shares in estimator.mix_.iterrows()]
        heading = "The estimated share of the rows with each label, down, and each source, across:"
        print_lines([heading, *aligned([["", *map(str, estimator.mix_)], *mix])])
    print_lines([f"Wrote {counted(rows, 'row')} to {out}, adding the columns {added}."])
