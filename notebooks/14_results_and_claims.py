# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 14 · Do the papers' claims hold?
#
# The earlier chapters ran one seed at a time, and warned against concluding anything from it. A sweep runs them over
# seeds and benchmarks, and leaves one table of numbers. **Which of the papers' claims do those numbers support, what
# did we get wrong on the way, and how do a few noisy seeds become a verdict?**
#
# *Covers HyPA's Tables 1 and 2, CFT's Tables 1 to 5, and [the list of claims](../docs/claims.md). It reads the recorded
# results and loads no model, so it runs in about 15 seconds on one core.*

# %% tags=["parameters"]
results = None  # a folder with one folder per profile; None is the project's recorded results
seed = 0  # of the simulations

# %% tags=["setup"] jupyter={"source_hidden": true}
import subprocess
import sys
from importlib.util import find_spec

repository = ""  # in a hosted notebook, such as Colab: this repository's git address
if find_spec("unconfound") is None:
    if not repository:
        raise RuntimeError("unconfound is not installed. Set `repository` above, or run `make lab` in a checkout.")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", f"git+{repository}"], check=True)

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from scipy import stats
from sklearn.metrics import roc_auc_score

from unconfound.findings.claims.report import verdict_summary
from unconfound.findings.gains import headline_points, paired_gains, recorded_study
from unconfound.findings.published import read_published
from unconfound.notebook import begin, say
from unconfound.plots.gains import plot_seed_gains
from unconfound.plots.theme import GREY

begin()
folder, rng, published = results and Path(results), np.random.default_rng(seed), read_published()
means = published.query("statistic == 'mean'")

# %% [markdown]
# ## The verdicts
#
# Each claim was given a test before any result was seen. It is *supported* if the runs show it, and *contradicted* if
# they rule it out. *Inconclusive* means that they can do neither, which is **no evidence against the claim**. No run is
# at the papers' full scale, so read each verdict as "in this smaller setting". [The results page](../docs/results.md)
# sets our scores beside the papers'.

# %% jupyter={"source_hidden": true}
say(verdict_summary(folder))


# %% [markdown]
# ## Two lessons from the reproduction
#
# Both come from *pilots*, which are single runs that we made to find our own mistakes. **They are leads, not results**,
# and `results/` does not hold them.
#
# ### Check the baseline before you judge the cure
#
# Our first attempt could not tell CFT from ordinary fine-tuning (SFT). It would have been easy to blame the paper.
# But on Amazon reviews our *SFT* scored far above the paper's *CFT*, so our benchmark had little left to repair. The
# training code matched the authors'. The data did not: our sample joined each review's title to its text, and the
# authors use the text alone. A title such as "Waste of money" gives the verdict in three words, and a model that finds
# the task easy has less use for a shortcut.
#
# | BERT with SFT, on Amazon reviews with the suffix | F1 at 90% | F1 at 10% |
# |---|---|---|
# | with titles: our first attempt, five seeds | 94.5 | 74.6 |
# | without titles: a pilot, one seed on development rows, three epochs | 91.5 | 57.2 |
# | the paper | 92.4 | 49.3 |
#
# That one choice about the data goes with a change of 17 points in the baseline, where the paper's whole gain is 7. At
# the training ratio it hardly shows. A baseline that differs from the paper's is a sign of another experiment.
#
# [The recorded runs](../docs/results.md#cft-on-thousands-of-rows) bear this out with MiniLM, a small relative of BERT.
# Without titles its SFT falls about as far as the paper's. With the suffix, CFT then leads it by about the published
# margin, though SFT gains as much when it is simply trained for longer. With the source tag, CFT does not lead.
#
# ### A few hundred test rows are not enough
#
# In another pilot, one and the same task prompt had an AUROC of 0.66 on one set of test rows and 0.74 on another. That
# looks like a finding, but a few hundred rows can do it by luck. Here is a model whose true AUROC we set to 0.70.


# %%
def measured_auroc(rows):
    y = np.arange(rows) % 2
    return roc_auc_score(y, rng.normal(y * np.sqrt(2) * stats.norm.ppf(0.70)))


measured = pd.DataFrame({rows: [measured_auroc(rows) for _ in range(500)] for rows in (300, 3000)})

