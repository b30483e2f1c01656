# %% [markdown]
# # Assignment 1 · Build a confounded data set, and measure the damage
#
# A classifier is trained on movie reviews pooled from two websites. By accident, most of the positive reviews came from
# one of them. It scores well on held-out rows. **How would you find out whether it has learnt the sentiment or the
# website?** You will build that accident on purpose, and then the instrument that exposes it.
#
# *About 2 hours 45 minutes. 100 points: 80 from tests, 20 for a written answer. Read chapters 01 and 03 first. Runs in
# under a minute and downloads nothing.*
#
# **Learning goals.** By the end you can
#
# - turn one number, $\alpha$, into a joint distribution of label and source, and recover it from data;
# - draw a sample with an exact mix, without leaking or repeating a row;
# - reweight one test set so that it stands for any mix;
# - compute average precision, and summarise how it moves as the mix shifts.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from unconfound.course.materials import reviews, sized
from unconfound.data.sampling import Sizes, split_pools
from unconfound.notebook import begin

begin()
ALPHAS = np.logspace(-1, 1, 21)  # from 0.1 to 10, evenly spaced in log10

# %%
# IGNORE
from sklearn.metrics import average_precision_score

from unconfound.course.checks import answered, expect, expect_refusal, own_work

# %% [markdown]
# ## The data
#
# Each review has a label $Y$, which is 1 if it is positive, and a source $Z$, which is 0 for IMDB and 1 for Rotten
# Tomatoes. The source shows in the wording: IMDB's users ramble, and Rotten Tomatoes quotes one polished line from a
# critic. When the source is also tied to the label in our sample, we call it a *confounder*.
#
# Two binary variables make four *cells*. Throughout the course, cell number $2y + z$ holds the rows with $Y = y$ and
# $Z = z$:
#
# | cell | 0 | 1 | 2 | 3 |
# |---|---|---|---|---|
# | $(Y, Z)$ | (0, 0) | (0, 1) | (1, 0) | (1, 1) |
#
# We keep the last 30 words of each review, where the verdict tends to be. The pools below share no text, and each is
# about evenly spread over the cells.

# %%
pools = split_pools(reviews(), Sizes(train=4, validation=1, test=1), seed=0, test_rows="development")
train_pool, test_pool = (
    pool.assign(text=[" ".join(text.split()[-30:]) for text in pool["text"]]) for pool in (pools.train, pools.test)
)
pd.crosstab(train_pool["label"], train_pool["confounder"])

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: 12

# %% [markdown]
# ## 1 · From α to four shares (25 minutes)
#
# The strength of the tie is
#
# $$\alpha = \frac{P(Y{=}1 \mid Z{=}1)}{P(Y{=}1 \mid Z{=}0)}.$$
#
# At $\alpha = 1$ the source says nothing about the label. We want to move $\alpha$ while $P(Y{=}1)$ and $P(Z{=}1)$ stay
# where they are, so that a change in a score can have only one cause.
#
# On paper first: write $P(Y{=}1)$ with the law of total probability, substitute $\alpha$, and solve for
# $P(Y{=}1 \mid Z{=}0)$. Then write `cell_shares`, which returns the four **joint** probabilities in cell order.
#
# Not every request can be met. Raise `ValueError` if $\alpha \le 0$, or if either conditional probability would exceed
# 1.

# %% [raw]
# # BEGIN SOLUTION


# %%
def cell_shares(alpha, p_label=0.5, p_confounder=0.5):
    """An array of the four cells' probabilities."""
    # BEGIN SOLUTION
    if alpha <= 0:
        raise ValueError("alpha is a ratio of probabilities, so it must be positive")
    rates = np.array([1, alpha]) * p_label / (1 - p_confounder + alpha * p_confounder)
    if rates.max() > 1:
        raise ValueError("no distribution has this alpha and these marginals")
    p_z = np.array([1 - p_confounder, p_confounder])
    return np.concatenate([(1 - rates) * p_z, rates * p_z])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_even_marginals(cell_shares):
    mistakes = {
        "α is upside down: Z=1 is in the numerator.": np.array([1, 5, 5, 1]) / 12,
        "These are P(Y|Z). Multiply by P(Z) to get joint probabilities.": np.array([5, 1, 1, 5]) / 6,
    }
    expect(cell_shares(5), np.array([5, 1, 1, 5]) / 12, "Check your solution for P(Y=1|Z=0).", mistakes)
    expect(cell_shares(1), [0.25] * 4, "At α = 1 the label and the source are independent.")


