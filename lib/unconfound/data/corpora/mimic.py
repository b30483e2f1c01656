"""MIMIC-III (Johnson et al. 2016), from the user's own copy: one row per ICU stay, with its first 48 hours of notes.

Label 1 is death in hospital; confounder 1 is male. The stays are chosen as in the toolkit of HyPA's authors.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from unconfound.data.corpora.files import coded, numbers, table_chunks, times, whole_table, zero_or_one
from unconfound.data.corpora.source import Source
from unconfound.data.corpora.spec import Corpus, Statistics

WINDOW = pd.Timedelta(hours=48)
HIDDEN_AGE = 300  # the release moves the birth of anyone over 89 back this many years
_CHILDRENS_UNITS = ("NICU", "PICU")
_TABLES = ("NOTEEVENTS", "ADMISSIONS", "PATIENTS")
_ICU = "ICUSTAYS"
_NOTE_COLUMNS = ["SUBJECT_ID", "HADM_ID", "CHARTDATE", "CHARTTIME", "CATEGORY", "ISERROR", "TEXT"]


def _spellings(table: str) -> list[str]:
    return [name + suffix for name in (table, table.lower()) for suffix in (".csv", ".csv.gz")]


def _admissions(path: Path) -> pd.DataFrame:
    rows = whole_table(path, ["HADM_ID", "ADMITTIME", "HOSPITAL_EXPIRE_FLAG"])
    admissions = {
        "admission": numbers(rows["HADM_ID"], path),
        "start": times(rows["ADMITTIME"], path),
        "label": zero_or_one(rows["HOSPITAL_EXPIRE_FLAG"], path),
    }
    return pd.DataFrame(admissions).dropna().drop_duplicates("admission")


def _patients(path: Path) -> pd.DataFrame:
    rows = whole_table(path, ["SUBJECT_ID", "GENDER"])
    patients = {
        "patient": numbers(rows["SUBJECT_ID"], path),
        "confounder": coded(rows["GENDER"], {"F": 0, "M": 1}, path),
    }
    return pd.DataFrame(patients).dropna().drop_duplicates("patient")


def _icu_stays(path: Path, patients: Path) -> pd.DataFrame:
    """The stays that outlast the window, outside the children's units, of patients whose age is not hidden."""
    units = ["FIRST_CAREUNIT", "LAST_CAREUNIT"]
    rows = whole_table(path, ["SUBJECT_ID", "HADM_ID", *units, "INTIME", "OUTTIME"])
    people = whole_table(patients, ["SUBJECT_ID", "DOB"])
    born = dict(zip(numbers(people["SUBJECT_ID"], patients), times(people["DOB"], patients).dt.year, strict=True))
    start = times(rows["INTIME"], path)
    age = start.dt.year - numbers(rows["SUBJECT_ID"], path).map(born)  # in years, as 300 would overflow a Timedelta
    lasting = times(rows["OUTTIME"], path) - start >= WINDOW
    kept = lasting & (age < HIDDEN_AGE) & ~rows[units].isin(_CHILDRENS_UNITS).any(axis=1)
    return pd.DataFrame({"admission": numbers(rows["HADM_ID"], path), "start": start})[kept].dropna().drop_duplicates()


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
    ).merge(stays, on="admission")
    return notes[(notes["written"] - notes["start"]).between(pd.Timedelta(0), WINDOW)]


def read(source: Source) -> Iterator[pd.DataFrame]:
    notes, admissions, patients = (source.file(*_spellings(name)) for name in _TABLES)
    stays, sexes = _admissions(admissions), _patients(patients)
    if source.matches(*_spellings(_ICU)):  # without it each admission stands for a stay, and _flaw says so
        stays = _icu_stays(source.file(*_spellings(_ICU)), patients).merge(stays.drop(columns="start"), on="admission")
    early = [_early_notes(rows, stays, notes) for rows in table_chunks(notes, _NOTE_COLUMNS) if len(rows)]
    if not early:
        return
    in_order = pd.concat(early).sort_values("written", kind="stable")
    texts = in_order.groupby(["patient", "admission", "start", "label"])["text"].agg(" ".join)
    table = texts.reset_index().merge(sexes, on="patient")
    yield table[["text", "label", "confounder"]].assign(group=table["patient"].map("patient-{:.0f}".format))


def _flaw(sources: Sequence[str], _: Sequence[str]) -> str | None:
    if not sources or set(sources) & set(_spellings(_ICU)):
        return None
    return f"was made without {_ICU}, so it is not the paper's cohort: it keeps newborns and deaths inside 48 hours"


CORPUS = Corpus(
    "mimic",
    read,
    f"your MIMIC-III folder, with {', '.join(_TABLES)} and {_ICU} as .csv or .csv.gz",
    paper=Statistics(25_880, 0.1381, 0.5720),
    credentialed=True,
    flaw=_flaw,
)
