"""``unconfound cache``: what the cache holds, and pruning it."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from unconfound.cli.output import aligned, print_lines
from unconfound.errors import InputError

if TYPE_CHECKING:
    from unconfound.sweeps.upkeep import Entry


def _by_kind(heading: str, entries: "list[Entry]") -> list[str]:
    from unconfound.sweeps.upkeep import DAY, format_size

    groups = defaultdict(list)
    for entry in entries:
        groups[entry.kind].append(entry)
    rows = [["kind", "entries", "size", "days since last use"]]
    for kind, group in sorted(groups.items(), key=lambda item: -sum(entry.size for entry in item[1])):
        days = max(0, time.time() - max(entry.used for entry in group)) / DAY
        rows.append([kind, str(len(group)), format_size(sum(entry.size for entry in group)), f"{days:.1f}"])
    return [f"{heading} {format_size(sum(entry.size for entry in entries))}.", *(aligned(rows) if entries else [])]


def command(
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what killed jobs left, and what meets all the conditions below.")
    ] = False,
    kind: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="As the report names it. Corpora go only if named. May be repeated."),
    ] = None,
    older_than: Annotated[float | None, typer.Option(metavar="DAYS", help="Not used for so long.")] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Least recently used first, down to a size such as 20GB.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
) -> None:
    """Report the cache's size by kind, or prune it. No stage in use is removed."""
    from unconfound.storage import cache_dir
    from unconfound.sweeps import upkeep

    if not prune and (kind or older_than is not None or max_size is not None or dry_run):
        raise InputError("--kind, --older-than, --max-size and --dry-run choose what to remove. Add --prune.")
    if prune:
        size = None if max_size is None else upkeep.parse_size(max_size)
        removed, in_use = upkeep.prune(kind or (), older_than, size, dry_run)
        print_lines(_by_kind("Would remove" if dry_run else "Removed", removed))
        if in_use:
            print_lines(_by_kind("In use by a running process, and kept:", in_use))
    print_lines(_by_kind(f"{cache_dir()} holds", upkeep.entries()))
