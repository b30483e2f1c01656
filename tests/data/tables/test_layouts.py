"""Tables without a header, and tables whose quotation marks are not the usual ones."""

import pandas as pd
import pytest

from unconfound import UnconfoundWarning, read_table
from unconfound.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::unconfound.errors.UnconfoundWarning")

BARE = "good phone\t1\tshop\nbad phone\t0\tweb\nfine\t1\tweb\n"
COLUMNS = {"1": ["good phone", "bad phone", "fine"], "2": [1, 0, 1], "3": ["shop", "web", "web"]}
STRAY = '"never again\t0\tshop\nsturdy\t1\tweb\nholds 12"\t1\tshop\nleaks\t0\tweb\nloud\t0\tshop\nquick\t1\tweb\t\n'
STRAY_TEXTS = ['"never again', "sturdy", 'holds 12"', "leaks", "loud", "quick"]
HEADER = "text\tlabel\tsite\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        (tmp_path / "t.txt").write_bytes(content.encode())
        return read_table(tmp_path / "t.txt", columns or None, **options).to_dict("list")

    return read


@pytest.mark.parametrize("content", [BARE, *(BARE.replace("\t", mark) for mark in ",;|"), "sep=\t\n" + BARE])
def test_without_a_header_every_row_is_kept_and_columns_are_numbered(content, read):
    assert read(content, header_row=0) == COLUMNS
    assert read(content, "1", header_row=0) == {"1": COLUMNS["1"]}


@pytest.mark.parametrize("mark", "\t;|")
def test_without_a_header_a_decimal_comma_is_no_separator(mark, read):
    assert read(f"good{mark}0,5\nbad{mark}1,5\n", header_row=0) == {"1": ["good", "bad"], "2": [0.5, 1.5]}


def test_a_sheet_may_have_no_header(tmp_path):
    pd.DataFrame(COLUMNS).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    assert read_table(tmp_path / "t.xlsx", header_row=0).to_dict("list") == COLUMNS
    with pytest.warns(UnconfoundWarning, match="--header-row 0"):
        read_table(tmp_path / "t.xlsx")


def test_without_a_header_rows_are_counted_from_the_first(read):
    assert read("alone,1\n", header_row=0) == {"1": ["alone"], "2": [1]}
    with pytest.raises(InputError, match="row 4 has 4 fields, but the first rows have 3"):
        read(BARE + "a\tb\tc\td\n", header_row=0)


@pytest.mark.parametrize("content", [BARE, "ham,Hi\nspam,Win\nham,Bye\n", "1\t2.7\tgood\n2\t-0.4\tbad\n3\t1.1\tfine\n"])
def test_a_first_row_of_data_is_pointed_out_unless_it_is_called_the_header(content, read):
    with pytest.warns(UnconfoundWarning, match="row 1 was taken for the header.*--header-row 0"):
        guessed = read(content)
    with pytest.warns(UnconfoundWarning), pytest.raises(InputError, match=r"no column 'text'.*--header-row 0"):
        read(content, "text")
    assert read(content, header_row=1) == guessed


@pytest.mark.parametrize(
    "content",
    [
        "text,label\na,yes\ntext,label\nb,no\n",
        "0,1,2\na,1,x\nb,0,y\n",
        "town,2020,2021\na,3,4\nb,5,6\n",
        "id,text,spam\n1,a,spam\n2,b,ham\n",
    ],
)
def test_an_odd_header_is_still_a_header(content, read):
    assert list(read(content)) == content.split("\n")[0].split(",")


@pytest.mark.parametrize("mark", "\t,;|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [HEADER, HEADER.replace("\n", "\t\n"), ""])
def test_stray_quotes_merge_no_rows(header, newline, mark, read):
    content = (header + STRAY).replace("\t", mark).replace("\n", newline)
    with pytest.warns(UnconfoundWarning) as said:
        found = read(content, header_row=None if header else 0)
    assert "read as part of the texts" in str(said[0].message)
    assert list(found.values())[:2] == [STRAY_TEXTS, [0, 1, 1, 0, 0, 1]]


def test_a_short_row_elsewhere_does_not_hide_stray_quotes(read):
    with pytest.warns(UnconfoundWarning, match="as part of the texts|1 short row"):
        assert read(HEADER + STRAY + "last\t1\n")["text"] == [*STRAY_TEXTS, "last"]


def test_stray_quotes_among_real_ones_are_pointed_out(read):
    content = (HEADER + STRAY).replace("\t", ",") + '"big, and loud",0,web\n'
    with pytest.warns(UnconfoundWarning, match="join lines 2 to 4 into one row.*--quote none"):
        assert len(read(content)["text"]) == 5


@pytest.mark.parametrize("text", ["Hi, Ann\nthanks", "one\n\ttwo", "a, b\nc, d\ne"])
@pytest.mark.parametrize("mark", ",\t")
def test_real_line_breaks_stay_in_their_text(text, mark, read):
    table = {"text": [text, "plain", text], "label": [1, 0, 0]}
    assert read(pd.DataFrame(table).to_csv(index=False, sep=mark)) == table


def test_the_user_says_what_quotes_mean(read):
    assert read(HEADER + STRAY, quote="none")["text"] == STRAY_TEXTS
    assert len(read(HEADER + STRAY, quote='"')["text"]) == 4


@pytest.mark.parametrize("text", ['boils fast;"very" quiet', "boils; fast"])
def test_apostrophes_enclose_texts_when_asked_and_the_refusal_says_how(text, read):
    content = f"text;label;site\n'{text}';1;shop\nloud;0;web\nleaks;0;shop\n'it''s fine';1;web\n"
    with pytest.raises(InputError, match='give --quote "\'"'):
        read(content)
    assert read(content, quote="'")["text"] == [text, "loud", "leaks", "it's fine"]


def test_apostrophes_that_break_nothing_are_pointed_out(read):
    with pytest.warns(UnconfoundWarning, match="Apostrophes seem to enclose.*--quote"):
        assert read("text,label\n'good',1\n'bad',0\n")["text"] == ["'good'", "'bad'"]
