"""The estimators that the commands' flags stand for, and the controls that each has to beat."""

from collections.abc import Mapping, Sequence
from typing import Any

from unconfound.errors import InputError
from unconfound.estimators import CFTClassifier, HyPAClassifier, RobustClassifier
from unconfound.learners.registry import LEARNERS, require_reader
from unconfound.methods.base import Method
from unconfound.methods.registry import METHODS, entrants, method_named, plain_name
from unconfound.methods.rules import applies

Names = str | Sequence[str] | None  # a string may hold several, with commas between
JOINED = "words+embeddings"  # it shares the model and the vectors of ``embeddings``
ONLY = {"prompt": ["HyPA"], "encoder": ["CFT"], JOINED: ["plain", "logit-adjusted"]}  # other learners try every entrant
OF_EVERY_ESTIMATOR = ("model", "random_state", "device", "precision", "validation_fraction")


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return names.split(",") if isinstance(names, str) else names


def line_up(methods: Names, learners: Names, classes: int, sources: int) -> list[tuple[Method, str]]:
    """A method that has one learner runs on it. Any other runs on each of ``learners`` that it has."""
    readers = [name for name in LEARNERS if name != "features"]
    cheap = [name for name in readers if LEARNERS[name].cheap]
    chosen = readers if learners is None else [name.strip().lower() for name in _listed(learners)]
    for name in chosen:
        require_reader(name)
    if methods is None:
        names = {each: ONLY.get(each) or entrants(each) for each in chosen}
        found = [(METHODS[name], each) for each in names for name in names[each]]
        found = [pair for pair in found if not pair[0].two_by_two or (classes, sources) == (2, 2)] or found
    else:
        found = []
        for method in {method.name: method for method in map(method_named, _listed(methods))}.values():
            its = [each for each in (chosen if learners else cheap) if each in method.learners]
            found += [(method, each) for each in its or (chosen if len(method.learners) > 1 else method.learners)]
    for method, learner in found:
        method.check(learner, classes, sources)
    return found


def _estimator(method: Method, learner: str, flags: Mapping[str, Any]) -> RobustClassifier:
    if preset := {"HyPA": HyPAClassifier, "CFT": CFTClassifier}.get(method.name):
        return preset(**flags)
    direct = {name: flags[name] for name in flags.keys() & {*OF_EVERY_ESTIMATOR, "selection"}}
    settings = {name: value for name, value in flags.items() if name not in direct}
    return RobustClassifier(method.name, learner, settings=settings or None, **direct)


def build_estimators(
    wanted: Sequence[tuple[Method, str]], shared: Mapping[str, Any], by_learner: Mapping[str, Mapping[str, Any]]
) -> list[RobustClassifier]:
    """One for each method and learner, checked. A ``shared`` setting goes to each that takes it, and must fit one."""
    shared = {name: value for name, value in shared.items() if value is not None}
    selects = {
        method.name: method.needs != "never" and applies(shared.get("selection"), method) for method, _ in wanted
    }
    taken = [
        {*OF_EVERY_ESTIMATOR, *LEARNERS[learner].settings.accepted(), *["selection"] * selects[method.name]}
        for method, learner in wanted
    ]
    for name in shared.keys() - set().union(*taken):
        whom = " or ".join(dict.fromkeys(m.name if len(m.learners) == 1 else learner for m, learner in wanted))
        raise InputError(f"--{name.replace('_', '-')} does not apply to {whom}. Leave it out.")
    found = []
    for (method, learner), names in zip(wanted, taken, strict=True):
        flags = {name: value for name, value in {**shared, **by_learner.get(learner, {})}.items() if value is not None}
        found.append(_estimator(method, learner, {name: flags[name] for name in flags.keys() & names}))
        found[-1]._checked_settings()
    return found


def controls_of(estimator: RobustClassifier) -> list[RobustClassifier]:
    """What a cure has to beat: the same learner, rows, settings and seed, without it."""
    recipe, shared = estimator.recipe, {name: getattr(estimator, name) for name in OF_EVERY_ESTIMATOR}
    shared["settings"] = {name: value for name, value in recipe.changes.items() if name != "model"}
    names = (recipe.method.controls or [plain_name(recipe.learner)]) if recipe.method.cure else []
    return [RobustClassifier(name, recipe.learner, **shared) for name in names]
