import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from unconfound import UnconfoundWarning, read_table
from unconfound.data.binary import to_binary
from unconfound.data.tables import load_examples, write_table
from unconfound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")

CLEAN = {
    "note": ["NA", "null", "007", "d", "e", "f"],
    "outcome": ["no", "no", "yes", "yes", "yes", "no"],
    "site": ["EU", "NA", "EU", "NA", "EU", "NA"],
    "p": ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6"],
}
NAMES = {"text": "note", "label": "outcome", "confounder": "site", "score": "p"}


@pytest.fixture
def load(tmp_path):
    def load(changes=None, **options):
        pd.DataFrame(CLEAN | (changes or {})).to_csv(tmp_path / "t.csv", index=False)
        return load_examples(tmp_path / "t.csv", **(NAMES | options))

    return load


def last(column, value):
    return {column: [*CLEAN[column][:-1], value]}


def test_a_file_and_a_frame_with_any_index_give_the_same_examples(load):
    frame = pd.DataFrame(CLEAN, index=[5, 5, 3, 2, 1, 0]).rename(columns={"site": " Site"})
    for found in (load(), load_examples(frame, **NAMES)):
        assert found.texts == CLEAN["note"]
        assert (found.labels.tolist(), found.label_values) == ([0, 0, 1, 1, 1, 0], ("no", "yes"))
        assert (found.confounder.tolist(), found.confounder_values) == ([0, 1, 0, 1, 0, 1], ("EU", "NA"))
        assert found.scores.tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]


@pytest.mark.parametrize(
    ("spelt", "values"),
    [
        (["no", " NO", "Yes", "Yes\u00a0", "ｙｅｓ", "no"], ("no", "Yes")),
        (["0", "0.0", "1", " 1", "1,0", "0"], (0, 1)),
        (["no", "No.", "yes", "yes", "yes.", "no"], ("no", "yes")),
        (["2", "2", "10", "10", "10", "2"], (2, 10)),
        (["caf\u00e9", "cafe\u0301", "tea", "tea", "tea", "caf\u00e9"], ("caf\u00e9", "tea")),
    ],
)
def test_spelling_never_changes_the_coding(spelt, values, load):
    found = load({"outcome": spelt})
    assert (found.labels.tolist(), found.label_values) == ([0, 0, 1, 1, 1, 0], values)


