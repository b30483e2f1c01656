"""Tables that follow the authors' rules, and those made without them."""

import gzip
import json

import pandas as pd
import pytest

from unconfound.data.corpora import load_corpus, prepare_corpus
from unconfound.data.corpora.prepared import write_prepared
from unconfound.data.sampling import distinct_rows
from unconfound.errors import UnconfoundWarning

pytestmark = pytest.mark.filterwarnings("error::unconfound.errors.UnconfoundWarning", "ignore:.*were expected")
ROWS = pd.DataFrame({"text": ["one", "two"], "label": [0, 1], "confounder": [1, 0]})


def test_a_products_reviews_share_a_split_and_a_stock_phrase_joins_no_products(upstream):
    folder = upstream("amazon_reviews")
    with gzip.open(folder / "Clothing_Shoes_and_Jewelry.json.gz", "at") as file:
        for product, text in [("coat", "Love it"), ("ring", "love it")]:
            print(json.dumps({"asin": product, "overall": 5.0, "reviewText": text}), file=file)
    prepare_corpus("amazon_reviews_sample", folder)
    for name in ("amazon_reviews", "amazon_reviews_sample"):
        rows = distinct_rows(load_corpus(name))
        assert (len(rows), rows["unit"].nunique(), len(rows.groupby(["group", "unit"]))) == (10, 2, 2)


def test_a_mimic_folder_without_icu_stays_gives_admissions_and_says_so(upstream):
    folder = upstream("mimic")
    (folder / "ICUSTAYS.csv").unlink()
    pd.read_csv(folder / "patients.csv").drop(columns="dob").to_csv(folder / "patients.csv", index=False)
    with pytest.warns(UnconfoundWarning, match="made without ICUSTAYS.*keeps newborns"):
        prepare_corpus("mimic", folder)
    with pytest.warns(UnconfoundWarning, match="made without ICUSTAYS"):
        texts = load_corpus("mimic")["text"]
    assert (len(texts), {"PRIVATE on the ward", "PRIVATE newborn"} <= set(texts)) == (8, True)


@pytest.mark.parametrize(
    ("name", "record", "said"),
    [
        ("mimic", {"sources": {"NOTEEVENTS.csv": "", "ADMISSIONS.csv": "", "PATIENTS.csv": ""}}, "without ICUSTAYS"),
        ("amazon_reviews", {"sources": {"Clothing_Shoes_and_Jewelry.json.gz": ""}}, "not grouped by product"),
        ("amazon_reviews_sample", {"drawn_from": "amazon_reviews"}, "not grouped by product"),
    ],
)
def test_an_earlier_table_opens_with_a_warning_whose_cure_works(name, record, said, upstream):
    write_prepared(name, ROWS, record)
    with pytest.warns(UnconfoundWarning, match=f"{said}.*`unconfound data {name} --from PATH`"):
        pd.testing.assert_frame_equal(load_corpus(name), ROWS, check_dtype=False)
    prepare_corpus(name, upstream(name.removesuffix("_sample")))
    assert "group" in load_corpus(name)


@pytest.mark.parametrize("name", ["mimic", "amazon_reviews_sample"])
def test_a_table_made_elsewhere_is_taken_as_it_is(name, tmp_path, monkeypatch):
    ROWS.to_parquet(tmp_path / f"{name}.parquet")
    monkeypatch.setenv("UNCONFOUND_DATA", str(tmp_path))
    assert load_corpus(name)["text"].tolist() == ["one", "two"]
