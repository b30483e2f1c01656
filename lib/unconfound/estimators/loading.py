"""A saved folder back into a fitted estimator. Only JSON and safetensors are read."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file

from unconfound.backend.hardware import check_hardware
from unconfound.errors import InputError, ModelError, first_line
from unconfound.estimators.folders import MANIFEST, WEIGHTS, damaged, read_manifest, verify
from unconfound.estimators.presets import CFTClassifier, HyPAClassifier
from unconfound.estimators.robust import FITTED, RobustClassifier
from unconfound.estimators.tasks import sorted_classes
from unconfound.evaluation.calibration import Calibration
from unconfound.learners.composed import restore
from unconfound.learners.registry import LEARNERS
from unconfound.learners.store import Arrays, NoStore
from unconfound.methods.registry import METHODS

ESTIMATORS = {kind.__name__: kind for kind in (HyPAClassifier, CFTClassifier, RobustClassifier)}


def _hardware(settings: dict[str, Any], device: str | None) -> dict[str, str]:
    """The saved device and precision where this machine has them, so that predictions repeat exactly."""
    if (learner := settings.get("learner")) and not LEARNERS[learner].torch:
        return {} if device is None else {"device": device}
    from unconfound.backend.runtime import choose_device, has_native_bf16

    if device is None:
        try:
            choose_device(device := settings["device"])
        except InputError:
            device = "auto"
    lacking = settings["precision"] == "bf16" and not has_native_bf16(choose_device(device))
    return {"device": device, "precision": "auto" if lacking else settings["precision"]}


def _from_format_1(estimator: str, fitted: dict[str, Any], weights: Arrays) -> tuple[dict[str, Any], Arrays]:
    """In format 1 the two presets each saved their fit in a way of their own."""
    if estimator == "CFTClassifier":
        model = {"kind": "encoder", "design": fitted["design"]}
        return {"model": model, "details": {}, "validation_loss": fitted["validation_loss"]}, weights
    if estimator == "HyPAClassifier":
        details = {name: fitted[name] for name in ("lambda", "kappa", "task_auroc")}
        model = {"kind": "prompt", "base_weight_sum": fitted["base_weight_sum"]}
        weights = {name if name == "prompt" else f"part.{name}": value for name, value in weights.items()}
        return fitted | {"model": model, "details": details, "criteria": fitted["lambda_scores"]}, weights
    return fitted, weights


def _restored(folder: Path, manifest: dict[str, Any], settings: dict[str, Any]) -> RobustClassifier:
    name = manifest.get("estimator") or f"{manifest['method']}Classifier"
    found, fitted, weights = ESTIMATORS[name](**settings), manifest["fitted"], load_file(folder / WEIGHTS)
    if manifest["format_version"] == 1:
        fitted, weights = _from_format_1(name, fitted, weights)
    found.settings_ = found._checked_settings()
    classes, positive = manifest["classes"], manifest["positive"]
    found._set_labels(*sorted_classes(classes, None if positive is None else classes[positive]))
    found.doubts_, found.table_ = list(manifest.get("doubts", [])), manifest.get("table", {})
    found.calibration_ = Calibration(**given) if (given := manifest.get("calibration")) else None
    for attribute in FITTED:
        setattr(found, f"{attribute}_", fitted.get(attribute))
    found.parts_ = {name.removeprefix("part."): weights.pop(name) for name in [*weights] if name.startswith("part.")}
    learner = found._learner = found._learner_for(found.settings_, 0)
    if "learner" in fitted:
        named = {"model": found.settings_["model"]} if found.settings_["model"] else {}
        learner.settings = type(learner.settings).model_validate(fitted["learner"] | named)
    learner.source, learner.store = learner.settings.model, NoStore()
    found._model = restore(learner, fitted["model"], weights, folder)
    return found


def load(path: str | Path, *, device: str | None = None, model: str | Path | None = None) -> Any:
    """The estimator that ``save`` wrote to ``path``. ``model`` says where its frozen pretrained model is now."""
    folder = Path(path).expanduser()
    manifest = read_manifest(folder)
    if manifest["kind"] != "model":
        advice = f"Give {folder / 'best'}." if (folder / "best").is_dir() else "Give the folder of a model."
        raise ModelError(f"{folder} is a saved {manifest['kind']}, not a model. {advice}")
    if model is not None and (folder / "encoder").is_dir():
        raise InputError(f"{folder} is a {manifest['method']} model, which holds its own encoder. Name no other model.")
    if model is not None and manifest.get("settings", {}).get("learner") == "words":
        raise InputError(f"{folder} counts words, and has no pretrained model. Name none.")
    if device is not None:
        check_hardware(device)
    verify(folder, manifest)
    for kind, known in (("method", METHODS), ("learner", LEARNERS)):
        if (name := manifest.get("settings", {}).get(kind)) and name not in known:
            raise ModelError(f"{folder} needs the {kind} {name!r}. Register it before loading, as when it was fitted.")
    try:
        saved: dict[str, Any] = dict(manifest["settings"])
        saved |= {name: tuple(value) for name, value in saved.items() if isinstance(value, list)}
        saved |= _hardware(saved, device) | ({} if model is None else {"model": model})
        return _restored(folder, manifest, saved)
    except (LookupError, TypeError, ValueError, RuntimeError, FileNotFoundError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise damaged(folder, f"{MANIFEST} does not describe this model ({cause})") from error
