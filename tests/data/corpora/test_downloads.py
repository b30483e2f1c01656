import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from unconfound.data.corpora import (
    CorpusAbsent,
    amazon_reviews,
    hate_speech,
    hatexplain,
    load_corpus,
    polarity,
    prepare_corpus,
)
from unconfound.data.corpora.prepared import read_record
from unconfound.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*were expected")


@pytest.fixture
def serve(server, monkeypatch):
    """Points one of a loader's downloads at the loopback server, which holds ``path`` under that download's name."""

    def redirect(module, constant, path):
        download = getattr(module, constant)
        server.files[constant] = path.read_bytes()
        sha256 = download.sha256 and hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setattr(module, constant, replace(download, url=f"{server.url}/{constant}", sha256=sha256))

    return redirect


@pytest.fixture
def posts(serve, upstream):
    serve(hatexplain, "POSTS", upstream("hatexplain") / "HateXplain/Data/dataset.json")


@pytest.fixture
def reviews(serve, upstream):
    folder = upstream("amazon_reviews")
    for constant in ("REVIEWS", "PRODUCTS"):
        serve(amazon_reviews, constant, folder / getattr(amazon_reviews, constant).filename)


def cached_files(tmp_path):
    return [path.name for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_jobs_at_the_same_moment_share_one_download(posts, server):
    with ThreadPoolExecutor(3) as pool:
        assert [len(table) for table in pool.map(load_corpus, ["hatexplain"] * 3)] == [4, 4, 4]
    assert server.requests == ["POSTS"]


def test_nothing_is_requested_when_downloads_are_off(posts, server, monkeypatch):
    with pytest.raises(CorpusAbsent, match="not prepared"):
        load_corpus("hatexplain", download=False)
    monkeypatch.setenv("UNCONFOUND_OFFLINE", "1")
    with pytest.raises(CorpusAbsent, match="UNCONFOUND_OFFLINE"):
        load_corpus("hatexplain")
    assert server.requests == []


def test_a_wrong_checksum_keeps_nothing(posts, server, tmp_path):
    server.files["POSTS"] += b" "
    with pytest.raises(CorpusAbsent, match="does not have the checksum"):
        load_corpus("hatexplain")
    assert cached_files(tmp_path) == []


def test_a_missing_file_reports_the_status(posts, server):
    server.files.clear()
    with pytest.raises(CorpusAbsent, match=r"answered 404 .*--from PATH"):
        load_corpus("hatexplain")


def test_a_cut_connection_keeps_only_whole_files_and_a_rerun_ends_the_job(reviews, server, tmp_path):
    server.cut.add("REVIEWS")
    with pytest.raises(CorpusAbsent, match="was cut"):
        load_corpus("amazon_reviews_sample")
    assert cached_files(tmp_path) == [amazon_reviews.PRODUCTS.filename]
    server.cut.clear()
    assert len(load_corpus("amazon_reviews_sample")) == 9
    assert server.requests == ["PRODUCTS", "REVIEWS", "REVIEWS"]


@pytest.mark.parametrize(("sent", "said"), [(b"", "sent an empty file"), (b"<html>Sign in</html>", "is damaged")])
def test_a_wrong_answer_is_not_kept_where_no_checksum_is_known(sent, said, reviews, server, tmp_path):
    whole, server.files["REVIEWS"] = server.files["REVIEWS"], sent
    with pytest.raises(InputError, match=said):
        load_corpus("amazon_reviews")
    assert cached_files(tmp_path) == [amazon_reviews.PRODUCTS.filename]
    server.files["REVIEWS"] = whole
    (tmp_path / "cache/downloads/amazon_reviews" / amazon_reviews.REVIEWS.filename).touch()  # as if one had been kept
    assert len(load_corpus("amazon_reviews")) == 9


def test_the_hash_of_a_file_with_no_known_checksum_is_recorded(reviews, server):
    seen = read_record(prepare_corpus("amazon_reviews"))["sources"]
    assert seen[amazon_reviews.REVIEWS.filename] == "sha256:" + hashlib.sha256(server.files["REVIEWS"]).hexdigest()


def test_hate_speech_downloads_as_it_reads_locally(serve, upstream, tmp_path):
    folder = upstream("hate_speech")
    serve(hate_speech, "FORUM", Path(shutil.make_archive(tmp_path / "forum", "zip", folder, "hate-speech-dataset")))
    serve(hate_speech, "GENERATED", folder / hate_speech.GENERATED.filename)
    downloaded = load_corpus("hate_speech")
    prepare_corpus("hate_speech", folder)
    assert len(downloaded) == 8
    assert downloaded.equals(load_corpus("hate_speech"))


def test_hub_tables_go_through_datasets(upstream, monkeypatch):
    """``datasets`` takes a folder laid out like a Hub repository in place of a name."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.delenv("UNCONFOUND_OFFLINE")
    folder = upstream("yelp_polarity")
    monkeypatch.setattr(polarity, "YELP_HUB", replace(polarity.YELP_HUB, repository=str(folder)))
    with pytest.raises(CorpusAbsent, match=r"cannot be loaded .*--from PATH"):
        load_corpus("yelp_polarity")
    (folder / "README.md").write_text("---\nconfigs:\n- config_name: plain_text\n  data_dir: plain_text\n---\n")
    assert load_corpus("yelp_polarity").to_numpy().tolist() == [["warm bread", 1], ['cold soup. The "chef" left', 0]]
