"""HyPA's claims, as ``docs/claims.md`` fixes them."""

from dataclasses import replace

from unconfound.findings.claims.model import Claim, Criterion, Extreme, Paper, Part, Side

_CORPORA = ("shac", "mimic", "hate_speech", "civil_comments", "amazon_reviews")
_CELLS = tuple((corpus, setting) for corpus in _CORPORA for setting in ("alpha=0.2", "alpha=5"))
PAPER = Paper("HyPA", _CELLS, "gpt2", task_model="task-only", main_study="hypa")

_GAIN, _NO_LOSS, _GAP = Criterion("above", 0.005), Criterion("at least", -0.02), Criterion("above", 0.01)
_BASELINES = ("PA", "LinPA")
_NO_RULE = ("task-only", "IRM", "GroupDRO")


def _side(metric: str, method: str, study: str = "hypa", rule: str = "worst_group") -> Side:
    methods = (method, f"{method}-prompt") if method in ("IRM", "GroupDRO") else (method,)
    return Side((study,), methods, "none" if method in _NO_RULE else rule, (metric,))


def _lead(
    metric: str, first: str, second: str, test: Criterion = _GAIN, study: str = "hypa", rule: str = "worst_group"
) -> Part:
    plus, minus = (_side(metric, method, study, rule) for method in (first, second))
    return Part(f"{metric}: {first} − {second}", (plus,), (minus,), test)


def _ablated(metric: str, change: str | Extreme = "", rule: str = "worst_group") -> tuple[Side]:
    return (Side(("hypa_ablation", "hypa"), ("HyPA",), rule, (metric,), change),)


def _tuned(method: str) -> tuple[Side]:
    return (Side(("hypa", "hypa_ablation"), (method,), "none", ("in_distribution",), or_change="tuning=linear"),)


def _analysed(metric: str) -> tuple[tuple[Side], tuple[Side]]:
    """At λ = 0, and at the oracle's λ."""
    at_zero, at_oracle = (
        _side(f"{metric}_at_0", "HyPA", "analysis", "none"),
        _side(metric, "HyPA", "analysis", "oracle"),
    )
    return (at_zero,), (at_oracle,)


_PROBE_AT_0, _PROBE_AT_ORACLE = _analysed("probe_accuracy")

