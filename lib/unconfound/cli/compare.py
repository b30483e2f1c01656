"""``unconfound compare``: cures against plain models on one table, as an HTML report and a model to use."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.output import aligned, classes_line, print_lines, shell_command
from unconfound.cli.rescue import rescuing
from unconfound.errors import InputError, TrainingError
from unconfound.learners.registry import LEARNERS, learner_named
from unconfound.methods.base import Method
from unconfound.methods.registry import METHODS, entrants, method_named

if TYPE_CHECKING:
    from unconfound.comparison import Comparison

CHEAP = [name for name, kind in LEARNERS.items() if kind.cheap]
PAPERS = {"prompt": "HyPA", "encoder": "CFT"}


def line_up(methods: str | None, learners: str | None, classes: int, sources: int) -> list[tuple[Method, str]]:
    """A method that has one learner runs on it. Any other runs on each of ``learners`` that it has."""
    chosen = [name.strip().lower() for name in learners.split(",")] if learners is not None else list(LEARNERS)
    for name in chosen:
        learner_named(name)
    if methods is None:
        names = {each: entrants(each) if each in CHEAP else [PAPERS[each]] for each in chosen}
        found = [(METHODS[name], each) for each in names for name in names[each]]
        found = [pair for pair in found if not pair[0].two_by_two or (classes, sources) == (2, 2)] or found
    else:
        found = []
        for method in {method.name: method for method in map(method_named, methods.split(","))}.values():
            its = [each for each in (chosen if learners else CHEAP) if each in method.learners]
            found += [(method, each) for each in its or (chosen if len(method.learners) > 1 else method.learners)]
    for method, learner in found:
        method.check(learner, classes, sources)
    return found


def _result(comparison: Comparison) -> list[str]:
    from unconfound.comparison import answers
    from unconfound.comparison.report import HEADINGS

    table, advice = comparison.table()[list(comparison.metrics)], comparison.recommendation
    lines = [["test rows", *({**HEADINGS, "in_distribution": "in distribution", "ood": "OOD"}[m] for m in table)]]
    for name, row in table.iterrows():
        lines.append([f"{name}{' (!)' * bool(comparison.doubts[str(name)])}", *(f"{value:.3f}" for value in row)])
    doubted = ["(!) is near chance, gives one answer, or reads too little. It is never recommended."]
    verdict = [answers.cost_of_a_change(comparison), answers.what_to_use(comparison), advice.reason, comparison.check]
    first = [answers.warning(comparison), ""] if answers.warning(comparison) else []
    return ["", *first, *aligned(lines), *doubted * any(comparison.doubts.values()), "", *verdict, ""]


def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    confounder: options.Confounder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a comparison to replace.")],
    group: options.Group = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="M,M",
            help=f"Of {training.NAMES}. Each runs with its controls. Default: the cheap cures, then HyPA and CFT.",
        ),
    ] = None,
    learners: Annotated[
        str | None,
        typer.Option(metavar="L,L", help=f"Of {', '.join(LEARNERS)}. For --methods, the default is the first two."),
    ] = None,
    minutes: Annotated[float, typer.Option(metavar="N", help="Skip a method that would pass this budget.")] = 60,
    target_mix: Annotated[
        float,
        typer.Option(
            metavar="T", help="Calibrate for this link of label and source: 1 as in the table, 0 none, -1 reversed."
        ),
    ] = 0,
    max_rows: Annotated[int | None, typer.Option(metavar="N", help="Use a random sample of this size.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="State the time, and train nothing.")] = False,
    no_words: Annotated[bool, typer.Option("--no-words", help="Show no word of the texts in the report.")] = False,
    embeddings_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A sentence encoder. Default: all-MiniLM-L6-v2.")
    ] = None,
    hypa_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The prompt's decoder. Default: GPT-2.")
    ] = None,
    cft_model: Annotated[str | None, typer.Option(metavar="NAME", help="The encoder. Default: BERT base.")] = None,
    hypa_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.005.")] = None,
    cft_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.00005.")] = None,
    epochs: training.Epochs = None,
    max_length: training.MaxLength = None,
    batch_size: training.BatchSize = None,
    prompt_length: training.PromptLength = None,
    template: training.Template = None,
    instruction: training.Instruction = None,
    label_words: training.LabelWords = None,
    keep: training.Keep = None,
    selection: training.Selection = None,
    sentence: training.Sentence = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap draws for the intervals.")] = 1000,
    seed: training.Seed = 0,
    device: training.Device = None,
    precision: training.Precision = None,
    positive_label: options.PositiveLabel = None,
    positive_confounder: options.PositiveConfounder = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    quote: options.Quote = None,
    verbatim: options.Verbatim = False,
) -> None:
    """Look for a shortcut in a table, find the model that resists it best, and write a report."""
    from unconfound.comparison import cost, judge, save_comparison, split_examples
    from unconfound.comparison.methods import Field, name_of, recipe_of
    from unconfound.comparison.report import BEST, folder_name
    from unconfound.comparison.session import Session, noting, rounds
    from unconfound.data.tables import Layout, load_examples
    from unconfound.estimators.folders import check_destination
    from unconfound.estimators.inputs import whole_number
    from unconfound.evaluation.bootstrap import LEAST_RESAMPLES
    from unconfound.evaluation.diagnosis import diagnose

    notes: list[str] = []
    with noting(notes):
        examples = load_examples(
            file,
            text=text,
            label=label,
            confounder=confounder,
            group=group,
            many=True,
            positive_label=positive_label,
            positive_confounder=positive_confounder,
            drop_missing=drop_missing,
            layout=Layout(encoding, delimiter, sheet, header_row, quote, verbatim),
        )
    wanted = line_up(methods, learners, len(examples.label_values), len(examples.confounder_values))
    check_destination(out, "comparison")
    whole_number("--resamples", resamples, LEAST_RESAMPLES)
    cost.check_budget(minutes)
    if not -1 <= target_mix <= 1:
        raise InputError(f"--target-mix {target_mix} is out of range. Give 1, 0, -1, or a number between.")
    own: dict[str, dict[str, Any]] = {
        "embeddings": {"model": embeddings_model},
        "prompt": {"model": hypa_model, "learning_rate": hypa_learning_rate},
        "encoder": {"model": cft_model, "learning_rate": cft_learning_rate},
    }
    shared = {
        "epochs": epochs,
        "max_length": max_length,
        "batch_size": batch_size,
        "prompt_length": prompt_length,
        "template": template,
        "instruction": instruction,
        "label_words": label_words,
        "keep": keep,
        "selection": selection,
        "sentence": sentence,
        "random_state": seed,
        "device": device,
        "precision": precision,
    }
    estimators = training.build_estimators(wanted, shared, own)
    for estimator in estimators:  # a bad setting is refused before anything is trained
        estimator._learner_for(estimator._checked_settings(), 1)
    with noting(notes):
        split = split_examples(examples, seed, max_rows)
    named = {each for each, flags in own.items() if flags["model"]}
    unasked = {name_of(each) for each in estimators if methods is None and recipe_of(each).learner not in named}
    session = Session(Field(split), minutes, unasked, notes)

    labels = [examples.label_values[code] for code in examples.labels]
    sources = [examples.confounder_values[code] for code in examples.confounder]
    shown = {"words": 0} if no_words else {}
    diagnosis = diagnose(
        examples.texts, labels, sources, examples.groups if group else None, random_state=seed, **shown
    )
    sizes = f"{len(split.fit):,} rows to fit, {len(split.choice):,} to choose a method, {len(split.test):,} to test it."
    print_lines([sizes, classes_line(examples.label_values), *diagnosis.sentences()])
    columns = [word for name in text for word in ("--text", name)]
    predict = shell_command(["unconfound", "predict", out / BEST, "new.csv", *columns, "--out", "scored.csv"])
    about = {"table": file.name, "text": " + ".join(text), "label": label, "confounder": confounder, "seed": seed}

    planned, saved, models = 0.0, list[str](), session.models
    with rescuing(session.costly, out):
        for teams in rounds(estimators):
            plan = session.plan(teams, planned)
            print_lines(plan.lines())
            sys.stdout.flush()
            if dry_run:
                planned += sum(plan.seconds[name] for name in plan.affordable)
                continue
            if not plan.affordable and not saved and len(rounds(estimators)) == 1:
                raise InputError(f"No method fits in {minutes:g} minutes on this machine. {plan.cure()}")
            before = list(models.judged())
            session.train(teams, plan)
            if not (scores := models.judged()):
                continue
            comparison = judge(
                split, scores, resamples, seed, rivals=models.rivals, doubts=models.doubts, mix=target_mix
            )
            best, remarks = models.models[comparison.recommendation.best], session.failures + notes
            with noting([]):
                report = save_comparison(comparison, out, session.costly, about, remarks, best, diagnosis, predict)
            saved = [str(out / name) for name in [BEST, *map(folder_name, session.costly)]]
            if list(scores) != before:
                print_lines(
                    [*_result(comparison), f"Report: {report}", f"Models: {', '.join(saved)}", f"Next: {predict}", ""]
                )
        if not saved and not dry_run:
            raise TrainingError(f"There is nothing to compare. {' '.join(session.failures or notes[-1:])}")
    if session.failures:
        raise TrainingError(f"The report is incomplete. {' '.join(session.failures)}")
