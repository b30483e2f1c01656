import gzip
import shutil
import tarfile
import traceback

import pandas as pd
import pytest

from unconfound.data.corpora import amazon_reviews, corpus_statistics, files, load_corpus, prepare_corpus
from unconfound.data.corpora.registry import CORPORA
from unconfound.data.injection import suffix_benchmark
from unconfound.data.sampling import Sizes, draw_splits
from unconfound.data.sources import source_benchmark
from unconfound.errors import InputError, UnconfoundWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*were expected")

EXPECTED = {
    "hate_speech": [
        ("forum 7_1 café", 1, 1, "post-7"),
        ("forum 7_2 café", 0, 1, "post-7"),
        ("forum 9_1 café", 0, 1, "post-9"),
        ("NA", 0, 0, "entry-acl1"),
        ("original", 1, 0, "entry-acl2"),
        ("second variant", 0, 0, "entry-acl2"),
        ("first variant", 0, 0, "entry-acl2"),
        ("unpaired", 1, 0, "entry-acl5"),
    ],
    "civil_comments": [
        ('two lines, "quoted"', 1, 0, "article-11"),
        ("exactly half", 0, 0, "article-11"),
        ("just over", 1, 1, "article-12"),
    ],
    "amazon_reviews": [
        *[(f"coat {stars}", int(stars > 3), 1, "product-coat") for stars in (1, 2, 4, 5)],
        *[(f"ring {stars}", int(stars > 3), 0, "product-ring") for stars in (1, 2, 4, 5)],
        ("half an emoji ?", 1, 0, "product-ring"),
    ],
    "hatexplain": [("two name it", 1, 1), ("one names it", 1, 0), ("merely rude", 0, 1), ("fine weather", 0, 0)],
    "vader": [
        ('"it broke', 0, 0, "amazon-1"),
        ("it is grey", 1, 0, "amazon-1"),
        ("it works", 2, 0, "amazon-2"),
        ("a fine café scene", 2, 1, "movie-1"),
        ("the vote is on Monday", 1, 2, "nyt-1"),
        ("late again", 0, 3, "tweets-1"),
    ],
    "amazon_polarity": [("it broke", 0), ("it works", 1), ("it lasts", 1)],
    "yelp_polarity": [('cold soup. The "chef" left', 0), ("warm bread", 1)],
    "shac": [
        ("PRIVATE current", 1, 0),
        ("PRIVATE none", 0, 0),
        ("PRIVATE past", 1, 1),
        ("PRIVATE future", 0, 1),
        ("PRIVATE alcohol", 0, 0),
        ("PRIVATE mixed", 1, 1),
        ("PRIVATE unannotated", 0, 0),
    ],
    "mimic": [
        ("PRIVATE hour 1 PRIVATE day 2 PRIVATE hour 48", 0, 1, "patient-1"),
        ("PRIVATE second stay", 1, 1, "patient-1"),
        ("PRIVATE back in the unit", 1, 1, "patient-1"),
        ("PRIVATE other patient", 0, 0, "patient-2"),
    ],
}


def prepared_rows(name, source):
    prepare_corpus(name, source)
    return sorted(load_corpus(name).itertuples(index=False, name=None))


def refusal(name, source):
    with pytest.raises(InputError) as caught:
        prepare_corpus(name, source)
    assert "\n" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("chunk_rows", [1, 1000])
