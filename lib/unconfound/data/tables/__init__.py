"""Users' tables, read as people save them and written without loss. ``docs/files.md`` is the manual."""

from unconfound.data.tables.examples import Examples, join_texts, load_examples
from unconfound.data.tables.pooling import source_codes
from unconfound.data.tables.reading import open_table, read_table
from unconfound.data.tables.table import Layout, Table
from unconfound.data.tables.values import to_texts
from unconfound.data.tables.writing import check_output, write_table

__all__ = [
    "Examples",
    "Layout",
    "Table",
    "check_output",
    "join_texts",
    "load_examples",
    "open_table",
    "read_table",
    "source_codes",
    "to_texts",
    "write_table",
]
