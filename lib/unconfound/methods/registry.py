"""Every method. Flags, help, tables, colours, time estimates and ``load`` all read this, and it imports no recipe.

Merged results follow this order.
Colours are Okabe and Ito's and Paul Tol's, which colour-blind readers can tell apart.
"""

from functools import partial
from typing import Any

from unconfound.errors import unknown
from unconfound.methods.base import Method
from unconfound.methods.cost import Cost

METHODS: dict[str, Method] = {}


def register(method: Method) -> None:
    METHODS[method.name] = method


def method_named(name: Any) -> Method:
    """Whatever its case."""
    by_lower = {each.lower(): method for each, method in METHODS.items()}
    if (lower := str(name).strip().lower()) not in by_lower:
        raise unknown("method", name, by_lower if str(name).islower() else METHODS)
    return by_lower[lower]


def entrants(learner: str) -> tuple[str, ...]:
    """The head to head's methods for a learner, the plain model among them."""
    found = [each.name for each in METHODS.values() if each.entrant and learner in each.learners]
    return tuple(found if learner in PLAIN else ["plain", *found])


def plain_name(learner: str) -> str:
    return PLAIN.get(learner, "plain")


def _causal(variant: str) -> Cost:
    return Cost((variant,), factor=lambda settings: 3 if settings.step == "literal" else 1, reads="frozen")


PLAIN = {"prompt": "task-only", "encoder": "SFT"}  # the papers' names for the plain model
_prompt = partial(Method, uses={"prompt"})
_known = partial(_prompt, needs="training", two_by_two=True)
_encoder = partial(Method, uses={"encoder"})
_last_layer = partial(Method, uses={"features"}, entrant=True)
_PROMPT_CONTROLS = ("zero-shot", "task-only", "shrunk-task")
_EVERY_WEIGHT = {"every_weight": True}

