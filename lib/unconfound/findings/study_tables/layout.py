"""A table of plain text, and how it is set in Markdown and in LaTeX."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from unconfound.evaluation.statistics import student_interval
from unconfound.sweeps.results import EXPERIMENT

HEADINGS = {
    "in_distribution": "in-dist.",
    "ood": "OOD",
    "slope": "slope",
    "ausc": "AUSC",
    "minimum": "minimum",
    "adjusted_integral": "adj. integral",
    **{f"f1_{ratio}": f"F1 at {ratio}%" for ratio in (90, 70, 50, 30, 10)},
    "f1_clean": "F1, no marker",
    "auroc_10": "AUROC at 10%",
    "mean_accuracy": "mean cell",
    "worst_accuracy": "worst cell",
    "sensitivity": "sensitivity",
    "probe_accuracy": "probe accuracy",
}
_MORE_HEADINGS = {"f1_train": "F1, train", "f1_10_sd": "SD at 10%", "delta_fpr": "ΔFPR", "delta_tpr": "ΔTPR"}
_MORE_HEADINGS |= {"auroc_z0": "AUROC in Z = 0", "auroc_z1": "AUROC in Z = 1", "held_out_ausc": "held-out AUSC"}
_MORE_HEADINGS |= {"kept_epoch": "epoch kept", "validation_loss": "validation loss"}
_YES_OR_NO = {"needs_z": "needs Z", "needs_z_in_training": "Z in training"}
SHIFT_METRICS = ("in_distribution", "ood", "slope", "ausc", "adjusted_integral")
F1_METRICS = ("f1_90", "f1_70", "f1_50", "f1_30", "f1_10")

_GREEK = {"α": "alpha", "λ": "lambda", "κ": "kappa", "Δ": "Delta", "Φ": "Phi"}
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"${character}$" for character in "<>|"},
        **{character: f"{{{character}}}" for character in "[]*"},  # a line break would take these for its options
        **{character: f"$\\{name}$" for character, name in {**_GREEK, "±": "pm"}.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "\n": " ",
    }
)


def escape_markdown(text: str) -> str:
    """An underscore inside a word and a ``<`` before a space are harmless, and stay for the terminal's sake."""
    return re.sub(r"[\\`*\[\]|$~&]|<(?! )|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.replace("\n", " "))


def escape_latex(text: str) -> str:
    return text.translate(_LATEX)


def markdown(header: list[str], lines: list[list[str]]) -> str:
    """A table whose columns also line up in a terminal."""
    return pd.DataFrame(lines, columns=header).to_markdown(index=False, tablefmt="github", disable_numparse=True)


@dataclass(frozen=True)
class Table:
    """The first ``labels`` columns name a line. A table with no lines is only its title and note."""

    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""
    labels: int = 1

    def markdown(self) -> str:
        header, *lines = ([escape_markdown(cell) for cell in line] for line in [self.header, *self.lines])
        parts = [f"**{escape_markdown(self.title)}**", markdown(header, lines) if lines else ""]
        return "\n\n".join(filter(None, [*parts, escape_markdown(self.note)]))

    def latex(self) -> str:
        """Needs booktabs and adjustbox."""
        header, *lines = (list(map(escape_latex, line)) for line in [self.header, *self.lines])
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        tabular = [
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.8\textheight}",
            pd.DataFrame(lines, columns=header).to_latex(index=False, column_format=columns).rstrip() if lines else "",
            r"\end{adjustbox}",
        ]
        caption = rf"\caption{{{escape_latex(f'{self.title}. {self.note}'.strip())}}}"
        return "\n".join([r"\begin{table}[!htbp]", r"\centering", caption, *(tabular if lines else []), r"\end{table}"])


def heading(metric: str) -> str:
    return {**HEADINGS, **_MORE_HEADINGS, **_YES_OR_NO}.get(metric, metric)


def method_label(method: str, selection: str) -> str:
    return method if selection == "none" else f"{method} ({selection})"


def values_by(rows: pd.DataFrame, columns: Sequence[str]) -> defaultdict[tuple[str, ...], list[float]]:
    """The values under each combination of ``columns``, in order of appearance."""
    found = defaultdict(list)
    for *key, value in rows[[*columns, "value"]].to_numpy().tolist():
        found[tuple(key)].append(value)
    return found


