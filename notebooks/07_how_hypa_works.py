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
# # 07 · Does HyPA forget the source, or only ignore it?
#
# Chapter 06 added a vector to a prompt and watched the shift curve move. That tells us *whether* the repair helps, but
# not what it does inside the model. There are two quite different ways to stop leaning on the source of a text. The
# model could lose the ability to tell the sources apart. Or it could go on knowing the source perfectly well, and no
# longer let that knowledge reach its answer. **Which of the two happens, and how would we know?**
#
# The difference matters. A model that still knows the source can be made to use it again by a little more training,
# and anyone who can see its hidden states can read the source from them.
#
# *Covers Section 6, Eq. 12, Appendices B.2 and B.5, and Figures 2, 3, 6, 9 and 10 of the
# [HyPA paper](../docs/references.md). With the `quick` profile it runs in about 2 minutes on one core after chapter 06,
# and in half a minute once its results are cached. Terms and symbols are in the [glossary](../docs/glossary.md).*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's, or None for its default
alpha = 0.2  # the α of the training rows
seed = 0  # draws the rows and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"hypa.coding": "swapped"}
methods = []  # as `reproduce --method` sets it: record only these methods, and stop after the imports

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
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unconfound.data.cells import cell_weights
from unconfound.findings.gains import recorded_study
from unconfound.methods.hypa import confounder_vector
from unconfound.notebook import begin, say
from unconfound.plots.studies import plot_clouds, plot_representation
from unconfound.plots.theme import GREY, GROUP_COLOURS
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_studies import analysis_results

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
say(
    f"Made with the **{run.profile.name}** profile: `{run.settings.model}` on `{run.settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)
if methods:
    if methods != ["HyPA"]:
        raise ValueError("Chapter 07 records only HyPA's analysis. Give --method HyPA alone.")
    analysis_results(run)
    sys.exit()

# %% [markdown]
# ## One vector, and one direction in it
#
# We study the prompts of chapter 06: the task prompt $P_t$, plus $\lambda$ times the confounder vector $\tau_c$. The
# next cell trains both, unless the earlier chapters have left them in the cache.

# %%
P_t = run.learner.tuned_prompt(run.problem).value  # Phase 1
tau_c = confounder_vector(run.learner, run.problem).value  # Phase 2
prompts = {strength: P_t + strength * tau_c for strength in sorted({0.0, *run.settings.lambdas})}

# %% [markdown]
# As before, $Y$ is the label and $Z$ is the confounder, which in the default corpus is the site that a review came
# from. When the model has read a text, all that it will use is one vector $h$: the last layer's state at the last
# token. A final linear map, the *head*, holds a row $W_U[w]$ for every word $w$, and the word's logit is
# $W_U[w] \cdot h$. Our margin is the difference of two logits, so it is a single dot product:
#
# $$m = W_\text{task} \cdot h, \qquad W_\text{task} = W_U[\text{word for 1}] - W_U[\text{word for 0}].$$
#
# The head is frozen, so $W_\text{task}$ never changes. A prompt can only move $h$. Let us take $h$ for every test row
# at every $\lambda$, and check that the dot product is the margin that chapter 06 scored. Nothing in this chapter
# chooses a setting, so we are free to look at test rows.

# %%
y, z = run.column("test", "label"), run.column("test", "confounder")
h = {strength: run.learner.states(prompt, run.texts("test")) for strength, prompt in prompts.items()}  # [rows, width]
W_task = run.learner.direction()  # [width]

tolerance = 1e-2 if run.runtime.dtype == torch.float32 else 0.5
assert np.allclose(h[0] @ W_task, run.scores(prompts[0], "test"), atol=tolerance)
say(f"Each of the {len(y)} test rows has a state of {len(W_task)} numbers. The answer reads one direction of them.")


# %% [markdown]
# That leaves hundreds of directions in which the state can hold anything at all without affecting the answer. This is
# why knowing and using can come apart.
#
# ## The naive answer: look at it
#
# The paper starts with a picture. *t-SNE* places each state on a page so that close neighbours stay close. We first
# keep the 50 directions in which the states vary most, as the paper does, and then colour each point by its source.
#
# > **The paper's claim (Figure 2).** On Civil Comments, a corpus of online comments, the two colours blend as
# > $\lambda$ grows.


# %%
def tsne(states):  # [rows, 2]
    reduced = PCA(min(50, *states.shape), random_state=seed).fit_transform(states)
    return TSNE(perplexity=min(30, len(states) / 4), max_iter=500, random_state=seed).fit_transform(reduced)


shown = np.arange(min(2000, len(z)))  # the paper draws 2,000 rows
clouds = {strength: tsne(states[shown]) for strength, states in h.items()}

# %% jupyter={"source_hidden": true}
plot_clouds(clouds, z[shown])
plt.show()

# %% [markdown]
# Each panel is a separate fit, so the axes mean nothing and we have left them out. Only the mixing of the colours can
# be compared between panels. Before trusting even that, consider two invented sets of states. In the first, the
# sources are far apart in a direction that the answer never reads. In the second, they overlap almost entirely, but
# the small difference between them lies exactly along $W_\text{task}$.

# %%
rng, toy_z = np.random.default_rng(seed), np.repeat([0, 1], 100)
toy_w, toy_y = np.eye(30)[0] * 5, np.tile([0, 1], 100)  # the answer reads direction 0
noise = rng.normal(size=(200, 30)) * np.r_[0.1, np.ones(29)]
toys = {"far apart, unused": noise + 8 * np.outer(toy_z, np.eye(30)[1])}
toys["mixed, but used"] = noise + 0.6 * np.outer(toy_z, np.eye(30)[0])

# %% jupyter={"source_hidden": true}
fig, axes = plt.subplots(1, 2, figsize=(8, 3.2))
for ax, (name, states) in zip(axes, toys.items(), strict=True):
    gap = (states @ toy_w)[toy_z == 1].mean() - (states @ toy_w)[toy_z == 0].mean()
    ax.scatter(*tsne(states).T, c=np.array(GROUP_COLOURS)[toy_z], s=12)
    ax.set(title=f"{name}\nZ moves the margin by {abs(gap):.1f}", xticks=[], yticks=[])
    ax.set(xlabel="t-SNE 1", ylabel="t-SNE 2")
plt.show()

# %% [markdown]
# The picture ranks the two the wrong way round. The alarming one on the left is harmless, and the reassuring one on the
# right is a classifier that answers by source. t-SNE shows what is *large* in a state, and the answer depends on what
# is *aligned* with one direction. We need a measurement for each of our two questions.
#
# ## Does the source move the answer?
#
# Take the mean state of each source, and the arrow from one to the other. The part of that arrow that lies along
# $W_\text{task}$ is how far the source moves the margin on average. The paper calls its size the *sensitivity*
# (Eq. 12):
#
# $$\mathrm{Sen}(\lambda) = \big|\, W_\text{task} \cdot v(\lambda) \,\big|, \qquad
# v(\lambda) = \mathbb{E}[h(\lambda) \mid Z{=}1] - \mathbb{E}[h(\lambda) \mid Z{=}0].$$

# %%
v = h[0][z == 1].mean(axis=0, dtype=float) - h[0][z == 0].mean(axis=0, dtype=float)
cosine = W_task @ v / np.linalg.norm(W_task) / np.linalg.norm(v)
say(f"At λ = 0 the sensitivity is {abs(W_task @ v):.2f} logits. The cosine of the two directions is {cosine:+.2f}.")

# %% [markdown]
# There is a trap in those two means. Our test rows are balanced, so each source has as many positive texts as negative
# ones. On rows at the training $\alpha$ it is not so: one source is mostly positive. Then $v$ points partly along the
# *label*, and even a perfect classifier looks sensitive to the source. Here is a margin that depends on the label and
# on nothing else, measured on rows weighted to several $\alpha$.

# %%
perfect = 4.0 * y - 2


def gap_at(at_alpha):
    weights = cell_weights(y, z, at_alpha)
    means = [np.average(perfect[z == group], weights=weights[z == group]) for group in (0, 1)]
    return abs(means[1] - means[0])


assert gap_at(1) < 1e-9
apparent = pd.DataFrame({"apparent sensitivity": {at: gap_at(at) for at in (0.2, 0.7, 1, 5)}})
apparent.rename_axis("α of the rows").round(2)

# %% [markdown]
# Only $\alpha = 1$ gives the right answer of zero, so the library always weights the rows to it.
#
# ## Can the source still be read?
#
# For the other question we train a *probe*: a small classifier that tries to tell the source from the state. If it
# succeeds on rows that it has not seen, the source is in there. We follow the paper: 50 principal components, a linear
# classifier (ours is a logistic regression), and five-fold cross-validation. The components are fitted inside each
# fold, so that no held-out row helps to choose them.

# %%
components = min(50, h[0].shape[1], len(z) // 2)
probe = make_pipeline(PCA(components, random_state=seed), StandardScaler(), LogisticRegression(max_iter=1000))
folds = StratifiedKFold(5, shuffle=True, random_state=seed)
by_fold = cross_val_score(probe, h[0].astype(float), z, cv=folds)

# %% [markdown]
# A probe that scores well could be a sign of a leak in our own procedure. The control is to shuffle the sources, which
# leaves nothing to find. Its score should be near one half.

# %%
shuffled = cross_val_score(probe, h[0].astype(float), rng.permutation(z), cv=folds).mean()

# %% jupyter={"source_hidden": true}
say(
    f"At λ = 0 the probe names the source of {by_fold.mean():.0%} of held-out rows (folds: {by_fold.min():.0%} to "
    f"{by_fold.max():.0%}). With the sources shuffled it gets {shuffled:.0%}."
)

# %% [markdown]
# ## Both, along λ
#
# Now we can tell the two mechanisms apart.
#
# | mechanism | sensitivity | probe |
# |---|---|---|
# | **blocking**: the source is known, and not used | falls | stays high |
# | **removal**: the source is no longer known | falls | falls towards one half |
#
# > **The paper's claim (Figure 3).** HyPA blocks on Hate Speech and on SHAC, a corpus of clinical notes. It removes on
# > MIMIC, another such corpus, and does some of each on the other two corpora.

# %%
results = analysis_results(run)  # both measurements at every λ; `make reproduce` collects these rows
found = results[results["selection"] == "none"].set_index("metric")["value"]
table = pd.DataFrame({name: {k: found[f"{name}_at_{k:g}"] for k in h} for name in ("sensitivity", "probe_accuracy")})
assert np.allclose(table.loc[0], [abs(W_task @ v), by_fold.mean()], atol=1e-3)  # the library agrees with us

# %% jupyter={"source_hidden": true}
plot_representation(results, plt.subplots(1, 2, figsize=(9.6, 3.3))[1])
plt.show()
calmest = table["sensitivity"].idxmin()
before, after = table.loc[0], table.loc[calmest]
lost = (before.probe_accuracy - after.probe_accuracy) / max(before.probe_accuracy - 0.5, 1e-9)
halved = after.sensitivity < before.sensitivity / 2
reading = "removal" if lost > 0.67 else "blocking" if lost < 0.33 else "some of each"
say(
    f"Sensitivity is lowest at λ = {calmest:g}: {after.sensitivity:.2f}, against {before.sensitivity:.2f} at λ = 0. "
    f"The probe goes from {before.probe_accuracy:.0%} to {after.probe_accuracy:.0%}. "
    + (f"In this run, that reads as **{reading}**." if halved else "No λ halves it, so neither mechanism shows.")
)

# %% [markdown]
# Sensitivity is an absolute value, so a curve that dips to zero and rises again would mean that the source's pull has
# changed sign: the overshoot of chapter 06. Sensitivity also falls when a large $\lambda$ of either sign squeezes
# *all* margins together, which removes nothing. The margins themselves tell these apart. Below, texts are split by
# label and by source. A classifier that ignores the source has the two colours level within each label, and still has
# the two labels apart.

# %% jupyter={"source_hidden": true}
fig, axes = plt.subplots(1, 2, figsize=(9.6, 3.2), sharey=True)
for ax, strength in zip(axes, [0, calmest], strict=True):
    margins = pd.DataFrame({"margin": h[strength] @ W_task, "label Y": y, "Z": z})
    sns.boxplot(margins, x="label Y", y="margin", hue="Z", palette=list(GROUP_COLOURS), fill=False, gap=0.1, ax=ax)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(title=f"λ = {strength:g}")
axes[0].get_legend().remove()
sns.move_legend(axes[1], "center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Look also at where the boxes stand against zero. The arithmetic can move *all* margins up or down together. AUPRC
# depends only on their order and cannot see that, but a prediction made at a probability of one half does.
#
# One corpus and one seed are little to go on. The larger `laptop` profile has recorded the same two measurements on
# Hate Speech, whose sources are posts from a forum and posts that were written to fool a classifier. We read them from
# `results/`, and run nothing. A band covers the seeds, and each dotted line is a seed's oracle $\lambda$.

# %% jupyter={"source_hidden": true}
if len(recorded := recorded_study("laptop", "analysis").query("benchmark == 'hate_speech'")):
    for setting, rows in recorded.groupby("setting"):
        fig, axes = plt.subplots(1, 2, figsize=(9.6, 4))
        plot_representation(rows, axes)
        fig.suptitle(f"Recorded with the laptop profile: Hate Speech, {setting.replace('alpha=', 'α = ')}")
        plt.show()
else:
    say("This copy has no recorded results of the `laptop` profile, so the figure is left out.")


# %% [markdown]
# Read each figure with the table of mechanisms above: where the left panel falls, does the right one follow it towards
# one half? Take the answer as a lead only, since those task prompts are
# [near chance on one of the two sources](../docs/results.md#the-small-runs).
#
# ## Do the two sources suffer the same errors?
#
# If the source is a hospital or a dialect, we care whether one group is wrongly flagged more often than the other. The
# *false positive rate* (FPR) is the share of negative texts that are called positive, and the *true positive rate*
# (TPR) is the share of positive texts that are. The paper reports the gap in each between the two groups:
#
# $$\Delta\mathrm{FPR} = \big| P(m > 0 \mid Y{=}0, Z{=}1) - P(m > 0 \mid Y{=}0, Z{=}0) \big|,$$
#
# and the same with $Y = 1$ for $\Delta\mathrm{TPR}$. Each rate is taken inside one cell, so the gaps are the same at
# every test $\alpha$. We take HyPA at the $\lambda$ of the paper's rule, beside chapter 06's three controls.


# %%
def error_gaps(method, rule="reweighted"):
    called = run.margins(run.fit(method, rule).model) > 0
    rates = pd.crosstab(y, z, called, aggfunc="mean")  # [Y, Z]
    false_gap, true_gap = (rates[1] - rates[0]).abs()
    return {"ΔFPR": false_gap, "ΔTPR": true_gap, "share called positive": called.mean()}


controls = {method: error_gaps(method) for method in ("zero-shot", "task-only", "shrunk-task")}
pd.DataFrame(controls | {"HyPA": error_gaps("HyPA", "worst_group")}).T.round(2)

# %% [markdown]
# Check the last column, which should be near one half, since half of the test rows are positive. A classifier that
# calls every text positive has no gap at all, and is no use. A small gap is good news only when the predictions are
# still split sensibly between the classes.
#
# ## What we learnt
#
# - The answer reads one direction of the state. The source can be plain to see in the others and do no harm.
# - t-SNE shows what is large, not what is used. Sensitivity measures use, and a probe measures presence.
# - Measure sensitivity at $\alpha = 1$, or the label is counted as the source.
# - A gap in error rates can be closed by making a classifier useless. Check how many rows it calls positive.
#
# A probe is linear and sees only 50 components, so a low score does not prove that the source is gone. None of these
# measurements shows that a model is fair, or safe to use on people.
#
# ## Things to try
#
# 1. Colour the clouds by label: `plot_clouds(clouds, y[shown], "Y")`. Which stands out more, the label or the source?
#
#    <details><summary>Answer</summary>
#
#    t-SNE shows whatever moves the state furthest. The label needs only one direction, $W_\text{task}$, while a
#    source's vocabulary and style can move many, so expect the source. That would not show that the answer depends more
#    on the source, as the two invented sets of states make plain.
#
#    </details>
#
# 2. Probe for the label along $\lambda$, with `cross_val_score(probe, h[strength], y)`. Does the repair cost any?
#
#    <details><summary>Answer</summary>
#
#    It need not. The probe may use any direction of the state, so it can still find the label when $\lambda$ has shrunk
#    the label's part along $W_\text{task}$. If the probe holds steady while the boxes of the two labels close up, then
#    the arithmetic is blocking the label, in the same sense in which it blocks the source.
#
#    </details>
#
# 3. Set `alpha = 5`. On which side of zero do you expect the sensitivity to fall first?
#
#    <details><summary>Answer</summary>
#
#    On the negative side. The task prompt then marks $Z = 1$ up, and $\tau_c$ does too, so a small positive $\lambda$
#    adds to the shortcut and a small negative one takes from it. The second recorded figure for Hate Speech is at
#    $\alpha = 5$, and shows this.
#
#    </details>
#
# ## Assignment
#
# Assignment 3, `3_prompt_arithmetic`, goes with chapters 05 to 08. You write the gradient of each row, the confounder
# vector, the arithmetic and two rules for $\lambda$.
# [Teaching](../docs/teaching.md) says how to get it.
