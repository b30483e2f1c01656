"""The recipes that were tried on validation and development rows."""

import pandas as pd

from unconfound.findings.study_tables.layout import Table, by_metric, labelled, markdown
from unconfound.plots.names import shift_name

_GAPS = {"label_gap": "{:.2f}", "source_gap": "{:+.2f}"}
_CODING = {**_GAPS, "validation_ausc": "{:.3f}"}
_PA = {"method": "{}", "selection": "{}", **_GAPS, "called_positive": "{:.0%}"}
_FEW = {"setting": "{}", "rows": "{:,.0f}", "steps": "{:,.0f}", "auroc_z0": "{:.2f}", "auroc_z1": "{:.2f}"}


def _bare(table: Table) -> str:
    return markdown(table.header, table.lines)


def recipes(rows: pd.DataFrame) -> dict[str, str]:
    rules, coding = (rows[rows["recipe"] == name].sort_values("seed", kind="stable") for name in ("rules", "coding"))
    steps = [
        [
            str(step),
            *(", ".join(own.loc[own["metric"] == name, "value"].map(form.format)) for name, form in _CODING.items()),
        ]
        for step, own in coding.groupby("selection", sort=False)
    ]
    held_out = rules.groupby("selection")["value"].mean()
    shift, metrics = labelled(rows[rows["recipe"] != "wording"]), ["ausc", "auroc_z0", "auroc_z1"]
    return {
        "trial-rules": _bare(by_metric("", rules, ["selection"], ["held_out_ausc"])),
        "rule-lead": f"{held_out.drop('best_held_out').max() - held_out['reweighted']:.3f}",
        "trial-coding": markdown(["step", "label gap", "source gap", "AUSC"], steps),
        **{
            f"trial-{name}": _bare(by_metric("", shift[shift["benchmark"] == name], ["recipe", "method"], metrics))
            for name in ("hate_speech", "hatexplain")
        },
    }


def wise(rows: pd.DataFrame) -> dict[str, str]:
    means = rows[rows["recipe"] == "wise"].pivot_table("value", "metric", "method")
    ratio = means.loc["source_gap"] / means.loc["spread"]
    return {
        "wise-by-tag": f"{means.loc['answers_by_source', 'WISE']:.1%}",
        "wise-auroc": "{WISE:.2f}, against SFT's {SFT:.2f}".format_map(means.loc["auroc_inside"].to_dict()),
        "wise-gap": f"from {ratio['SFT']:.1f} to {ratio['WISE']:.1f}",
    }


def first_epoch(rows: pd.DataFrame) -> dict[str, str]:
    found = rows[rows["recipe"] == "first-epoch"].set_index("metric")["value"].to_dict()
    return {"first-epoch-f1": "from {f1_train:.1f} to {f1_centred:.1f}".format_map(found)}


def one_answer(rows: pd.DataFrame) -> dict[str, str]:
    means = rows[rows["recipe"] == "one-answer"].pivot_table("value", "metric", "method").to_dict()
    return {
        "zero-shot-positive": "{called_positive:.0%}".format_map(means["zero-shot"]),
        "zero-shot-gap": "from {delta_fpr:.2f} to {delta_fpr_centred:.2f}".format_map(means["zero-shot"]),
        "linpa-positive": "{called_positive:.0%}".format_map(means["LinPA"]),
    }


def pa(rows: pd.DataFrame) -> dict[str, str]:
    own = rows[rows["recipe"] == "pa"]
    means = own.pivot_table("value", ["method", "selection"], "metric", sort=False)
    steps = means.drop(columns="source_auroc").dropna().reset_index().sort_values("method", kind="stable")
    lines = [[form.format(step[name]) for name, form in _PA.items()] for step in steps.to_dict("records")]
    return {
        "pa-source-auroc": f"{means['source_auroc'].max():.2f}",
        "pa-seeds": str(own["seed"].nunique()),
        "trial-pa": markdown(["method", "step", "label gap", "source gap", "called hateful"], lines),
    }


def few_rows(rows: pd.DataFrame) -> dict[str, str]:
    own = rows[rows["recipe"] == "few-rows"].pivot_table("value", ["setting", "selection"], "metric", sort=False)
    lines = [[form.format(line[name]) for name, form in _FEW.items()] for line in own.reset_index().to_dict("records")]
    shown = [[shift_name(setting), *rest] for setting, *rest in lines]
    return {"trial-few-rows": markdown(["trained at", "rows", "steps", "AUROC, generated", "AUROC, forum"], shown)}
