# %% [markdown]
# # Assignment 5 · Audit a model, and judge a claim
#
# A team has a sentiment classifier that was trained on confounded reviews, and three cheap changes to it. Their report
# says: *"Each of our changes makes the model more robust to a shift in sources."* You are the reviewer. **What is wrong
# with the model, and which parts of that sentence does the evidence bear?**
#
# *About 2 hours 50 minutes. 100 points: 80 from tests, 20 for a written answer. Read chapters 03 and 14 first. Runs in
# under a minute and downloads nothing. It needs none of your earlier code.*
#
# **Learning goals.** By the end you can
#
# - audit a model's errors by group, from its scores alone;
# - put a paired bootstrap interval on a difference between two models;
# - test a difference over training seeds, and correct for trying several;
# - tell "no effect" from "not enough evidence".

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from unconfound import shift_report
from unconfound.course.materials import reviews, sized
from unconfound.data.cells import cell_weights
from unconfound.data.sampling import Sizes, draw_splits
from unconfound.notebook import begin

begin()

# %%
# IGNORE
from unconfound.course.checks import answered, expect, own_work

# %% [markdown]
# ## Two kinds of luck
#
# A measured gain can be luck in two ways. We might have drawn other **test rows**: questions 2 and 3 measure that. And
# training might have gone differently with another **seed**, which here also draws the training rows: questions 4 to 6
# measure that. Neither covers the other, and a report that gives one should say which.
#
# As before, $Y$ is the label, $Z$ is the source, and a row's *cell* is $2y + z$. Unless a question says otherwise,
# arguments are NumPy arrays.

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: 10

# %% [markdown]
# ## 1 · Who gets the errors? (20 minutes)
#
# A model that leans on the source makes different mistakes in each. Predict 1 when a score is **above** `threshold`.
# Inside one source, the false-positive rate is the share of its negative rows that are predicted 1, and the
# true-positive rate is the share of its positive rows that are.
#
# Return the absolute difference between the two sources in each rate. Each rate is taken inside a single cell, so these
# gaps are the same whatever the mix of the test rows.

# %% [raw]
# # BEGIN SOLUTION