# %%
# HIDDEN
def test_uneven_marginals(cell_shares):
    mistakes = {"Cells 1 and 2 are swapped: the cell is 2y + z.": [0.57, 0.18, 0.13, 0.12]}
    expect(cell_shares(2, 0.3, 0.25), [0.57, 0.13, 0.18, 0.12], "Did you assume that a marginal is 1/2?", mistakes)


# %%
# HIDDEN
def test_impossible_requests(cell_shares):
    expect_refusal(lambda: cell_shares(5, 0.9), "P(Y=1|Z=1) would be 1.5. Refuse it, and do not clip it.")
    expect_refusal(lambda: cell_shares(0.1, 0.9), "P(Y=1|Z=0) can exceed 1 too, when α is small.")
    expect_refusal(lambda: cell_shares(-0.5, 0.1), "A ratio of probabilities cannot be negative.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: 8

# %% [markdown]
# ## 2 · From rows back to α (10 minutes)
#
# With data of your own, $\alpha$ is something you measure. Write `measure_alpha` for two NumPy arrays of zeros and
# ones. You may assume that no cell is empty, but not that the sources are equally common.

# %% [raw]
# # BEGIN SOLUTION


# %%
def measure_alpha(labels, confounder):
    """The α of these rows."""
    # BEGIN SOLUTION
    return labels[confounder == 1].mean() / labels[confounder == 0].mean()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_small_table(measure_alpha):
    cells = np.repeat([0, 1, 2, 3], [6, 2, 2, 2])
    mistakes = {
        "α is upside down: Z=1 is in the numerator.": 0.5,
        "That is the odds ratio. α is a ratio of probabilities.": 3,
        "You divided two counts. Divide each by the size of its source first.": 1,
    }
    expect(measure_alpha(cells // 2, cells % 2), 2, "Take the share of positives inside each source.", mistakes)


# %%
# HIDDEN
def test_which_way_it_conditions(measure_alpha):
    cells = np.repeat([3, 0, 2, 1], [3, 6, 2, 1])
    mistakes = {"You conditioned on the label. Condition on the source.": 4.2, "That is the odds ratio.": 9}
    expect(measure_alpha(cells // 2, cells % 2), 3, "Take the share of positives inside each source.", mistakes)


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: 15

# %% [markdown]
# ## 3 · Draw a sample with an exact mix (25 minutes)
#
# Drawing each row at random from `cell_shares` would give the right mix only on average, and the small cells would vary
# most. We take exact counts instead.
#
# `cells` gives the cell of every row in a pool. Return the **positions** of a sample with `counts[k]` rows from cell
# `k`.
#
# - Choose at random, using only `rng`, a NumPy `Generator`. The same seed must give the same sample.
# - Never repeat a row. A repeated row makes a small cell look better known than it is. If a cell is short, raise
#   `ValueError`.
# - Shuffle the result. A model that reads the sample in order must not meet all the negatives first.

# %% [raw]
# # BEGIN SOLUTION


# %%
def draw_rows(cells, counts, rng):
    """An integer array of ``sum(counts)`` different positions in ``cells``."""
    # BEGIN SOLUTION
    chosen = [rng.choice(np.flatnonzero(cells == k), count, replace=False) for k, count in enumerate(counts)]
    return rng.permutation(np.concatenate(chosen))  # choice has raised ValueError if a cell was short
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_exact_counts(draw_rows):
    cells = np.arange(80) % 4
    drawn = answered(draw_rows(cells, [10, 2, 3, 10], np.random.default_rng(0)))
    expect(np.bincount(cells[drawn], minlength=4), [10, 2, 3, 10], "Return positions in the pool, not in one cell.")


# %%
# HIDDEN
def test_no_row_twice(draw_rows):
    cells = np.arange(80) % 4
    drawn = answered(draw_rows(cells, [20, 20, 20, 20], np.random.default_rng(1)))
    assert len(set(drawn)) == 80, "A row was drawn twice. Sample without replacement."
    expect_refusal(lambda: draw_rows(cells, [5, 21, 5, 5], np.random.default_rng(1)), "Cell 1 has only 20 rows.")


# %%
# HIDDEN
def test_random_and_repeatable(draw_rows):
    cells = np.arange(400) // 100
    first, again, other = (answered(draw_rows(cells, [9] * 4, np.random.default_rng(seed))) for seed in (2, 2, 3))
    assert list(first) == list(again), "One seed gave two samples. Use rng, not np.random."
    assert set(first) != set(other), "Two seeds chose the same rows. Do not just take the first of each cell."
    assert np.count_nonzero(np.diff(cells[first])) > 3, "The sample is grouped by cell. Shuffle it."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: 12

# %% [markdown]
# ## 4 · One test set for every α (20 minutes)
#
# To see a model at 21 values of $\alpha$ we could draw 21 test sets, each of which throws most of two cells away. There
# is a better way. Inside a cell, reviews look the same whatever the mix: a shift changes only *how much of each cell*
# there is. So score one pool once, and weight its rows.
#
# Write `cell_weights`. All rows of a cell weigh the same, and together they weigh that cell's share at `alpha`, with
# both marginals at 1/2. The pool's own cells may have any sizes. Use your `cell_shares`.

# %% [raw]
# # BEGIN SOLUTION


# %%
def cell_weights(labels, confounder, alpha):
    """One weight for each row. They sum to 1."""
    # BEGIN SOLUTION
    cells = 2 * labels + confounder
    return (cell_shares(alpha) / np.bincount(cells, minlength=4))[cells]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_balanced_pool(cell_weights):
    cells = np.array([0, 1, 2, 3, 3, 2, 1, 0])
    wanted = np.array([5, 1, 1, 5, 5, 1, 1, 5]) / 24
    mistakes = {"Each row has its whole cell's share. Divide the share among the cell's rows.": 2 * wanted}
    expect(cell_weights(cells // 2, cells % 2, 5), wanted, "Give one weight per row, in the rows' order.", mistakes)


# %%
# HIDDEN
def test_an_uneven_pool(cell_weights):
    cells = np.repeat([2, 0, 3, 1], [7, 1, 4, 2])
    weights = answered(cell_weights(cells // 2, cells % 2, 0.25))
    expect(np.bincount(cells, weights), [0.1, 0.4, 0.4, 0.1], "Divide each share by its own cell's number of rows.")
    expect(weights[:7], [0.4 / 7] * 7, "All rows of a cell weigh the same.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: 18

# %% [markdown]
# ## 5 · Average precision, with weights (35 minutes)
#
# Our score is the area under the precision-recall curve (AUPRC), computed as *average precision*. Lower a threshold $t$
# through the **distinct** scores, from the highest. At each, call every row with a score of at least $t$ positive. With
# weights, a count becomes a sum of weights:
#
# $$\text{precision}_t = \frac{\text{weight of positives at or above } t}{\text{weight of rows at or above } t},$$
#
# $$\text{recall}_t = \frac{\text{weight of positives at or above } t}{\text{weight of all positives}}.$$
#
# Average precision is the sum over thresholds of the precision times the *gain* in recall. There is no interpolation.
# Rows with equal scores cross the threshold together: otherwise a model that gives every row one score could look
# perfect, just because the file lists the positives first.
#
# Write it **without scikit-learn**. `np.argsort` and `np.cumsum` do most of the work.

# %% [raw]
# # BEGIN SOLUTION


# %%
def average_precision(labels, scores, weights):
    """A number between 0 and 1, from three arrays of one length."""
    # BEGIN SOLUTION
    order = np.argsort(-scores)
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    hits = np.cumsum((weights * labels)[order])[last_of_tie]
    called = np.cumsum(weights[order])[last_of_tie]
    return np.sum(hits / called * np.diff(hits, prepend=0)) / hits[-1]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_four_rows(average_precision):
    labels, scores = np.array([1, 0, 1, 0]), np.array([0.9, 0.8, 0.7, 0.1])
    with own_work("sklearn"):
        plain = average_precision(labels, scores, np.ones(4))
        weighted = average_precision(labels, scores, np.array([1.0, 2, 3, 1]))
    expect(plain, 5 / 6, "Work this one by hand.", {"You sorted upwards. Start from the highest score.": 0.5})
    mistakes = {"The weights were ignored.": 5 / 6}
    expect(weighted, 0.75, "The weights enter both the precision and the gain in recall.", mistakes)


# %%
# HIDDEN
def test_tied_scores(average_precision):
    for labels in ([1, 1, 0, 0], [0, 0, 1, 1]):
        with own_work("sklearn"):
            found = average_precision(np.array(labels), np.full(4, 0.3), np.ones(4))
        expect(found, 0.5, "Tied rows share one threshold. Keep only the last running total of each tie.")


# %%
# HIDDEN
def test_against_scikit_learn(average_precision):
    rng = np.random.default_rng(4)
    labels, scores, weights = rng.integers(0, 2, 60), rng.normal(size=60), rng.uniform(0.1, 3, 60)
    wanted = average_precision_score(labels, scores, sample_weight=weights)
    with own_work("sklearn"):
        found = average_precision(labels, scores, weights)
    expect(found, wanted, "Sort the labels and the weights along with the scores, which may be negative.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: 15

# %% [markdown]
# ## 6 · Five numbers for a curve (25 minutes)
#
# AUPRC as a function of the test $\alpha$ is the *shift curve*. A robust model's curve is high and flat. Since
# $\alpha = 5$ and $\alpha = 1/5$ are equally far from independence, we always work along $x = \log_{10} \alpha$.
#
# `auprc` is a function from one $\alpha$ to a score. Return a dictionary with these keys:
#
# | key | meaning |
# |---|---|
# | `in_distribution` | the score at exactly `alpha_train`, which need not be on the grid |
# | `ood` | the score at exactly `1 / alpha_train`, where the tie is reversed |
# | `slope` | the absolute slope of the least-squares line through the curve on `ALPHAS`, against $x$ |
# | `ausc` | the area under that curve, by trapezoids in $x$, divided by the width of the range of $x$ |
# | `minimum` | its lowest point on `ALPHAS` |

# %% [raw]
# # BEGIN SOLUTION


# %%
def summarise(auprc, alpha_train):
    """The five summaries of a shift curve."""
    # BEGIN SOLUTION
    x, curve = np.log10(ALPHAS), np.array([auprc(alpha) for alpha in ALPHAS])
    return {
        "in_distribution": auprc(alpha_train),
        "ood": auprc(1 / alpha_train),
        "slope": abs(np.polyfit(x, curve, 1)[0]),
        "ausc": np.trapezoid(curve, x) / (x[-1] - x[0]),
        "minimum": curve.min(),
    }
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_straight_line(summarise):
    found = answered(summarise(lambda alpha: 0.8 - 0.1 * np.log10(alpha), 0.1))
    expect([found["in_distribution"], found["ood"]], [0.9, 0.7], "OOD is the score at 1 / alpha_train.")
    mistakes = {"Take the absolute value.": -0.1, "Use logarithms to base 10.": 0.1 / np.log(10)}
    expect(found["slope"], 0.1, "Fit against log10 α, not α.", mistakes)
    expect(found["ausc"], 0.8, "Integrate over log10 α, not α.", {"Divide the area by the width of the range.": 1.6})
    expect(found["minimum"], 0.7, "Take the lowest score on the grid.")


# %%
# HIDDEN
def test_a_bent_curve(summarise):
    found = answered(summarise(lambda alpha: 0.9 - 0.2 * np.log10(alpha) ** 2 + 0.05 * np.log10(alpha) ** 3, 5))
    mistakes = {"That is a plain mean. Trapezoids give the two ends half the weight.": 0.82667}
    expect(found["ausc"], 0.833, "Use trapezoids over log10 α.", mistakes)
    expect(found["slope"], 0.0329, "Fit a line to all the points.", {"You joined the two ends. Fit a line.": 0.05})


# %%
# HIDDEN
def test_off_the_grid(summarise):
    found = answered(summarise(lambda alpha: alpha / (1 + alpha), 3))
    expect([found["in_distribution"], found["ood"]], [0.75, 0.25], "Call auprc at these two α, not at grid points.")
    expect(found["minimum"], 1 / 11, "The minimum is over the whole grid, and need not be the OOD score.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The experiment (5 minutes)
#
# Now your pieces work together. We train one bag-of-words classifier three times, on equally many rows, and change
# nothing but the mix. Each model scores the same test pool once.


# %%
def sample(pool, alpha, rows, seed):
    cells = (2 * pool["label"] + pool["confounder"]).to_numpy()
    counts = np.round(rows * cell_shares(alpha)).astype(int)
    return pool.iloc[draw_rows(cells, counts, np.random.default_rng(seed))]


def shift_curve(scores):
    y, z = test_pool["label"].to_numpy(), test_pool["confounder"].to_numpy()
    return lambda alpha: average_precision(y, scores, cell_weights(y, z, alpha))


# %%
curves, trained_at = {}, {}
for alpha in (0.2, 1, 5):
    train = sample(train_pool, alpha, rows=sized(2400, 240), seed=0)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train["text"], train["label"])
    name = f"words, trained at α = {alpha:g}"
    curves[name] = shift_curve(model.decision_function(test_pool["text"]))
    trained_at[name] = measure_alpha(train["label"].to_numpy(), train["confounder"].to_numpy())

# %% [markdown]
# For comparison, here is a "model" that reads no text at all. It is told the source, and answers "positive" for Rotten
# Tomatoes. We score it as though it had been trained at $\alpha = 0.2$, where that is the *wrong* way round.

# %%
curves["source only"], trained_at["source only"] = shift_curve(test_pool["confounder"].to_numpy(float)), 0.2

_, axes = plt.subplots()
for name, curve in curves.items():
    axes.plot(ALPHAS, [curve(alpha) for alpha in ALPHAS], label=name)
axes.set(xscale="log", xlabel="α of the test rows", ylabel="AUPRC")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
pd.DataFrame({name: summarise(curve, trained_at[name]) for name, curve in curves.items()}).T.round(3)

# %% [raw]
# # BEGIN QUESTION
# name: written
# points: 20
# manual: true

# %% [markdown]
# ## 7 · Written: which number would you report? (20 minutes)
#
# A colleague trained the $\alpha = 0.2$ model, tested it on a random split of the same data, and wants to ship it.
# Reply in at most 250 words, with numbers from your table.
#
# | points | a full answer |
# |---|---|
# | 5 | says which number the colleague saw, and what it leaves out |
# | 5 | explains why the three word models' curves tilt as they do |
# | 5 | uses the "source only" row to judge the OOD score as a measure of robustness, and proposes what to report |
# | 5 | names an assumption of the reweighting in question 4, and a real change that would break it |

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Marking notes.** Give 5 for a part that is right and supported, 3 if it is right but cites no evidence, else 0.
#
# 1. A random split has the training α, so the colleague saw `in_distribution`, near the top of that model's curve. It
#    says nothing of other mixes: the answer quotes `ood` or `minimum`.
# 2. At α = 0.2, words typical of IMDB predict a positive label, so the model gives them weight. They help while the tie
#    holds and hurt once it reverses. α = 5 is the mirror image. At α = 1 they predict nothing, and the curve is much
#    flatter.
# 3. "Source only" has a respectable OOD score with no knowledge of sentiment, because it has the shortcut backwards. So
#    OOD alone can be gamed. Report the curve, or AUSC with the minimum, beside the in-distribution score. The slope
#    alone is no better: random scores give a flat curve.
# 4. Reweighting assumes that the distribution of texts *inside* each cell stays the same. A third website, a new style
#    of writing or a new rule for labelling breaks that. Accept also that both marginals are held at 1/2.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
