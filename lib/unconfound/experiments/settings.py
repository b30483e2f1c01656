"""What a profile may say. Anything else is refused, so a misspelt parameter never passes in silence."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from unconfound.data.cells import check_alpha
from unconfound.data.injection import Boundaries
from unconfound.data.sampling import Sizes, Sizing, TestRows
from unconfound.errors import unknown

Alpha = Annotated[float, AfterValidator(check_alpha)]
Precision = Literal["auto", "float32", "bf16", "fastest"]
Baseline = Literal["TA", "HyTA", "IRM", "GroupDRO", "IRM-prompt", "GroupDRO-prompt"]
CftMethod = Literal[
    "SFT0", "SFT", "SFT-last", "SFT-3x", "SWA", "WISE", "CFT", "CFT-N", "CFT-C", "CFT-Phi", "CFT-adjusted"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise unknown("parameter", name, cls.model_fields)
        return given


class Rows(Section):
    train: PositiveInt
    validation: PositiveInt
    test: PositiveInt

    def sizes(self) -> Sizes:
        return Sizes(self.train, self.validation, self.test)


class Training(Section):
    """The fields of ``unconfound.training.Schedule``."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: FiniteFloat
    warmup_steps: NonNegativeInt = 0
    linear_decay: bool = False
    weight_decay: FiniteFloat = 0.0
    evaluate_every: PositiveInt | None = None
    patience: PositiveInt | None = None
    clip_norm: Annotated[FiniteFloat, Field(gt=0)] | None = None

    @model_serializer(mode="wrap")
    def _without_unset_clipping(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that a run without it has the name that stored results have (see ``SILENT_AT_DEFAULT``)."""
        return {name: value for name, value in dump(self).items() if name != "clip_norm" or value is not None}


class Experiment(Section):
    """The settings of one paper's runs."""

    # A setting named here identifies a run only when it is off its default. Name each new one, or results stored
    # before it existed would seem to have been made with other settings.
    SILENT_AT_DEFAULT: ClassVar[tuple[str, ...]] = ()

    def identity(self) -> dict[str, Any]:
        """What must be equal for two runs to be seeds of one experiment. Which methods they ran is no part of it."""
        fields = type(self).model_fields
        silent = {name for name in self.SILENT_AT_DEFAULT if getattr(self, name) == fields[name].default}
        return self.model_dump(mode="json", exclude={"methods", *silent})


class HypaSettings(Experiment):
    SILENT_AT_DEFAULT = (
        "sizing",
        "linear_grid",
        "both_codings",
        "linear",
        "full",
        "anchor",
        "coding",
        "confounder_mix",
        "irm_penalty",
        "dro_step",
    )

    corpus: str
    model: str
    rows: Rows
    sizing: Sizing = "together"  # whether a short cell shrinks every split, or only its own
    validation_per_cell: PositiveInt | None = None  # score only so many, weighted back to the training α
    instruction: str | None
    template: str
    label_words: tuple[str, str]
    prompt_length: PositiveInt
    max_length: PositiveInt
    keep: Literal["first", "last"] = "first"
    task: Training
    confounder: Training
    confounder_rows: PositiveInt | None = None  # Phase 2 takes the first so many training rows
    lambdas: tuple[FiniteFloat, ...]
    kappas: tuple[FiniteFloat, ...]
    methods: tuple[Literal["PA", "LinPA", "HyPA"], ...] = ("HyPA",)  # that chapter 06 sets beside the controls
    linear: Training | None = None  # LinPA's, for both vectors; by default ``confounder``
    linear_grid: Literal["fine", "shared"] = "fine"  # LinPA's λ: in steps of 0.05, or ``lambdas`` as they are
    both_codings: bool = False  # chapter 06 also runs its methods with the other ``coding``
    full: Training | None = None  # for the methods that tune every weight; by default ``task`` at a rate of 5e-5
    anchor: Literal["task", "start"] = "task"  # where Phase 2 linearises
    coding: Literal["corpus", "swapped"] = "corpus"  # which of Z's values the confounder vector's 1 is
    confounder_mix: Literal["training", "balanced"] = "training"  # Phase 2's rows: at the training α, or at 1
    irm_penalty: NonNegativeFloat = 1.0
    dro_step: NonNegativeFloat = 0.01


class CftSettings(Experiment):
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

    corpus: str
    source: Literal[0, 1] | None = None  # keep only the rows with this confounder value
    model: str
    rows: Rows
    ratio: FiniteFloat = 0.9
    level: PositiveInt = 1
    min_count: PositiveInt = 1
    max_length: PositiveInt
    sentence: Literal["pooler", "cls"] = "pooler"
    step: Literal["one_pass", "literal"] = "one_pass"
    local: Literal["authors", "text"] = "authors"
    head: Literal["authors", "text"] = "authors"
    invariance: Literal["authors", "contrastive"] = "authors"
    samples: PositiveInt = 20
    tuning: Training
    frozen: Training  # SFT0's
    methods: tuple[CftMethod, ...] = ("SFT0", "SFT", "CFT")  # that chapter 11 compares
    second_corpus: str | None = None  # makes it the source benchmark: negatives mostly come from this one
    layer: NonNegativeInt = 0  # that Φ is made from; 0 is the embeddings
    patches: PositiveInt = 10
    sizing: Sizing = "together"
    boundaries: Boundaries = "spaces"  # with ``words``, as the authors have it, "the," is a stop word too
    checkpoint: Literal["predictions", "authors"] = "predictions"  # the validation loss of CFT and its variants
    follow_fit: bool = False  # record SFT's and CFT's F1 at every evaluation, to compare them at equal depth of fit
    precision: Precision | None = None  # instead of the profile's


class Ablations(Section):
    """``hypa`` and ``cft`` map a setting, such as ``rows.train``, to the values tried in place of the profile's."""

    hypa: dict[str, tuple[Any, ...]] = {}
    cft: dict[str, tuple[Any, ...]] = {}
    linear_models: tuple[str, ...] = ()  # more backbones on which to set linear tuning against non-linear
    samples: tuple[PositiveInt, ...] = (1, 5, 20)  # CFT's K, on one trained model
    baselines: tuple[Baseline, ...] = ()  # of HyPA's Appendix E
    baseline_model: str | None = None  # their backbone, and that of the HyPA beside them; by default ``hypa.model``


LanguageModelEntrant = Literal[
    "zero-shot", "task-only", "shrunk-task", "HyPA", "balanced-tangent", "balanced", "JTT", "DFR", "back-door", "LEACE"
]
EncoderEntrant = Literal["SFT", "CFT", "balanced", "JTT", "DFR", "back-door", "LEACE"]


class ContestSettings(Section):
    """Chapter 13. Each backbone trains as its own section says, on the rows of the section in ``rows_from``."""

    rows_from: Literal["hypa", "cft"] = "hypa"  # a natural confounder, or an injected one
    language_model: tuple[LanguageModelEntrant, ...] = get_args(LanguageModelEntrant)
    encoder: tuple[EncoderEntrant, ...] = get_args(EncoderEntrant)
    jtt_weight: Annotated[FiniteFloat, Field(gt=0)] = 6.0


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
    hypa: HypaSettings
    cft: CftSettings
    ablations: Ablations = Ablations()
    contest: ContestSettings = ContestSettings()
    benchmarks: dict[str, dict[str, Any]] = {}  # by name, changes to ``hypa``, ``cft``, ``ablations`` and ``contest``
    chapters: tuple[Chapter, ...]
