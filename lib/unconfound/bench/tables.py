"""What a user with a table waits for: ``compare``'s cheap stage, and the words learner on a very long table."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from unconfound.bench.timing import Bench, in_new_process
from unconfound.data.corpora.movies import movie_reviews
from unconfound.estimators import RobustClassifier
from unconfound.sweeps.tiny import locate_model

WORDS = 100  # in each text


def table_of(rows: int) -> pd.DataFrame:
    """Runs of words from the long movie reviews. The source is invented, and agrees with four labels in five."""
    reviews, rng = movie_reviews(), np.random.default_rng(0)
    long = [(text.split(), label) for text, label in zip(reviews["text"], reviews["label"], strict=True)]
    long = [(words, label) for words, label in long if len(words) >= 2 * WORDS]
    drawn = [long[place] for place in rng.integers(len(long), size=rows)]
    starts = (rng.random(rows) * [len(words) - WORDS for words, _ in drawn]).astype(int)
    texts = [" ".join(words[at : at + WORDS]) for (words, _), at in zip(drawn, starts, strict=True)]
    labels = np.array([label for _, label in drawn])
    return pd.DataFrame({"text": texts, "label": labels, "source": labels ^ (rng.random(rows) < 0.2)})


def run_compare(bench: Bench) -> None:
    """The whole command, from starting Python to the report."""
    rows, model = (200, ["--embeddings-model", locate_model("tiny-bert")]) if bench.tiny else (5000, [])
    with TemporaryDirectory() as folder:
        table_of(rows).to_csv(path := Path(folder, "table.csv"), index=False)
        columns = ["--text=text", "--label=label", "--confounder=source", "--learners=words,embeddings"]
        command = [sys.executable, "-m", "unconfound", "compare", str(path), *columns, f"--out={folder}/out", *model]
        command.append(f"--device={bench.runtime.device}")
        seconds = bench.seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    bench.report.figures[f"compare_{rows}_rows_seconds"] = seconds


def _fit_words(rows: int) -> float:
    table, started = table_of(rows), time.process_time()
    RobustClassifier("logit-adjusted", "words").fit(table["text"], table["label"], table["source"])
    return time.process_time() - started


def run_words(bench: Bench) -> None:
    """Processor seconds and peak memory, each size in a new process. The memory includes the table."""
    figures, (few, many) = bench.report.figures, (200, 2000) if bench.tiny else (100_000, 1_000_000)
    for rows in (few, many):
        figures[f"words_{rows}_rows_seconds"], figures[f"words_{rows}_rows_peak_gb"] = in_new_process(_fit_words, rows)
    figures["tenfold_words_time"] = figures[f"words_{many}_rows_seconds"] / figures[f"words_{few}_rows_seconds"]
