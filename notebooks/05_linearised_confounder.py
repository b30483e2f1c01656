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
# # 05 · Which way is the confounder?
#
# Chapter 04 tuned a prompt $P_t$ on rows where the source of a review gave its label away. We would like a dial that
# turns the source's influence up or down: a direction in which to move the prompt. The second phase of HyPA finds one
# by replacing the language model with a straight-line approximation of itself, and teaching *that* to name the source.
# **How do we find the direction, what does it do, and how far can the straight line be trusted?**
#
# *Covers Eq. 4 and 6, and Phase 2 of Algorithm 1, in the [HyPA paper](../docs/references.md). With the `quick` profile
# it runs in about 3 minutes on one core after chapter 04, and in half a minute once its results are cached. Terms and
# symbols are in the [glossary](../docs/glossary.md).*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # a name among the profile's benchmarks, or None for its default
alpha = 0.2  # the α of the training rows
seed = 0  # draws the rows and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"hypa.prompt_length": 10}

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
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
import torch.nn.functional as F
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from unconfound.hypa.tangent import linearise, tune_vector
from unconfound.hypa.tokens import encode
from unconfound.methods.hypa import phase_2_rows
from unconfound.notebook import begin, say
from unconfound.plots.theme import GREY, GROUP_COLOURS
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.training import Schedule

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
settings, float32 = run.settings, run.runtime.dtype == torch.float32  # bf16 is too coarse for some of our checks
say(
    f"Made with the **{run.profile.name}** profile: `{settings.model}` on `{settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## Why not just tune a second prompt?
#
# As before, $Y$ is the label, and $Z$ is the *confounder*, which shows in the wording and is tied to the label in
# our sample. In the default corpus $Y = 1$ is a positive review, $Z = 0$ is IMDB and $Z = 1$ is Rotten Tomatoes. The
# *margin* $m(x; P)$ is the model's log-odds that text $x$ is positive, under the prompt $P$.
#
# The obvious plan is to tune a second prompt from the start to predict $Z$, and then add some multiple of its change to
# $P_t$. But a deep network makes no promise about sums. A change that means "look at the source" near the starting
# prompt may mean something else near $P_t$, and half of that change need not have half of its effect.
#
# In a *linear* model both worries vanish: effects add, and they scale. So HyPA looks for its direction in a linear
# model, and builds that model at the very place where the direction will be used.
#
# ## The tangent model
#
# Close to any point, a smooth function looks like its tangent. For a network with parameters $\theta_0$ that are
# changed by $\tau$, this is the first-order Taylor expansion (Eq. 4):
#
# $$f_{\theta_0 + \tau}(x) \approx f_{\theta_0}(x) + \nabla_\theta f_{\theta_0}(x)^\top \tau.$$
#
# Replacing a model by its tangent is called *linearising* it, and the point where the two touch is the *anchor*. Our
# parameters are the prompt, our output is the margin, and our anchor is $P_t$. That gives the *tangent model* (Eq. 6):
#
# $$m^{\text{lin}}(x; P_t + \tau) = m(x; P_t) + g(x) \cdot \tau, \qquad g(x) = \nabla_P\, m(x; P)\big|_{P = P_t}.$$
#
# $g(x)$ has the shape of the prompt, and the dot multiplies matching entries and adds them up. Note that $g$ is the
# gradient of the *margin*, not of a loss, so it needs no label. Note too that the model is linear only in $\tau$. As a
# function of the text, $g(x)$ is as rich as the network that made it.
#
# We need chapter 04's prompt first. The next cell trains it, unless that chapter has left it in the cache.

# %%
P_t = run.learner.tuned_prompt(run.problem).value  # Phase 1; [prompt length, width]

# %% [markdown]
# As in chapter 04, we build the method by hand on a few sentences of our own. They come in two styles, a critic's and a
# fan's, which stand for two sources. `backbone.margins` is the `margins_of` that we wrote there, and PyTorch gives us
# the gradient of each sentence's margin.

# %%
critic = ["A dull, shapeless mess.", "Warm, wise and funny.", "An overlong and airless drama."]
fan = ["I hated it so much!!", "I loved every minute!!", "Go see it, you guys!!"]
rows = encode(run.tokenizer, critic + fan, settings.template, settings.max_length, settings.keep).rows
sources, backbone = torch.tensor([1.0] * len(critic) + [0.0] * len(fan)), run.learner.backbone


# %%
def margin_and_gradient(anchor, row):
    prompt = anchor.clone().requires_grad_()
    margin = backbone.margins(prompt, [row])[0]
    return margin.detach().cpu(), torch.autograd.grad(margin, prompt)[0]


m, g = map(torch.stack, zip(*(margin_and_gradient(P_t, row) for row in rows), strict=True))  # [rows], [rows, *P_t]
say(f"“{critic[0]}” has the margin {m[0]:+.2f}, and its gradient has length {g[0].norm():.2f}.")

# %% [markdown]
# We can check a gradient without any calculus. Move the prompt a small distance $\varepsilon$ each way along a unit
# direction $u$, and measure the slope. This *finite difference* should agree with $g \cdot u$:
#
# $$\frac{m(x; P_t + \varepsilon u) - m(x; P_t - \varepsilon u)}{2\varepsilon} \approx g(x) \cdot u.$$
#
# We take the first sentence, and $u$ along its $g$, where the slope is steepest. $\varepsilon$ must be small enough for
# the curve to look straight, yet large enough for the change to stand clear of rounding error.

# %%
u, slope = g[0] / g[0].norm(), g[0].norm().item()  # g·u is the length of g


def margin_at(distance):
    return backbone.score(P_t + distance * u, rows[:1]).item()


epsilon = min((0.02 if float32 else 0.5) / slope, 0.02 if float32 else 0.2)
measured = (margin_at(epsilon) - margin_at(-epsilon)) / (2 * epsilon)
assert not float32 or math.isclose(measured, slope, rel_tol=0.1)
say(f"PyTorch gives a slope of **{slope:.4f}**, and the finite difference at ε = {epsilon:.1e} **{measured:.4f}**.")

# %% [markdown]
# That holds for a tiny step. Now walk further along the same line, and compare the real model with its tangent.

# %%
distances = np.linspace(-1, 1, 9) * min(4 / slope, P_t.norm().item())  # until the tangent has moved 4 log-odds, at most

# %% jupyter={"source_hidden": true}
ax = plt.subplots()[1]
ax.plot(distances, [margin_at(distance) for distance in distances], "o-", color="C0", label="real model")
ax.plot(distances, m[0].item() + slope * distances, "--", color="black", label="tangent model")
ax.set(xlabel="distance from $P_t$ along this sentence's gradient", ylabel="margin", title=f"“{critic[0]}”")
ax.legend()
plt.show()

# %% [markdown]
# The two touch at the anchor and share its slope. Nothing holds them together further out: the tangent climbs for
# ever, while the real margin is bounded, because the network normalises its last hidden state. We shall come back to
# this difference once we have a direction that we care about.
#
# ## Phase 2 is a logistic regression
#
# Now we ask the tangent model to predict the *source*. It uses chapter 04's two label words, so the word for "positive"
# now also stands for $Z = 1$. With $\ell$ for the cross-entropy, the *confounder vector* is
#
# $$\tau_c = \arg\min_\tau \; \mathbb{E}_{(x, z)}\; \ell\big(\, m(x; P_t) + g(x) \cdot \tau,\; z \,\big).$$
#
# Neither $m(x; P_t)$ nor $g(x)$ depends on $\tau$. So this is logistic regression, with features $g(x)$, weights $\tau$
# and a fixed offset for each row. We run the language model once per row, forwards and backwards, and store the result.
# After that, an epoch is a few matrix products. This is also the first time that training uses $Z$, so HyPA needs rows
# whose source is known.
#
# Here is the whole of Phase 2, on our six sentences. Notice that the language model does not appear in it.

# %%
steps, rate = 100, 1e-3
tau = torch.zeros_like(P_t, requires_grad=True)
optimiser = torch.optim.AdamW([tau], rate, weight_decay=0)
for _ in range(steps):
    F.binary_cross_entropy_with_logits(m + (g * tau).sum(dim=(1, 2)), sources).backward()  # Eq. 6
    optimiser.step()
    optimiser.zero_grad()

# %%
ours = m + (g * tau.detach()).sum(dim=(1, 2))
shown = {"source Z": sources.int(), "m": m, "m + g·τ": ours}
pd.DataFrame({name: values.tolist() for name, values in shown.items()}, index=critic + fan).round(2)

# %% [markdown]
# The loop's aim is a last column above 0 for the critic and below 0 for the fan, whatever their opinions. The library
# has one function for each of our two steps: `linearise` takes $m$ and $g$ for every row, and `tune_vector` is the
# loop. Both must agree with us.

# %%
tangent = linearise(backbone, P_t, rows)
schedule = Schedule(steps, batch_size=len(rows), learning_rate=rate, evaluate_every=steps)
theirs = tune_vector(tangent, sources.numpy(), tangent, sources.numpy(), schedule).value

difference = np.abs(tangent.score(theirs) - ours.numpy()).max()
assert not float32 or np.allclose(
    tangent.gradients[np.arange(len(rows))], g.flatten(1), atol=1e-2 * g.abs().max().item()
)
assert not float32 or difference < 0.02 * (ours - m).abs().max()
say(f"The vector moves a margin by up to {(ours - m).abs().max():.2f}. The library is within {difference:.1e} of us.")

# %% [markdown]
# Which way does this loss push $\tau$? The derivative of the cross-entropy with respect to a margin is the predicted
# probability minus the truth, so the chain rule gives
#
# $$\nabla_\tau\, \ell = \big(\mathrm{sigmoid}(m + g \cdot \tau) - z\big)\; g(x).$$
#
# A step down this gradient adds the $g(x)$ of texts from source 1 and subtracts that of texts from source 0, each in
# proportion to how wrong the model still is about it. What all texts have in common tends to cancel. What is left
# raises the margins of one source against the other, which is the dial that we wanted.
#
# ## Training on the real rows
#
# The next cell does the same on the reviews, and it is the slow one. The learner's `tangent` calls `linearise`, and
# its `linear_vector` calls `tune_vector`. Each saves its result in the cache. Nearly all of the time goes on the
# gradients.

# %%
task = phase_2_rows(run.learner, run.problem).about_source()  # training rows, with Z in the place of the label
train = run.learner.tangent(P_t, task.train.texts)
validation = run.learner.tangent(P_t, run.texts("validation"))
found = run.learner.linear_vector(P_t, task, settings.confounder)  # Phase 2

# %%
tau_c, history = found.value, found.history  # [prompt length, width]
y, z = run.column("validation", "label"), run.column("validation", "confounder")
anchored, tuned = validation.anchor_margins, validation.score(tau_c)  # m, and m + g·τ, on the validation rows
effect = tuned - anchored

# %% jupyter={"source_hidden": true}
say(
    f"Phase 2 used {len(train):,} of the training rows. Their gradients make a matrix of {len(train):,} × "
    f"{P_t.numel():,}, which takes {4 * len(train) * P_t.numel() / 1e6:.3g} MB. The confounder vector has length "
    f"{tau_c.norm():.2f}, beside {(P_t - run.start).norm():.2f} for the task vector and {P_t.norm():.2f} for Pₜ."
)
train_loss = pd.Series(history.train_loss, index=range(1, len(history.train_loss) + 1))
first_loss = log_loss(z, expit(anchored), sample_weight=run.validation_weights)
kept_loss = history.validation_loss[history.evaluated_at.index(history.best_step)]

ax = plt.subplots(figsize=(8, 3.6))[1]
ax.plot(train_loss, color=GREY, alpha=0.5, label="each training batch")
ax.plot([0, *history.evaluated_at], [first_loss, *history.validation_loss], "o-", color="C0", label="validation")
ax.plot(history.best_step, kept_loss, "o", ms=14, fillstyle="none", color="black", label="kept")
ax.axhline(np.log(2), color="black", linestyle=":", label="a coin")
ax.set(xlabel="step", ylabel="cross-entropy of Z")
ax.locator_params(axis="x", integer=True)
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
plt.show()
say(
    f"The validation loss starts at {first_loss:.3f}, {'worse' if first_loss > np.log(2) else 'better'} than a coin's "
    f"{np.log(2):.3f}, and is {kept_loss:.3f} at step {history.best_step}, which we keep."
)

# %% [markdown]
# The starting point is not neutral. At $\tau = 0$ the tangent model is the task classifier, and we are reading its
# "positive" as "source 1". With $\alpha < 1$, positives come mostly from source 0, so a good task classifier starts out
# confidently wrong about $Z$. With $\alpha > 1$ it has a head start.
#
# There are usually far more weights than rows here, so the training loss can be driven to zero by memorising, and the
# validation loss then rises. That does little harm, because we use $\tau_c$ as a direction and choose the distance
# afterwards: the final prompt is $P_t + \lambda\tau_c$, for some number $\lambda$. A longer vector needs a smaller
# $\lambda$, and a smaller $\lambda$ keeps more of the task, as chapter 06 shows. The `quick` profile runs a few epochs
# and keeps the step with the best validation loss. The `workstation` profile runs all 100 of the paper's epochs and
# keeps the last, so its *grid*, the list of $\lambda$ that it tries, is closely spaced near zero.
#
# ## What the vector does to the four cells
#
# Split the validation rows into four *cells*, by label and source. On the left are their margins at the anchor. On the
# right are their margins in the tangent model, after adding the whole of $\tau_c$. If Phase 2 has worked, the right
# panel is sorted by colour, with $Z = 1$ on top, whatever the label.

# %% jupyter={"source_hidden": true}
cells = pd.DataFrame({"label Y": y, "source Z": z, "before": anchored, "after": tuned, "effect": effect})
fig, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True)
for ax, name, title in zip(axes, ["before", "after"], ["$m$", r"$m + g \cdot \tau_c$"], strict=True):
    sns.boxplot(cells, x="label Y", y=name, hue="source Z", palette=GROUP_COLOURS, fill=False, gap=0.15, ax=ax)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(title=f"{name}: {title}", ylabel="margin on validation rows")
