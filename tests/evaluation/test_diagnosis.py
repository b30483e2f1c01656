import enum
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from unconfound import diagnose
from unconfound.data.cells import cell_table
from unconfound.data.link import design_effect, measure_link
from unconfound.errors import InputError
from unconfound.evaluation import diagnosis
from unconfound.evaluation.source_signs import count_tokens, excess_of_words, surprises

LINKED, UNLINKED = [[240, 60], [60, 240]], [[150, 150], [150, 150]]
CUES, SIGNS = ["poorly", "well", "stable"], ["dictated", "typed", "scanned", "faxed"]


def notes(counts=LINKED, signed=0.8, seed=0):
    """Each text has its label's cue, and a share ``signed`` of them have their source's sign."""
    rng = np.random.default_rng(seed)
    y, z = np.divmod(rng.permutation(np.repeat(range(np.size(counts)), np.ravel(counts))), len(counts[0]))
    filler = [" ".join(f"w{word}" for word in row) for row in rng.integers(0, 150, (len(y), 10))]
    signs = np.where(rng.random(len(y)) < signed, np.array(SIGNS)[z], "")
    return [" ".join(parts) for parts in zip(np.array(CUES)[y], filler, signs, strict=True)], y, z


def test_a_shortcut_is_found_with_its_words_and_their_shares():
    texts, y, z = notes()
    found = diagnose(texts, y, np.array(["North", "South"])[z])
    assert (found.shortcut, found.rows, found.source_auroc > 0.9) == (True, 600, True)
    assert dict(zip(found.words["word"], found.words["source"], strict=True)) == {"dictated": "North", "typed": "South"}
    typed = found.words.set_index("word").loc["typed"]
    assert typed["share"] == pytest.approx(np.mean(["typed" in text for text in np.array(texts)[z == 1]]))
    assert typed["share_elsewhere"] == 0
    assert found.sentences()[0].startswith("There is a shortcut")
    assert "80% of the rows" in found.sentences()[1]
    silent = diagnose(texts, y, np.array(["North", "South"])[z], words=0)
    assert (len(silent.words), list(silent.words), silent.sentences()) == (0, list(found.words), found.sentences())


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_texts_and_label_words_give_no_shortcut(seed):
    texts, y, z = notes(seed=seed)
    for each in (np.random.default_rng(seed).permutation(texts), notes(signed=0, seed=seed)[0]):
        found = diagnose(each, y, z)
        assert (found.linked, found.shortcut, len(found.words)) == (True, False, 0)
        assert found.source_auroc == pytest.approx(0.5, abs=0.1)
        assert found.sentences()[0].startswith("No shortcut was found")


def test_a_readable_source_is_no_shortcut_without_a_link():
    found = diagnose(*notes(UNLINKED))
    assert (found.readable, found.linked, found.shortcut) == (True, False, False)


def test_three_classes_and_four_sources_with_an_empty_cell():
    found = diagnose(*notes([[150, 40, 40, 0], [40, 150, 40, 60], [40, 40, 150, 60]]))
    assert (found.shortcut, min(found.by_source.values()) > 0.85) == (True, True)
    assert found.words.sort_values("source")["word"].tolist() == SIGNS


def test_a_patient_s_name_is_neither_shown_nor_taken_for_the_source():
    texts, y, z = notes([[800, 400], [400, 800]], signed=0)
    patients = 40 * z + np.random.default_rng(1).integers(0, 30, len(z))
    texts = [f"{text} name{patient}" for text, patient in zip(texts, patients, strict=True)]
    careless, grouped = diagnose(texts, y, z), diagnose(texts, y, z, patients)
    assert (careless.source_auroc > 0.9, len(careless.words) > 0) == (True, True)
    assert (grouped.source_auroc, len(grouped.words)) == (pytest.approx(0.5, abs=0.1), 0)


def test_copies_of_a_text_are_no_evidence():
    texts, y, z = notes(signed=0)
    texts[0] += " surname"
    rows = np.r_[np.arange(600), np.arange(600), np.zeros(100, dtype=int)]
    found = diagnose([texts[i].upper() if n % 2 else texts[i] for n, i in enumerate(rows)], y[rows], z[rows])
    assert (found.rows, found.readable, len(found.words)) == (600, False, 0)


def test_a_large_table_is_sampled_and_long_texts_keep_their_ends(monkeypatch):
    monkeypatch.setattr(diagnosis, "MOST_ROWS", 300)
    monkeypatch.setattr(diagnosis, "MOST_CHARACTERS", 300 * 120)
    texts, y, z = notes([[2000, 40], [40, 2000]])
    texts = [f"{'pad ' * 30}middle{source} {'pad ' * 30}{text}" for text, source in zip(texts, z, strict=True)]
    found = diagnose(texts, y, z)
    assert (found.rows, found.shortcut, set(found.words["word"])) == (300, True, {"dictated", "typed"})
    assert "300 different texts from the 4,080 rows" in found.sentences()[2]


