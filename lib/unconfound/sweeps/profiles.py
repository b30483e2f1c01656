"""A profile: what its YAML file may say, and reading it. A misspelt parameter never passes in silence.

Stored runs are read with the settings that they lack at their defaults, so a new one's default must change nothing.
"""

import os
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import yaml
from pydantic import AfterValidator, Field, FiniteFloat, NonNegativeInt, PositiveInt, field_validator

from unconfound.backend.hardware import Precision
from unconfound.backend.storage import PACKAGE
from unconfound.data.cells import check_alpha
from unconfound.data.injection import Boundaries
from unconfound.data.sampling import Sizes, Sizing, TestRows
from unconfound.errors import InputError, first_line, unknown
from unconfound.learners.registry import learner_named
from unconfound.learners.settings import (
    EncoderSettings,
    LearnerSettings,
    Positive,
    PromptSettings,
    Section,
    merged,
    overridden,
)
from unconfound.methods.registry import METHODS, entrants

STARTED_IN = "UNCONFOUND_STARTED_IN"  # the folder of the command that started this job
FOLDER = PACKAGE / "profiles"
_BENCHMARK_SECTIONS = ("hypa", "cft", "ablations", "contest")
_parsed = lru_cache(yaml.safe_load)


def _located(model: str) -> str:
    """A model's folder as an absolute path, since a job runs in a folder of its own."""
    folder = Path(os.getenv(STARTED_IN, ""), model)
    return str(folder.resolve()) if model and folder.is_dir() else model


def methods_of(learner: str) -> list[str]:
    return [each.name for each in METHODS.values() if learner in each.learners]


def method_of(learner: str, name: str) -> str:
    """``name``, if it is that of a method which works on the learner."""
    if name not in methods_of(learner):
        raise unknown(f"method of the {learner}:", name, methods_of(learner))
    return name


Alpha = Annotated[float, AfterValidator(check_alpha)]
Seeds = Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
FolderName = Annotated[str, Field(pattern=r"^[\w.+-]+$")]
PromptMethods = tuple[Annotated[str, AfterValidator(partial(method_of, "prompt"))], ...]
EncoderMethod = Annotated[str, AfterValidator(partial(method_of, "encoder"))]
EncoderMethods = tuple[EncoderMethod, ...]


class Rows(Section):
    train: PositiveInt
    validation: PositiveInt
    test: PositiveInt

    def sizes(self) -> Sizes:
        return Sizes(self.train, self.validation, self.test)


class Experiment(Section):
    """The settings of one paper's runs: those of its learner, and those of its rows."""

    LEARNER: ClassVar[str]
    DRAWN_AS: ClassVar[set[str]] = {"rows", "sizing"}  # the settings that decide the rows, and are not in their name

    corpus: str
    rows: Rows
    sizing: Sizing = "together"  # whether a short cell shrinks every split, or only its own
    _locate = field_validator("model", check_fields=False)(_located)


class HypaSettings(Experiment, PromptSettings):
    LEARNER = "prompt"

    validation_per_cell: PositiveInt | None = None  # score only so many, weighted back to the training α
    methods: PromptMethods = ("HyPA",)  # that chapter 06 sets beside the controls
    both_codings: bool = False  # chapter 06 also runs its methods with the other ``coding``

    def names(self, alpha: float) -> tuple[str, str]:
        """The benchmark and the setting that results carry."""
        return self.corpus, f"alpha={alpha:g}"


class CftSettings(Experiment, EncoderSettings):
    LEARNER = "encoder"
    DRAWN_AS = Experiment.DRAWN_AS | {"source", "level", "min_count", "boundaries"}

    source: Literal[0, 1] | None = None  # keep only the rows with this confounder value
    ratio: FiniteFloat = 0.9
    level: PositiveInt = 1
    min_count: PositiveInt = 1
    second_corpus: str | None = None  # makes it the source benchmark: negatives mostly come from this one
    boundaries: Boundaries = "spaces"  # with ``words``, as the authors have it, "the," is a stop word too
    methods: EncoderMethods = ("SFT0", "SFT", "CFT")  # that chapter 11 compares
    # More methods for chapter 11, each with changes to these settings. Their results name the changes.
    cures: dict[EncoderMethod, Annotated[dict[str, Any], Field(min_length=1)]] | None = None
    follow_fit: bool = False  # record SFT's and CFT's F1 at every evaluation, to compare them at equal depth of fit
    precision: Precision | None = None  # instead of the profile's

    def names(self, _alpha: float | None = None) -> tuple[str, str]:
        kind = "source" if self.second_corpus else "suffix"
        return "+".join(filter(None, [self.corpus, self.second_corpus])), f"{kind}={self.ratio:g}"


class Ablations(Section):
    """``hypa`` and ``cft`` map a setting, such as ``rows.train``, to the values tried in place of the profile's."""

    hypa: dict[str, tuple[Any, ...]] = {}
    cft: dict[str, tuple[Any, ...]] = {}
    linear_models: tuple[str, ...] = ()  # more backbones on which to set linear tuning against non-linear
    samples: tuple[PositiveInt, ...] = (1, 5, 20)  # CFT's K, on one trained model
    baselines: PromptMethods = ()  # of HyPA's Appendix E
    baseline_model: str | None = None  # their backbone, and that of the HyPA beside them; by default ``hypa.model``