# %% jupyter={"source_hidden": true}
ax = sns.histplot(measured.add_suffix(" test rows"), binwidth=0.005, element="step")
for value in (0.66, 0.74):
    ax.axvline(value, color="black", linestyle=":")
ax.set(xlabel="measured AUROC, where the truth is 0.70", ylabel="simulated test sets")
plt.show()
spans = (
    f"{low:.2f} to {high:.2f} with {rows:,} rows" for rows, (low, high) in measured.quantile([0.025, 0.975]).items()
)
say(f"Nineteen test sets in twenty give {', and '.join(spans)}.")


# %% [markdown]
# Ten times the rows make the spread about a third as wide. More seeds are no cure for this, since every seed is scored
# on the same test rows and shares their luck. So the `workstation` profile now asks for 1,000 test rows in each cell.
#
# The rest of this chapter explains how the verdicts are reached.
#
# ## The bold number
#
# The usual way to read a table is to find the higher mean. To see what that is worth, take two methods that we *know*
# to be equally good, because we invent them. Each seed has its own luck, since it draws the training rows, and both
# methods share it. Each run adds a little noise of its own.


# %%
def invented_scores(lead, seeds, tables=20_000):
    """AUSC of a baseline and of a method that is truly ahead by `lead`, each [tables, seeds]."""
    luck = rng.normal(0.75, 0.03, (tables, seeds))
    return luck + rng.normal(0, 0.007, luck.shape), luck + lead + rng.normal(0, 0.007, luck.shape)


baseline, method = invented_scores(lead=0, seeds=3)

# %% jupyter={"source_hidden": true}
say(
    f"With no true difference and 3 seeds, the method has the higher mean in "
    f"{np.mean(method.mean(1) > baseline.mean(1)):.0%} of {len(method):,} invented tables. In "
    f"{np.mean((method > baseline).all(1)):.0%} of them it wins on every single seed."
)

# %% [markdown]
# Until we know the noise, a bold number may be a coin toss. The next habit is to ask whether the two "mean ± standard
# deviation" ranges overlap, and that errs the other way. Here the method really is ahead, by 0.02. We draw the invented
# table whose means and spreads are the most typical.

# %% jupyter={"source_hidden": true}
baselines, methods = invented_scores(lead=0.02, seeds=5)
summaries = np.array([summary(x, axis=1) for x in (baselines, methods - baselines) for summary in (np.mean, np.std)])
typical = np.square(stats.zscore(summaries, axis=1)).sum(0).argmin()
baseline, method = baselines[typical], methods[typical]
lead = (method - baseline).mean()
half_width = stats.ttest_1samp(method - baseline, 0).confidence_interval().high - lead
left, right = plt.subplots(1, 2, figsize=(8.4, 3.3), width_ratios=[3, 2])[1]
left.plot([0, 1], [baseline, method], "o-", color=GREY, linewidth=1)
for x, scores in [(-0.2, baseline), (1.2, method)]:
    left.errorbar(x, scores.mean(), scores.std(ddof=1), fmt="s", color="C0", capsize=4)
left.set(xticks=[0, 1], xticklabels=["baseline", "method"], ylabel="invented AUSC", title="Five seeds, and mean ± sd")
right.axhline(0, color="black", linewidth=1)
right.plot(np.linspace(-0.2, 0.2, 5), method - baseline, "o", color=GREY)
right.errorbar(1, lead, half_width, fmt="s", color="C0", capsize=4)
right.set(xticks=[0, 1], xticklabels=["each seed", "95% interval"], xlim=(-0.6, 1.6), ylabel="method − baseline")
right.axhline(0.02, color="C2", linestyle="--")
right.text(0.6, 0.0205, "true lead", color="C2", ha="center", size="small")
right.set_title("Their differences")
plt.show()


