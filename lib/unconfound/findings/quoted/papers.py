"""The recorded runs of the papers' own methods."""

from pathlib import Path

import pandas as pd

from unconfound.findings.claims import CLAIMS
from unconfound.findings.claims.engine import VERDICTS, decide
from unconfound.findings.claims.evidence import Evidence
from unconfound.findings.gains import paired_gains
from unconfound.findings.quoted.picking import by_method, cell_means, count, study
from unconfound.findings.study_tables.layout import markdown
from unconfound.plots.names import backbone_name, cell_name, shift_name

_BANKS = {"noise": "bank=noise", "one": "samples=1", "twenty": "samples=20"}
_KNOWN = {"all rows": ("needs_z", "needs_z_in_training"), "validation rows": ("needs_z",), "no row": ()}


def _table(corner: str, cells: pd.DataFrame) -> str:
    return markdown([corner, *cells.columns], cells.reset_index().to_numpy().tolist())


def verdicts(path: Path) -> dict[str, str]:
    claims = pd.read_csv(path).set_index("id")
    return {
        "claims": str(len(claims)),
        "verdicts": ", ".join(f"{n} {name}" for name in VERDICTS if (n := (claims["verdict"] == name).sum())),
    }


def laptop_effects(laptop: Evidence) -> dict[str, str]:
    """This profile's own, whichever profile decides the claims."""
    loss, suffix, source = (
        decide(CLAIMS[name], laptop).parts[0].interval for name in ("cft-shortcut", "cft-beats-sft", "cft-beats-all")
    )
    gap = "{0.mean:+.1f} points (95% interval {0.low:+.1f} to {0.high:+.1f})"
    return {"sft-loss": f"{loss.mean:.1f}", "cft-gap-suffix": gap.format(suffix), "cft-gap-source": gap.format(source)}


def laptop_hypa(laptop: pd.DataFrame) -> dict[str, str]:
    rows = study(laptop, "hypa")
    plain, theirs, ours = (
        cell_means(by_method(rows, "ausc", [rule])) for rule in ("none", "worst_group", "reweighted")
    )
    ours = ours.join(plain[["zero-shot", "task-only"]])
    cells = ours[["zero-shot", "task-only", "shrunk-task"]].map("{:.3f}".format)
    for method in ("PA", "LinPA", "HyPA"):
        cells[method] = theirs[method].map("{:.3f} / ".format) + ours[method].map("{:.3f}".format)
    tuned = by_method(rows, "in_distribution", ["none"]).loc["hatexplain"].mean()
    inside = by_method(rows, "auroc_z0").xs("hate_speech")["task-only"].groupby("setting").mean()
    return {
        "hypa-table": _table("benchmark", cells),
        "hypa-highest": count(ours.idxmax(axis=1) == "HyPA"),
        "linpa-highest": count(ours.idxmax(axis=1) == "LinPA"),
        "nonlinear-lead": f"{tuned['task-only'] - tuned['LinPA']:.3f}",
        "generated-auroc": " and ".join(inside.map("{:.2f}".format)),
    }


def laptop_cft(laptop: pd.DataFrame) -> dict[str, str]:
    rows, shown = study(laptop, "cft"), ["SFT", "SWA", "CFT", "CFT-adjusted"]
    usual, shifted, auroc = (cell_means(by_method(rows, name))[shown] for name in ("f1_90", "f1_10", "auroc_10"))
    cells = usual.map("{:.1f} → ".format) + shifted.map("{:.1f}".format) + auroc.map(" ({:.2f})".format)
    banks = by_method(study(laptop, "cft_ablation"), "f1_10")["CFT-adjusted"].groupby("setting").mean()
    return {
        "cft-table": _table("method", cells.T),
        "adjusted-best": count(by_method(rows, "f1_10").idxmax(axis=1) == "CFT-adjusted"),
        **{f"bank-{name}": f"{banks[f'suffix=0.9,{change}']:.1f}" for name, change in _BANKS.items()},
    }


def _advice(rows: pd.DataFrame, backbone: str, known: str) -> list[str]:
    """Of the methods allowed whose gain is clear in some benchmark, the one with the highest mean gain."""
    lacking = [need for need in _KNOWN["all rows"] if need not in _KNOWN[known]]
    barred = rows.loc[rows["metric"].isin(lacking) & (rows["value"] > 0), "method"]
    gains = paired_gains(rows[(rows["metric"] == "ausc") & rows["selection"].isin(["none", "reweighted"])])
    clear = gains.loc[(gains["outcome"] == "ahead") & ~gains["method"].isin(barred), "method"]
    if clear.empty:
        return [
            known,
            backbone_name(backbone),
            "the plain model",
            *[""] * gains.groupby(["benchmark", "setting"]).ngroups,
        ]
    use = str(gains[gains["method"].isin(clear)].groupby("method")["gain"].mean().idxmax())
    found = gains[gains["method"] == use].sort_values(["benchmark", "setting"]).to_dict("records")
    return [
        known,
        backbone_name(backbone),
        use,
        *("{gain:+.3f} ({low:+.3f} to {high:+.3f})".format_map(at) for at in found),
    ]


def head_to_head(laptop: pd.DataFrame) -> dict[str, str]:
    rows, cures = study(laptop, "contest"), ["JTT", "DFR", "back-door", "LEACE", "balanced"]
    ausc = by_method(rows, "ausc").groupby(["benchmark", "setting", "backbone"]).mean()
    both = {"plain": ausc["task-only"].fillna(ausc["SFT"]), "HyPA or CFT": ausc["HyPA"].fillna(ausc["CFT"])}
    cells = pd.DataFrame(both).join(ausc[cures])
    cells = cells.set_axis(
        [f"{cell_name(benchmark, at)}, {backbone_name(model)}" for benchmark, at, model in cells.index]
    )
    advice = [_advice(own, str(backbone), known) for known in _KNOWN for backbone, own in rows.groupby("backbone")]
    gains = [f"gain: {name}" for name in cell_means(ausc).index]
    return {
        "contest-table": _table("benchmark and model", cells.map("{:.3f}".format)),
        "cures-ahead": count(cells[["back-door", "LEACE", "balanced"]].min(axis=1) > cells["HyPA or CFT"]),
        "advice": markdown(["source known for", "model", "use", *gains], advice),
    }


def first_run(quick: pd.DataFrame) -> dict[str, str]:
    ausc = by_method(study(quick, "hypa"), "ausc")
    leads = ausc[["zero-shot", "task-only", "shrunk-task"]].rsub(ausc["HyPA"], axis=0).map("{:+.3f}".format)
    leads = leads.groupby("setting").agg(", ".join).rename(shift_name)
    f1, known = by_method(study(quick, "cft"), "f1_10"), by_method(study(quick, "contest"), "ausc").mean()
    cheap = by_method(study(quick, "leaderboard"), "f1_10").mean()
    inside = study(quick, "hypa").query("metric in ['auroc_z0', 'auroc_z1']")["value"]
    return {
        "quick-leads": _table("AUSC of HyPA minus", leads.T),
        "quick-auroc": f"{inside.min():.2f}",
        **{
            f"quick-{name}": ", ".join(f1[name].dropna().map("{:.1f}".format))
            for name in ("SFT", "CFT", "CFT-adjusted")
        },
        "quick-leace": f"from {known['task-only']:.3f} to {known['LEACE']:.3f}",
        "quick-style": f"from {cheap['plain']:.1f} to {cheap['style-adjusted']:.1f}",
    }