class ContestSettings(Section):
    """Chapter 13 and the leaderboard. Each backbone trains as its section says, on the rows of ``rows_from``."""

    rows_from: Literal["hypa", "cft"] = "hypa"  # a natural confounder, or an injected one
    language_model: PromptMethods = Field(default_factory=partial(entrants, "prompt"))
    encoder: EncoderMethods = Field(default_factory=partial(entrants, "encoder"))
    jtt_weight: Positive | None = None  # by default it is chosen on validation rows
    alphas: Annotated[tuple[Alpha, ...], Field(min_length=1)] = (0.2,)  # that the leaderboard trains at
    by_mix: tuple[str, ...] = ()  # the cheap learners whose accuracy at three mixes is in the table of results


class Grid(Section):
    benchmark: tuple[str, ...] | None = None  # names in the profile's ``benchmarks``
    alpha: tuple[Alpha, ...] | None = None


class Chapter(Section):
    """A notebook, run at every point of ``grid``: for each seed if it reports results, else for the first."""

    notebook: str
    grid: Grid = Grid()
    every_seed: bool = False
    seeds: Seeds | None = None  # instead of the profile's, unless the command gives some


class Profile(Section):
    name: str
    description: str
    seeds: Seeds
    test_rows: TestRows
    jobs: PositiveInt = 1  # notebooks at once, unless the command says otherwise
    precision: Precision = "auto"
    revisions: dict[str, str] = {}  # by Hub name: the commit, tag or branch to use instead of the newest
    hypa: HypaSettings
    cft: CftSettings
    ablations: Ablations = Ablations()
    contest: ContestSettings = Field(default_factory=ContestSettings)
    leaderboard: dict[str, dict[str, Any]] | None = None  # the cheap learners' settings, and perhaps ``methods``
    benchmarks: dict[FolderName, dict[str, Any]] = {}  # changes to ``hypa``, ``cft``, ``ablations`` and ``contest``
    chapters: tuple[Chapter, ...]

    def precision_of(self, settings: LearnerSettings) -> Precision:
        return getattr(settings, "precision", None) or self.precision

    def cheap_settings(self) -> dict[str, LearnerSettings]:
        found = {}
        for name, given in (self.leaderboard or {}).items():
            located = {"model": _located(str(given["model"]))} if "model" in given else {}
            own = {key: value for key, value in (given | located).items() if key != "methods"}
            found[name] = learner_named(name).settings.checked(own, "the profile's leaderboard")
        return found

    def borrower(self) -> HypaSettings | CftSettings:
        """The section that ``contest.rows_from`` does not name, on the other's rows."""
        if self.contest.rows_from == "cft":
            return self.hypa.model_copy(update={"corpus": self.cft.corpus, "rows": self.cft.rows})
        lent = {"corpus": self.hypa.corpus, "rows": self.hypa.rows, "source": None, "second_corpus": None}
        return self.cft.model_copy(update=lent)


def profile_name(profile: str | None = None) -> str:
    """``profile``, else ``UNCONFOUND_PROFILE``, else ``quick``."""
    return profile or os.environ.get("UNCONFOUND_PROFILE") or "quick"


def _read(name: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
    path = built_in.get(name, Path(name))
    if name not in built_in and not (path.suffix in (".yaml", ".yml") and path.is_file()):
        raise unknown("profile", name, [*built_in, "a .yaml file"])
    if name not in built_in and path.stem in built_in:
        raise InputError(f"The results of {path} would pass for the built-in {path.stem!r} profile's. Rename the file.")
    try:
        given = _parsed(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}. Correct that line.") from error
    if not isinstance(given, dict):
        raise InputError(f"{path} holds no settings. Start it with the line 'extends: quick'.")
    if (base := given.get("extends")) is not None:
        if str(base) not in built_in:
            raise unknown("profile to extend", base, built_in)
        given = merged({**_read(base), "test_rows": "development"}, given)  # final rows must be asked for
    return {name: value for name, value in given.items() if name != "extends"} | {"name": path.stem}


def _for_benchmark(settings: dict[str, Any], benchmark: str) -> dict[str, Any]:
    benchmarks = settings.get("benchmarks")
    if not isinstance(benchmarks, Mapping) or benchmark not in benchmarks:
        raise unknown(f"benchmark of the {settings['name']} profile:", benchmark, list(benchmarks or ["None"]))
    if not isinstance(changes := benchmarks[benchmark], Mapping):
        raise InputError(f"The benchmark {benchmark!r} holds no settings. Write it as {{hypa: {{corpus: NAME}}}}.")
    for name in changes.keys() - set(_BENCHMARK_SECTIONS):
        raise unknown(f"section of the benchmark {benchmark!r}:", name, _BENCHMARK_SECTIONS)
    return merged(settings, changes)


def load_profile(
    profile: str | None = None, overrides: Mapping[str, Any] | None = None, benchmark: str | None = None
) -> Profile:
    """A built-in profile or a YAML file, changed by one of its ``benchmarks`` and then by ``overrides``.

    ``overrides`` look like ``{"hypa.task.epochs": 2}``.
    """
    settings = _read(profile_name(profile))
    if benchmark is not None:
        settings = _for_benchmark(settings, benchmark)
    where = f"the benchmark {benchmark!r} or the overrides" if benchmark else "the profile or the overrides"
    return Profile.checked(overridden(settings, overrides or {}), where)


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """``["hypa.task.epochs=2"]`` as ``{"hypa.task.epochs": 2}``. Values are YAML."""
    overrides = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{assignment!r} sets nothing. Write NAME=VALUE, as in hypa.task.epochs=2.")
        try:
            overrides[name.strip()] = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"The value in {assignment!r} is not YAML: {first_line(error)}. Quote it.") from error
    return overrides
