import hashlib
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from unconfound.data.corpora import CorpusAbsent, corpus_names, corpus_present, load_corpus, prepare_corpus
from unconfound.data.corpora.movies import movie_reviews
from unconfound.data.corpora.prepared import write_prepared
from unconfound.data.corpora.thinning import draw_sample, thin
from unconfound.errors import InputError, StorageError, UnconfoundWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*were expected")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("UNCONFOUND_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def table(word="text", rows=2):
    return pd.DataFrame({"text": [f"{word} {i}" for i in range(rows)], "label": [i % 2 for i in range(rows)]})


def test_the_data_folder_comes_before_the_cache(folder):
    write_prepared("hatexplain", table("cached"), {})
    assert load_corpus("hatexplain")["text"][0] == "cached 0"
    table("chosen").to_parquet(folder / "hatexplain.parquet")
    assert load_corpus("hatexplain")["text"][0] == "chosen 0"


def test_a_new_table_that_is_shadowed_warns(folder, upstream):
    table().to_parquet(folder / "hatexplain.parquet")
    with pytest.warns(UnconfoundWarning, match="is found before"):
        prepare_corpus("hatexplain", upstream("hatexplain"))


def test_a_mistyped_data_folder_warns(monkeypatch, tmp_path):
    monkeypatch.setenv("UNCONFOUND_DATA", str(tmp_path / "nowhere"))
    with pytest.warns(UnconfoundWarning, match="not a folder"):
        assert not corpus_present("shac")


def test_the_embedded_corpus_is_untouched():
    pd.testing.assert_frame_equal(load_corpus("movie_reviews"), movie_reviews())


def test_any_prepared_table_loads_in_one_form(folder):
    own = table().assign(confounder=[True, False], extra=1).astype({"label": "int8", "text": "category"})
    own.set_axis([7, 3]).to_parquet(folder / "my_notes.parquet")
    pd.testing.assert_frame_equal(load_corpus("my_notes"), table().assign(confounder=[1, 0]))


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (table().drop(columns="label"), "no column label"),
        (table().head(0), "no rows"),
        (table().assign(text=["PRIVATE", None]), "no text in 1 rows"),
        (table().assign(text=[1, 2]), "does not hold strings"),
        (table().assign(text=[b"PRIVATE", b"x"]), "does not hold strings"),
        (table().assign(label=["PRIVATE", "1"]), "does not hold the numbers"),
        (table().assign(label=[1, 2]), "label other than 0 or 1 in 1 rows"),
        (table().assign(confounder=[0, None]), "confounder other than 0 or 1"),
        (table().assign(label=1), "same label"),
    ],
)
def test_a_bad_table_is_an_error_and_not_an_absence(bad, said, folder):
    bad.to_parquet(folder / "mimic.parquet")
    with pytest.raises(InputError, match=said) as caught:
        load_corpus("mimic")
    assert not isinstance(caught.value, CorpusAbsent)
    assert "mimic.parquet" in str(caught.value)
    assert "PRIVATE" not in str(caught.value)


def test_a_truncated_table_is_named(folder):
    (folder / "shac.parquet").write_bytes(table().to_parquet()[:-9])
    with pytest.raises(InputError, match=r"shac\.parquet is damaged"):
        load_corpus("shac")


def test_a_newer_format_is_refused(folder):
    newer = pa.Table.from_pandas(table()).replace_schema_metadata({"unconfound": '{"format_version": 2}'})
    pq.write_table(newer, folder / "shac.parquet")
    with pytest.raises(InputError, match="newer"):
        load_corpus("shac")


@pytest.mark.parametrize("download", [True, False])
@pytest.mark.parametrize("name", corpus_names()[1:])
def test_an_absent_corpus_says_how_to_get_it(name, download):
    assert not corpus_present(name)
    with pytest.raises(CorpusAbsent, match=f"^{name} is absent: .*`unconfound data {name} --from PATH`.*$"):
        load_corpus(name, download=download)


@pytest.mark.parametrize("name", ["hate_speach", "shac_sample", "../shac", "", None])
def test_an_unknown_name_is_not_an_absence(name):
    with pytest.raises(InputError, match="Unknown corpus") as caught:
        load_corpus(name)
    assert not isinstance(caught.value, CorpusAbsent)


def test_a_cache_that_cannot_be_written_is_named(tmp_path, upstream):
    (tmp_path / "cache").write_text("a file, not a folder")
    with pytest.raises(StorageError, match="UNCONFOUND_CACHE"):
        prepare_corpus("hatexplain", upstream("hatexplain"))


def test_a_sample_is_drawn_from_the_release_and_never_stands_in_for_it(folder):
    table("full", 40_010).to_parquet(folder / "yelp_polarity.parquet")
    assert corpus_present("yelp_polarity_sample")
    sample = load_corpus("yelp_polarity_sample", download=False)
    assert sample["label"].value_counts().to_dict() == {0: 20_000, 1: 20_000}
    assert sample["text"].is_unique
    (folder / "yelp_polarity.parquet").unlink()
    pd.testing.assert_frame_equal(load_corpus("yelp_polarity_sample"), sample)
    with pytest.raises(CorpusAbsent):
        load_corpus("yelp_polarity")


def test_a_sample_fills_each_cell_whatever_the_order():
    rows = table(rows=90).assign(confounder=[int(i < 6) for i in range(90)])
    sample = draw_sample(rows, 5)
    assert sample.groupby(["label", "confounder"]).size().tolist() == [5, 3, 5, 3]
    pd.testing.assert_frame_equal(draw_sample(rows[::-1], 5), sample)


@pytest.mark.parametrize(("chunk_rows", "kept"), [(7, 20), (1000, 20), (3, 1), (50, 500)])
def test_streamed_thinning_agrees_with_sorting_everything(chunk_rows, kept):
    rows = pd.concat([table(rows=1)] * 60 + [table(rows=150)] * 2)
    plain = sorted(set(rows["text"]), key=lambda text: hashlib.blake2b(text.encode(), digest_size=8).digest())
    chunks = (rows[start : start + chunk_rows] for start in range(0, len(rows), chunk_rows))
    assert thin(chunks, kept)["text"].tolist() == plain[:kept]


def test_importing_loads_no_heavy_library():
    code = "import sys, unconfound.data.corpora; print(*{'torch', 'datasets', 'pooch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