# %% [markdown]
# Most of the spread on the left is the luck that both methods share. Subtract within a seed and it cancels. This is
# *pairing*, and all our tests start with it: for each seed $i$, one difference $d_i$, signed so that the paper expects
# it to be positive. Where a claim covers several cells, $d_i$ is the mean over them. Cells are not counted as extra
# seeds, because they were chosen and not drawn.
#
# ## An interval from three numbers
#
# Suppose that $d_1, \dots, d_n$ are independent and normal, with a true mean $\mu$ and variance $v$. Their mean
# $\bar d$ has variance $v / n$, so $(\bar d - \mu) / \sqrt{v / n}$ is standard normal and lies within $\pm 1.96$ in 95%
# of experiments. But we do not know $v$. We have the sample's standard deviation, $\mathrm{sd}$, which from three
# numbers is often far too small. Since $(n - 1)\, \mathrm{sd}^2 / v$ is $\chi^2$ with $n - 1$ degrees of freedom, and
# independent of $\bar d$, the unknown $v$ cancels from the ratio
#
# $$T = \frac{\bar d - \mu}{\mathrm{sd} / \sqrt n},$$
#
# whose distribution, Student's $t$, depends on $n$ alone. Take the $t^*$ for which $P(|T| < t^*) = 0.95$, and solve
# $|T| < t^*$ for $\mu$:
#
# $$[\text{low}, \text{high}] = \bar d \pm t^* \frac{\mathrm{sd}}{\sqrt n}.$$


# %%
def interval(d, level=0.95):
    """The low and the high end for each row of d, [tables, seeds]."""
    n = d.shape[-1]
    half = stats.t.ppf((1 + level) / 2, n - 1) * d.std(-1, ddof=1) / np.sqrt(n)
    return d.mean(-1) - half, d.mean(-1) + half


assert np.allclose(interval(method - baseline), stats.ttest_1samp(method - baseline, 0).confidence_interval())


# %% [markdown]
# An interval makes a promise that we can check: it should contain the truth 95% of the time. We try it against the
# shortcut of using 1.96, and on differences that break its assumption, where one seed in ten is a disaster.


# %%
def coverage(n):
    normal = rng.normal(size=(20_000, n))
    lopsided = normal - 10 * (rng.random(normal.shape) < 0.1) + 1  # its true mean is 0 too
    covered = [np.mean((low < 0) & (high > 0)) for low, high in map(interval, [normal, lopsided])]
    shortcut = np.mean(abs(normal.mean(1)) < 1.96 * normal.std(1, ddof=1) / np.sqrt(n))
    return [stats.t.ppf(0.975, n - 1), shortcut, *covered]


columns = ["t*", "1.96 covers", "Student covers", "Student covers, with rare disasters"]
covers = pd.DataFrame({n: coverage(n) for n in (2, 3, 5, 10)}, index=columns).T.rename_axis("seeds")
assert np.allclose(covers["Student covers"], 0.95, atol=0.01)
covers.round(2)

# %% [markdown]
# Student's interval keeps its promise by being wide, and with two seeds it is so wide that we ask for three before any
# verdict. One seed gives no interval at all. The last column is a warning: a few seeds usually miss a rare disaster,
# and nothing in the sample shows that it was missed.
#
# ## Three kinds of claim
#
# "A beats B" is not the only thing a paper says. It also says "A loses little" and "the setting hardly matters". A
# difference that is not significant proves neither, or the noisiest experiment would prove the most. Each needs a
# bound $b$, and an interval that lies on the right side of it.
#
# | test | holds if | fails if |
# |---|---|---|
# | above($b$) | low > 0 | high < $b$: even a small gain is ruled out |
# | at least($b$) | low > $b$ | high < $b$ |
# | within($b$) | low > $-b$ and high < $b$ | low > $b$ or high < $-b$ |
#
# A test that holds does not fail, and a test may well do neither. The bounds are our choices. They were written down
# with the tests before any comparison was run on the final test rows, so the results could not choose them.
#
# ## What so few seeds can see
#
# The interval is above zero when $\bar d / \mathrm{sd} > t^* / \sqrt n$: the mean must exceed a fixed number of
# standard deviations. The chance that it does, when the claim is true, is the test's *power*. With a true effect of
# $\mu / \sqrt v$ standard deviations, the ratio $\bar d / (\mathrm{sd} / \sqrt n)$ follows a non-central $t$ with
# centre $\mu \sqrt{n / v}$, which gives the lines below. The dots count simulated experiments.

# %% jupyter={"source_hidden": true}
effects, ax = np.linspace(0, 4, 41), plt.subplots()[1]
for n, colour in {3: "C1", 5: "C0", 10: "C2"}.items():
    critical = stats.t.ppf(0.975, n - 1)
    power = stats.nct.sf(critical, n - 1, np.sqrt(n) * effects)
    counted = [np.mean(interval(rng.normal(effect, 1, (20_000, n)))[0] > 0) for effect in effects[::5]]
    assert np.allclose(counted, power[::5], atol=0.02)
    ax.plot(effects, power, color=colour, label=f"{n} seeds: the mean must exceed {critical / np.sqrt(n):.2f} sd")
    ax.plot(effects[::5], counted, "o", color=colour)
