"""Several studies share one results table without replacing or blocking each other."""

import pandas as pd
import pytest

from unconfound.backend.storage import write_json, write_text
from unconfound.errors import InputError
from unconfound.sweeps.results import COLUMNS, FINISHED, collect, read_results, record, study_of


def row(study, seed, value, alike="aaaa"):
    return ["b", "alpha=5", "m", "HyPA", "oracle", seed, "ausc", value, f"{study}-b-alpha=5-seed{seed}-{alike}"]


def results_folder(folder, *rows):
    write_text(folder / "results.csv", pd.DataFrame(rows, columns=COLUMNS).to_csv(index=False))
    for *_, run in rows:
        write_json(folder / "records" / f"{run}.json", {"settings": {"test_rows": "final"}})
    return folder


def test_a_study_is_the_start_of_the_runs_name():
    runs = pd.DataFrame({"run": ["hypa-b-alpha=5-seed0-aa", "cft_ablation-a+b-source=0.9-seed1-bb", "seed0-aa"]})
    assert study_of(runs).tolist() == ["hypa", "cft_ablation", ""]
    assert study_of(pd.DataFrame(columns=COLUMNS)).empty


def test_recording_replaces_and_compares_within_a_study(tmp_path):
    target = results_folder(tmp_path / "results", row("hypa", 0, 0.1), row("hypa", 1, 0.2), row("analysis", 0, 0.3))
    record(results_folder(tmp_path / "new", row("analysis", 0, 0.4, "bbbb"), row("baselines", 0, 0.5, "cccc")), target)
    assert sorted(read_results(target / "results.csv")["value"]) == [0.1, 0.2, 0.4, 0.5]
    assert len(list(target.glob("records/*.json"))) == 4
    with pytest.raises(InputError, match=r"hypa, b, alpha=5, m that ran with other settings"):
        record(results_folder(tmp_path / "mixed", row("hypa", 0, 0.9, "bbbb")), target)


@pytest.mark.parametrize(("hashes", "values"), [("ab", [1]), (["a", "ab"], [0, 1]), ({"c"}, [2]), ((), [])])
def test_collecting_takes_one_hash_or_several(tmp_path, hashes, values):
    for seed, settings_hash in enumerate(["a", "ab", "c"]):
        job, made = tmp_path / "jobs" / str(seed), row("hypa", seed, seed)
        write_text(job / f"{made[-1]}.csv", pd.DataFrame([made], columns=COLUMNS).to_csv(index=False))
        write_json(job / f"{made[-1]}.json", {})
        write_json(job / FINISHED, {"settings_hash": settings_hash})
    assert collect(tmp_path, hashes)["value"].tolist() == values
