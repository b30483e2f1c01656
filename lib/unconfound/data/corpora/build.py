"""From a loader's chunks to a prepared table in the cache."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from unconfound.backend.progress import progress
from unconfound.backend.storage import cache_dir
from unconfound.data.corpora.prepared import validated, write_prepared
from unconfound.data.corpora.source import Source
from unconfound.data.corpora.spec import Corpus, Statistics
from unconfound.data.corpora.thinning import thin
from unconfound.data.sampling import text_key
from unconfound.errors import InputError, warn

ROW_TOLERANCE = 0.001  # the papers do not say how they treat blank texts


def tidy_text(text: object) -> str:
    """Single spaces, and no half of a surrogate pair, which JSON can hold and UTF-8 cannot."""
    return " ".join(text.encode(errors="replace").decode().split()) if isinstance(text, str) else ""


def _usable_rows(corpus: Corpus, source: Source, totals: Counter[str]) -> Iterator[pd.DataFrame]:
    """The loader's rows that have a text and every code, summed into ``totals`` as they pass."""
    with progress(None, f"preparing {corpus.name}", corpus.expected_rows, "rows") as bar:
        for chunk in corpus.read(source):
            codes = [column for column in ("label", "confounder") if column in chunk]
            chunk = chunk.assign(text=[tidy_text(text) for text in chunk["text"]])
            chunk = chunk[chunk["text"] != ""].dropna(subset=codes)
            if len(chunk):
                totals.update({"rows": len(chunk), **{column: int(chunk[column].sum()) for column in codes}})
                bar.update(len(chunk))
                yield chunk.astype(dict.fromkeys(codes, "int64"))
    if not totals:
        raise InputError(
            f"No usable rows of {corpus.name} are in {source.local or 'the download'}. Give {corpus.layout}."
        )


def build(corpus: Corpus, local: Path | None) -> Path:
    """Prepare ``corpus`` from ``local``, or from a download. A failure leaves any earlier table as it was."""
    source = Source(local, corpus.layout, cache_dir() / "downloads" / corpus.name)
    totals: Counter[str] = Counter()
    chunks = _usable_rows(corpus, source, totals)
    try:
        table = thin(chunks, corpus.max_rows) if corpus.max_rows else pd.concat(list(chunks))
    except InputError as error:
        # Some downloads have no checksum, so only reading shows that a server sent a wrong page.
        for path in () if local else source.downloads.glob("*"):
            if path.name in source.seen and str(path) in str(error):
                path.unlink()
        raise
    if corpus.max_rows and "group" in table:
        # Splitting joins groups that share a text, and "Love it" beside "love it" would chain many products into one.
        table = table[~text_key(table["text"]).duplicated()]
    table = validated(table, f"{corpus.name} from {local or 'the download'}", "Give the whole release.", corpus.codes)
    rows, expected = totals["rows"], corpus.expected_rows
    shares = (totals[column] / rows if column in table and size == 2 else None for column, size in corpus.codes.items())
    release = Statistics(rows, *shares)
    path = write_prepared(corpus.name, table, {"sources": source.seen, "release": asdict(release)}, corpus.credentialed)
    if expected and abs(rows - expected) > ROW_TOLERANCE * expected:
        warn(f"{corpus.name} has {rows:,} rows where {expected:,} were expected. Check that the copy is whole.")
    return path
