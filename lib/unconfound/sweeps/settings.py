"""What a profile may say. Anything else is refused, so a misspelt parameter never passes in silence."""

from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, FiniteFloat, NonNegativeInt, PositiveInt

from unconfound.data.cells import check_alpha
from unconfound.data.injection import Boundaries
from unconfound.data.sampling import Sizes, Sizing, TestRows
from unconfound.errors import unknown
from unconfound.learners.settings import EncoderSettings, Positive, PromptSettings, Section
from unconfound.methods.registry import METHODS, entrants


def method_of(learner: str, name: str) -> str:
    """``name``, if it is that of a method which works on the learner."""
    if name not in (known := [each.name for each in METHODS.values() if learner in each.learners]):
        raise unknown(f"method of the {learner}:", name, known)
    return name


Alpha = Annotated[float, AfterValidator(check_alpha)]
Precision = Literal["auto", "float32", "bf16", "fastest"]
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

    # A setting named here identifies a run only when it is off its default. Name each new one, or results stored
    # before it existed would seem to have been made with other settings.
    SILENT_AT_DEFAULT: ClassVar[tuple[str, ...]] = ()
    LEARNER: ClassVar[str]

    corpus: str
    rows: Rows
    sizing: Sizing = "together"  # whether a short cell shrinks every split, or only its own

    def identity(self) -> dict[str, Any]:
        """What must be equal for two runs to be seeds of one experiment. Which methods they ran is no part of it."""
        fields = type(self).model_fields
        silent = {name for name in self.SILENT_AT_DEFAULT if getattr(self, name) == fields[name].default}
        return self.model_dump(mode="json", exclude={"methods", "cures", *silent})


class HypaSettings(Experiment, PromptSettings):
    LEARNER = "prompt"
    SILENT_AT_DEFAULT = (
        "sizing",
        "linear_grid",
        "both_codings",
        "linear",
        "full",
        "anchor",
        "coding",
        "confounder_mix",
        "confounder_validation_rows",
        "irm_penalty",
        "dro_step",
    )

    validation_per_cell: PositiveInt | None = None  # score only so many, weighted back to the training α
    methods: PromptMethods = ("HyPA",)  # that chapter 06 sets beside the controls
    both_codings: bool = False  # chapter 06 also runs its methods with the other ``coding``


class CftSettings(Experiment, EncoderSettings):
    LEARNER = "encoder"
    SILENT_AT_DEFAULT = (
        "second_corpus",
        "layer",
        "patches",
        "sizing",
        "boundaries",
        "checkpoint",
        "follow_fit",
        "precision",
    )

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


class Ablations(Section):
    """``hypa`` and ``cft`` map a setting, such as ``rows.train``, to the values tried in place of the profile's."""

    hypa: dict[str, tuple[Any, ...]] = {}
    cft: dict[str, tuple[Any, ...]] = {}
    linear_models: tuple[str, ...] = ()  # more backbones on which to set linear tuning against non-linear
    samples: tuple[PositiveInt, ...] = (1, 5, 20)  # CFT's K, on one trained model
    baselines: PromptMethods = ()  # of HyPA's Appendix E
    baseline_model: str | None = None  # their backbone, and that of the HyPA beside them; by default ``hypa.model``


class ContestSettings(Section):
    """Chapter 13. Each backbone trains as its own section says, on the rows of the section in ``rows_from``."""

    rows_from: Literal["hypa", "cft"] = "hypa"  # a natural confounder, or an injected one
    language_model: PromptMethods = Field(default_factory=partial(entrants, "prompt"))
    encoder: EncoderMethods = Field(default_factory=partial(entrants, "encoder"))
    jtt_weight: Positive = 6.0


class Grid(Section):
    benchmark: tuple[str, ...] | None = None  # names in the profile's ``benchmarks``
    alpha: tuple[Alpha, ...] | None = None


class Chapter(Section):
    """A notebook, run at every point of ``grid``: for each seed if it reports results, else for the first."""

    notebook: str
    grid: Grid = Grid()
    every_seed: bool = False
    seeds: tuple[NonNegativeInt, ...] | None = None  # instead of the profile's, unless the command gives some


class Profile(Section):
    name: str
    description: str
    seeds: tuple[NonNegativeInt, ...]
    test_rows: TestRows
    jobs: PositiveInt = 1  # notebooks at once, unless the command says otherwise
    precision: Precision = "auto"
    revisions: dict[str, str] = {}  # by Hub name: the commit, tag or branch to use instead of the newest
    hypa: HypaSettings
    cft: CftSettings
    ablations: Ablations = Ablations()
    contest: ContestSettings = Field(default_factory=ContestSettings)
    leaderboard: dict[Literal["words", "embeddings"], dict[str, Any]] | None = None  # the cheap learners' settings
    benchmarks: dict[str, dict[str, Any]] = {}  # by name, changes to ``hypa``, ``cft``, ``ablations`` and ``contest``
    chapters: tuple[Chapter, ...]
