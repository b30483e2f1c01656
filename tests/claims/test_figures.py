"""A figure is drawn from the rows that its name and title speak of."""

import pandas as pd

from unconfound.findings import figures
from unconfound.sweeps.results import COLUMNS


def test_error_gaps_never_pool_the_two_codings(monkeypatch):
    kind, drawn = figures.FIGURES["error_gaps"], []
    spy = kind._replace(draw=lambda rows: drawn.append(list(rows["value"])) or kind.draw(rows))
    monkeypatch.setattr(figures, "FIGURES", {"error_gaps": spy})
    lines = [
        ["hate_speech", setting, "gpt2", "HyPA", "worst_group", 0, metric, gap, "hypa-run"]
        for setting, gap in [("alpha=0.2", 0.1), ("alpha=0.2,coding=swapped", 0.9)]
        for metric in ("delta_fpr", "delta_tpr")
    ]
    names = list(dict(figures._figures(pd.DataFrame(lines, columns=COLUMNS), "mine")))
    assert drawn == [[0.1, 0.1], [0.9, 0.9]]
    assert names == ["error_gaps-hate_speech-alpha_0.2-gpt2", "error_gaps-hate_speech-alpha_0.2_coding_swapped-gpt2"]
