"""CFT's claims, as ``docs/claims.md`` fixes them."""

from dataclasses import replace

from unconfound.findings.claims.model import Claim, Criterion, Extreme, Paper, Part, Side

_STOP_WORDS, _SOURCE = ("suffix=0.9",), ("source=0.9",)  # benchmarks 1 and 2
_CELLS = (
    ("amazon_polarity", *_STOP_WORDS),
    ("yelp_polarity", *_STOP_WORDS),
    ("amazon_polarity+yelp_polarity", *_SOURCE),
)
PAPER = Paper("CFT", _CELLS, "bert-base-uncased", task_model="SFT", main_study="cft")

_APPENDIX_H = ("amazon_polarity",)
_SHIFTED = "shifted F1"
_GAIN = Criterion("above", 1)


def _side(metric: str, method: str, change: str | Extreme = "") -> Side:
    metrics = ("f1_70", "f1_50", "f1_30", "f1_10") if metric == _SHIFTED else (metric,)
    return Side(("cft", "cft_ablation"), (method,), "none", metrics, change)


def _lead(
    first: str, second: str, settings: tuple[str, ...] = (), metric: str = _SHIFTED, change: str | Extreme = ""
) -> Part:
    plus, minus = (_side(metric, method, change) for method in (first, second))
    return Part(f"{metric}: {first} − {second}", (plus,), (minus,), _GAIN, settings)


def _fall(method: str, least: float) -> Part:
    plus, minus = (_side(metric, method) for metric in ("f1_90", "f1_10"))
    return Part(f"{method}: f1_90 − f1_10", (plus,), (minus,), Criterion("at least", least))


_SMALLEST = _lead("CFT", "SFT", _STOP_WORDS, change=Extreme("rows.train", "smallest"))
_LARGEST = _lead("CFT", "SFT", _STOP_WORDS, change=Extreme("rows.train", "largest"))

CLAIMS = (
    Claim(
        "cft-shortcut",
        PAPER,
        "Ordinary fine-tuning collapses when the shortcut reverses",
        "§6.1, Tables 1, 2",
        (_fall("SFT", 10), _fall("SFT0", 10)),
    ),
    Claim(
        "cft-sft-beats-frozen",
        PAPER,
        "Tuning the encoder beats freezing it, in and out of distribution",
        "§6.1, Table 1",
        tuple(_lead("SFT", "SFT0", _STOP_WORDS, metric) for metric in (_SHIFTED, "f1_90")),
        consistently=True,
    ),
    Claim(
        "cft-beats-sft",
        PAPER,
        "CFT beats SFT under the stop-word shift",
        "§6.1, Table 1, Figs. 4, 6",
        (_lead("CFT", "SFT", _STOP_WORDS),),
    ),
    Claim(
        "cft-beats-all",
        PAPER,
        "CFT beats every baseline under the source shift",
        "§6.2, App. G, Tables 2, 4, 5, Fig. 5",
        tuple(_lead("CFT", other, _SOURCE) for other in ("SFT", "SWA", "WISE", "SFT0")),
        consistently=True,
    ),
    Claim(
        "cft-small-id-cost",
        PAPER,
        "CFT gives up little in distribution",
        "Tables 1-3, App. G",
        (replace(_lead("CFT", "SFT", metric="f1_90"), test=Criterion("at least", -2)),),
    ),
    Claim(
        "cft-components",
        PAPER,
        "Both the adjustment and Φ are needed",
        "§6.1, §6.3, App. E, Tables 1, 2",
        (_lead("CFT", "CFT-N"), _lead("CFT", "CFT-C")),
    ),
    Claim(
        "cft-phi-spurious",
        PAPER,
        "Φ holds the shortcut: its F1 follows the spurious ratio",
        "§6.1, App. E, Tables 1, 2",
        (_fall("CFT-Phi", 60),),
    ),
    Claim(
        "cft-levels",
        PAPER,
        "CFT beats SFT at every strength of the shortcut",
        "§6.3, App. H, Fig. 7",
        tuple(
            replace(_lead("CFT", "SFT", _STOP_WORDS, change=change), name=f"{_SHIFTED} at level {level}: CFT − SFT")
            for level, change in enumerate(["", "level=2", "level=3"], 1)
        ),
        consistently=True,
        only_on=_APPENDIX_H,
    ),
    Claim(
        "cft-data-size",
        PAPER,
        "CFT's lead over SFT narrows as the training set grows",
        "§6.3, App. H, Fig. 8",
        (
            Part(
                f"{_SHIFTED}: CFT's lead at the smallest size − at the largest",
                _SMALLEST.plus + _LARGEST.minus,
                _SMALLEST.minus + _LARGEST.plus,
                _GAIN,
                _STOP_WORDS,
            ),
            replace(_SMALLEST, name=f"{_SHIFTED}: CFT's lead at the smallest size"),
        ),
        only_on=_APPENDIX_H,
    ),
    Claim(
        "cft-samples",
        PAPER,
        "More draws of Φ′ reduce the variance",
        "App. H, Fig. 9",
        (
            Part(
                "SD of f1_10 over redraws: at K = 1 − at K = 20",
                (_side("f1_10_sd", "CFT", "samples=1"),),
                (_side("f1_10_sd", "CFT", "samples=20"),),
                Criterion("above", 0.05),
            ),
        ),
        only_on=_APPENDIX_H,
    ),
)
