"""The arithmetic that a job asks for: its methods' own costs, at rates counted from the model's size.

A pass over a token costs two operations per weight of the model's blocks. Attention and the heads are left out.
"""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from unconfound.learners.rates import Rates
from unconfound.learners.store import fingerprint
from unconfound.methods.cost import Pieces, Rows
from unconfound.methods.registry import METHODS
from unconfound.sweeps.jobs import Job
from unconfound.sweeps.listing import DEFAULT_ALPHA, ablated_methods, sections_of
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.settings import CftSettings, HypaSettings, Profile
from unconfound.sweeps.sizes import block_weights, mean_tokens

PROMPT_STEP = 2  # passes: forward, and back to the inputs
FULL_STEP = 4  # also back to the weights, and about one more for the optimiser and dropout
_NOT_THE_PLAIN_MODELS = {
    "anchor",
    "coding",
    "confounder_mix",
    "step",
    "local",
    "head",
    "invariance",
    "layer",
    "patches",
}


def work(settings: HypaSettings | CftSettings, methods: Iterable[str], point: Any, oracle: bool = False) -> Pieces:
    """Operations by piece, NaN for a model of unknown size. Pieces that jobs share in the cache have the same name.

    ``point`` tells apart the runs that share no stage: their α and seed.
    """
    sizes, per_token = settings.rows, 2 * (block_weights(settings.model) or math.nan)
    if isinstance(settings, HypaSettings):
        text = per_token * mean_tokens(settings.corpus, settings.max_length, len(settings.template.split()))
        prompt, held_out = per_token * settings.prompt_length, 4 * (settings.validation_per_cell or sizes.validation)
        rates = Rates(PROMPT_STEP * (text + prompt / settings.task.batch_size), text, PROMPT_STEP * text + prompt)
        rows = Rows(sizes.train, min(sizes.validation, held_out), sizes.test)
    else:  # each test text is scored with both markers, and with none
        text = per_token * mean_tokens(settings.corpus, settings.max_length, 6, settings.source)
        rates, rows = (
            Rates(FULL_STEP * text, text),
            Rows(sizes.train, sizes.validation, 3 * sizes.test + sizes.validation),
        )
    whole = settings.identity()
    plain = {name: value for name, value in whole.items() if name not in _NOT_THE_PLAIN_MODELS}
    return {
        f"{name} {fingerprint([plain if name == 'plain' else whole, point])}": cost
        for method in methods
        for name, cost in METHODS[method]
        .cost.pieces(method, settings, rows, rates, oracle and METHODS[method].cure)
        .items()
    }


@cache
def _profile(source: str | None, overrides: str, benchmark: str | None) -> Profile:
    return load_profile(source, json.loads(overrides), benchmark)


def job_profile(job: Job, changes: Mapping[str, Any] | None = None) -> Profile:
    """The settings that the job's notebook will see, with any further ``changes``."""
    overrides = json.dumps({**job.parameters.get("overrides", {}), **(changes or {})}, default=str)
    return _profile(job.parameters["profile"], overrides, job.parameters.get("benchmark"))


def job_corpora(job: Job) -> list[str]:
    """The corpora that the job's chapter reads."""
    if "profile" not in job.parameters:
        return []
    profile = job_profile(job)
    sections = (profile.contest.rows_from,) if job.notebook.name[:2] == "13" else sections_of(job.notebook.name)
    of_cft = [name for name in (profile.cft.corpus, profile.cft.second_corpus) if name]
    return of_cft if sections == ("cft",) else [profile.hypa.corpus] if sections == ("hypa",) else []


def job_work(job: Job) -> Pieces:
    """Nothing for a chapter that trains no pretrained model, or none that a profile sets."""
    if "profile" not in job.parameters:
        return {}
    profile, seed = job_profile(job), job.parameters.get("seed", 0)
    hypa, cft, ablations, contest = profile.hypa, profile.cft, profile.ablations, profile.contest
    point, pair = (job.parameters.get("alpha", DEFAULT_ALPHA), seed), ["task-only", "HyPA"]

    def of(section: str, methods: Iterable[str], oracle: bool = False, **changes: Any) -> Pieces:
        varied = job_profile(job, {f"{section}.{name}": value for name, value in changes.items()})
        return work(getattr(varied, section), methods, point if section == "hypa" else seed, oracle)

    def borrowed() -> Pieces:
        if contest.rows_from == "cft":
            rows = {**cft.rows.model_dump(), "test": 2 * cft.rows.test}
            return of("hypa", contest.language_model, corpus=cft.corpus, rows=rows) | of("cft", contest.encoder)
        lent = {"corpus": hypa.corpus, "rows": hypa.rows, "source": None, "max_length": hypa.max_length}
        return of("hypa", contest.language_model) | work(cft.model_copy(update=lent), contest.encoder, point)

    table, other = [*METHODS["HyPA"].controls, "HyPA", *hypa.methods], {"corpus": "swapped", "swapped": "corpus"}
    linear = (hypa.model, *ablations.linear_models) if ablations.linear_models or "LinPA" in hypa.methods else ()
    chapters = {
        "04": lambda: [of("hypa", ["task-only"])],
        "05": lambda: [of("hypa", ["HyPA"])],
        "06": lambda: [
            of("hypa", table, True),
            of("hypa", hypa.methods * hypa.both_codings, coding=other[hypa.coding]),
        ],
        "07": lambda: [of("hypa", table, True)],
        "08": lambda: [
            *(of("hypa", pair, k == "anchor", **{k: v}) for k, values in ablations.hypa.items() for v in values),
            *(of("hypa", ["task-only", "LinPA"], model=model) for model in linear),
            of("hypa", [*pair, *ablations.baselines], model=ablations.baseline_model or hypa.model),
            of("hypa", pair, True),
        ],
        "10": lambda: [of("cft", ["CFT"])],
        "11": lambda: [
            of("cft", ["SFT0", "SFT", "CFT", *cft.methods]),
            *(of("cft", [method], **changes) for method, changes in (cft.cures or {}).items()),
        ],
        "12": lambda: [
            of("cft", ablated_methods(None)),
            *(of("cft", ablated_methods(k), **{k: v}) for k, values in ablations.cft.items() for v in values),
        ],
        "13": lambda: [borrowed()],
    }
    if job.methods:
        return of(sections_of(job.notebook.name)[0], job.methods, job.notebook.name[:2] in ("06", "07"))
    return {name: cost for part in chapters.get(job.notebook.name[:2], list)() for name, cost in part.items()}
