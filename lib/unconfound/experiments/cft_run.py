"""One CFT experiment (a benchmark with an injected shortcut, and a seed), as stages that are each computed once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from torch import Tensor

from unconfound.baselines.averaging import Trajectory, wise
from unconfound.baselines.sft import SftModel, tune_sft, tune_sft0
from unconfound.cft.components import margin
from unconfound.cft.encoder import Encoder, load_encoder, sentence_vectors
from unconfound.cft.model import CftModel, Design
from unconfound.cft.tokens import Tokens, encode
from unconfound.cft.tuning import TRACED, tune_cft
from unconfound.data.injection import InjectedSplits, suffix_benchmark
from unconfound.data.sources import both_tags, source_benchmark
from unconfound.errors import InputError, unknown
from unconfound.evaluation.depth import at_equal_fit
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.evaluation.spurious import f1_by_ratio, macro_f1
from unconfound.experiments.cache import Arrays, Stage
from unconfound.experiments.run import Run, corpus_table, history_arrays, history_of, schedule_of
from unconfound.experiments.settings import CftMethod, CftSettings
from unconfound.seeds import derive_seed
from unconfound.training import History, Watch

Split = Literal["train", "validation", "test", "clean", "seen", "paired"]
VARIANTS = ("CFT", "CFT-N", "CFT-C", "CFT-Phi")
METHODS: tuple[str, ...] = get_args(CftMethod)
TRAINED_AS = {"SFT-last": "SFT", "SWA": "SFT", "WISE": "SFT", "CFT-adjusted": "CFT-N"}  # these cost no training
FOLLOWED = ("SFT", "CFT")  # under ``follow_fit``
_SNAPSHOTS = {"SFT-last": "last", "SWA": "average"}


class CftRun(Run):
    """``tables`` holds the rows of each split: ``test`` is the pool that every ratio draws on, ``clean`` has no
    markers, ``paired`` has those texts with each marker, and ``seen`` is as many training rows as ``validation`` has.
    """

    SECTION = "cft"
    settings: CftSettings

    def __init__(
        self,
        profile: str | None = None,
        seed: int = 0,
        device: str = "auto",
        overrides: Mapping[str, Any] | None = None,
        benchmark: str | None = None,
    ) -> None:
        super().__init__(profile, seed, device, overrides, benchmark)
        settings = self.settings = self.profile.cft
        self.splits = self._draw()
        clean = self.splits.clean_test
        self.tables: dict[Split, pd.DataFrame] = {
            "train": self.splits.train,
            "validation": self.splits.validation,
            "test": self.splits.test,
            "clean": clean,
            "paired": both_tags(clean, settings.boundaries) if settings.second_corpus else self.splits.test,
            "seen": self.splits.train.iloc[: len(self.splits.validation)],
        }
        self.tokens = {
            name: encode(self.tokenizer, table["text"].tolist(), settings.max_length)
            for name, table in self.tables.items()
        }

    def _draw(self) -> InjectedSplits:
        settings, sizes, test_rows = self.settings, self.settings.rows.sizes(), self.profile.test_rows
        rows = self.corpus = corpus_table(settings.corpus)
        if settings.source is not None:
            if "confounder" not in rows:
                raise InputError(f"The corpus {settings.corpus!r} has no sources to choose from. Set cft.source=null.")
            rows = rows[rows["confounder"] == settings.source]
        drawing = test_rows, settings.sizing, settings.boundaries
        if settings.second_corpus is None:
            return suffix_benchmark(
                rows, sizes, self.seed, settings.ratio, settings.level, settings.min_count, *drawing
            )
        if settings.second_corpus == settings.corpus:
            raise InputError(f"The source benchmark pools two corpora, not {settings.corpus!r} twice. Name another.")
        if (settings.level, settings.min_count) != (1, 1):
            raise InputError("level and min_count belong to the suffix benchmark. Set both to 1 with a second_corpus.")
        second = corpus_table(settings.second_corpus)
        self.corpus = pd.concat([table[["text", "label"]] for table in (rows, second)])
        return source_benchmark(second, rows, sizes, self.seed, settings.ratio, *drawing)

    @property
    def benchmark(self) -> str:
        return "+".join(name for name in (self.settings.corpus, self.settings.second_corpus) if name)

    @property
    def setting(self) -> str:
        return f"{'source' if self.settings.second_corpus else 'suffix'}={self.settings.ratio:g}"

    def labels(self, split: Split) -> NDArray[np.int64]:
        return self.tables[split]["label"].to_numpy(copy=True)

    def pretrained(self) -> Encoder:
        """A fresh copy of the pretrained encoder."""
        return load_encoder(self.model_path, self.runtime, self.settings.sentence)

    def r0(self, split: Split) -> Tensor:
        """The frozen encoder's sentence vectors."""
        tokens = self.tokens[split]
        inputs = {"sentence": self.settings.sentence, "tokens": asdict(tokens)}
        stage = self.stage("r0", 1, inputs, lambda _: {"r0": sentence_vectors(self.pretrained(), tokens).numpy()})
        return torch.tensor(stage.arrays()["r0"])

    def _design(self, variant: Any) -> Design:
        settings = self.settings
        sizes = {"patches": settings.patches, "samples": settings.samples, "layer": settings.layer}
        return Design(variant, settings.local, settings.head, settings.invariance, **sizes)

    def _untrained(self, method: str) -> SftModel | CftModel:
        seed = derive_seed(self.seed, "initialisation")
        if (method := TRAINED_AS.get(method, method)) in VARIANTS:
            return CftModel(self.pretrained(), self._design(method), seed)
        return SftModel(self.pretrained(), seed)

    def _followed_rows(self) -> list[tuple[Tokens, NDArray[np.int64]]]:
        """The training rows that ``f1_train`` reads, and the test rows of ``f1_10``."""
        hardest = self.splits.test_rows.get(0.1, np.arange(len(self.tables["test"])))
        return [
            (self.tokens["seen"], self.labels("seen")),
            (self.tokens["test"][hardest], self.labels("test")[hardest]),
        ]

    def trained(self, method: str) -> Stage:
        """The history, and the best weights under ``weights.*``. SFT also has ``last.*`` and ``average.*``."""
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        method = TRAINED_AS.get(method, method)
        training = self.settings.frozen if method == "SFT0" else self.settings.tuning
        schedule, y, held_out_y = schedule_of(training), self.labels("train"), self.labels("validation")
        data = self.tokens["train"], y, self.tokens["validation"], held_out_y
        if method == "SFT-3x":  # as many encoder passes as the literal Algorithm 1
            schedule = replace(schedule, epochs=3 * schedule.epochs)
        inputs = {
            "method": method,
            "sentence": self.settings.sentence,
            "data": [asdict(data[0]), y, asdict(data[2]), held_out_y],
            "schedule": training,
            "seed": self.seed,
            "design": [asdict(self._design(method)), self.settings.step] if method in VARIANTS else None,
        }
        rule, followed = self.settings.checkpoint, self.settings.follow_fit and method in FOLLOWED
        by_authors = method in VARIANTS and rule == "authors"
        inputs |= {"checkpoint": rule} if by_authors else {}
        inputs |= {"followed": [(asdict(rows), labels) for rows, labels in self._followed_rows()]} if followed else {}
        r0 = self.r0("train") if method in ("SFT0", *VARIANTS) else None
        held_out_r0 = self.r0("validation") if method == "SFT0" or by_authors else None

        def watch(model: SftModel | CftModel) -> Watch | None:
            parts = self._followed_rows()
            return (lambda: [macro_f1(labels, model.score(rows)) for rows, labels in parts]) if followed else None

        def compute(_: Path) -> Arrays:
            model: torch.nn.Module
            extra, snapshots = {}, {}
            if method == "SFT0" and r0 is not None and held_out_r0 is not None:
                model, history = tune_sft0(r0, y, held_out_r0, held_out_y, schedule, self.seed)
            elif isinstance(model := self._untrained(method), SftModel):
                trajectory = Trajectory() if method == "SFT" else None
                history = tune_sft(model, *data, schedule, self.seed, trajectory=trajectory, watch=watch(model))
                snapshots = {"last": trajectory.last, "average": trajectory.average} if trajectory else {}
            else:
                tuned = tune_cft(
                    model, *data, schedule, self.seed, self.settings.step, r0, rule, held_out_r0, watch(model)
                )
                history, extra = tuned.history, {"trace": tuned.trace}
            for prefix, weights in {"weights": model.state_dict(), **snapshots}.items():
                extra |= {f"{prefix}.{name}": value.cpu().numpy() for name, value in weights.items()}
            return {**history_arrays(history), **extra}

        return self.stage("encoder", 2, inputs, compute)

    def history(self, method: str) -> History:
        return history_of(self.trained(method).arrays())

    def trace(self, method: str = "CFT") -> pd.DataFrame:
        """A CFT variant's three losses and the variance of C, at each step."""
        return pd.DataFrame(self.trained(method).arrays()["trace"], columns=TRACED)

    def fit_curve(self, method: str) -> pd.DataFrame:
        """By epoch, a model's F1 on training rows and at a ratio of 10%. No choice is made from the second."""
        if not self.settings.follow_fit or method not in FOLLOWED:
            raise InputError(f"The fit of {method} was not followed. Set cft.follow_fit=true, and ask for SFT or CFT.")
        history = self.history(method)
        epochs = pd.Index(np.array(history.evaluated_at) / self._steps_per_epoch(), name="epoch")
        return pd.DataFrame(history.watched, epochs, ["f1_train", "f1_10"])

    def _steps_per_epoch(self) -> int:
        return math.ceil(len(self.tables["train"]) / self.settings.tuning.batch_size)

    def _calibrate(self, model: CftModel) -> None:
        train, held_out, held_out_y = self.tokens["train"], self.tokens["validation"], self.labels("validation")

        def compute(_: Path) -> Arrays:
            model.calibrate(train, held_out, held_out_y)
            return {"bank": model.bank.cpu().numpy(), "threshold": np.array([model.threshold])}

        found = self.stage("calibration", 1, {"trained": self.trained("CFT-N").folder.name}, compute).arrays()
        model.bank, model.threshold = self.runtime.put(torch.tensor(found["bank"])), float(found["threshold"][0])

    def model(self, method: str) -> Any:
        """The trained model: a linear layer on r0 for SFT0, else an ``SftModel`` or a ``CftModel``."""
        arrays, prefix = self.trained(method).arrays(), _SNAPSHOTS.get(method, "weights") + "."
        weights = {name[len(prefix) :]: torch.tensor(arrays[name]) for name in arrays if name.startswith(prefix)}
        model = torch.nn.Linear(weights["weight"].shape[1], 2) if method == "SFT0" else self._untrained(method)
        model.load_state_dict(wise(self.pretrained(), weights) if method == "WISE" else weights)
        if isinstance(model, CftModel) and method == "CFT-adjusted":
            self._calibrate(model)
        return model.requires_grad_(False)

    def scores(self, method: str, split: Split = "test") -> NDArray[np.float32]:
        tokens, trained = self.tokens[split], self.trained(method)
        if method == "SFT0":
            return margin(self.model(method)(self.r0(split))).numpy()
        options = {"adjust": True} if method == "CFT-adjusted" else {}
        inputs = {"trained": trained.folder.name, "method": method, "tokens": asdict(tokens)}
        version = 2 if method == "CFT-adjusted" else 1
        stage = self.stage(
            "scores", version, inputs, lambda _: {"margins": self.model(method).score(tokens, **options)}
        )
        return stage.arrays()["margins"]

    def f1(self, method: str) -> dict[str, float]:
        """Macro-F1 at each spurious ratio, and on texts with no marker."""
        by_ratio = f1_by_ratio(self.labels("test"), self.scores(method), self.splits.test_rows)
        return {**by_ratio, "f1_clean": self._clean_f1(method)}

    def _clean_f1(self, method: str) -> float:
        return macro_f1(self.labels("clean"), self.scores(method, "clean"))

    def measure_pool(self, method: str) -> dict[str, float]:
        """The metrics that need only the test pool. ``auroc_10`` tells a bad ranking from a bad threshold."""
        y, margins, hardest = self.labels("test"), self.scores(method), self.splits.test_rows[0.1]
        values = f1_by_ratio(y, margins, self.splits.test_rows)
        values["auroc_10"] = float(roc_auc_score(y[hardest], margins[hardest]))
        if method == "SFT":
            values["auroc_z0"], values["auroc_z1"] = auroc_within_groups(y, margins, self.tables["test"]["confounder"])
        return values

    def measure(self, method: str) -> dict[str, float]:
        """Every recorded metric of a method."""
        seen = macro_f1(self.labels("seen"), self.scores(method, "seen"))
        values = {"f1_train": seen, **self.measure_pool(method), "f1_clean": self._clean_f1(method)}
        if self.settings.follow_fit and method in FOLLOWED:
            curve = self.fit_curve(method)
            values |= {f"{metric}_at_{at:.3g}": value for metric in curve for at, value in curve[metric].items()}
            values["kept_epoch"] = self.history(method).best_step / self._steps_per_epoch()
        return values

    def matched_sft(self) -> dict[str, float]:
        """SFT where it fits the training rows as well as the CFT that was kept: the control for depth of fit."""
        curve, depth = self.fit_curve("SFT"), macro_f1(self.labels("seen"), self.scores("CFT", "seen"))
        return {metric: at_equal_fit(curve["f1_train"], curve[metric], depth) for metric in curve}

    def record(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """The metrics of ``methods``, by default the profile's, as tidy rows."""
        methods = methods or self.settings.methods
        values = {(method, "none"): self.measure(method) for method in methods}
        if self.settings.follow_fit and set(FOLLOWED) <= set(methods):
            values["SFT-matched", "none"] = self.matched_sft()
        return self.tidy("cft", values)