@pytest.mark.parametrize("case", ["one source a class", "one text", "one group a source"])
def test_rows_that_cannot_be_compared_give_no_verdict(case):
    texts, y, z = notes([[50, 0], [0, 50]] if case == "one source a class" else LINKED)
    found = diagnose([""] * len(y) if case == "one text" else texts, y, z, z if case == "one group a source" else None)
    assert (math.isnan(found.source_auroc), len(found.words), bool(found.shortcut)) == (True, 0, False)
    assert "add such rows" in found.sentences()[2]


def test_any_kind_of_column_and_any_hashable_value_give_the_same_answer():
    texts, y, z = notes()
    site = list(enum.Enum("Site", "A B"))
    expected = diagnose(texts, y, z)
    for sources in ([site[i] for i in z], [("ward", int(i)) for i in z], [(1, "a")[i] for i in z], pd.Categorical(z)):
        found = diagnose(pd.Series(texts, index=range(600, 0, -1)), y.astype(bool), sources)
        assert found.source_auroc == pytest.approx(expected.source_auroc, abs=0.02)
        assert set(found.words["source"]) == set(sources)


def test_words_are_found_in_scripts_with_vowel_signs_or_no_spaces():
    assert count_tokens(["हिंदी 北京, don't"] * 2)[1].tolist() == ["'", ",", "don", "t", "हिंदी", "京", "北", "北京"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"texts": "one text"}, "one value per row"),
        ({"texts": ["a", None, "c", "d"]}, "position 1 is None"),
        ({"labels": [0, 1, None, 1]}, "labels: 1 missing"),
        ({"sources": ["a"] * 4}, "two values or more"),
        ({"sources": [{"a": 1}] * 4}, "a name or a number"),
        ({"texts": ["a"] * 20, "labels": [0, 1] * 10, "sources": [*"abcdefghijklmnopqrst"]}, "too many to be sources"),
        ({"groups": [1, 2, 3]}, "groups has 3"),
        ({"words": -1}, "words = -1 is impossible"),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        diagnose(**{"texts": [*"abcd"], "labels": [0, 1, 0, 1], "sources": [0, 0, 1, 1]} | changes)


def test_the_link_agrees_with_scipy_and_copies_in_a_group_add_nothing():
    _, y, z = notes([[30, 20, 25], [20, 30, 25]])
    reference = chi2_contingency(cell_table(y, z), lambda_="log-likelihood").pvalue
    copies = np.repeat(range(len(y)), 8)
    assert measure_link(y, z).p_value == pytest.approx(reference)
    assert design_effect(y[copies], z[copies], copies) == pytest.approx(8)
    assert measure_link(y[copies], z[copies], copies).p_value == pytest.approx(reference)
    assert measure_link(y[copies], z[copies]).clear


def test_a_trifling_link_in_a_large_table_does_not_count():
    y, z = np.divmod(np.repeat(range(4), [51_000, 49_000, 49_000, 51_000]), 2)
    link = measure_link(y, z)
    assert (link.p_value < 1e-6, link.clear) == (True, False)


def test_the_sparse_variance_between_groups_agrees_with_the_plain_one():
    texts, y, z = notes()
    rows = pd.DataFrame({"label": y, "source": z, "group": 10 * z + np.arange(600) % 10})
    counts, tokens = count_tokens(texts)
    has, surprise = (counts > 0).astype(float), surprises(rows, [1], [y])[1].to_numpy()
    typed = pd.Series(["typed" in text for text in texts], dtype=float)
    terms = (surprise * (typed - typed.groupby(y).transform("mean"))).groupby(rows["group"]).sum()
    excess, error = (each[tokens == "typed"].item() for each in excess_of_words(rows, has, surprise))
    assert (excess, error) == pytest.approx((terms.sum(), math.hypot(*terms)))


def test_alike_sources_do_not_hide_each_other():
    rng = np.random.default_rng(0)
    z = rng.integers(10, size=1000)
    y = rng.random(1000) < np.where(z < 5, 0.7, 0.3)
    hints = np.where(rng.random(1000) < 0.63, z < 5, z >= 5)
    texts = [f"{['old', 'young'][int(hint)]} n{i}" for i, hint in enumerate(hints)]
    found = diagnose(texts, y, z)
    assert (found.shortcut, found.sides_auroc > 0.6, found.source_auroc < 0.58) == (True, True, True)
    assert not diagnose(list(rng.permutation(texts)), y, z).readable