ax.set(xlabel="true effect, in standard deviations of d", ylabel="chance of an interval above 0")
ax.legend(loc="lower right", fontsize="small")
plt.show()
chance = {n: stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, np.sqrt(n)) for n in (3, 5)}
say(f"A true effect of one sd is found {chance[3]:.0%} of the time with 3 seeds, and {chance[5]:.0%} with 5.")


# %% [markdown]
# That is why there is a verdict called `inconclusive`, and why it is **no evidence against a claim**. A true claim with
# a modest effect should earn it more often than not.
#
# ## Many comparisons
#
# "HyPA beats both baselines on two measures" has four *parts*. Each interval errs now and then, and four have more
# chances than one. What that does depends on the verdict. Support needs *every* part to hold, so if even one part is
# false, wrong support is no likelier than that one interval's error. No correction is needed. But *one* failing part
# contradicts the claim, and those errors add up. Bonferroni's cure is to judge failure on wider intervals, at level
# $1 - 0.05 / k$ for $k$ parts. We simulate the worst case for each verdict.


# %%
def wrong_verdicts(k):
    d = rng.normal(size=(20_000, k, 3))  # every part lies exactly on its bound, 0
    one_false = d + 100 * (np.arange(k) > 0)[:, None]  # and here all but the first are plainly true
    return {
        "wrongly supported": np.mean((interval(one_false)[0] > 0).all(1)),
        "wrongly contradicted": np.mean((interval(d)[1] < 0).any(1)),
        "wrongly contradicted, corrected": np.mean((interval(d, 1 - 0.05 / k)[1] < 0).any(1)),
    }


errors = pd.DataFrame({k: wrong_verdicts(k) for k in (1, 2, 4, 16)}).T.rename_axis("parts")
assert errors.drop(columns="wrongly contradicted").to_numpy().max() < 0.035
errors.round(3)

# %% [markdown]
# Nothing is corrected *across* claims, so among many verdicts an occasional wrong one is to be expected. Our versions
# of CFT's Tables 3 to 5, in each profile's `tables.md`, test every pair of methods. They use Holm's refinement of
# Bonferroni: multiply the smallest of $k$ p-values by $k$, the next by $k - 1$, and so on, never letting them decrease.
#
# Three more rules finish the job.
#
# - A claim marked † says "consistently". An average is then not enough: 90% of its pairs of part and cell must have a
#   positive mean, and one pair that is clearly negative contradicts it.
# - If the task model is near chance inside a group (AUROC below 0.6), or that was not recorded, the claim is
#   `inconclusive`. Such a model has learnt little but the shortcut, so there is nothing for a repair to keep.
# - A claim is decided by the largest profile that has a result for it, even if a smaller one has more seeds. Profiles
#   are different experiments, and are never pooled. One exception came later: our Amazon sample with titles proved
#   easier than the paper's benchmark, so it gives way to any profile that has three seeds on the review bodies alone.
#
# ## One comparison by hand
#
# Does CFT beat SFT? Here is F1 at 10% on Yelp reviews, with the paper's encoder, as the `gpu` profile recorded it.

# %%
yelp = recorded_study("gpu", "cft", folder).query("benchmark == 'yelp_polarity_sample' and metric == 'f1_10'")
f1 = yelp.pivot(index="seed", columns="method", values="value").reindex(columns=["SFT", "CFT"])
d = f1["CFT"] - f1["SFT"]
f1.assign(d=d).T.round(1)

# %% jupyter={"source_hidden": true}
if len(d) > 1:
    theirs = means.query("benchmark == 'yelp_polarity' and metric == 'f1_10'").groupby("method")["value"].first()
    (low, high), claimed = interval(d.to_numpy()), theirs["CFT"] - theirs["SFT"]
    say(
        f"The mean difference is {d.mean():+.1f}, and its interval runs from {low:+.1f} to {high:+.1f}. That "
        f"{'includes' if low < 0 < high else 'excludes'} zero, and "
        f"{'includes' if low < claimed < high else 'excludes'} the paper's lead of {claimed:+.1f}."
    )