def few_seeds(found: int, wanted: int) -> str:
    """What follows a figure that rests on fewer seeds than its neighbours."""
    return f" ({found} seed{'s' * (found > 1)})" if found < wanted else ""


def mean_cell(values: Sequence[float], metric: str, seeds: int = 0, spread: bool = True) -> str:
    """Mean ± standard deviation. A cell with fewer than ``seeds`` values says how many it has."""
    if not values:
        return ""
    if metric in _YES_OR_NO:
        return "yes" if any(values) else "no"
    if metric in ("parameters", "seconds"):
        return f"{np.mean(values):,.{int(metric == 'seconds')}f}"
    digits = 2 if metric == "f1_10_sd" else 1 if metric.startswith(("f1_", "kept_")) else 3
    deviation = f" ± {np.std(values, ddof=1):.{digits}f}" if spread and len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{deviation}{few_seeds(len(values), seeds)}"


def lead_cell(differences: pd.Series, digits: int) -> str:
    """The mean of the seeds that have a difference, and its 95% interval if there are several.

    If some seeds have none, the cell says how many it rests on.
    """
    if (found := differences.dropna()).empty:
        return ""
    lead = student_interval(found)
    mean, low, high = (f"{value:+.{digits}f}" for value in (lead.mean, lead.low, lead.high))
    interval = f" ({low} to {high})" if len(found) > 1 else ""
    return f"{mean}{interval}{few_seeds(len(found), len(differences))}"


def listed_seeds(seeds: Iterable[int]) -> str:
    distinct = sorted(set(seeds))
    return f"seed{'s' * (len(distinct) > 1)} {', '.join(map(str, distinct))}"


def seeds_note(rows: pd.DataFrame) -> str:
    """Which seeds a table rests on, by experiment if they differ."""
    experiments = defaultdict(list)
    naming = [column for column in EXPERIMENT if rows[column].nunique() > 1] or EXPERIMENT
    for name, seeds in rows.groupby(naming)["seed"]:
        experiments[listed_seeds(seeds).capitalize()].append(" ".join(map(str, name)))
    if len(experiments) > 1:
        return " ".join(f"{seeds}: {'; '.join(names)}." for seeds, names in experiments.items())
    return f"{listed_seeds(rows['seed']).capitalize()}."


def labelled(rows: pd.DataFrame) -> pd.DataFrame:
    """``rows``, with the rule in each method's name."""
    return rows.assign(method=list(map(method_label, rows["method"], rows["selection"])))


def by_metric(title: str, rows: pd.DataFrame, labels: Sequence[str], metrics: Sequence[str], note: str = "") -> Table:
    """A line for each combination of the columns ``labels``, in order of appearance, and a column for each metric."""
    rows = rows[rows["metric"].isin(metrics)]
    if rows.empty:
        return Table(title, [], [], "Not recorded.")
    shown, seeds = [name for name in metrics if (rows["metric"] == name).any()], rows["seed"].nunique()
    values = values_by(rows, [*labels, "metric"])
    lines = [
        [*names, *(mean_cell(values[*names, metric], metric, seeds) for metric in shown)]
        for names in dict.fromkeys(key[:-1] for key in values)
    ]
    return Table(title, [*labels, *map(heading, shown)], lines, f"{seeds_note(rows)} {note}".strip(), len(labels))


def with_change(rows: pd.DataFrame) -> pd.DataFrame:
    """``rows``, with ``setting`` cut down to the training shift, and what an ablation varied under ``change``."""
    base, change = (rows["setting"].str.replace(cut, "", regex=True) for cut in (r",.*", r"^[^,]*,?"))
    return rows.assign(setting=base, change=change.replace("", "none"))


def by_change(rows: pd.DataFrame) -> pd.DataFrame:
    """An ablation's rows, the unchanged run first, and ``samples=5`` before ``samples=20``."""
    padded = rows["change"].str.replace(r"\d+", lambda number: number[0].zfill(12), regex=True)
    return rows.assign(order=padded.where(rows["change"] != "none", "")).sort_values("order", kind="stable")
