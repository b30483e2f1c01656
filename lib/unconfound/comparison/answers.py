"""A comparison in plain sentences, for the top of the report and for the terminal."""

from unconfound.comparison.verdict import Comparison

CAUSE = (
    "Could the source itself cause the label, as a drug causes its own side effects? Then it is real evidence and no "
    "shortcut, and a cure throws it away: use the model in plain/. The table cannot tell the two cases apart, so "
    "this is for you to judge."
)


def _accuracy(comparison: Comparison, name: str, mix: float) -> str:
    return f"{comparison.accuracy_at(name, mix)[0]:.0%}"


def warning(comparison: Comparison) -> str:
    """Empty unless even the best model is of no use."""
    best = comparison.recommendation.best
    found = " ".join(comparison.doubts[best])
    return found and f"No model is fit to use. The best was “{best}”, saved only for you to look at. {found}"


def cost_of_a_change(comparison: Comparison) -> str:
    plain = comparison.recommendation.control
    now, unlinked, reverse = (_accuracy(comparison, plain, mix) for mix in (1, 0, -1))
    return (
        f"With no cure, the model “{plain}” gets {now} of the test rows right at your table's mix of sources. It would "
        f"get {unlinked} if label and source were no longer linked, and {reverse} if the link were reversed. Every "
        f"class counts equally here, so guessing gets {1 / len(comparison.split.coded.classes):.0%}."
    )


def what_to_use(comparison: Comparison) -> str:
    advice = comparison.recommendation
    if warning(comparison):
        return f"{advice.headline} None can be recommended."
    if not advice.method:
        return f"{advice.headline} The best model is “{advice.control}”, which has no cure."
    unlinked, reverse = (_accuracy(comparison, advice.method, mix) for mix in (0, -1))
    doubt = " The test rows do not confirm its lead, so check it on more rows."
    scores = f"It gets {unlinked} right with no link, and {reverse} with the link reversed."
    return f"{advice.headline} {scores}{doubt if comparison.test_gains[advice.method].low <= 0 else ''}"


def price_today(comparison: Comparison) -> str:
    advice = comparison.recommendation
    if not advice.method:
        return "Nothing, since it has no cure."
    cured, plain = (comparison.accuracy_at(name, 1)[0] for name in (advice.method, advice.control))
    return (
        f"While the mix stays as it is in your table, it gets {cured:.0%} right, against {plain:.0%} with no cure"
        + (
            ". That is the price of not using the source."
            if round(cured, 2) < round(plain, 2)
            else ". So it gives up nothing."
        )
    )