# %% [markdown]
# ## The same test for the cheap cures
#
# A large effect needs few seeds, and a cheap learner can afford many. The `leaderboard` profile runs the cures of
# chapter 13 on logistic regressions. Each mark below is a cure's gain over the plain model, paired by seed, in points
# out of 100, and its bar is Student's interval. These runs stand behind
# [the guide to choosing a cure](../docs/results.md#choosing-a-cure). Their learners are not the papers' networks.
# `adapted` is left out, because it sees the texts of each test batch, which no other method does.

# %% jupyter={"source_hidden": true}
gains = paired_gains(headline_points(recorded_study("leaderboard", "leaderboard", folder)))
if len(ours := gains[gains["method"].isin(["logit-adjusted", "found-source"])]):
    plot_seed_gains(ours).set_figheight(6)
    plt.show()
    outcomes = pd.crosstab(gains["method"], gains["outcome"]).reindex(columns=["ahead", "undecided", "behind"])
    say("Here is every method, with the number of pairs of benchmark and learner in which it is ahead or behind.")
    display(outcomes.fillna(0).astype(int).sort_values("ahead", ascending=False))

# %% [markdown]
# ## What the papers' own numbers bear
#
# Some claims can be checked with no run at all. HyPA is said to beat PA across metrics and configurations, and
# generally to have the best OOD score. Table 1 prints a second number in brackets without naming it. We take it for the
# standard deviation over the five seeds, which is enough for Welch's test: the $t$ test for unpaired samples.

# %% jupyter={"source_hidden": true}
table_1 = means.query("paper == 'HyPA' and table == 1").set_index(["metric", "setting", "benchmark"])
hypa, pa, linpa = (table_1[table_1["method"] == name] for name in ("HyPA", "PA", "LinPA"))
sign = np.where(hypa.index.get_level_values("metric").isin(["slope", "adjusted_integral"]), -1, 1)
gain = sign * (hypa["value"] - pa["value"])
p = stats.ttest_ind_from_stats(hypa["value"], hypa["spread"], 5, pa["value"], pa["spread"], 5, equal_var=False).pvalue
best_ood = (hypa["value"] > np.maximum(pa["value"], linpa["value"]))["ood"]
marks = (gain.map("{:+.3f}".format) + np.where(p < 0.05, "*", "")).unstack()

ax = plt.subplots(figsize=(8.4, 3.9))[1]
colours = {"cmap": "vlag_r", "vmin": -0.25, "vmax": 0.25, "cbar_kws": {"label": "HyPA's gain over PA"}}
sns.heatmap(gain.unstack(), annot=marks, fmt="", annot_kws={"size": 9}, linewidths=1, ax=ax, **colours)
ax.set_yticklabels([", ".join(pair).replace("_", " ").replace("alpha=", "α = ") for pair in marks.index], size=9)
ax.set_xticklabels(marks.columns.str.replace("_", "\n"), rotation=0, size=9)
ax.set(xlabel="", ylabel="", title="HyPA's published Table 1 (* Welch's p < 0.05)")
plt.show()
say(
    f"HyPA is ahead of PA in **{(gain > 0).sum()} of {len(gain)}** entries. Its lead has p < 0.05 in "
    f"{((gain > 0) & (p < 0.05)).sum()}, and in {((gain > 0) & (p < 0.05 / len(p))).sum()} after Bonferroni's cure. "
    f"It has the best OOD score in **{best_ood.sum()} of {len(best_ood)}** cells, "
    f"{best_ood['alpha=0.2'].sum()} of them at α = 0.2."
)

# %% [markdown]
# The direction is steady, but the size varies a great deal between corpora. These tests are harsher than they need be,
# since a printed table cannot be paired by seed. The entries are also not separate votes: all four metrics come from
# one curve, and the adjusted integral is nearly $1 - \mathrm{AUSC}$.
#
# CFT is said to outperform all baselines at every shifted ratio, and to need both its adjustment and $\Phi$. Its paper
# prints Welch's p-values for the source shift at three ratios, so we can set each lead beside its own test.

