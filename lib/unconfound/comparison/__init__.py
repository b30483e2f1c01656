"""Which model resists the shortcut in this table? Split it, train what the time allows, judge, and write a report."""

from unconfound.comparison.cost import Plan, plan_methods
from unconfound.comparison.methods import fit_on, method_scores
from unconfound.comparison.report import render_report, save_comparison
from unconfound.comparison.split import Split, split_examples
from unconfound.comparison.verdict import Comparison, judge

__all__ = [
    "Comparison",
    "Plan",
    "Split",
    "fit_on",
    "judge",
    "method_scores",
    "plan_methods",
    "render_report",
    "save_comparison",
    "split_examples",
]
