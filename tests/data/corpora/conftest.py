"""Invented files in each upstream layout, and a loopback server. No test here can reach another host."""

import gzip
import io
import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UNCONFOUND_OFFLINE", "1")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("UNCONFOUND_DATA", raising=False)
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"A test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture
def server(monkeypatch):
    """Serves ``files``. A name in ``cut`` is promised whole and sent by half."""
    state = SimpleNamespace(files={}, cut=set(), requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            state.requests.append(name)
            if name not in state.files:
                return self.send_error(404)
            body = state.files[name]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if name in state.cut else body)

        def log_message(self, *_):
            pass

    monkeypatch.delenv("UNCONFOUND_OFFLINE")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        httpd.shutdown()
        thread.join()


def csv(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split(",")).to_csv(index=False)


def parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


def json_lines(*objects):
    return gzip.compress("".join(json.dumps(each) + "\n" for each in objects).encode())


def post(text, *votes):
    return {"post_tokens": text.split(), "annotators": [{"label": label, "target": [to]} for label, to in votes]}


def drug(status, event="Drug"):
    return (
        f"T1\t{event} 0 6\tPRIVATE\nT2\tStatusTime 8 12\tPRIVATE\n"
        f"E1\t{event}:T1 Status:T2\nA1\tStatusTimeVal T2 {status}\n"
    )


def hate_speech():
    index = [("7_1", "hate"), ("7_2", "noHate"), ("8_1", "idk/skip"), ("8_2", "relation"), ("9_1", "noHate")]
    return {
        "hate-speech-dataset/annotations_metadata.csv": csv(
            "file_id,user_id,subforum_id,num_contexts,label", *((name, 1, 2, 0, label) for name, label in index)
        ),
        **{f"hate-speech-dataset/all_files/{name}.txt": f"forum {name} café\n" for name, _ in index},
        "Dynamically Generated Hate Dataset v0.2.3.csv": csv(
            "acl.id,text,label,split,acl.id.matched",
            ("acl1", "NA", "nothate", "train", "NA"),
            ("acl2", "original", "hate", "train", "acl4"),
            ("acl3", "second variant", "nothate", "dev", "acl4"),
            ("acl4", "first variant", "nothate", "test", "acl2"),
            ("acl5", "unpaired", "hate", "test", ""),
        ),
    }


def civil_comments():
    return {
        "all_data_with_identities.csv": csv(
            "comment_text,toxicity,black,article_id,split",
            ('two\nlines, "quoted"', 0.9, 0.0, 11, "train"),
            ("exactly half", 0.5, 0.5, 11, "val"),
            ("just over", 0.51, 0.6, 12, "test"),
            ("unrated", 0.9, None, 12, "test"),
            (None, 0.9, 1.0, 13, "test"),
        )
    }


def amazon_reviews():
    department = "Clothing, Shoes & Jewelry"
    return {
        "meta_Clothing_Shoes_and_Jewelry.json.gz": json_lines(
            {"asin": "coat", "category": [department, "Women", "Clothing"]},
            {"asin": "coat", "category": [department]},
            {"asin": "ring", "category": [department, "Jewelry"]},
        ),
        "Clothing_Shoes_and_Jewelry.json.gz": json_lines(
            *(
                {"asin": asin, "overall": float(stars), "reviewText": f"{asin} {stars}"}
                for asin in ("coat", "ring")
                for stars in (1, 2, 3, 4, 5)
            ),
            {"asin": "coat", "overall": 5.0},
            {"asin": "unlisted", "overall": 5.0, "reviewText": "no such product"},
            {"asin": "ring", "overall": 5.0, "reviewText": "half an emoji \ud83d"},
            {"asin": "ring", "overall": 5.0, "reviewText": "ring 5"},
        ),
    }


def hatexplain():
    hate, normal, offensive = "hatespeech", "normal", "offensive"
    posts = [
        post("two name it", (hate, "African"), (hate, "African"), (normal, "None")),
        post("one names it", (hate, "African"), (hate, "Other"), (hate, "Other")),
        post("merely rude", (offensive, "African"), (offensive, "African"), (hate, "African")),
        post("a tie", (hate, "African"), (offensive, "African"), (normal, "None")),
        post("fine weather", (normal, "None"), (normal, "None"), (normal, "None")),
    ]
    return {"HateXplain/Data/dataset.json": json.dumps(dict(enumerate(posts)))}


def amazon_polarity():
    return {
        "amazon_polarity/train-00000-of-00001.parquet": parquet(
            label=[0, 1], title=["Bad", "Good"], content=["it broke", "it works"]
        ),
        "amazon_polarity/test-00000-of-00001.parquet": parquet(label=[1], title=["Fine"], content=["it lasts"]),
    }


def yelp_polarity():
    return {
        "plain_text/train-00000-of-00001.parquet": parquet(text=[r'cold soup.\n\nThe \""chef\"" left'], label=[0]),
        "plain_text/test-00000-of-00001.parquet": parquet(text=["warm bread"], label=[1]),
    }


