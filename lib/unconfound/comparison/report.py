"""A comparison as one HTML page that needs no other file, and as a folder with that page and the trained models."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from unconfound import __version__
from unconfound.backend.storage import write_json
from unconfound.comparison import answers, figures
from unconfound.comparison.verdict import Comparison
from unconfound.estimators import RobustClassifier
from unconfound.estimators.folders import writing
from unconfound.estimators.origin import Origin
from unconfound.evaluation.diagnosis import Diagnosis
from unconfound.evaluation.display import Block, Displayed
from unconfound.evaluation.found import QUESTION, FoundSources
from unconfound.evaluation.targets import target_lines
from unconfound.learners.registry import LEARNERS
from unconfound.methods.registry import METHODS
from unconfound.plots.theme import use_theme

REPORT, BEST, PLAIN = "report.html", "best", "plain"
HEADINGS = {
    "ausc": "AUSC",
    "minimum": "worst point",
    "in_distribution": "at training α",
    "ood": "at reversed α",
    "mean_accuracy": "mean cell",
    "worst_accuracy": "worst cell",
}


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
    found = {name: METHODS[name].about for name in methods}
    return {name: LEARNERS[name].about for name in learners if name in LEARNERS} | found


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """``best`` is the model to use, ``plain`` the same without its cure, and ``slow`` each slow method's own model.

    ``words`` are those that the report may show, by source. ``about`` names the table, and ``command`` is the one to
    run next. ``found`` has the kinds of text that stood for the source, if none was given.
    """

    drawn_by = "unconfound.comparison.figures:draw_result"
    comparison: Comparison
    diagnosis: Diagnosis
    table: Origin
    best: RobustClassifier
    plain: RobustClassifier
    slow: Sequence[RobustClassifier] = ()
    words: Mapping[Any, Sequence[str | None]] = field(default_factory=dict)
    about: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    command: str = ""
    found: FoundSources | None = None
    failures: Sequence[str] = ()  # of methods that were asked for by name

    def target_lines(self) -> list[str]:
        return target_lines(self.best.details_, "test rows", self.comparison.mix)

    def blocks(self) -> list[Block]:
        """The report's answers and its table. ``html`` is the whole page."""
        comparison, found = self.comparison, self.found
        table = comparison.table().rename(columns=HEADINGS).reset_index(names="test rows")
        said = [answers.warning(comparison), answers.cost_of_a_change(comparison), answers.what_to_use(comparison)]
        first = found.blocks() if found else [" ".join(self.diagnosis.sentences())]
        return [*first, *filter(None, said), *self.target_lines(), table, *[answers.CAUSE] * (not found), *self.notes]

    def __repr__(self) -> str:
        return f"Result({self.comparison.recommendation.headline})"

    @property
    def models(self) -> dict[str, RobustClassifier]:
        """By the name of their folders."""
        slow = {model.recipe.name.lower().replace(" ", "-"): model for model in self.slow}
        return {BEST: self.best, PLAIN: self.plain, **slow}

    def html(self) -> str:
        """The report, with every value escaped."""
        pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
        comparison, advice = self.comparison, self.comparison.recommendation
        return pages.get_template("report.html.jinja").render(
            **summary(comparison),
            result=self,
            comparison=comparison,
            advice=advice,
            answers=answers,
            question=QUESTION if self.found else answers.CAUSE,
            refitted=LEARNERS[self.best.recipe.learner].cheap,
            headings=HEADINGS,
            glossary=_glossary(list(comparison.test.accuracy)),
            mixes=_image(figures.plot_mixes, comparison, 3.4),
            reliability=_image(figures.plot_reliability, comparison, 3.2),
            curves=comparison.test.reports and _image(figures.plot_curves, comparison, 3.8),
            gains=advice.gains and _image(figures.plot_gains, comparison, 1.2 + 0.33 * len(advice.gains)),
            version=__version__,
        )

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Write the report, its numbers and the models to a folder, and return the report's path.

        Unless ``overwrite``, it replaces only a comparison of the same table.
        """
        self.table.check_destination(path, "comparison", overwrite)
        page = self.html()
        with writing(path, "comparison", {"table": self.table.notes}) as folder:
            (folder / REPORT).write_bytes(page.encode(errors="backslashreplace"))
            target = {name: self.best.details_[name] for name in self.best.details_.keys() & {"recall", "precision"}}
            write_json(folder / "comparison.json", summary(self.comparison) | target)
            for name, model in self.models.items():
                model.save(folder / name)
        return Path(path).expanduser() / REPORT