axes[0].get_legend().remove()
sns.move_legend(axes[1], "center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
cells.groupby(["label Y", "source Z"]).mean().astype(float).round(2)


# %% [markdown]
# Two numbers sum up such a table. The *source gap* is the mean margin of $Z = 1$ minus that of $Z = 0$, among texts
# with the same label: it is the shortcut. The *label gap* is the mean margin of $Y = 1$ minus that of $Y = 0$, among
# texts from the same source: it is the task. Holding one variable fixed while we compare the other is what keeps them
# from being confused, since in these rows each predicts the other.


# %%
def gaps(margins):
    means = np.array([[margins[(y == i) & (z == j)].mean() for j in (0, 1)] for i in (0, 1)])  # [Y, Z]
    return pd.Series({"source gap": np.diff(means, axis=1).mean(), "label gap": np.diff(means, axis=0).mean()})


before, change = gaps(anchored), gaps(effect)
source_auroc = np.mean([roc_auc_score(z[y == k], tuned[y == k]) for k in (0, 1)])

# %% jupyter={"source_hidden": true}
say(
    f"Adding the vector changes the source gap by {change['source gap']:+.2f}, from {before['source gap']:+.2f}, and "
    f"the label gap by {change['label gap']:+.2f}, from {before['label gap']:+.2f}. Among texts with the same label, "
    f"the tuned tangent model tells the sources apart with an AUROC of {source_auroc:.3f}, where guessing gives 0.5."
)

# %% [markdown]
# An ideal dial would move the source gap and leave the label gap alone. Phase 2 makes no such promise, for two reasons.
# First, it trains $m + g \cdot \tau$ to be a margin $m_Z$ for the source, so $g \cdot \tau_c$ aims at $m_Z - m$, and
# part of its job is to cancel the task. Second, its rows are confounded too. Sentiment is a clue to the source in them,
# just as the source is a clue to sentiment, so $m_Z$ can take the shortcut in reverse.
#
# We need not add the whole vector. In the tangent model, a fraction $\lambda$ of it has exactly that fraction of the
# effect:
#
# $$m^{\text{lin}}(x; P_t + \lambda\tau_c) = m + \lambda\, g \cdot \tau_c = (1 - \lambda)\, m + \lambda\, m_Z.$$
#
# Both gaps are then straight lines in $\lambda$, and we can solve for the point where the source gap is zero.

# %%
prompts = {strength: P_t + strength * tau_c for strength in sorted({0.0, *settings.lambdas})}
linear = {strength: validation.score(strength * tau_c) for strength in prompts}
for strength, margins in linear.items():
    assert np.allclose(margins, (1 - strength) * anchored + strength * tuned, atol=1e-2)
closing = -before["source gap"] / change["source gap"]

# %% jupyter={"source_hidden": true}
say(
    f"The tangent model says that the source gap closes at λ = {closing:.2f}, where the label gap would be "
    f"{before['label gap'] + closing * change['label gap']:+.2f}. That is "
    f"{'inside' if min(prompts) <= closing <= max(prompts) else 'outside'} the range of λ that this profile tries."
)

# %% [markdown]
# ## Does the real model follow?
#
# HyPA uses the tangent model only to *find* $\tau_c$. Its final prompt goes through the real network. So we score the
# validation rows with the real model at each $\lambda$, and compare each row's change of margin with the one that the
# tangent predicted. Points on the dashed diagonal are rows for which the approximation is exact.

# %%
real = {k: run.scores(prompt, "validation") for k, prompt in prompts.items()}  # cached, and used again in chapter 06
assert not float32 or np.allclose(real[0], linear[0], atol=1e-2)  # at the anchor they are the same model

# %% jupyter={"source_hidden": true}
moved = [strength for strength in prompts if strength != 0]
shown = sorted({min(moved), min(moved, key=lambda strength: (abs(strength), -strength)), max(moved)})
fig, axes = plt.subplots(1, len(shown), figsize=(9.6, 3.6), squeeze=False)
for ax, strength in zip(axes[0], shown, strict=True):
    changes = np.stack([linear[strength] - anchored, real[strength] - real[0]])  # [tangent or real, rows]
    for k, (colour, marker) in enumerate(zip(GROUP_COLOURS, "o^", strict=True)):
        ax.scatter(*changes[:, z == k], s=14, color=colour, marker=marker, alpha=0.7, linewidth=0, label=f"Z = {k}")
    ax.axline((0, 0), slope=1, color="black", linestyle="--", linewidth=1)
    limits = np.array([changes.min(), changes.max()]) + np.ptp(changes) * np.array([-0.05, 0.05])
    ax.set(title=f"λ = {strength:g}", xlabel="change, tangent model", xlim=limits, ylim=limits, aspect="equal")
    ax.locator_params(nbins=5)
axes[0, 0].set(ylabel="change, real model")
axes[0, -1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
plt.show()


# %% [markdown]
# We can measure the departure in two ways. The *error* is the root-mean-square difference between the two models'
# margins. Taylor's theorem says that it grows like $\lambda^2$ at first, while the predicted change grows like
# $\lambda$. The *share delivered* is the slope of a cloud above, fitted through 0: 1 if the real model moves as
# predicted, and 0 if its changes have nothing to do with the prediction.


# %%
def departure(strength):
    predicted, found = linear[strength] - anchored, real[strength] - real[0]
    return {
        "predicted change": np.sqrt(np.mean(predicted**2)),
        "error": np.sqrt(np.mean((found - predicted) ** 2)),
        "share delivered": found @ predicted / (predicted @ predicted) if strength else np.nan,
    }


departures = pd.DataFrame({strength: departure(strength) for strength in prompts}, dtype=float).T.rename_axis("λ")
departures.drop(0).round(3)

# %% jupyter={"source_hidden": true}
real_gaps, linear_gaps = (pd.DataFrame({k: gaps(m) for k, m in sweep.items()}).T for sweep in (real, linear))
fig, axes = plt.subplots(1, 3, figsize=(9.6, 3.2))
axes[0].plot(departures["predicted change"], "--", color="black", label="predicted change")
axes[0].plot(departures["error"], "s-", color=GREY, label="error")
axes[0].set(xlabel="λ", ylabel="root mean square (log-odds)")
for ax, name in zip(axes[1:], real_gaps, strict=True):
    ax.axhline(0, color=GREY, linewidth=1)
    ax.plot(linear_gaps[name], "--", color="black", label="tangent model")
    ax.plot(real_gaps[name], "o-", color="C0", label="real model")
    ax.set(xlabel="λ", ylabel=f"{name} (log-odds)")
for ax in axes:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), fontsize="small")
plt.show()
helpful = [strength for strength in moved if strength * closing > 0] or moved  # on the side that closes the gap
near, far = min(helpful, key=abs), max(helpful, key=abs)
fairest = real_gaps["source gap"].abs().idxmin()
say(
    f"At λ = {near:g} the real model delivers {departures.loc[near, 'share delivered']:.0%} of the predicted change, "
    f"and at λ = {far:g} it delivers {departures.loc[far, 'share delivered']:.0%}. The tangent put the end of the "
    f"source gap at λ = {closing:.2f}. On our grid, the real gap is nearest zero at λ = {fairest:g}, where it is "
    f"{real_gaps.loc[fairest, 'source gap']:+.2f}."
)

