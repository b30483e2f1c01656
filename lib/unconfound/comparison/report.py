"""A comparison as one HTML page that needs no other file, and as a folder with that page and the trained models."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from unconfound import __version__
from unconfound.backend.storage import write_json
from unconfound.comparison import answers, figures
from unconfound.comparison.methods import Estimator, name_of
from unconfound.comparison.verdict import Comparison
from unconfound.estimators.folders import writing
from unconfound.evaluation.diagnosis import Diagnosis
from unconfound.learners.registry import LEARNERS
from unconfound.methods.registry import METHODS
from unconfound.plots.theme import use_theme

REPORT, BEST = "report.html", "best"
HEADINGS = {
    "ausc": "AUSC",
    "minimum": "worst point",
    "in_distribution": "at training α",
    "ood": "at reversed α",
    "mean_accuracy": "mean cell",
    "worst_accuracy": "worst cell",
}


def folder_name(model: Estimator) -> str:
    return name_of(model).lower().replace(" ", "-")


def _image(plot: Callable[..., object], comparison: Comparison, height: float) -> str:
    with matplotlib.rc_context():
        use_theme()
        figure, svg = Figure(figsize=(8.6, height)), io.BytesIO()
        plot(comparison, ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def summary(comparison: Comparison) -> dict[str, Any]:
    """The report's numbers, ready for JSON."""
    advice, test, cells = comparison.recommendation, comparison.test, comparison.split.cells()
    judged = cells[cells["test"] > 0].reset_index()[["label", "confounder"]]
    return {
        "recommendation": advice.method,
        "control": advice.control,
        "best": advice.best,
        "controls": advice.controls,
        "doubts": {name: found for name, found in comparison.doubts.items() if found},
        "alpha_train": comparison.split.alpha,
        "target_mix": comparison.mix,
        "cells": cells.reset_index().to_dict("records"),
        "choice_gains": {name: asdict(gain) for name, gain in advice.gains.items()},
        "test_gains": {name: asdict(gain) for name, gain in comparison.test_gains.items()},
        "test": {
            name: {metric: asdict(test.interval(name, metric)) for metric in comparison.metrics}
            | (comparison.gaps[name].metrics() if comparison.gaps else {})
            for name in test.accuracy
        },
        "test_cells": {
            name: judged.assign(accuracy=found[0]).to_dict("records") for name, found in test.accuracy.items()
        },
    }


def _glossary(names: Sequence[str]) -> dict[str, str]:
    methods, learners = zip(*(name.partition(" on ")[::2] for name in names), strict=True)
    found = {name: METHODS[name].about if name in METHODS else "scores that you supplied" for name in methods}
    return {name: LEARNERS[name].about for name in learners if name in LEARNERS} | found


def render_report(
    comparison: Comparison,
    models: Sequence[Estimator] = (),
    about: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
    diagnosis: Diagnosis | None = None,
    command: str = "",
) -> str:
    """The page. ``about`` names the table, ``notes`` are warnings to show, and ``command`` is the one to run next.

    Every value is escaped.
    """
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    advice = comparison.recommendation
    return pages.get_template("report.html.jinja").render(
        **summary(comparison),
        comparison=comparison,
        advice=advice,
        answers=answers,
        split=comparison.split,
        headings=HEADINGS,
        glossary=_glossary(list(comparison.test.accuracy)),
        mixes=_image(figures.plot_mixes, comparison, 3.4),
        reliability=_image(figures.plot_reliability, comparison, 3.2),
        curves=comparison.test.reports and _image(figures.plot_curves, comparison, 3.8),
        gains=advice.gains and _image(figures.plot_gains, comparison, 1.2 + 0.33 * len(advice.gains)),
        models={name_of(model): model for model in models},
        about=about or {},
        notes=list(dict.fromkeys(notes)),
        diagnosis=diagnosis,
        command=command,
        version=__version__,
    )


def _calibrated(comparison: Comparison, model: Estimator) -> Estimator:
    split, best = comparison.split, copy(model)
    labels = [split.label_values[code] for code in split.choice["label"]]
    best.doubts_ = comparison.doubts[comparison.recommendation.best]
    return best.calibrate(split.choice["text"], labels, split.choice["confounder"], comparison.mix or 0)


def save_comparison(
    comparison: Comparison,
    path: str | Path,
    models: Sequence[Estimator] = (),
    about: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
    best: Estimator | None = None,
    diagnosis: Diagnosis | None = None,
    command: str = "",
) -> Path:
    """Write the report, its numbers and ``models`` to a folder, and return the report's path.

    ``best``, the recommended model, is calibrated on the choice rows and saved as ``best/``.
    """
    page = render_report(comparison, [*filter(None, [best]), *models], about, notes, diagnosis, command)
    with writing(path, "comparison", {}) as folder:
        (folder / REPORT).write_bytes(page.encode(errors="backslashreplace"))
        write_json(folder / "comparison.json", summary(comparison))
        for model in models:
            model.save(folder / folder_name(model))
        if best:
            _calibrated(comparison, best).save(folder / BEST)
    return Path(path).expanduser() / REPORT