# fmt: off
for _method in (
    _prompt("zero-shot", "plain:zero_shot", "#7F7F7F", "the frozen language model with an untrained prompt",
            Cost(()), cure=False, entrant=True),
    _prompt("task-only", "plain:plain", "#D55E00", "ordinary prompt tuning", Cost(), cure=False, entrant=True),
    _prompt("shrunk-task", "plain:shrunk_task", "#E69F00", "a tuned prompt, moved part of the way back to its start",
            Cost(grid="kappas"), "validation", cure=False, entrant=True),
    _known("PA", "pa:fit", "#CC79A7", "the tuned prompt, plus a multiple of one that was tuned on the source",
           Cost(("plain", "PA"), grid="lambdas"), controls=_PROMPT_CONTROLS),
    _known("LinPA", "linpa:fit", "#56B4E9", "PA in a linear approximation of the language model",
           Cost((), gradients="start"), controls=_PROMPT_CONTROLS),
    _known("LinPA-plugged", "linpa:plugged", "#004488", "LinPA's two vectors, scored by the real language model",
           Cost((), gradients="start", grid="lambdas"), controls=_PROMPT_CONTROLS),
    _known("HyPA", "hypa:fit", "#0072B2", "the tuned prompt, moved against the source's direction",
           Cost(gradients="task", grid="lambdas"), controls=_PROMPT_CONTROLS, entrant=True),
    _encoder("SFT0", "plain:frozen", "#999933", "a linear layer on the frozen encoder",
             Cost((), reads="frozen"), cure=False),
    _encoder("SFT", "plain:plain", "#882255", "ordinary fine-tuning of an encoder", Cost(), cure=False, entrant=True),
    _encoder("SFT-last", "plain:snapshot", "#CC6677", "ordinary fine-tuning, at its last step",
             Cost(), cure=False, options={"weights": "last"}),
    _encoder("SFT-3x", "plain:longer", "#661100", "ordinary fine-tuning for three times as long",
             Cost(("SFT-3x",), factor=3), cure=False),
    _encoder("SWA", "plain:snapshot", "#EE7733", "the mean of the weights over the second half of fine-tuning",
             Cost(), options={"weights": "average"}),
    _encoder("WISE", "plain:mixed_with_pretrained", "#DDCC77", "the fine-tuned encoder, mixed with the pretrained one",
             Cost()),
    _encoder("CFT", "cft:fit", "#009E73", "causal fine-tuning of an encoder, which is not told the source",
             _causal("CFT"), entrant=True),
    _encoder("CFT-N", "cft:fit", "#AA4499", "CFT, with a head that sees each text's own low-level features",
             _causal("CFT-N"), options={"variant": "CFT-N"}),
    _encoder("CFT-C", "cft:fit", "#88CCEE", "CFT, with a head that sees no low-level features",
             _causal("CFT-C"), options={"variant": "CFT-C"}),
    _encoder("CFT-Phi", "cft:fit", "#555555", "CFT, with a head that sees only the low-level features",
             _causal("CFT-Phi"), options={"variant": "CFT-Phi"}),
    _encoder("CFT-adjusted", "cft:adjusted", "#332288", "CFT-N, with its low-level features averaged out afterwards",
             _causal("CFT-N")),
    _known("TA", "weight_arithmetic:fit", "#994455", "PA on every weight of the language model",
           Cost(("weights", "TA"), factor=2, grid="lambdas")),
    _known("HyTA", "weight_arithmetic:fit", "#6699CC", "HyPA on every weight of the language model",
           Cost(("weights", "HyTA"), factor=2, grid="lambdas"), options={"linearised": True}),
    _known("IRM", "penalties:irm", "#117733", "every weight, tuned so that one last layer suits both sources",
           Cost(("IRM",), factor=2), options=_EVERY_WEIGHT),
    _known("IRM-prompt", "penalties:irm", "#44AA99", "IRM on the prompt alone", Cost(("IRM-prompt",))),
    _known("GroupDRO", "penalties:group_dro", "#997700", "every weight, tuned for the cell with the highest loss",
           Cost(("GroupDRO",), factor=2), options=_EVERY_WEIGHT),
    _known("GroupDRO-prompt", "penalties:group_dro", "#EECC66", "GroupDRO on the prompt alone",
           Cost(("GroupDRO-prompt",))),
    _known("balanced-tangent", "balanced:tangent_step", "#44AA99", "the tuned prompt, after a step on equal cells",
           Cost(gradients="task"), entrant=True),
    Method("plain", "plain:plain", "#882255", "no cure", Cost(), cure=False),
    Method("balanced", "balanced:fit", "#000000", "trained with every class counting equally in every source",
           Cost(("balanced",)), "training", entrant=True, uses={"weights"}),
    Method("JTT", "jtt:fit", "#AA4499", "trained again, with more weight on an underfitted model's errors",
           Cost(("plain", "early", "JTT", "JTT again"), reads="early"), "validation", entrant=True, uses={"weights"}),
    _last_layer("DFR", "last_layer:dfr", "#8C510A", "a new last layer, fitted on held-out rows with equal cells",
                Cost(reads="plain"), "validation"),
    _last_layer("back-door", "last_layer:backdoor", "#6699CC",
                "a last layer that is told the source, and averaged over it", Cost(reads="plain"), "training"),
    Method("LEACE", "last_layer:leace", "#CC6677", "a new last layer, on features from which the source was erased",
           Cost(reads="plain"), "training", entrant=True, uses={"features", "dense"}),
    Method("logit-adjusted", "logit_adjusted:fit", "#117733",
           "trained with what the source says of the class given for free, so that it learns only the rest",
           Cost(("logit-adjusted",)), "training", entrant=True, uses={"offsets"}),
    Method("style-adjusted", "style_adjusted:fit", "#EE7733",
           "logit-adjusted, with the commonest words standing in for a source that is not known",
           Cost(("style-adjusted",)), uses={"offsets", "texts"}),
    Method("found-source", "found_source:fit", "#0077BB",
           "logit-adjusted, with kinds of text that it finds standing in for a source that is not known",
           Cost(("found-source",)), uses={"offsets", "texts"}),
    Method("adapted", "adapted:fit", "#EE3377", "logit-adjusted, and then moved to the mix of each unlabelled batch",
           Cost(("logit-adjusted", "adapted")), "training", uses={"offsets", "features"}),
    Method("AFR", "afr:fit", "#999933", "the last layer refitted, with more weight on held-out rows that it finds hard",
           Cost(("AFR",), reads="AFR"), "validation", entrant=True, uses={"features", "weights"}, does_without=True),
    Method("XRM", "xrm:fit", "#666633", "trained with more weight on the rows that two shortcut-seeking twins miss",
           Cost(("early", "XRM"), reads="early"), uses={"features", "weights"}),
    Method("CDANN", "cdann:fit", "#225555", "tuned until an adversary that knows the class cannot tell the source",
           Cost(("CDANN",)), "training", uses={"tuned-features"}),
    Method("CORAL", "coral:fit", "#663333", "tuned until the sources' features have one mean and covariance in a class",
           Cost(("CORAL",)), "training", uses={"tuned-features"}),
):
    register(_method)
# fmt: on