CLAIMS = (
    Claim(
        "hypa-tradeoff",
        PAPER,
        "HyPA trades performance against robustness better than both baselines",
        "Abstract, §5, Table 1",
        (
            *(_lead("ausc", "HyPA", other) for other in _BASELINES),
            *(_lead("adjusted_integral", other, "HyPA") for other in _BASELINES),
        ),
    ),
    Claim(
        "hypa-beats-pa",
        PAPER,
        "HyPA beats PA on every metric and configuration",
        "§5, Table 1",
        (
            *(_lead(metric, "HyPA", "PA") for metric in ("ausc", "ood")),
            *(_lead(metric, "PA", "HyPA") for metric in ("slope", "adjusted_integral")),
        ),
        consistently=True,
    ),
    Claim(
        "hypa-best-ood",
        PAPER,
        "HyPA has the best OOD score, above all at α = 0.2",
        "§5, Table 1",
        tuple(replace(_lead("ood", "HyPA", other), settings=("alpha=0.2",)) for other in _BASELINES),
    ),
    Claim(
        "hypa-keeps-id",
        PAPER,
        "HyPA keeps its in-distribution performance",
        "§1, §9",
        (_lead("in_distribution", "HyPA", "task-only", _NO_LOSS),),
    ),
    Claim(
        "hypa-linpa-flat",
        PAPER,
        "LinPA has flatter curves, and pays in performance",
        "§5, Table 1",
        (_lead("slope", "HyPA", "LinPA"), _lead("slope", "PA", "LinPA"), _lead("in_distribution", "HyPA", "LinPA")),
    ),
    Claim(
        "hypa-oracle",
        PAPER,
        "HyPA stays best when every method gets its oracle λ",
        "App. B.1, Table 2",
        tuple(_lead("adjusted_integral", other, "HyPA", rule="oracle") for other in _BASELINES),
    ),
    Claim(
        "hypa-sensitivity",
        PAPER,
        "Arithmetic weakens the confounder's pull on the prediction",
        "§6.2, Eq. 12, Fig. 3",
        (Part("sensitivity: its relative fall", *_analysed("sensitivity"), Criterion("above", 0.05), relative=True),),
    ),
    Claim(
        "hypa-probe",
        PAPER,
        "The confounder stays decodable on Hate Speech and SHAC, and fades on MIMIC",
        "§6.2, Fig. 3",
        (
            Part(
                "probe_accuracy on Hate Speech and SHAC: at the oracle's λ − at 0",
                _PROBE_AT_ORACLE,
                _PROBE_AT_0,
                Criterion("at least", -0.05),
                corpora=("hate_speech", "shac"),
            ),
            Part(
                "probe_accuracy on MIMIC: at 0 − at the oracle's λ",
                _PROBE_AT_0,
                _PROBE_AT_ORACLE,
                _GAP,
                corpora=("mimic",),
            ),
        ),
    ),
    Claim(
        "hypa-fairness",
        PAPER,
        "HyPA has smaller error gaps between the groups than both baselines",
        "App. B.2, Fig. 6",
        tuple(_lead(gap, other, "HyPA", _GAP) for gap in ("delta_fpr", "delta_tpr") for other in _BASELINES),
        consistently=True,
    ),
    Claim(
        "hypa-anchor",
        PAPER,
        "Linearising at the task prompt beats linearising at the initial prompt",
        "§7, App. B.3, Figs. 4a, 7",
        (
            Part(
                "adjusted_integral: initial anchor − task anchor",
                _ablated("adjusted_integral", "anchor=start", "oracle"),
                _ablated("adjusted_integral", rule="oracle"),
                _GAIN,
            ),
            Part(
                "ood: task anchor − initial anchor",
                _ablated("ood", rule="oracle"),
                _ablated("ood", "anchor=start", "oracle"),
                _GAIN,
            ),
        ),
    ),
    Claim(
        "hypa-backbone",
        PAPER,
        "A larger backbone brings no clear gain",
        "§7, Fig. 4b",
        (
            Part(
                "adjusted_integral: largest − smallest backbone",
                _ablated("adjusted_integral", Extreme("model", "largest")),
                _ablated("adjusted_integral", Extreme("model", "smallest")),
                _NO_LOSS,
            ),
        ),
        other_backbones=("Qwen3-1.7B",),
    ),
    Claim(
        "hypa-prompt-length",
        PAPER,
        "HyPA is not very sensitive to the prompt's length",
        "§7, Fig. 5",
        tuple(
            Part(
                f"adjusted_integral: {name} − default length",
                _ablated("adjusted_integral", extreme),
                _ablated("adjusted_integral"),
                Criterion("within", 0.03),
            )
            for name, extreme in {
                "shortest": Extreme("prompt_length", "smallest", may_be_default=False),
                "longest": Extreme("prompt_length", "largest", may_be_default=False),
            }.items()
        ),
    ),
    Claim(
        "hypa-nonlinear",
        PAPER,
        "Non-linear tuning learns the task better than linear tuning",
        "App. B.4, Fig. 8",
        (Part("in_distribution: task-only − LinPA at λ = 0", _tuned("task-only"), _tuned("LinPA"), _GAIN),),
        consistently=True,
        other_backbones=("Qwen3-0.6B", "Qwen3-1.7B"),
    ),
    Claim(
        "hypa-full-parameter",
        PAPER,
        "HyPA is comparable to arithmetic on all the weights",
        "App. E, Fig. 11",
        tuple(_lead("ausc", "HyPA", other, _NO_LOSS, "baselines") for other in ("TA", "HyTA")),
    ),
    Claim(
        "hypa-beats-irm-dro",
        PAPER,
        "HyPA beats IRM and GroupDRO on nearly every benchmark",
        "App. E, Fig. 11",
        tuple(_lead("ausc", "HyPA", other, study="baselines") for other in ("IRM", "GroupDRO")),
    ),
)
