"""One table, saved in many ways, reads as the same values."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter

from unconfound import UnconfoundWarning, read_table
from unconfound.data.tables import limits, open_table, source, to_texts
from unconfound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")

EXPECTED = {
    "note": ["NA", "null", "007", 'café, "au lait"; €2', "two\nlines"],
    "label": [1, 0, 1, 0, 1],
    "score": [0.5, -1.25, 0.125, 3.0, 0.001],
}
FRAME = pd.DataFrame(EXPECTED)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
JSONL = FRAME.to_json(orient="records", lines=True)


def csv_with(**options):
    return FRAME.to_csv(index=False, **{"lineterminator": "\n", **options})


def workbook(hidden=(), left=0, **sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for number, row in enumerate(rows):
                sheet.write_row(number, left, row)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


ROWS = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]
SAVED = {
    "plain.csv": CSV,
    "capitals.CSV": CSV,
    "tabs.tsv": csv_with(sep="\t"),
    "tabs.csv": csv_with(sep="\t"),
    "pipes.txt": csv_with(sep="|"),
    "decimal-commas.csv": csv_with(sep=";", decimal=","),
    "quoted-decimal-commas.csv": csv_with(decimal=","),
    "declared.csv": "sep=;\n" + csv_with(sep=";"),
    "crlf.csv": csv_with(lineterminator="\r\n"),
    "cr.csv": csv_with(lineterminator="\r", quoting=1),
    "spaced.csv": csv_with(sep="|", quoting=2).replace("|", ", "),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.txt": csv_with(sep="\t").encode("utf-16"),
    "utf16-bare.csv": CSV.encode("utf-16-be"),
    "utf16-bare-le.csv": CSV.encode("utf-16-le"),
    "utf32.csv": CSV.encode("utf-32"),
    "cp1252.csv": CSV.encode("cp1252"),
    "blank-rows.csv": "\n" + CSV.replace("null", "\n,,\n  \nnull") + "\n\n",
    "title.csv": "Ward notes\n" + CSV,
    "padded-title.csv": "Ward notes;;\nExported;today;\n;;\n" + csv_with(sep=";", decimal=","),
    "title-with-comma.csv": "Ward notes, March\n" + CSV,
    "spaced-names.csv": CSV.replace("note,label", " note ,label\u00a0"),
    "trailing-separator.csv": csv_with(lineterminator=",\n"),
    "t.csv.gz": gzip.compress(CSV.encode()),
    "t.csv.bz2": bz2.compress(CSV.encode()),
    "t.jsonl.xz": lzma.compress(JSONL.encode()),
    "t.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "t.zip": zipped({"t.csv": CSV, "__MACOSX/._t.csv": "resource fork"}),
    "t.jsonl": JSONL,
    "lines.json": JSONL,
    **{f"{form}.json": FRAME.to_json(orient=form, indent=1) for form in ("records", "columns", "index", "split")},
    "lists.json": json.dumps(EXPECTED),
    "arrays.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "rows": FRAME.to_dict("records")}),
    "t.parquet": FRAME.to_parquet(),
    "t.parquet.gz": gzip.compress(FRAME.to_parquet()),
    "t.xlsx": workbook(data=ROWS),
    "misnamed-workbook.csv": workbook(data=ROWS),
    "title.xlsx": workbook(left=2, data=[[], ["Ward notes"], [], *ROWS]),
    "sheets.xlsx": workbook(hidden=["old"], about=[["Read me"]], old=ROWS + ROWS[1:], data=ROWS, empty=[]),
}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(name, save):
    path = save(name, SAVED[name])
    pd.testing.assert_frame_equal(read_table(path), FRAME)
    asked = read_table(path, ["SCORE", "Note "])
    assert asked.to_dict("list") == {"SCORE": EXPECTED["score"], "Note ": EXPECTED["note"]}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("cp1252.csv", "read as Windows-1252"),
        ("blank-rows.csv", "left out 5 blank rows"),
        ("padded-title.csv", "left out 2 rows above the header, taken to be row 4"),
        ("title.xlsx", "left out 1 row above the header, taken to be row 4"),
        ("sheets.xlsx", "read the sheet 'data', and left out 'about'"),
    ],
)
def test_guesses_and_rows_left_out_are_said_aloud(name, said, save):
    with pytest.warns(UnconfoundWarning, match=said):
        read_table(save(name, SAVED[name]))


@pytest.mark.filterwarnings("error::unconfound.errors.UnconfoundWarning")
@pytest.mark.parametrize("name", ["plain.csv", "t.jsonl", "t.parquet", "t.xlsx"])
def test_a_clean_file_streams_in_order_and_in_silence(name, save):
    chunks = list(open_table(save(name, SAVED[name])).chunks(rows=2))
    assert [chunk["note"].tolist() for chunk in chunks] == [EXPECTED["note"][i : i + 2] for i in (0, 2, 4)]


@pytest.mark.parametrize(
    "cells",
    [["007", "12"], ["+44", "1"], ["NA", "1"], ["1,234", "2,500"], ["12345678901234567890", "1"], ["1e999", "1"]],
)
def test_what_is_not_plainly_a_number_stays_text(cells, save):
    path = save("t.csv", "a;b\n" + "".join(f"{cell};x\n" for cell in cells))
    assert read_table(path)["a"].tolist() == cells


@pytest.mark.parametrize(
    "texts", [['"Fine" she said', "plain"], ['"never closed', "plain"], ['"opens here', "plain", 'closes here"']]
)
def test_quotes_in_unquoted_tab_separated_prose_are_text(texts, save):
    path = save("t.tsv", "text\tlabel\n" + "".join(f"{text}\tyes\n" for text in texts))
    with pytest.warns(UnconfoundWarning, match="read as part of the texts"):
        assert read_table(path)["text"].tolist() == texts


def test_a_single_column_keeps_its_separators_and_its_empty_texts(save):
    path = save("t.csv", 'text\n"a, b; c"\n""\nd; e\n')
    assert pd.concat(open_table(path, ["text"]).chunks())["text"].tolist() == ["a, b; c", "", "d; e"]


def test_unnamed_and_repeated_columns_are_all_kept(save):
    path = save("t.csv", ",id,id,id.1\n0,a,b,c\n")
    assert read_table(path).to_dict("records") == [{"Unnamed: 0": 0, "id": "a", "id.2": "b", "id.1": "c"}]
    with pytest.raises(InputError, match="Columns 2 and 3 are both named 'id'"):
        read_table(path, ["id"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["É", "😀😊😀", "上不一", "привет", ":-) \u200b", "(╯°□°)╯︵ ┻━┻", "charset=cp1252 é"])
def test_short_and_odd_texts_keep_their_letters(text, encoding, save):
    path = save("t.csv", f"{text[0]},b\n{text},1\n".encode(encoding))
    assert read_table(path, header_row=1).to_dict("list") == {text[0]: [text], "b": [1]}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_the_first_accent_may_come_late_in_a_text_of_any_length(encoding, shift, save):
    texts = ["plain"] * 40 + ["x" * shift + "€uro café " * 50]
    assert read_table(save("t.csv", "\n".join(["a", *texts]).encode(encoding)))["a"].tolist() == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("held", [64, 68, 72, 76])
def test_a_file_too_large_to_hold_keeps_its_letters(encoding, held, save, monkeypatch):
    monkeypatch.setattr(source, "HELD_BYTES", held)
    texts = ["上不😀 café"] * 40
    assert read_table(save("t.csv", "\n".join(["text", *texts]).encode(encoding)))["text"].tolist() == texts


def test_the_user_overrules_each_guess(save):
    path = save("t.csv", "a:b\nx:y\nżółć:1\n".encode("cp1250"))
    assert read_table(path, encoding="cp1250", delimiter=":", header_row=2).to_dict("list") == {"x": ["żółć"], "y": [1]}
    assert len(read_table(save("t.xlsx", SAVED["sheets.xlsx"]), sheet="Old")) == 10


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_array_too_long_to_hold_reads_as_the_json_module_reads_it(encoding, save, monkeypatch):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 100)
    rows = [{"a": '}],"\\' * i + "😀", "b": [-1.5e-7, None, {"c": True}]} for i in range(20)]
    text = json.dumps(rows, indent=1, ensure_ascii=False)
    assert read_table(save("t.json", text.encode(encoding))).to_dict("records") == rows
    with pytest.raises(InputError, match="not strict JSON"):
        read_table(save("t.json", text[:-9]))


@pytest.mark.parametrize("test_rows", [1, 2])
def test_of_several_arrays_in_one_object_the_user_chooses(test_rows, save):
    document = {"train": [["good lamp", "yes"], ["bad lamp", "no"]], "test": [["fine box", "yes"]] * test_rows}
    path = save("t.json", json.dumps(document))
    with pytest.raises(InputError, match=f"'train' of 2, 'test' of {test_rows}. Choose one with --sheet"):
        read_table(path)
    chosen = read_table(path, sheet="train", header_row=0)
    assert chosen.to_dict("list") == {"1": ["good lamp", "bad lamp"], "2": ["yes", "no"]}


def test_a_column_of_lists_and_python_s_nan_are_cells(save):
    columns = {"tokens": [["a"], ["b", "c"]], "label": [1, 0]}
    assert read_table(save("t.json", json.dumps(columns))).to_dict("list") == columns
    assert read_table(save("t.json", '[{"p": NaN}, {"p": 0.5}]'))["p"].fillna(-1).tolist() == [-1, 0.5]


def test_a_late_key_is_a_column_and_half_an_emoji_is_mended(save):
    table = read_table(save("t.jsonl", '{"a": "x\\ud83d"}\n{"a": "y", "b": "z"}\n')).fillna("-")
    assert table.to_dict("list") == {"a": ["x\ufffd", "y"], "b": ["-", "z"]}


def test_a_json_column_may_change_type_between_chunks(save):
    path = save("t.jsonl", '{"a": "007"}\n{"a": null}\n{"a": 7}\n{"a": 1.5}\n')
    for rows in (1, 2, 4):
        assert to_texts(pd.concat(open_table(path).chunks(rows=rows))["a"]) == ["007", "", "7", "1.5"]


REFUSED = {
    "empty.csv": ("", "it is empty"),
    "empty.json": ("[]", "it is empty"),
    "header.csv": ("a,b\n", "no rows"),
    "ragged.csv": ("a,b\n1,2\n3,4\nx,y,z\n", "row 4 has 3 fields"),
    "quote.csv": ('a,b\n1,2\n"x,y\n3,4\n', "line 3 opens a quote"),
    "quote.tsv": ('a\tb\n1\t"x\ny"\n2\t"cut', "line 4 opens a quote"),
    "broken.jsonl": ('{"a": 1}\n{"a": }\n', "line 2 is not JSON"),
    "mixed.csv": ("a,b\né,1\n".encode() + b"\xe9,2\n", "line 3 is not UTF-8"),
    "cut.json": ('[{"a": 1},', "line 1 is not JSON"),
    "texts.json": ('["a"]', "record 1 is 'a', not a row"),
    "uneven.json": ('{"a": [1, 2], "b": [1]}', "not the columns of one table: 'a' of 2, 'b' of 1"),
    "two.zip": (zipped({"a.csv": CSV, "b.csv": CSV}), "archive of 2 files"),
    "t.pkl": (pickle.dumps(EXPECTED, protocol=4), "a pickle"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(60), "old Excel file"),
    **{
        name: (SAVED[name][:-20], "damaged or cut short")
        for name in ("t.csv.gz", "t.csv.bz2", "t.jsonl.xz", "t.jsonl.zst", "t.zip", "t.parquet", "t.xlsx")
    },
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_gives_one_line_with_its_name_and_the_cause(name, save):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"^Cannot read .*{name}: .*{cause}.*\\Z"):
        read_table(save(name, content))


def test_a_bad_path_or_setting_is_named(save, tmp_path):
    path = save("t.csv", CSV)
    for arguments, options, cause in [
        ((tmp_path / "absent.csv",), {}, "No such file"),
        ((tmp_path,), {}, "a folder"),
        ((path, ["LABLE"]), {}, "Did you mean 'label'"),
        ((path,), {"encoding": "zip"}, "not a text encoding"),
        ((save("mixed.csv", "a,b\né,1\n".encode() + b"\xe9,2\n"),), {"encoding": "utf-8"}, "line 3 is not UTF-8"),
        ((path,), {"delimiter": "::"}, "cannot separate"),
        ((path,), {"header_row": -1}, "holds no column names"),
        ((path,), {"quote": "double"}, "cannot enclose"),
        ((path,), {"quote": ";", "delimiter": ";"}, "cannot separate"),
        ((FRAME,), {}, "A path is needed here, not this DataFrame"),
        ((save("t.xlsx", SAVED["t.xlsx"]),), {"sheet": "dta"}, "Did you mean 'data'"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_table(*arguments, **options)


@pytest.mark.parametrize(
    ("limit", "value", "name"),
    [
        ("FILE_BYTES", 50, "plain.csv"),
        ("WORKBOOK_BYTES", 50, "t.xlsx"),
        ("SHEET_CELLS", 17, "t.xlsx"),
        *(("FIELD_CHARACTERS", 10, name) for name in ("plain.csv", "t.jsonl", "t.parquet", "t.xlsx")),
        *(("COLUMNS", 2, name) for name in ("plain.csv", "t.jsonl", "t.parquet", "t.xlsx")),
    ],
)
def test_each_limit_is_stated(limit, value, name, save, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"limit of {value} "):
        read_table(save(name, SAVED[name]))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROW_CHARACTERS"])
def test_limits_count_the_uncompressed_file(limit, save, monkeypatch):
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(InputError, match="limit of 1,000 "):
        read_table(save("t.csv.gz", gzip.compress(b"a" * 5000)))


def test_a_text_longer_than_the_csv_module_expects_is_read(save):
    assert read_table(save("t.csv", f"a,b\n{'x' * 200_000},1\n"))["a"].tolist() == ["x" * 200_000]
