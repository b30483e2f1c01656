"""MIMIC-III (Johnson et al. 2016), from the user's own copy: one row per ICU stay, with its first 48 hours of notes.

Label 1 is death in hospital; confounder 1 is male. The stays are chosen as in the toolkit of HyPA's authors.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from unconfound.data.corpora.files import coded, numbers, table_chunks, times, whole_table, zero_or_one
from unconfound.data.corpora.source import Source
from unconfound.data.corpora.spec import Corpus, Statistics

WINDOW = pd.Timedelta(hours=48)
HIDDEN_AGE = 300  # the release moves the birth of anyone over 89 back this many years
_CHILDRENS_UNITS = ("NICU", "PICU")
_TABLES = ("NOTEEVENTS", "ADMISSIONS", "PATIENTS", "ICUSTAYS")
_NOTE_COLUMNS = ["SUBJECT_ID", "HADM_ID", "CHARTDATE", "CHARTTIME", "CATEGORY", "ISERROR", "TEXT"]


def _spellings(table: str) -> list[str]:
    return [name + suffix for name in (table, table.lower()) for suffix in (".csv", ".csv.gz")]


def _stays(icu: Path, admissions: Path, patients: Path) -> pd.DataFrame:
    """The stays that outlast the window, outside the children's units, of patients whose age is not hidden."""
    rows = whole_table(admissions, ["HADM_ID", "HOSPITAL_EXPIRE_FLAG"])
    admission, label = numbers(rows["HADM_ID"], admissions), zero_or_one(rows["HOSPITAL_EXPIRE_FLAG"], admissions)
    outcomes = pd.DataFrame({"admission": admission, "label": label}).dropna().drop_duplicates("admission")

    rows = whole_table(patients, ["SUBJECT_ID", "GENDER", "DOB"])
    patient, male = numbers(rows["SUBJECT_ID"], patients), coded(rows["GENDER"], {"F": 0, "M": 1}, patients)
    people = pd.DataFrame({"patient": patient, "confounder": male, "born": times(rows["DOB"], patients).dt.year})

    units = ["FIRST_CAREUNIT", "LAST_CAREUNIT"]
    rows = whole_table(icu, ["SUBJECT_ID", "HADM_ID", *units, "INTIME", "OUTTIME"])
    patient, admission = numbers(rows["SUBJECT_ID"], icu), numbers(rows["HADM_ID"], icu)
    stays = pd.DataFrame({"patient": patient, "admission": admission, "start": times(rows["INTIME"], icu)})
    kept = (times(rows["OUTTIME"], icu) - stays["start"] >= WINDOW) & ~rows[units].isin(_CHILDRENS_UNITS).any(axis=1)
    stays = stays[kept].dropna().drop_duplicates().merge(outcomes).merge(people.drop_duplicates("patient"))
    return stays[stays["start"].dt.year - stays["born"] < HIDDEN_AGE]  # in years, as 300 would overflow a Timedelta


def _early_notes(rows: pd.DataFrame, stays: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Notes inside the window. One with a date but no time counts only if that whole day ends inside it."""
    summary = rows["CATEGORY"].str.strip().str.lower() == "discharge summary"  # it states the outcome
    rows = rows[~summary & (numbers(rows["ISERROR"], path) != 1)]
    time, day = times(rows["CHARTTIME"], path), times(rows["CHARTDATE"], path)
    notes = pd.DataFrame(
        {
            "patient": numbers(rows["SUBJECT_ID"], path),
            "admission": numbers(rows["HADM_ID"], path),
            "written": time.fillna(day + pd.Timedelta(days=1, seconds=-1)),
            "text": rows["TEXT"],
        }
    ).merge(stays, on=["patient", "admission"])
    return notes[(notes["written"] - notes["start"]).between(pd.Timedelta(0), WINDOW)]


def read(source: Source) -> Iterator[pd.DataFrame]:
    notes, admissions, patients, icu = (source.file(*_spellings(name)) for name in _TABLES)
    stays = _stays(icu, admissions, patients)
    early = [_early_notes(rows, stays, notes) for rows in table_chunks(notes, _NOTE_COLUMNS) if len(rows)]
    if not early:
        return
    in_order = pd.concat(early).sort_values("written", kind="stable")
    table = (
        in_order.groupby(["patient", "admission", "start", "label", "confounder"])["text"].agg(" ".join).reset_index()
    )
    yield table[["text", "label", "confounder"]].assign(group=table["patient"].map("patient-{:.0f}".format))


CORPUS = Corpus(
    "mimic",
    read,
    f"your MIMIC-III folder, with {', '.join(_TABLES)} as .csv or .csv.gz",
    paper=Statistics(25_880, 0.1381, 0.5720),
    credentialed=True,
)