@pytest.mark.parametrize("name", CORPORA)
def test_each_loader_gives_the_expected_rows(name, chunk_rows, upstream, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_ROWS", chunk_rows)
    monkeypatch.setattr(amazon_reviews, "CHUNK_ROWS", chunk_rows)
    assert prepared_rows(name, upstream(name)) == sorted(EXPECTED[name])


def test_the_forum_may_be_a_zip(upstream):
    folder = upstream("hate_speech")
    shutil.make_archive(folder / "hate-speech-dataset-master", "zip", folder, "hate-speech-dataset")
    shutil.rmtree(folder / "hate-speech-dataset")
    assert prepared_rows("hate_speech", folder) == sorted(EXPECTED["hate_speech"])


@pytest.mark.parametrize("damage", ["", "1\tPRIVATE\ttext", "1\tnan\tPRIVATE", "1\t2"])
def test_vader_may_be_unpacked_and_its_lines_are_checked(damage, upstream, tmp_path):
    with tarfile.open(upstream("vader") / "hutto_ICWSM_2014.tar.gz") as archive:
        (folder := tmp_path / "unpacked").mkdir()
        for member in archive:
            (folder / member.name.split("/")[1]).write_bytes(archive.extractfile(member).read())
    assert prepared_rows("vader", folder) == sorted(EXPECTED["vader"])
    (folder / "tweets_GroundTruth.txt").write_text(damage)
    error = refusal("vader", folder)
    assert "tweets_GroundTruth.txt is damaged" in str(error)
    assert "PRIVATE" not in "".join(traceback.format_exception(error))


def test_three_classes_have_statistics_but_no_two_class_benchmark(upstream):
    prepare_corpus("vader", upstream("vader"))
    (found,) = corpus_statistics("vader").itertuples()
    assert (found.rows, found.classes, found.sources, pd.isna(found.p_label)) == (6, 3, 4, True)
    table, sizes = load_corpus("vader"), Sizes(4, 4, 4)
    for draw in (
        lambda: draw_splits(table, 1, sizes, 0),
        lambda: draw_splits(table.assign(label=table["label"] // 2), 1, sizes, 0),
        lambda: suffix_benchmark(table, sizes, 0),
        lambda: source_benchmark(table, table, sizes, 0),
    ):
        with pytest.raises(InputError, match=r"needs a (label|confounder) of 0 or 1.*Choose a corpus with two"):
            draw()


def test_civil_comments_may_be_one_parquet_file(upstream, tmp_path):
    pd.read_csv(upstream("civil_comments") / "all_data_with_identities.csv").to_parquet(tmp_path / "copy.parquet")
    assert prepared_rows("civil_comments", tmp_path / "copy.parquet") == sorted(EXPECTED["civil_comments"])


def test_statistics_count_the_release_before_thinning(upstream):
    with pytest.warns(UnconfoundWarning, match="10 rows where 29,557,446 were expected"):
        prepare_corpus("amazon_reviews", upstream("amazon_reviews"))
    found, absent = corpus_statistics(["amazon_reviews", "shac"]).itertuples()
    assert (found.rows, found.kept_rows, found.p_label, found.p_confounder) == (10, 9, 0.6, 0.4)
    assert (absent.present, pd.isna(absent.rows), absent.paper_rows) == (False, True, 4405)


@pytest.mark.parametrize("name", CORPORA)
def test_an_empty_folder_is_told_which_file_was_expected(name, tmp_path):
    (tmp_path / "empty").mkdir()
    message = str(refusal(name, tmp_path / "empty"))
    assert message.startswith("Expected ")
    assert CORPORA[name].layout in message


def test_two_copies_are_not_mixed(upstream):
    folder = upstream("yelp_polarity")
    shutil.copytree(folder / "plain_text", folder / "backup")
    assert "several folders" in str(refusal("yelp_polarity", folder))


@pytest.mark.parametrize("damage", [b"", b"PRIVATE,words\nPRIVATE,1\n", b"\xff\xfePRIVATE\x80", b'["PRIVATE"]'])
@pytest.mark.parametrize("name", CORPORA)
def test_any_damaged_file_gives_one_line_and_keeps_the_earlier_table(name, damage, upstream, capfd, caplog):
    folder = upstream(name)
    table = prepare_corpus(name, folder)
    before = table.read_bytes()
    if name == "shac":  # any text is a note, and an annotation file may be empty
        paths, damage = [folder / "dev/uw/alcohol.txt", folder / "dev/uw/alcohol.ann"], damage + b"\x80"
    else:
        paths = [path for path in folder.rglob("*.*") if path.suffix != ".txt"]
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(gzip.compress(damage) if path.suffix == ".gz" else damage)
        assert "PRIVATE" not in "".join(traceback.format_exception(refusal(name, folder)))
        path.write_bytes(whole)
    assert table.read_bytes() == before
    assert "PRIVATE" not in "".join(capfd.readouterr()) + caplog.text


@pytest.mark.parametrize("column", ["SUBJECT_ID", "HADM_ID", "CHARTDATE", "CHARTTIME", "ISERROR"])
def test_a_note_in_the_wrong_column_is_not_quoted(column, upstream):
    path = upstream("mimic") / "NOTEEVENTS.csv.gz"
    notes = pd.read_csv(path)
    notes.assign(**{column: notes["TEXT"]}).to_csv(path, index=False)
    error = refusal("mimic", path.parent)
    assert column in str(error)
    assert "PRIVATE" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "said"),
    [
        ("shac", "train/uw/none.ann", "T2 none", "T2 PRIVATE", "StatusTimeVal"),
        ("mimic", "patients.csv", "2,F", "2,PRIVATE", "GENDER"),
        ("hate_speech", "hate-speech-dataset/annotations_metadata.csv", "idk/skip", "PRIVATE", "label"),
        ("hate_speech", "hate-speech-dataset/annotations_metadata.csv", "9_1", "PRIVATE", "file_id"),
        ("hate_speech", "hate-speech-dataset/annotations_metadata.csv", "9_1", "9_2", "9_2.txt"),
        ("hatexplain", "HateXplain/Data/dataset.json", "offensive", "PRIVATE", "label"),
    ],
)
def test_an_unknown_code_is_an_error_not_a_zero(name, file, old, new, said, upstream):
    folder = upstream(name)
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    message = str(refusal(name, folder))
    assert said in message
    assert "PRIVATE" not in message


def test_a_note_without_annotations_is_not_called_negative(upstream):
    folder = upstream("shac")
    (folder / "train/uw/current.ann").unlink()
    assert "current.ann" in str(refusal("shac", folder))


@pytest.mark.parametrize(
    ("name", "file"), [("mimic", "NOTEEVENTS.csv.gz"), ("amazon_reviews", "Clothing*.gz"), ("vader", "*.gz")]
)
def test_a_truncated_archive_is_refused(name, file, upstream):
    folder = upstream(name)
    (path,) = folder.glob(file)
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{path.name} is damaged" in str(refusal(name, folder))


@pytest.mark.parametrize("name", ["shac", "mimic"])
def test_clinical_tables_are_readable_by_their_owner_only(name, upstream):
    assert prepare_corpus(name, upstream(name)).stat().st_mode & 0o077 == 0
