import numpy as np
import pytest

from unconfound.evaluation.fairness import margin_gaps


def test_gaps_separate_the_label_from_the_source_however_the_cells_are_mixed():
    cells = np.repeat(np.arange(4), [9, 1, 2, 7])
    margins = 3.0 * (cells // 2) - 0.5 * (cells % 2) + 1
    assert margin_gaps(margins, cells) == pytest.approx({"label_gap": 3, "source_gap": -0.5})