# %% [markdown]
# Wherever the blue line leaves the dashed one, the tangent's forecast cannot be taken at its word. The direction may
# still be a good one, but the right distance along it has to be measured. That is why the paper chooses $\lambda$ by
# scoring the real model. Nor is a closed gap the whole goal: a model that gave every text the same margin would close
# it too. Chapter 06 chooses $\lambda$ by how well the texts are ranked, and compares that with trusting the tangent's
# forecast.
#
# ## What we learnt
#
# - Near $P_t$, the model is its margin plus a dot product with $g(x)$. A finite difference checks $g$ without autograd.
# - $g(x)$ is taken once per row. Tuning $\tau_c$ is then a logistic regression with a fixed offset.
# - $\tau_c$ is trained to turn a task classifier into a source classifier, so it can move the label gap as well as the
#   source gap.
# - Effects scale exactly in the tangent model, and only approximately in the real one. We find the direction with the
#   first, and measure the distance with the second.
#
# ## Things to try
#
# 1. Set `alpha = 5`. Predict whether the first validation loss is above or below a coin's, and the sign of the
#    $\lambda$ that closes the source gap.
#
#    <details><summary>Answer</summary>
#
#    Positives now come mostly from source 1, so the task's margin is already a fair guess at $Z$, and the loss should
#    start below a coin's. The task prompt marks source 1 up, and so does $\tau_c$, so the gap closes at a negative
#    $\lambda$. In `results/quick`, the $\lambda$ that ranks the validation rows best at $\alpha = 5$ is negative in all
#    three seeds.
#
#    </details>
#
# 2. Train for all 100 epochs, with `overrides = {"hypa.confounder": {"epochs": 100, "patience": None, "keep_last":
#    True}}`. The stored gradients are reused. What happens to the length of $\tau_c$, and to the $\lambda$ that closes
#    the source gap?
#
#    <details><summary>Answer</summary>
#
#    With more weights than rows, the training loss can always be lowered by making $\tau$ longer, so it keeps growing.
#    Each unit of $\lambda$ then moves the source gap further, so a smaller $\lambda$ closes it. The same $\lambda$ as
#    before goes further from the anchor, where the tangent is a worse guide, so the grid has to be finer near zero.
#
#    </details>
#
# 3. Make sentiment no clue to the source: give `phase_2_rows` the argument `balanced=True`, which takes equally many
#    rows from each cell. How does the change in the label gap respond?
#
#    <details><summary>Answer</summary>
#
#    It removes the second of our two reasons, so $m_Z$ should have a label gap near zero. The first reason stays: $g
#    \cdot \tau_c$ still aims at $m_Z - m$. A vector that reached its aim would therefore change the label gap by minus
#    the task prompt's own gap, and not by zero. Chapter 08 runs this variant. Its short Phase 2 stops far from that
#    aim, and changes the label gap by −0.13, against −0.35 on the confounded rows.
#
#    </details>
#
# ## Assignment
#
# Assignment 3, `3_prompt_arithmetic`, goes with chapters 05 to 08. You write the gradient of each row, the confounder
# vector, the arithmetic and two rules for $\lambda$.
# [Teaching](../docs/teaching.md) says how to get it.
