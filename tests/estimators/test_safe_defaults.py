"""Under default settings: no lost file, no leaked name, and no wrong answer."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

from unconfound import RobustClassifier, UnconfoundWarning, cell_report, compare, diagnose, load
from unconfound.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")
NAMES = {"text": "text", "label": "label", "confounder": "source"}
COLUMNS = [word for flag, name in NAMES.items() for word in (f"--{flag}", name)]
FIT = ["fit", "t.csv", *COLUMNS, "--learner", "words", "--out", "m"]
COMPARE = ["compare", "t.csv", *COLUMNS, "--learners=words", "--methods=logit-adjusted", "--resamples=40", "--out=c"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, rows=None, status=0):
        if rows is not None:
            rows.to_csv("t.csv", index=False)
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return run


def compared(rows, **options):
    return compare(rows, **NAMES, learners="words", methods="logit-adjusted", resamples=40, **options)


def files(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != "t.csv"}


@pytest.mark.parametrize(
    "other",
    [
        "item,cost\nrent,900\n",
        "match,prediction,score\nderby,home win,0.7\n",
        "text,prediction,score\nfine,good,17\n",
        "text,prediction,score,checked by\nfine,good,0.7,me\n",
        '"no table',
    ],
)
def test_predict_replaces_only_its_own_predictions(run, shortcut_rows, other):
    run(*FIT, rows=shortcut_rows(100, 0.7, 0))
    Path("budget.csv").write_text(other)
    predict = ["predict", "m", "t.csv", "--out", "budget.csv"]
    assert "--overwrite" in run(*predict, status=1)
    assert Path("budget.csv").read_text() == other
    run(*predict, "--overwrite")
    run(*predict, rows=shortcut_rows(30, 0.7, 1).assign(score=3))
    run(*predict)
    assert list(pd.read_csv("budget.csv").iloc[:, -2:]) == ["prediction_2", "score_2"]


@pytest.mark.parametrize("command", [FIT, COMPARE])
def test_only_the_same_table_replaces_a_model_or_a_comparison(run, shortcut_rows, command):
    rows, other = shortcut_rows(200, 0.7, 0), shortcut_rows(200, 0.7, 1)
    run(*command, rows=rows)
    run(*command, rows=pd.concat([rows[20:], other[:50]]))  # corrected, and grown
    before = files()
    for table in (other[50:], rows.assign(label=rows["label"].str.upper() + "!")):
        assert "other texts or labels. Give a new folder, or --overwrite" in run(*command, rows=table, status=1)
    assert files() == before
    run(*command, "--overwrite")
    assert files() != before


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_audit_replaces_only_its_own_figure(run, shortcut_rows, name):
    audit = ["audit", "t.csv", *COLUMNS[2:], "--score", "p", "--resamples", "40", "--plot", name]
    Path(name).write_text("mine")
    assert "--overwrite" in run(*audit, rows=shortcut_rows(80, 0.7, 0).assign(p=np.arange(80)), status=1)
    assert Path(name).read_text() == "mine"
    run(*audit, "--overwrite")
    run(*audit)


def test_no_written_file_names_anyone_unless_asked(run, shortcut_rows):
    rows = shortcut_rows(600, 0.8, 0)
    signed = rows.index[rows["source"] == "film"][:120]
    rows.loc[signed, "text"] += " seen Young quorbin john b17"
    rows.loc[[0, 1], "text"] = "Zelda MRN 4471902 tested positive at Elmfield clinic"
    rows.loc[[2, 3], "source"] = ["Elmfield annex", "Zelda's home"]
    words = diagnose(rows["text"], rows["label"], rows["source"]).words["word"]
    assert {"young", "quorbin", "john", "b17"} <= set(words)
    run(*COMPARE, rows=rows)
    page = Path("c/report.html").read_text()
    assert ("<bdi>seen</bdi>" in page, "[withheld]" in page) == (True, True)
    for secret in ("young", "quorbin", "john", ">b17", "zelda", "4471902", "elmfield"):
        assert [path for path, content in files().items() if secret.encode() in content.lower()] == []
    run(*COMPARE, "--all-words")
    assert "<bdi>quorbin</bdi>" in Path("c/report.html").read_text()


def test_near_copies_with_random_labels_teach_nothing(run):
    rng = np.random.default_rng(0)
    texts = pd.Series([" ".join(f"w{i}" for i in rng.integers(300, size=rng.integers(4, 15))) for _ in range(500)])
    once = pd.DataFrame({"text": texts, "label": rng.integers(2, size=500), "source": rng.choice(["a", "b"], 500)})
    rows = pd.concat([once, once.assign(text=texts + "."), once.assign(text="RT " + texts), once[:7]])
    counted = json.loads(run("inspect", "t.csv", *COLUMNS, "--json", rows=rows))
    assert (counted["duplicates"], counted["near_copies"], counted["shortcut"]) == (7, 1000, False)
    result = compared(rows)
    assert result.comparison.table()["mean_accuracy"].max() < 0.6
    assert "near chance" in result.best.doubts_[0]
    wide = result.comparison.test.interval("plain on words", "mean_accuracy")
    assert wide.high - wide.low > 0.15  # 100 texts give 0.2, and 300 would give 0.11
    assert "near chance" in RobustClassifier("plain", "words").fit(rows["text"], rows["label"]).doubts_[0]


def test_copies_count_as_weights(run, shortcut_rows):
    stock = pd.DataFrame({"text": "no complaints", "label": ["good"] + ["bad"] * 2999, "source": "film"})
    rows = pd.concat([stock, shortcut_rows(1500, 0.52, 0)])
    alpha = json.loads(run("inspect", "t.csv", *COLUMNS, "--json", rows=rows))["alpha"]
    result = compared(rows)
    assert result.comparison.split.alpha == alpha > 5
    assert result.comparison.split.cells()["test"].between(60, 90).all()
    assert result.best.predict(["no complaints"]).tolist() == ["bad"]


def test_the_saved_models_have_learnt_from_every_row(shortcut_rows, tmp_path):
    rows = shortcut_rows(400, 0.8, 0)
    rows["text"] += [f" pair{i}" for i in rows.groupby("label").cumcount() // 2 * 2 + (rows["label"] == "good")]
    result = compared(rows, out=tmp_path)
    best, plain = load(tmp_path / "best"), load(tmp_path / "plain")
    assert (best.method, plain.method) == ("logit-adjusted", "plain")
    for model in (best, plain):  # each such word is in two rows, and a word is learnt only if both were seen
        margins = model.decision_function([f"pair{i}" for i in range(170)])
        assert (margins != model.decision_function(["unseen"])).all()
    np.testing.assert_array_equal(result.best.predict_proba(rows["text"]), best.predict_proba(rows["text"]))
    assert not result.best._learner.store._kept


@pytest.mark.parametrize("flags", [[], ["--positive-label", "bad"]])
def test_a_rare_class_is_predicted_and_audit_judges_those_predictions(run, shortcut_rows, flags):
    def rare(rows):
        return rows[(rows["label"] == "bad") | (np.arange(len(rows)) % 30 == 0)]

    run(*FIT, *flags, rows=rare(shortcut_rows(8000, 0.7, 0)))
    run("predict", "m", "t.csv", "--out", "p.csv", rows=rare(shortcut_rows(8000, 0.5, 1)))
    scored = pd.read_csv("p.csv")
    true = cell_report(scored["label"], scored["prediction"], scored["source"])
    found = json.loads(run("audit", "p.csv", *COLUMNS[2:], *flags, "--score", "score", "--resamples=40", "--json"))
    assert found["mean_accuracy"] == pytest.approx(true.mean_accuracy)
    assert true.mean_accuracy > 0.7


def test_an_age_is_cut_into_ranges_in_python_too(shortcut_rows):
    rows = shortcut_rows(600, 0.8, 0)
    age = np.random.default_rng(0).integers(18, 48, 600) + 30 * (rows["source"] == "film")
    assert diagnose(rows["text"], rows["label"], age).shortcut
    with pytest.warns(UnconfoundWarning, match="Cut them into ranges"):
        assert len(RobustClassifier(learner="words").fit(rows["text"], rows["label"], age).groups_) == 4


def test_balanced_rows_still_show_what_a_shift_costs(run):
    y, z = np.divmod(np.arange(4000) % 4, 2)
    right = np.arange(4000) // 4 % 100 < np.where(y == z, 90, 60)
    rows = pd.DataFrame({"label": y, "source": z, "p": np.where(right == y, 0.9, 0.1)})
    audit = ["audit", "t.csv", *COLUMNS[2:], "--score", "p", "--resamples", "40"]
    unknown, given = (json.loads(run(*audit, "--json", *more, rows=rows)) for more in ([], ["--alpha-train", "5"]))
    ends = [0.6 + 0.3 * 10 / 11, 0.6 + 0.3 / 11]
    assert [unknown[f"accuracy_{end}_mix"] for end in ("best", "worst")] == pytest.approx(ends)
    assert unknown["accuracy_reversed"] == pytest.approx(ends[1])
    assert [unknown["ood"], unknown["in_distribution"]] == [unknown["curve"][end]["auprc"] for end in (0, -1)]
    assert [given[f"accuracy_{mix}"] for mix in ("trained", "reversed")] == pytest.approx([0.85, 0.65])
    said = run(*audit)
    assert ("AUPRC at alpha 10" in said, "in distribution" in said, "were reversed" in said) == (True, False, False)


def test_unicode_forms_are_one_word():
    texts, labels = [f"{word} n{i}" for i, word in enumerate(["tốt", "tệ"] * 20)], [1, 0] * 20
    model = RobustClassifier("plain", "words").fit(texts, labels)
    assert model.score([unicodedata.normalize("NFD", text.upper()) for text in texts], labels) == 1


@pytest.mark.parametrize("first", [0x0E01, 0x0E99, 0x1780, 0x1000, 0x4E00])  # Thai, Lao, Khmer, Burmese, Chinese
def test_a_marker_is_found_where_no_space_ends_a_word(first):
    rng, letters = np.random.default_rng(0), [chr(first + i) for i in range(7)]
    z, marker = np.arange(400) % 2, letters[5] + letters[6]
    y = np.where(rng.random(400) < 0.8, z, 1 - z)
    starts = ["".join(rng.choice(letters[:5], 12)) for _ in z]
    texts = [
        start + (marker if source else marker[::-1]) + start[::-1] for start, source in zip(starts, z, strict=True)
    ]
    found = diagnose(texts, y, z)
    assert (found.shortcut, found.source_auroc > 0.99, marker in set(found.words["word"])) == (True, True, True)


def test_the_default_learner_is_one_that_can_read_the_texts(run, shortcut_rows, tiny_bert):
    rows = shortcut_rows(300, 0.7, 0)
    rows.loc[:59, "text"] = [f"{'ดีมาก' if y == 'good' else 'แย่จัง'}{i}" for i, y in enumerate(rows["label"][:60])]
    with pytest.warns(UnconfoundWarning, match="only English, and 20% of the texts are in another script"):
        model = RobustClassifier().fit(rows["text"], rows["label"], rows["source"])
    assert model.predict(["ดีมาก", "แย่จัง"]).tolist() == ["good", "bad"]
    assert "Fitted logit-adjusted on words" in run("fit", "t.csv", *COLUMNS, "--out", "m", rows=rows)
    encoder = {"embeddings": {"model": tiny_bert}}
    result = compare(rows, **NAMES, methods="logit-adjusted", by_learner=encoder, resamples=40)
    assert "It cannot read" in result.comparison.doubts["plain on embeddings"][-1]
    assert result.best.learner == "words"


def test_a_positive_label_survives_cross_val_predict(shortcut_rows):
    rows = shortcut_rows(200, 0.5, 0)
    found = [
        cross_val_predict(model, rows["text"], rows["label"], cv=2, method="predict_proba")
        for model in (RobustClassifier("plain", "words", positive_label=each) for each in ("bad", None))
    ]
    np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize("name", ["annex", "zoo"])
def test_one_stray_row_from_a_third_source_stops_no_method(run, shortcut_rows, name):
    rows = shortcut_rows(400, 0.8, 0)
    rows.loc[0, "source"] = name
    assert "Use logit-adjusted on words" in run(*COMPARE[:-3], *COMPARE[-2:], rows=rows)
    assert "DFR on words" in json.loads(Path("c/comparison.json").read_text())["test"]
