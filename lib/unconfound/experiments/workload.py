"""The arithmetic that a job asks for, counted from its settings.

A pass over a token costs two operations per weight of the model's blocks. Attention and the heads are left out.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from unconfound.experiments.cache import fingerprint
from unconfound.experiments.jobs import Job
from unconfound.experiments.listing import DEFAULT_ALPHA
from unconfound.experiments.profiles import load_profile
from unconfound.experiments.settings import CftSettings, HypaSettings, Profile, Training
from unconfound.experiments.sizes import block_weights, mean_tokens

# Each piece's operations if patience ends training at its first chance, and if it never does. Pieces that jobs share
# through the cache have the same name. NaN stands for a model of unknown size.
Work = dict[str, tuple[float, float]]

PROMPT_STEP = 2  # passes: forward, and back to the inputs
FULL_STEP = 4  # also back to the weights, and about one more for the optimiser and dropout
_VALIDATION_SWEEPS = ("shrunk-task", "PA", "HyPA", "TA", "HyTA")
_OWN_PROMPT = ("PA", "IRM-prompt", "GroupDRO-prompt", "balanced", "JTT")
_ON_FEATURES = ("DFR", "back-door", "LEACE")
_TRAINED_AS = {"SFT-last": "SFT", "SWA": "SFT", "WISE": "SFT", "CFT-adjusted": "CFT-N"}


def _training(training: Training, rows: int, step: float, evaluation: float) -> tuple[float, float]:
    per_epoch = math.ceil(rows / training.batch_size)
    steps, every = per_epoch * training.epochs, training.evaluate_every or per_epoch
    fewest = min(steps, (training.patience + 1) * every) if training.patience else steps
    low, high = (count * step + math.ceil(count / every) * evaluation for count in (fewest, steps))
    return low, high


def _named(pieces: Mapping[str, float | tuple[float, float]], model: str, shared: Any) -> Work:
    """Token passes as operations."""
    per_token, key = 2 * (block_weights(model) or math.nan), fingerprint(shared)
    ranges = {name: passes if isinstance(passes, tuple) else (passes, passes) for name, passes in pieces.items()}
    return {f"{name} {key}": (low * per_token, high * per_token) for name, (low, high) in ranges.items()}


def hypa_work(settings: HypaSettings, methods: Iterable[str], point: Any, oracle: bool = True) -> Work:
    """``point`` tells apart the runs that share no stage: their α and seed."""
    rows, task, prompt = settings.rows, settings.task, settings.prompt_length
    text = mean_tokens(settings.corpus, settings.max_length, len(settings.template.split()))
    held_out = min(rows.validation, 4 * (settings.validation_per_cell or rows.validation))
    phase_2, full = min(rows.train, settings.confounder_rows or rows.train), settings.full or task
    tuning = _training(task, rows.train, PROMPT_STEP * (task.batch_size * text + prompt), held_out * text)
    gradient, full_step = PROMPT_STEP * text + prompt, FULL_STEP * full.batch_size * text
    of_phase_2 = [settings.anchor, settings.coding, settings.confounder_mix]
    pieces: dict[str, float | tuple[float, float]] = {"task prompt": tuning}
    for method in methods:
        label = f"HyPA {of_phase_2}" if method == "HyPA" else f"PA {settings.coding}" if method == "PA" else method
        grid = len(settings.kappas) if method == "shrunk-task" else len(settings.lambdas) - 1
        if method in _VALIDATION_SWEEPS:
            pieces[f"{label} sweep"] = grid * held_out * text
        every = oracle and method in ("PA", "HyPA")
        pieces[f"{label} test"] = (grid if every else 1) * rows.test * text
        if method in ("HyPA", "balanced-tangent"):
            mix = settings.confounder_mix if method == "HyPA" else "balanced"
            pieces[f"{settings.anchor} gradients of {mix} rows"] = phase_2 * gradient
            pieces[f"{settings.anchor} gradients of validation rows"] = held_out * gradient
        elif method == "LinPA":
            pieces["LinPA gradients"] = (rows.train + held_out + rows.test) * gradient
        elif method in _OWN_PROMPT:
            pieces[f"{label} prompt"] = tuning
        elif method in _ON_FEATURES:
            pieces["features"] = (rows.train + held_out) * text
        elif method == "states":
            pieces["states"] = len(settings.lambdas) * rows.test * text
        elif method in ("TA", "HyTA", "IRM", "GroupDRO"):
            pieces[f"{method} weights"] = plain = _training(full, rows.train, full_step, held_out * text)
            if method in ("TA", "HyTA"):
                pieces["task weights"] = plain
            if method == "HyTA":  # forward mode doubles each pass
                pieces["HyTA weights"] = _training(full, phase_2, 2 * full_step, 2 * held_out * text)
    shared = settings.model_dump(exclude={"methods", "anchor", "coding", "confounder_mix"})
    return _named(pieces, settings.model, [shared, point])


def cft_work(settings: CftSettings, methods: Iterable[str], point: Any) -> Work:
    rows, tuning = settings.rows, settings.tuning
    text = mean_tokens(settings.corpus, settings.max_length, 6, settings.source)  # with the marker and special tokens
    design = settings.model_dump(include={"step", "local", "head", "invariance", "layer", "patches"})
    scoring = (3 * rows.test + rows.validation) * text  # each test text has both markers, and none
    pieces: dict[str, float | tuple[float, float]] = {}
    for method in methods:
        trained = _TRAINED_AS.get(method, method)
        own = design if (variant := trained.startswith("CFT")) else ""
        pieces[f"{method} test {own}"] = scoring
        if variant or method == "SFT0" or method in _ON_FEATURES:
            pieces["features" if method in _ON_FEATURES else "r0"] = (rows.train + rows.validation) * text
        if method != "SFT0" and method not in _ON_FEATURES:
            passes = FULL_STEP * (3 if variant and settings.step == "literal" else 1)
            schedule = tuning.model_copy(update={"epochs": 3 * tuning.epochs}) if method == "SFT-3x" else tuning
            step = passes * min(tuning.batch_size, rows.train) * text
            followed = (rows.validation + rows.test) * (settings.follow_fit and trained in ("SFT", "CFT"))
            pieces[f"{trained} {own}"] = _training(schedule, rows.train, step, (rows.validation + followed) * text)
    return _named(pieces, settings.model, [settings.model_dump(exclude={"methods", *design}), point])


def _varied(settings: Any, ablations: Mapping[str, Sequence[Any]]) -> list[tuple[str, Any]]:
    """Each ablation's name, with the settings under each of its values."""
    found = []
    for name, values in ablations.items():
        for value in values:
            place = changed = settings.model_dump()
            *parents, last = name.split(".")
            for parent in parents:
                place[parent] = place[parent] or {}
                place = place[parent]
            place[last] = {**place[last], **value} if isinstance(value, dict) and place[last] else value
            found.append((name, type(settings).model_validate(changed)))
    return found


