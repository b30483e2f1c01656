"""A saved folder back into a fitted estimator. Only JSON and safetensors are read."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from unconfound.backend.runtime import choose_device, has_native_bf16
from unconfound.errors import InputError, ModelError, first_line
from unconfound.estimators.base import WEIGHTS
from unconfound.estimators.cft import CFTClassifier
from unconfound.estimators.folders import MANIFEST, damaged, read_manifest, verify
from unconfound.estimators.hypa import HyPAClassifier
from unconfound.estimators.robust import RobustClassifier
from unconfound.estimators.tasks import code_classes
from unconfound.evaluation.calibration import Calibration
from unconfound.learners.store import NoStore

ESTIMATORS = {kind.__name__: kind for kind in (HyPAClassifier, CFTClassifier, RobustClassifier)}


def _hardware(settings: dict[str, Any], device: str | None) -> dict[str, str]:
    """The saved device and precision where this machine has them, so that predictions repeat exactly."""
    if device is None:
        try:
            choose_device(device := settings["device"])
        except InputError:
            device = "auto"
    lacking = settings["precision"] == "bf16" and not has_native_bf16(choose_device(device))
    return {"device": device, "precision": "auto" if lacking else settings["precision"]}


def load(path: str | Path, *, device: str | None = None, model: str | Path | None = None) -> Any:
    """The estimator that ``save`` wrote to ``path``. ``model`` says where its frozen pretrained model is now."""
    folder = Path(path).expanduser()
    manifest = read_manifest(folder)
    if manifest["kind"] != "model":
        advice = f"Give {folder / 'best'}." if (folder / "best").is_dir() else "Give the folder of a model."
        raise ModelError(f"{folder} is a saved {manifest['kind']}, not a model. {advice}")
    if model is not None and (folder / "encoder").is_dir():
        raise InputError(f"{folder} is a {manifest['method']} model, which holds its own encoder. Name no other model.")
    if model is not None and (folder / "vocabulary.json").is_file():
        raise InputError(f"{folder} counts words, and has no pretrained model. Name none.")
    if device is not None:
        choose_device(device)
    verify(folder, manifest)
    try:
        saved: dict[str, Any] = dict(manifest["settings"])
        saved |= {name: tuple(value) for name, value in saved.items() if isinstance(value, list)}
        saved |= _hardware(saved, device) | ({} if model is None else {"model": model})
        estimator: Any = ESTIMATORS[manifest.get("estimator") or f"{manifest['method']}Classifier"](**saved)
        estimator.settings_ = estimator._checked_settings()
        classes, positive = np.array(manifest["classes"], dtype=object), manifest["positive"]
        estimator._set_labels(*code_classes(classes.repeat(2), None if positive is None else classes[positive])[1:])
        estimator.doubts_, calibration = list(manifest.get("doubts", [])), manifest.get("calibration")
        estimator.calibration_ = calibration and Calibration(**calibration)
        estimator._learner = estimator._learner_for(estimator.settings_, 0)
        estimator._learner.store = NoStore()
        estimator._restore(folder, manifest["fitted"], load_file(folder / WEIGHTS))
    except (LookupError, TypeError, ValueError, RuntimeError, FileNotFoundError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise damaged(folder, f"{MANIFEST} does not describe this model ({cause})") from error
    return estimator