IN_MEMORY = {
    "polars": pl.DataFrame,
    "polars categories": lambda columns: pl.DataFrame(columns).cast(
        {"outcome": pl.Enum(["yes", "no"]), "site": pl.Categorical, "p": pl.Float64}
    ),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "datasets": lambda columns: pytest.importorskip("datasets").Dataset.from_dict(columns),
    "columns": dict,
}


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_any_library_s_table_is_loaded_and_written(kind, tmp_path):
    table = IN_MEMORY[kind](CLEAN)
    found = load_examples(table, **NAMES)
    assert (found.texts, found.labels.tolist()) == (CLEAN["note"], [0, 0, 1, 1, 1, 0])
    assert (found.confounder.tolist(), found.scores.tolist()) == ([0, 1] * 3, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert write_table(table, tmp_path / "t.parquet") == 6
    assert read_table(tmp_path / "t.parquet")["site"].tolist() == CLEAN["site"]


def test_nulls_in_polars_and_absent_keys_in_records_are_gaps():
    records = [{"t": "a", "y": 1}, {"t": "b"}, {"t": "c", "y": 0}]
    for table in (records, pl.DataFrame(records)):
        found = load_examples(table, text="t", label="y", drop_missing=True)
        assert (found.texts, found.label_values, found.rows_left_out) == (["a", "c"], (0, 1), 1)


@pytest.mark.parametrize("table", [pl.LazyFrame(CLEAN), pl.Series([1]), None, ["a"], {"a": [1], "b": [1, 2]}])
def test_what_is_no_table_is_refused_by_name(table, tmp_path):
    with pytest.raises(InputError, match=f"This {type(table).__name__} cannot be read as a table"):
        load_examples(table, **NAMES)
    with pytest.raises(InputError, match="cannot be read as a table"):
        write_table(table, tmp_path / "t.csv")


OPPOSITES = [
    *[("-", "+"), ("−", "+"), ("-ve", "+ve"), ("ER-", "ER+"), ("unhappy", "happy"), ("Non-hate", "hate")],
    *[("noHate", "hate"), ("not abusive", "abusive"), ("incorrect", "correct"), ("harmless", "harmful")],
]


@pytest.mark.parametrize(("no", "yes"), [*OPPOSITES, ("no", "yes"), ("nontoxic", "toxic"), ("north", "south")])
def test_a_negation_is_never_the_positive_label_unless_asked_for(no, yes, load):
    changes = {"outcome": [no, no, yes, yes, yes, no]}
    found = load(changes)
    assert (found.labels.tolist(), found.label_values) == ([0, 0, 1, 1, 1, 0], (no, yes))
    assert load(changes, positive_label=no).label_values == (yes, no)


def test_arrays_keep_scikit_learn_s_order_and_say_so():
    with pytest.warns(UnconfoundWarning, match="positive label is '-'.*give positive_label='\\+'"):
        assert to_binary(["+", "-"], "labels")[0].tolist() == [0, 1]


def test_a_label_is_the_same_with_a_spreadsheet_s_apostrophe(load):
    found = load({"outcome": ["'-", "-", "'+", "'+", "+", "'-"]}, positive_label="+")
    assert (found.labels.tolist(), found.label_values) == ([0, 0, 1, 1, 1, 0], ("-", "+"))


def test_a_named_value_is_one_against_the_rest(load):
    assert load(positive_label="NO").labels.tolist() == [1, 1, 0, 0, 0, 1]
    with pytest.warns(UnconfoundWarning, match="3 values.*Set 'EU' against the rest"):
        found = load(last("site", "Asia"), positive_confounder="eu")
    assert (found.confounder.tolist(), found.confounder_values) == ([1, 0, 1, 0, 1, 0], ("not EU", "EU"))


def test_scores_may_use_either_decimal_mark(load):
    assert load({"p": ["0,5", " 1,250", "−2", "1e-3", "+.5", "0.25"]}).scores.tolist() == [
        0.5,
        1.25,
        -2,
        1e-3,
        0.5,
        0.25,
    ]


GAPS = [("outcome", ""), ("outcome", "N/A"), ("site", " "), ("p", "inf"), ("p", "nan"), ("p", "#DIV/0!"), ("p", "")]


@pytest.mark.parametrize(("column", "value"), GAPS)
def test_a_gap_stops_the_run_unless_it_is_dropped_aloud(column, value, load):
    with pytest.raises(InputError, match=f"'{column}' has no .* in 1 row, first at row 7.*--drop-missing"):
        load(last(column, value))
    with pytest.warns(UnconfoundWarning, match="1 row, first at row 7.*Left out"):
        found = load(last(column, value), drop_missing=True)
    assert (found.rows_left_out, found.texts, found.labels.tolist()) == (1, CLEAN["note"][:5], [0, 0, 1, 1, 1])
    assert (found.confounder.tolist(), found.scores.tolist()) == ([0, 1, 0, 1, 0], [0.1, 0.2, 0.3, 0.4, 0.5])


def test_empty_texts_are_counted_and_kept_unless_dropped(load):
    with pytest.warns(UnconfoundWarning, match="text is empty in 1 row"):
        assert load(last("note", "")).texts[-1] == ""
    assert load(last("note", ""), drop_missing=True).texts == CLEAN["note"][:5]


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, {"label": "outcom"}, "Did you mean 'outcome'"),
        ({}, {"confounder": "Outcome"}, "both label and confounder"),
        ({}, {"positive_label": "maybe"}, "never has the value 'maybe'"),
        ({}, {"score": "site", "confounder": None}, "no finite number in any of its 6 rows"),
        ({}, {"confounder": None, "positive_confounder": "EU"}, "Give --confounder too"),
        ({"outcome": ["yes"] * 6}, {}, "only one value"),
        (last("outcome", "maybe"), {}, "3 values.*--positive-label"),
        (last("site", "Asia"), {}, "3 values.*--positive-confounder"),
        ({"site": ["EU", "NA", "EU", "EU", "EU", "NA"]}, {}, "No rows have 'outcome' = 'yes' with 'site' = 'NA'"),
        (last("p", "1,234"), {}, "'1,234' at row 7.*decimals or thousands"),
    ],
)
def test_bad_input_names_its_cause(changes, options, cause, load):
    with pytest.raises(InputError, match=cause):
        load(changes, **options)


def test_a_column_of_lists_is_not_text():
    with pytest.raises(InputError, match="holds a list, not a text"):
        load_examples(pd.DataFrame({"t": [["a"], ["b"]], "y": [True, False]}), text="t", label="y")


@pytest.mark.parametrize("dtype", [None, object, "category", "pyarrow"])
@pytest.mark.parametrize("pair", [(False, True), ("0", "1"), (0, 1), (0.5, 1.5), ("no", "yes")])
def test_a_frames_labels_come_back_in_their_own_type(pair, dtype):
    labels = pd.Series([*pair, *pair, pair[0], None], dtype=object)
    labels = labels[:-1].infer_objects() if dtype is None else labels.astype(object if dtype == "pyarrow" else dtype)
    table = pa.table({"y": labels.tolist()}) if dtype == "pyarrow" else pd.DataFrame({"y": labels})
    found = load_examples(table, label="y", drop_missing=True)
    assert [(type(each), each) for each in found.label_values] == [(type(each), each) for each in pair]
    assert found.labels.tolist() == [0, 1, 0, 1, 0]


def test_a_comma_that_may_mark_thousands_merges_no_labels(tmp_path):
    pd.DataFrame({"y": ["1", "500", "1,000", "2,000"] * 5}).to_csv(tmp_path / "t.csv", index=False)
    assert load_examples(tmp_path / "t.csv", label="y", many=True).label_values == ("1", "1,000", "2,000", "500")


@pytest.mark.parametrize("name", ["patient", "row"])
def test_a_message_gives_a_position_and_never_the_index(name):
    frame = pd.DataFrame(CLEAN | last("note", ""), pd.Index([f"MRN{i}" for i in range(6)], name=name))
    with pytest.warns(UnconfoundWarning, match=r"empty in 1 row, first at position 5\. "):
        load_examples(frame, **NAMES)
