"""``compare``, from a table to a result."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from unconfound.comparison.entrants import JOINED, Names, build_estimators, line_up
from unconfound.comparison.report import Result
from unconfound.comparison.session import Session, noting, rounds
from unconfound.comparison.split import TEST, split_table
from unconfound.comparison.verdict import judge
from unconfound.comparison.words import shown_words
from unconfound.data.binary import classes_line
from unconfound.data.tables import load_examples
from unconfound.data.tables.examples import as_list
from unconfound.errors import InputError, TrainingError, unknown, whole_number
from unconfound.estimators.origin import Origin
from unconfound.estimators.rescue import rescuing
from unconfound.estimators.tasks import Coded
from unconfound.evaluation.bootstrap import LEAST_RESAMPLES
from unconfound.evaluation.diagnosis import diagnose_examples
from unconfound.evaluation.found import find_in_table
from unconfound.evaluation.targets import checked_target

WORDS = ("everyday", "all", "none")


def compare(
    table: Any,
    *,
    text: str | Sequence[str],
    label: str,
    confounder: Names = None,
    methods: Names = None,
    learners: Names = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    minutes: float = 60,
    target_mix: float = 0,
    recall: float | None = None,
    precision: float | None = None,
    max_rows: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
    words: str = "everyday",
    settings: Mapping[str, Any] | None = None,
    by_learner: Mapping[str, Mapping[str, Any]] | None = None,
    dry_run: bool = False,
    command: str = "",
    show: Callable[[Result | list[str]], object] = lambda _: None,
    **reading: Any,
) -> Result | None:
    """Look for a shortcut in a table, and find the model that resists it best. Only a ``dry_run`` gives None.

    With no ``confounder``, the best candidate of ``find_sources`` stands for the source.
    ``table`` and ``reading``, such as ``group="patient"``, are as for ``load_examples``. The rest are the command's
    flags. ``settings`` go to every learner that takes them, and ``by_learner`` to one, as in ``{"embeddings": {"model":
    name}}``. ``words`` says which the report may show. With ``out``, the result is saved there after the cheap learners
    and again after the slow ones. ``show`` is told each plan and each result as they come.
    """
    whole_number("resamples", resamples, LEAST_RESAMPLES)
    if not minutes > 0:
        raise InputError(f"A budget of {minutes} minutes allows nothing. Give a number above 0.")
    if not -1 <= target_mix <= 1:
        raise InputError(f"A target mix of {target_mix} is out of range. Give 1, 0, -1, or a number between.")
    if words not in WORDS:
        raise unknown("choice of words", words, WORDS)
    notes, columns, by_learner = list[str](), [text] if isinstance(text, str) else list(text), by_learner or {}
    by_learner = {JOINED: by_learner.get("embeddings", {}), **by_learner}
    with noting(notes):
        how = {"text": columns, "label": label, "confounder": confounder, **reading}
        examples, found = load_examples(table, many=True, **how), None
        target = checked_target(recall, precision, len(examples.label_values))
        if not confounder:
            found, examples = find_in_table(table, how, examples, seed)
            if found.candidates.empty:
                raise InputError("The texts fall into no kinds that could be sources. Give a confounder, or use fit.")
        wanted = line_up(methods, learners, len(examples.label_values), len(examples.confounder_values))
        if found and not found.linked and methods is None:
            wanted = [pair for pair in wanted if not pair[0].cure] or wanted
        estimators = build_estimators(wanted, {**(settings or {}), "random_state": seed}, by_learner)
        origin = Origin(examples, columns)
        if out is not None:
            origin.check_destination(out, "comparison", overwrite)
        split = split_table(Coded.of_examples(examples, origin.notes), seed, max_rows)
    named = {learner for learner, own in by_learner.items() if own.get("model")}
    unasked = {each.recipe.name for each in estimators if methods is None and each.recipe.learner not in named}
    session, result, planned = Session(split, minutes, unasked, notes), None, 0.0

    diagnosis = diagnose_examples(examples, seed)
    shown = {} if words == "none" or dry_run else shown_words(diagnosis, examples.texts, words == "all")
    sources = "found in the texts" if found else " & ".join(as_list(confounder))
    about = {"table": Path(table).name} if isinstance(table, str | Path) else {}
    about |= {"text": " + ".join(columns), "label": label, "confounder": sources, "seed": str(seed)}
    sizes = f"{len(split.parts):,} rows, of which {len(split.held(TEST)):,} are set aside to test the choice."
    show([sizes, classes_line(examples.label_values), *(found or diagnosis).sentences()])

    with rescuing(session.costly, out):
        for teams in (stages := rounds(estimators)):
            plan, before = session.plan(teams, planned), len(session.judged())
            show(plan.lines())
            if dry_run:
                planned += sum(plan.seconds[name] for name in plan.affordable)
                continue
            if not plan.affordable and len(stages) == 1:
                raise InputError(f"No method fits in {minutes:g} minutes on this machine. {plan.cure()}")
            session.train(teams, plan)
            if len(logits := session.judged()) > before:
                evidence = (
                    logits,
                    session.rivals,
                    session.doubts,
                    found.linked if found else diagnosis.shortcut is not False,
                )
                comparison = judge(split, *evidence, target_mix, resamples, seed)
                best = session.final(comparison.recommendation.best, comparison, target)
                plain = session.final(session.plain_of(best), comparison, target)
            if logits:
                parts = comparison, diagnosis, origin, best, plain, session.costly, shown, about
                result = Result(*parts, notes, command, found, session.failures)
                if out is not None:
                    result.save(out, overwrite)
                if len(logits) > before:
                    show(result)
        if result is None and not dry_run:
            raise TrainingError(f"There is nothing to compare. {' '.join(session.failures or notes[-1:])}")
    session.forget_texts()
    return result
