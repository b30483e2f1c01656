"""Results as Markdown tables: the mean over seeds, with the standard deviation when there are several."""

from pathlib import Path

import pandas as pd

from unconfound.experiments.results import EXPERIMENT
from unconfound.storage import write_text

HEADINGS = {
    "in_distribution": "in-dist.",
    "ood": "OOD",
    "slope": "slope",
    "ausc": "AUSC",
    "minimum": "minimum",
    "adjusted_integral": "adj. integral",
    **{f"f1_{ratio}": f"F1 at {ratio}%" for ratio in (90, 70, 50, 30, 10)},
    "f1_clean": "F1, no suffix",
}
STRENGTHS = ("lambda", "kappa")


def method_label(method: str, selection: str) -> str:
    return method if selection == "none" else f"{method} ({selection})"


def markdown(header: list[str], lines: list[list[str]]) -> str:
    """A table whose columns also line up in a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    table = [header, ["-" * width for width in widths], *lines]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in table)


def _cell(values: pd.Series, metric: str) -> str:
    digits = 1 if metric.startswith("f1_") else 3
    spread = f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{spread}" if len(values) else ""


def experiment_table(rows: pd.DataFrame) -> str:
    """One line per method, for the rows of one experiment."""
    metrics = [metric for metric in HEADINGS if (rows["metric"] == metric).any()]
    has_strength = rows["metric"].isin(STRENGTHS).any()
    lines = []
    for (method, selection), own in rows.groupby(["method", "selection"], sort=False):
        line = [method_label(str(method), str(selection))]
        line += [_cell(own.loc[own["metric"] == metric, "value"], metric) for metric in metrics]
        if has_strength:
            chosen = own[own["metric"].isin(STRENGTHS)].sort_values("seed")["value"]
            line.append(", ".join(f"{value:g}" for value in chosen))
        lines.append(line)
    return markdown(["method", *(HEADINGS[metric] for metric in metrics), *["λ or κ"] * int(has_strength)], lines)


def results_tables(rows: pd.DataFrame) -> str:
    parts = []
    for (benchmark, setting, backbone), own in rows.groupby(EXPERIMENT):
        seeds = sorted(own["seed"].unique())
        listed = f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
        parts.append(f"**{benchmark}, {setting}, {backbone}; {listed}**\n\n{experiment_table(own)}")
    if (rows["selection"] == "oracle").any():
        parts.append("The oracle chooses λ on the test rows: it is a bound, not a method.")
    return "\n\n".join(parts) + "\n"


def write_tables(rows: pd.DataFrame, folder: Path, profile: str) -> list[Path]:
    """``tables.md``."""
    write_text(folder / "tables.md", f"# Results of the `{profile}` profile\n\n{results_tables(rows)}")
    return [folder / "tables.md"]
