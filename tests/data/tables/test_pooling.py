"""A source column of amounts is cut into ranges, ids are kept, and a long tail is pooled."""

import numpy as np
import pandas as pd
import pytest

from unconfound import UnconfoundWarning, diagnose
from unconfound.data.tables import load_examples, source_codes
from unconfound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
AGES = np.tile(np.arange(20, 80), 40)
QUARTERS = ("20 to 34", "35 to 49", "50 to 64", "65 to 79")


def drawn(rates, seed=0):
    return (np.random.default_rng(seed).random(len(rates)) < rates).astype(int)


OLDER_ARE_ILL = drawn(np.where(AGES >= 48, 0.8, 0.2))


@pytest.fixture
def load(tmp_path):
    def load(values, labels=OLDER_ARE_ILL, name="z", many=True, decimal="."):
        pd.DataFrame({"y": labels, name: values}).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=decimal)
        return load_examples(tmp_path / "t.csv", label="y", confounder=name, many=many)

    return load


def test_ages_are_cut_aloud_and_their_shortcut_is_found(load):
    with pytest.warns(UnconfoundWarning, match=r"60 different numbers. Cut them into ranges: '20 to 34' \(600 rows\)"):
        found = load(AGES)
    assert found.confounder_values == QUARTERS
    assert found.confounder.tolist() == ((AGES - 20) // 15).tolist()
    texts = [f"{'retired' if age >= 48 else 'working'} note {i}" for i, age in enumerate(AGES)]
    assert diagnose(texts, found.labels, found.confounder).shortcut


def test_a_method_for_two_sources_gets_two_ranges(load):
    assert load(AGES, many=False).confounder_values == ("20 to 49", "50 to 79")


@pytest.mark.parametrize("decimal", ".,")
def test_fractions_of_any_length_are_cut_in_numeric_order(decimal, load):
    amounts = np.random.default_rng(0).normal(5, 9, len(AGES))
    assert load(amounts, decimal=decimal).confounder.tolist() == pd.qcut(amounts, 4, labels=False).tolist()


def test_a_common_amount_and_a_text_among_amounts_stay_apart(load):
    found = load([0] * 2000 + list(range(1, 301)) + ["unknown"] * 100, labels=[0, 1] * 1200)
    assert found.confounder_values == ("0", "1 to 300", "unknown")
    assert np.bincount(found.confounder).tolist() == [2000, 300, 100]


def test_an_amount_that_can_be_read_two_ways_is_refused(load):
    with pytest.raises(InputError, match="decimals or thousands"):
        load([f"{age * 20:,}" for age in AGES])


@pytest.mark.filterwarnings("error::unconfound.errors.UnconfoundWarning")
def test_a_few_numbered_sites_stay_as_they_are(load):
    assert load(AGES % 12).confounder_values == tuple(range(12))


@pytest.mark.parametrize("seed", range(10))
def test_the_labels_tell_ids_from_amounts(seed):
    of_sites = np.random.default_rng(seed).uniform(0.2, 0.8, 80)[AGES]
    assert len(source_codes(AGES, drawn(of_sites, seed))[1]) == 60
    for rates in (np.full(len(AGES), 0.1), AGES / 100, AGES >= 57, ((AGES - 50) / 30) ** 2):
        assert tuple(source_codes(AGES, drawn(rates, seed))[1]) == QUARTERS


def test_a_patient_s_many_notes_do_not_make_an_age_an_id():
    patients = np.repeat(np.arange(240), 10)
    assert tuple(source_codes(AGES[patients], drawn(np.full(240, 0.5))[patients], patients)[1]) == QUARTERS


@pytest.mark.parametrize(("name", "sources"), [("site", 60), ("ward_id", 60), ("WardID", 60), ("paid", 4)])
def test_a_column_named_like_an_id_is_not_cut(name, sources, load):
    assert len(load(AGES, name=name).confounder_values) == sources


def test_numbers_spelt_as_codes_are_not_cut(load):
    assert len(load([f"{age * 2:03}" for age in AGES]).confounder_values) == 60


def test_a_long_tail_is_pooled_even_if_it_holds_most_rows(load):
    with pytest.warns(UnconfoundWarning, match=r"'clinic 0' \(5 rows\).*Pooled.*--group"):
        found = load(["north", "south"] * 200 + [f"clinic {i % 400}" for i in range(2000)])
    assert found.confounder_values == ("north", "south", "other (400 small sources)")
    assert np.bincount(found.confounder).tolist() == [200, 200, 2000]


def test_of_very_many_sources_the_largest_stay_apart():
    sites = [f"s{i}" for i in range(250) for _ in range(20 + (i >= 50))]
    names = source_codes(sites, np.arange(len(sites)) % 2)[1]
    assert set(names) == {f"s{i}" for i in range(50, 250)} | {"other (50 small sources)"}


@pytest.mark.parametrize(("values", "column"), [(AGES, None), (AGES, "site"), (np.arange(2400) ** 0.5 // 1, "site")])
def test_a_second_call_changes_no_row(values, column):
    codes, names = source_codes(values, OLDER_ARE_ILL, column=column)
    again, names_again = source_codes(names[codes], OLDER_ARE_ILL)
    assert names_again[again].tolist() == names[codes].tolist()