def _hypa_ablations(profile: Profile, point: Any) -> Work:
    hypa, ablations, pair = profile.hypa, profile.ablations, ["task-only", "HyPA"]
    work: Work = {}
    for name, varied in _varied(hypa, ablations.hypa):
        work |= hypa_work(varied, pair, point, oracle=name == "anchor")
    for model in (hypa.model, *ablations.linear_models):
        work |= hypa_work(hypa.model_copy(update={"model": model}), ["task-only", "LinPA"], point)
    backbone = hypa.model_copy(update={"model": ablations.baseline_model or hypa.model})
    return work | hypa_work(backbone, [*pair, *ablations.baselines], point, oracle=False) | hypa_work(hypa, pair, point)


def _cft_ablations(profile: Profile, seed: int) -> Work:
    work = cft_work(profile.cft, ["SFT", "CFT", "CFT-N", "CFT-adjusted"], seed)
    for name, varied in _varied(profile.cft, profile.ablations.cft):
        on_phi = name in ("layer", "patches", "local", "head")
        work |= cft_work(varied, ["CFT-N", "CFT-adjusted"] if on_phi else ["SFT", "CFT"], seed)
    return work


def _contest(profile: Profile, alpha: float, seed: int) -> Work:
    hypa, cft, contest = profile.hypa, profile.cft, profile.contest
    if contest.rows_from == "cft":
        rows = cft.rows.model_copy(update={"test": 2 * cft.rows.test})
        hypa = hypa.model_copy(update={"corpus": cft.corpus, "rows": rows})
    else:
        rows = hypa.rows.model_copy(update={"test": math.ceil(hypa.rows.test / 3)})
        cft = cft.model_copy(
            update={"corpus": hypa.corpus, "rows": rows, "source": None, "max_length": hypa.max_length}
        )
    encoder = cft_work(cft, contest.encoder, seed if contest.rows_from == "cft" else (alpha, seed))
    return hypa_work(hypa, contest.language_model, (alpha, seed), oracle=False) | encoder


@cache
def _profile(source: str | None, overrides: str, benchmark: str | None) -> Profile:
    return load_profile(source, json.loads(overrides), benchmark)


def job_profile(job: Job) -> Profile | None:
    """The settings that the job's notebook will see; None if it takes none."""
    given = job.parameters
    if "profile" not in given:
        return None
    return _profile(given["profile"], json.dumps(given.get("overrides", {}), default=str), given.get("benchmark"))


def job_corpora(job: Job) -> list[str]:
    """The corpora that the job's chapter reads."""
    chapter, profile = job.notebook.name[:2], job_profile(job)
    if profile and (chapter in ("02", "10", "11", "12") or (chapter == "13" and profile.contest.rows_from == "cft")):
        return [name for name in (profile.cft.corpus, profile.cft.second_corpus) if name]
    return (
        [profile.hypa.corpus] if profile and chapter in ("00", "01", "03", "04", "05", "06", "07", "08", "13") else []
    )


def job_work(job: Job) -> Work:
    """Nothing for a chapter that trains no pretrained model, or none that a profile sets."""
    if (profile := job_profile(job)) is None:
        return {}
    hypa, cft, seed = profile.hypa, profile.cft, job.parameters.get("seed", 0)
    point = job.parameters.get("alpha", DEFAULT_ALPHA), seed
    table = ["zero-shot", "task-only", "shrunk-task", "HyPA", *hypa.methods]
    other = hypa.model_copy(update={"coding": "swapped" if hypa.coding == "corpus" else "corpus"})
    chapters = {
        "04": lambda: hypa_work(hypa, [], point),
        "05": lambda: {name: work for name, work in hypa_work(hypa, ["HyPA"], point).items() if " test " not in name},
        "06": lambda: hypa_work(hypa, table, point) | hypa_work(other, hypa.methods * hypa.both_codings, point, False),
        "07": lambda: hypa_work(hypa, [*table, "states"], point),
        "08": lambda: _hypa_ablations(profile, point),
        "10": lambda: cft_work(cft, ["CFT"], seed),
        "11": lambda: cft_work(cft, ["SFT0", "SFT", "CFT", *cft.methods], seed),
        "12": lambda: _cft_ablations(profile, seed),
        "13": lambda: _contest(profile, *point),
    }
    return chapters[job.notebook.name[:2]]() if job.notebook.name[:2] in chapters else {}