# %% jupyter={"source_hidden": true}
table_2 = means.query("paper == 'CFT' and table == 2").pivot(index="method", columns="metric", values="value")
tests = published.query("statistic in ['p', 'p_below'] and (method == 'CFT' or against == 'CFT')")
tests = tests.assign(other=tests["method"].where(tests["method"] != "CFT", tests["against"]))
tests["lead"] = [table_2.loc["CFT", at] - table_2.loc[other, at] for other, at in tests[["other", "metric"]].to_numpy()]
tests["significant"] = (tests["statistic"] == "p_below") | (tests["value"] < 0.05)
relation = tests["statistic"].map({"p": " (p = ", "p_below": " (p < "})
tests["shown"] = tests["lead"].map("{:+.2f}".format) + relation + tests["value"].map("{:.3f})".format)
shown = (
    tests.pivot(index="other", columns="metric", values="shown")
    .iloc[:, ::-1]
    .rename(columns=lambda name: f"F1 at {name[3:]}%")
)
display(shown.rename_axis(index="CFT's lead over", columns=None))
beaten = (tests["significant"] & (tests["lead"] > 0)).groupby(tests["other"]).any()
behind = (table_2.drop(columns=["f1_train", "f1_90"]) - table_2.loc["CFT"]).stack().loc[lambda gap: gap > 0]
at_10 = table_2.loc["CFT", "f1_10"] - table_2["f1_10"]
say(
    f"At these ratios CFT is never significantly ahead of **{' or '.join(beaten.index[~beaten])}**. Under shift, its "
    f"mean is behind {', '.join(f'{other} at {at[3:]}% (by {gap:.2f})' for (other, at), gap in behind.items())}. "
    f"At 10%, which the paper does not test, it leads SWA by {at_10['SWA']:.2f} and SFT by {at_10['SFT']:.2f}."
)

# %% [markdown]
# Our own rule applies to these too: a difference that is not significant is not thereby absent. But SWA only averages
# the weights of an ordinary run, and CFT-C uses no $\Phi$. They are the two comparisons that most need more seeds.
#
# ## What we learnt
#
# - Compare your baseline with the paper's before you judge its cure.
# - An interval over seeds covers their luck, and not that of the test rows, the corpus or the length of training.
# - The higher mean may be a coin toss. Pair by seed, then put Student's interval on the difference.
# - "No worse" and "hardly matters" need a bound. Fix it, and the test, before looking.
# - A few seeds see only large effects, so `inconclusive` is no evidence against a claim.
# - Needing every part to hold is safe. Letting any part fail needs a correction.
# - A paper's sentences can be stronger than its tables, and a reduced run can settle neither.
#
# ## Things to try
#
# 1. From the mean and standard deviation of `d`, estimate how many seeds would show a true lead of two points.
#
#    <details><summary>Answer</summary>
#
#    The interval's half-width is about $2\, \mathrm{sd} / \sqrt n$, and must be below 2, so $n$ must exceed about
#    $\mathrm{sd}^2$. With a standard deviation of 6 that is 36 seeds, and gives only an even chance.
#
#    </details>
#
# 2. Make the shared luck in `invented_scores` ten times smaller. How much does pairing still gain?
#
#    <details><summary>Answer</summary>
#
#    Little. A paired difference has the standard deviation $\sqrt 2 \times 0.007 \approx 0.010$, whatever the shared
#    luck. An unpaired one has $\sqrt{2\,(0.03^2 + 0.007^2)} \approx 0.044$ as the code stands, and
#    $\sqrt{2\,(0.003^2 + 0.007^2)} \approx 0.011$ after the change. Pairing removes only the noise that the two methods
#    share.
#
#    </details>
#
# 3. Rerun a profile with more seeds, as in `unconfound reproduce --only 11 --seed 3 --seed 4`, and record it. Which
#    verdicts move? Choose the number of seeds first: adding them until a claim holds breaks the interval's promise.
#
#    <details><summary>Answer</summary>
#
#    From three seeds to five, $t^* / \sqrt n$ falls from 2.48 to 1.24, so an interval halves if the standard deviation
#    stays the same. The parts that can move are the undecided ones whose mean is more than about 1.24 standard
#    deviations from the value that it must clear. But that command runs `quick`, and a verdict is decided by the
#    largest recorded profile.
#
#    </details>
#
# ## Assignment
#
# Assignment 5, `5_audit`, goes with this chapter and chapter 13. Its later questions are this chapter's: Welch's test,
# Holm's correction and a verdict. [Teaching](../docs/teaching.md) says how to get it.