# %%
def error_gaps(labels, scores, confounder, threshold):
    """A pair: the gap in false-positive rates, then the gap in true-positive rates."""
    # BEGIN SOLUTION
    rates = [np.mean(scores[2 * labels + confounder == cell] > threshold) for cell in range(4)]
    return abs(rates[1] - rates[0]), abs(rates[3] - rates[2])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_leaning_model(error_gaps):
    cells = np.repeat([0, 1, 2, 3], 4)
    scores = np.array([9, 8, 7, 1, 9, 1, 2, 3, 9, 8, 7, 6, 9, 8, 7, 1]) / 10
    mistakes = {
        "The false-positive gap comes first.": [0.25, 0.5],
        "Take absolute values.": [-0.5, -0.25],
        "Divide by the rows of the cell, not of the whole source.": [0.25, 0.125],
    }
    expect(error_gaps(cells // 2, scores, cells % 2, 0.5), [0.5, 0.25], "Each rate belongs to one cell.", mistakes)


# %%
# HIDDEN
def test_margins_and_uneven_cells(error_gaps):
    cells = np.repeat([0, 1, 2, 3], [4, 2, 1, 5])
    scores = np.array([0, -1, -2, 0.2, 0.3, 2, 0.1, 3, -1, 0, 1, -2])
    mistakes = {"Predict 1 strictly above the threshold given, which is not always 0.5.": [0.5, 0.4]}
    expect(error_gaps(cells // 2, scores, cells % 2, 0), [0.75, 0.6], "Divide by the size of each cell.", mistakes)


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: 12

# %% [markdown]
# ## 2 · Another test set, from this one (20 minutes)
#
# The *bootstrap* imitates a fresh test set by drawing from the one we have, **with replacement**. The imitation should
# follow the design. Our test set had a fixed number of rows in each cell, and the shift metrics need all four cells, so
# we resample *inside* each cell.
#
# Return the positions of one such resample, in any order. Each cell keeps its size. Use only `rng` for randomness.

# %% [raw]
# # BEGIN SOLUTION


# %%
def resample(cells, rng):
    """An integer array of ``len(cells)`` positions."""
    # BEGIN SOLUTION
    members = [np.flatnonzero(cells == cell) for cell in np.unique(cells)]
    return np.concatenate([rng.choice(rows, len(rows), replace=True) for rows in members])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_cells_keep_their_sizes(resample):
    cells = np.repeat([3, 0, 2, 1], [40, 30, 2, 8])
    for seed in range(3):
        drawn = answered(resample(cells, np.random.default_rng(seed)))
        expect(np.bincount(cells[drawn], minlength=4), [30, 8, 2, 40], "Draw inside each cell, and return positions.")


# %%
# HIDDEN
def test_with_replacement(resample):
    drawn = answered(resample(np.arange(4000) % 4, np.random.default_rng(0)))
    mistakes = {"Every row appears once, so every resample is the same set. Draw with replacement.": 1}
    expect(len(set(drawn)) / 4000, 0.632, "About 63% of rows should appear.", mistakes, tolerance=0.02)


# %%
# HIDDEN
def test_it_follows_the_generator(resample):
    cells, rng = np.arange(40) % 4, np.random.default_rng(1)
    first, second = answered(resample(cells, rng)), resample(cells, rng)
    assert list(first) != list(second), "Two calls gave one resample. Do not make a generator of your own."
    assert list(first) == list(resample(cells, np.random.default_rng(1))), "Use rng, not np.random."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: 18

# %% [markdown]
# ## 3 · An interval for a difference (30 minutes)
#
# Two models tend to find the same reviews hard. If a resample happens to hold easy ones, both scores rise, and their
# difference hardly moves. So score **both models on the same resample**, and take the interval of the differences. Two
# separate intervals can overlap widely while this one is far from 0.
#
# `metric(labels, scores, confounder)` returns a number, and `draws` is a list of resamples from question 2. Return
# three numbers, all for `first` minus `second`:
#
# - the difference on the original rows;
# - the lower and the upper end of the *percentile interval*: the quantiles of the resampled differences that leave out
#   $(1 - \text{level}) / 2$ on each side. Use `np.quantile` with its defaults.

# %% [raw]
# # BEGIN SOLUTION


# %%
def paired_interval(metric, labels, confounder, first, second, draws, level=0.95):
    """The difference, the lower end and the upper end. ``first`` and ``second`` are two models' scores."""

    # BEGIN SOLUTION
    def gain(rows):
        y, z = labels[rows], confounder[rows]
        return metric(y, first[rows], z) - metric(y, second[rows], z)

    tail = (1 - level) / 2
    low, high = np.quantile([gain(rows) for rows in draws], [tail, 1 - tail])
    return gain(np.arange(len(labels))), low, high
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_known_differences(paired_interval):
    x, zeros, draws = np.arange(101.0), np.zeros(101, int), [np.array([i]) for i in range(101)]
    mistakes = {
        "Subtract the second from the first.": [-50, -97.5, -2.5],
        "A 95% interval leaves out 2.5% on each side.": [50, 5, 95],
        "You subtracted the ends of two separate intervals. Take differences draw by draw.": [50, -92.5, 192.5],
    }
    found = paired_interval(lambda y, s, z: s.mean(), zeros, zeros, 2 * x, x, draws)
    expect(found, [50, 2.5, 97.5], "Take quantiles of the differences.", mistakes)


# %%
# HIDDEN
def test_rows_stay_whole(paired_interval):
    rng = np.random.default_rng(3)
    y, z, (a, b) = rng.integers(0, 2, 30), rng.integers(0, 2, 30), rng.normal(size=(2, 30))
    draws = list(rng.integers(0, 30, (50, 30)))
    wanted = np.quantile(((a - b) * (y + 3 * z))[np.array(draws)].mean(1), [0.025, 0.975])
    found = answered(paired_interval(lambda y, s, z: np.mean(s * (y + 3 * z)), y, z, a, b, draws))
    expect(found[1:], wanted, "Resample labels, sources and both scores together, and leave out 2.5% on each side.")


# %%
# HIDDEN
def test_the_estimate_and_the_level(paired_interval):
    x, zeros, draws = np.arange(11.0), np.zeros(11, int), [np.array([i]) for i in range(11)]
    found = answered(paired_interval(lambda y, s, z: s.max(), zeros, zeros, x, 0 * x, draws, level=0.8))
    expect(found[0], 10, "The estimate uses the original rows.", {"Use the original rows, not the draws' mean.": 5})
    expect(found[1:], [1, 9], "Use the level given, and split the rest between the two sides.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: 15

# %% [markdown]
# ## 4 · Welch's test over seeds (25 minutes)
#
# Papers often give only each method's scores over a few seeds, with nothing to pair them by. The CFT paper then uses
# Welch's test, which does not assume that the two methods vary equally. With $v_a = \text{var}_a / n_a$, where
# $\text{var}_a$ is the **sample** variance (divided by $n_a - 1$), and likewise $v_b$:
#
# $$t = \frac{\bar a - \bar b}{\sqrt{v_a + v_b}}, \qquad
# \nu = \frac{(v_a + v_b)^2}{v_a^2 / (n_a - 1) + v_b^2 / (n_b - 1)}.$$
#
# The two-sided $p$-value is the chance that Student's distribution with $\nu$ degrees of freedom is at least as far
# from 0 as $t$. Use `stats.t` for that distribution, but **not** SciPy's ready-made `ttest_ind` or
# `ttest_ind_from_stats`.

# %% [raw]
# # BEGIN SOLUTION


# %%
def welch(a, b):
    """t, the degrees of freedom, and the two-sided p-value."""
    # BEGIN SOLUTION
    v_a, v_b = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    t = (a.mean() - b.mean()) / np.sqrt(v_a + v_b)
    freedom = (v_a + v_b) ** 2 / (v_a**2 / (len(a) - 1) + v_b**2 / (len(b) - 1))
    return t, freedom, 2 * stats.t.sf(abs(t), freedom)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_equal_spreads(welch):
    with own_work("ttest_ind", "ttest_ind_from_stats"):
        t, freedom, p = answered(welch(np.array([3.0, 4, 5]), np.array([1.0, 2, 3])))
    expect(t, 6**0.5, "Divide each variance by its n.", {"NumPy's var divides by n unless you pass ddof=1.": 3})
    expect(freedom, 4, "With equal sizes and spreads, ν is 2n - 2.")
    mistakes = {"That is one tail. Double it.": 0.03524, "Use Student's distribution, not the normal.": 0.01431}
    expect(p, 0.07048, "Use the upper tail, stats.t.sf.", mistakes)


# %%
# HIDDEN
def test_unequal_spreads(welch):
    a, b = np.array([9.0, 2, 14]), np.array([3.0, 3.5, 2.5, 3.2, 2.9, 3.1])
    results = [stats.ttest_ind(a, b, equal_var=equal) for equal in (False, True)]
    wanted, pooled = ([result.statistic, result.df, result.pvalue] for result in results)
    with own_work("ttest_ind", "ttest_ind_from_stats"):
        found = welch(a, b)
    expect(found, wanted, "Use each sample's own size, and ddof=1.", {"Do not pool the variances.": pooled})


# %%
# HIDDEN
def test_a_loss(welch):
    with own_work("ttest_ind", "ttest_ind_from_stats"):
        t, _, p = answered(welch(np.array([1.0, 2, 3]), np.array([3.0, 4, 5])))
    expect(t, -(6**0.5), "t keeps the sign of a minus b, and uses ddof=1.")
    expect(p, 0.07048, "Take the tail beyond the absolute value of t, and double it.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: 10

# %% [markdown]
# ## 5 · Three tries at significance (20 minutes)
#
# Try enough useless changes, and one will reach $p < 0.05$. Holm's correction keeps the chance of *any* false alarm
# below the level that you choose. For $k$ $p$-values:
#
# 1. Sort them upwards. Multiply the smallest by $k$, the next by $k - 1$, and so on down to 1.
# 2. Raise each product to the largest one so far, so that weaker evidence never ends up ahead of stronger.
# 3. Cap them at 1, and return them in the **original** order.

# %% [raw]
# # BEGIN SOLUTION


# %%
def holm(p_values):
    """An array of adjusted p-values."""
    # BEGIN SOLUTION
    order = np.argsort(p_values)
    products = p_values[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(products).clip(max=1)[np.argsort(order)]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_three_values(holm):
    mistakes = {
        "That is Bonferroni's correction. The factor falls by one each time.": [0.6, 0.03, 0.12],
        "Put them back in the original order.": [0.03, 0.08, 0.2],
        "To undo a sort, index by the argsort of the order, not by the order.": [0.08, 0.2, 0.03],
    }
    expect(holm(np.array([0.2, 0.01, 0.04])), [0.2, 0.03, 0.08], "The smallest gets the largest factor.", mistakes)


# %%
# HIDDEN
def test_order_and_cap(holm):
    mistakes = {"Carry the running maximum forward.": [0.03, 0.022, 0.012]}
    expect(holm(np.array([0.01, 0.011, 0.012])), [0.03] * 3, "The smallest gets the largest factor.", mistakes)
    expect(holm(np.array([0.7, 0.6, 0.001])), [1, 1, 0.003], "A p-value cannot exceed 1.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: 15

# %% [markdown]
# ## 6 · A verdict (20 minutes)
#
# Our own runs *can* be paired, since both methods of one seed saw the same training rows. That leaves one difference
# for each seed. Take Student's two-sided 95% interval for their mean:
# $\bar d \pm t_{0.975,\, n-1}\; \text{sd} / \sqrt{n}$, where sd is the sample standard deviation.
#
# An interval that holds 0 does not show that a change is useless: it may just be wide. To count *against* a claim, it
# must rule out the smallest gain worth having, `margin`. Give the first verdict that applies:
#
# | verdict | when |
# |---|---|
# | `"inconclusive"` | there are fewer than 3 seeds |
# | `"supported"` | the lower end is above 0 |
# | `"contradicted"` | the upper end is below `margin` |
# | `"inconclusive"` | otherwise |

# %% [raw]
# # BEGIN SOLUTION


# %%
def judge(differences, margin):
    """The lower end, the upper end and the verdict. There are at least two differences."""
    # BEGIN SOLUTION
    n = len(differences)
    half = stats.t.ppf(0.975, n - 1) * differences.std(ddof=1) / np.sqrt(n)
    low, high = differences.mean() - half, differences.mean() + half
    if n >= 3 and low > 0:
        return low, high, "supported"
    return low, high, "contradicted" if n >= 3 and high < margin else "inconclusive"
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_clear_gain(judge):
    low, high, verdict = answered(judge(np.array([4.0, 5, 6]), 1))
    mistakes = {
        "1.96 is for large samples. Use Student's quantile.": [3.8684, 6.1316],
        "NumPy's std divides by n unless you pass ddof=1.": [2.9717, 7.0283],
        "A two-sided 95% interval needs the 0.975 quantile.": [3.3141, 6.6859],
        "There are n - 1 degrees of freedom.": [3.1626, 6.8374],
    }
    expect([low, high], [2.5159, 7.4841], "Divide the standard deviation by the root of n.", mistakes)
    assert verdict == "supported", "The whole interval is above 0."


# %%
# HIDDEN
def test_absence_of_evidence(judge):
    wide, narrow = np.array([-4.0, 0, 5, -3]), np.array([-0.1, 0, 0.1, 0.05])
    assert answered(judge(wide, 1))[2] == "inconclusive", "This interval holds 0 and the margin. It rules out neither."
    assert judge(narrow, 1)[2] == "contradicted", "Compare the upper end with the margin, not with 0."


# %%
# HIDDEN
def test_the_order_of_the_rules(judge):
    assert answered(judge(np.array([5.0, 5.01]), 1))[2] == "inconclusive", "Two seeds decide nothing."
    assert judge(np.array([-5.0, -5.01]), 1)[2] == "inconclusive", "Two seeds cannot contradict a claim either."
    assert judge(np.array([0.2, 0.21, 0.22]), 1)[2] == "supported", "Test the lower end before the upper."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The audit (10 minutes)
#
# The team's model is a logistic regression on the last 30 words of a review, trained at $\alpha = 0.2$. Their changes
# are to weight the four cells equally, to add pairs of words as features, and to weaken the penalty on the weights.
#
# We fix the rules before looking: the measure is AUSC, the smallest gain worth having is 0.01, and there are five
# seeds, all of which are reported.

# %%
CHANGES = {"balanced cells": {"balance": True}, "word pairs": {"longest": 2}, "weaker penalty": {"c": 3}}
MARGIN, SEEDS, ALPHA = 0.01, range(5), 0.2


def endings(table):
    return [" ".join(text.split()[-30:]) for text in table["text"]]


def scores_of(train, test, balance=False, longest=1, c=1):
    words = TfidfVectorizer(ngram_range=(1, longest))
    weights = len(train) * cell_weights(train["label"], train["confounder"], 1) if balance else None
    model = LogisticRegression(C=c).fit(words.fit_transform(endings(train)), train["label"], sample_weight=weights)
    return model.decision_function(words.transform(endings(test)))


def ausc(labels, scores, confounder):
    return shift_report(labels, scores, confounder, ALPHA).ausc


# %%
splits = [draw_splits(reviews(), ALPHA, sized(Sizes(1800, 120, 800), Sizes(120, 24, 80)), seed) for seed in SEEDS]
test = splits[0].test  # one test set for all seeds
y, z = test["label"].to_numpy(), test["confounder"].to_numpy()
scores = {
    name: [scores_of(split.train, test, **change) for split in splits]
    for name, change in {"original": {}, **CHANGES}.items()
}

# %% [markdown]
# First, what an auditor can learn from one run's scores.

# %%
audit = {}
for name, runs in scores.items():
    report, gaps = shift_report(y, runs[0], z, ALPHA), error_gaps(y, runs[0], z, threshold=0)
    audit[name] = {**report.metrics(), "false-positive gap": gaps[0], "true-positive gap": gaps[1]}
pd.DataFrame(audit).T.round(3)

# %% [markdown]
# Then each change's gain in AUSC over the original, with both kinds of luck.

# %%
rng = np.random.default_rng(0)
draws = [resample(2 * y + z, rng) for _ in range(sized(400, 10))]
by_seed = {name: np.array([ausc(y, run, z) for run in runs]) for name, runs in scores.items()}

evidence = pd.DataFrame(index=list(CHANGES))
evidence[["gain, seed 0", "rows: low", "rows: high"]] = [
    paired_interval(ausc, y, z, scores[name][0], scores["original"][0], draws) for name in CHANGES
]
evidence["mean gain"] = [np.mean(by_seed[name] - by_seed["original"]) for name in CHANGES]
verdicts = [judge(by_seed[name] - by_seed["original"], MARGIN) for name in CHANGES]
evidence[["seeds: low", "seeds: high", "verdict"]] = pd.DataFrame(verdicts, index=evidence.index)
evidence["Welch's p"] = [welch(by_seed[name], by_seed["original"])[2] for name in CHANGES]
evidence["after Holm"] = holm(evidence["Welch's p"].to_numpy())
evidence.round(4)

# %%
_, axes = plt.subplots()
for offset, kind, colour in ((-0.1, "rows", "C0"), (0.1, "seeds", "C1")):
    ends = evidence[f"{kind}: low"], evidence[f"{kind}: high"]
    axes.hlines(np.arange(len(CHANGES)) + offset, *ends, color=colour, linewidth=4, label=f"over {kind}")
axes.axvline(0, color="black")
axes.axvline(MARGIN, color="grey", linestyle="--", label="worth having")
axes.set(yticks=range(len(CHANGES)), yticklabels=list(CHANGES), xlabel="gain in AUSC, 95% interval")
_ = axes.legend()

# %% [raw]
# # BEGIN QUESTION
# name: written
# points: 20
# manual: true

# %% [markdown]
# ## 7 · Written: the reviewer's report (25 minutes)
#
# In at most 300 words, and with numbers from your tables, review the sentence *"Each of our changes makes the model
# more robust to a shift in sources."*
#
# | points | a full answer |
# |---|---|
# | 5 | states what the audit shows about the original model, and who bears its errors |
# | 5 | gives a verdict on each change, with its size, and on the sentence as a whole |
# | 5 | explains why the two intervals and Welch's test need not agree |
# | 5 | rewrites the sentence so that the evidence bears it, with its limits |

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Marking notes.** Give 5 for a part that is right and supported, 3 if it is right but cites no evidence, else 0.
#
# 1. Quotes the fall from the in-distribution to the OOD score, and both gaps. At α = 0.2 the model favours IMDB, so
#    negative IMDB reviews are called positive, and positive Rotten Tomatoes reviews negative.
# 2. Follows the table, and sets each gain against the margin: a gain can be real and too small to matter. "Each" needs
#    all three to be supported. Take off 2 for reading "inconclusive", or a large p-value, as "no effect". A higher AUSC
#    can also come from a better model with the same slope, which a strong answer checks.
# 3. The bootstrap varies the test rows for one trained pair of models. The interval over seeds varies the training
#    rows, on one test set. Welch's test ignores the pairing, so variation that both methods share counts as noise, and
#    Holm's correction raises its p-values further. The intervals are not corrected.
# 4. Names only the supported changes, with size and interval, and the scope: a bag-of-words model, two sources, one
#    training α, five seeds from one pool, and a shift in the mix alone. Notes that balancing needs the source labels.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