def shac():
    second_event = (
        "T3\tDrug 0 1\tPRIVATE\nT4\tStatusTime 2 3\tPRIVATE\nE2\tDrug:T3 Status:T4\nA2\tStatusTimeVal T4 past\n"
    )
    notes = {
        "train/uw/current": drug("current"),
        "train/uw/none": drug("none"),
        "train/mimic/past": drug("past").replace("\n", "\r\n"),
        "dev/mimic/future": drug("future"),
        "dev/uw/alcohol": drug("current", "Alcohol"),
        "test/mimic/mixed": drug("none") + second_event,
        "test/uw/unannotated": "",
    }
    files = {f"{name}.ann": annotations for name, annotations in notes.items()}
    return files | {f"{name}.txt": f"PRIVATE {name.rpartition('/')[2]}" for name in notes}


def mimic():
    def note(patient, stay, when, text, category="Nursing", error=""):
        return patient, stay, when[:10], when if len(when) > 10 else "", category, error, f"PRIVATE {text}"

    notes = csv(
        "SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,CATEGORY,ISERROR,TEXT",
        note(1, "10", "2100-01-03 12:00:00", "hour 48"),
        note(1, "10", "2100-01-01 13:00:00", "hour\n1"),
        note(1, "10", "2100-01-03 12:00:01", "too late"),
        note(1, "10", "2100-01-01 11:00:00", "too early"),
        note(1, "10", "2100-01-02", "day 2"),
        note(1, "10", "2100-01-03", "perhaps too late"),
        note(1, "10", "2100-01-02", "outcome", category="Discharge summary"),
        note(1, "10", "2100-01-02 01:00:00", "retracted", error="1"),
        note(1, "", "2100-01-02 01:00:00", "outpatient"),
        note(1, "11.0", "2101-01-01 01:00:00", "second stay"),
        note(1, "11", "2101-01-06 01:00:00", "back in the unit"),
        note(2, "20", "2100-06-01 01:00:00", "on the ward"),
        note(2, "20", "2100-06-04 01:00:00", "other patient"),
        note(3, "30", "2100-06-01 01:00:00", "died on the second day"),
        note(4, "40", "2100-06-01 01:00:00", "newborn"),
        note(5, "50", "2100-06-01 01:00:00", "child"),
        note(6, "60", "2100-06-01 01:00:00", "over 89"),
        note(7, "70", "2100-06-01 01:00:00", "never in the unit"),
    )
    return {
        "NOTEEVENTS.csv.gz": gzip.compress(notes.encode()),
        "ADMISSIONS.csv": csv(
            "HADM_ID,ADMITTIME,HOSPITAL_EXPIRE_FLAG",
            (10, "2100-01-01 12:00:00", 0),
            (11, "2101-01-01 00:00:00", 1),
            (20, "2100-06-01 00:00:00", 0),
            (30, "2100-06-01 00:00:00", 1),
            *((admission, "2100-06-01 00:00:00", 0) for admission in (40, 50, 60, 70)),
        ),
        "ICUSTAYS.csv": csv(
            "SUBJECT_ID,HADM_ID,FIRST_CAREUNIT,LAST_CAREUNIT,INTIME,OUTTIME",
            (1, 10, "MICU", "MICU", "2100-01-01 12:00:00", "2100-01-03 12:00:00"),
            (1, 11, "CCU", "CSRU", "2101-01-01 00:00:00", "2101-01-04 00:00:00"),
            (1, 11, "CCU", "CCU", "2101-01-06 00:00:00", "2101-01-09 00:00:00"),
            (2, 20, "SICU", "SICU", "2100-06-04 00:00:00", "2100-06-09 00:00:00"),
            (2, 20, "SICU", "SICU", "2100-06-01 00:00:00", ""),
            (3, 30, "MICU", "MICU", "2100-06-01 00:00:00", "2100-06-02 23:59:59"),
            (4, 40, "NICU", "NICU", "2100-06-01 00:00:00", "2100-06-09 00:00:00"),
            (5, 50, "MICU", "PICU", "2100-06-01 00:00:00", "2100-06-09 00:00:00"),
            (6, 60, "MICU", "MICU", "2100-06-01 00:00:00", "2100-06-09 00:00:00"),
        ),
        "patients.csv": csv(
            "subject_id,gender,dob",
            (1, "M", "2050-01-01 00:00:00"),
            (2, "F", "2011-06-01 00:00:00"),
            (3, "F", "2050-01-01 00:00:00"),
            (4, "M", "2100-06-01 00:00:00"),
            (5, "M", "2090-01-01 00:00:00"),
            (6, "F", "1800-06-01 00:00:00"),
            (7, "F", "2050-01-01 00:00:00"),
        ),
    }


def vader():
    files = {
        "amazonReviewSnippets": '1_1\t-0.5\t"it broke\r\n1_2\t-0.45\tit is grey\r\n2_1\t0.5\tit works',
        "movieReviewSnippets": "1\t2.25\ta fine café scene\r\n",
        "nytEditorialSnippets": "1_1\t0.45\tthe vote is on Monday",
        "tweets": "1\t-3\tlate\tagain",
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"hutto_ICWSM_2014/{name}_GroundTruth.txt")
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return {"hutto_ICWSM_2014.tar.gz": packed.getvalue()}


LAYOUTS = (hate_speech, civil_comments, amazon_reviews, hatexplain, vader, amazon_polarity, yelp_polarity, shac, mimic)


@pytest.fixture
def upstream(tmp_path):
    """Writes a corpus's invented release, and returns its folder."""

    def write(name):
        folder = tmp_path / "upstream" / name
        for relative, content in next(layout for layout in LAYOUTS if layout.__name__ == name)().items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder

    return write
