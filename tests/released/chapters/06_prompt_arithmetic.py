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
# # 06 · Can we subtract a shortcut?
#
# Chapter 04 tuned a prompt to tell good reviews from bad ones, on rows where the *source* of a review gave its label
# away. Chapter 05 found a direction in which the same prompt can be moved to make the model answer "which source?"
# instead. Hybrid Prompt Arithmetic (HyPA) adds a multiple of that direction to the prompt, and trains nothing more.
# **Does that cancel the shortcut, how much should we add, and would something simpler have done as well?**
#
# *Covers Eq. 5 and 7, Sections 4 and 5, Figure 1, and Tables 1 and 2 of the HyPA paper. On two cores with an empty
# cache it runs in about 6 minutes with the `quick` profile, and 12 with `laptop`, which adds PA and LinPA. Once its
# stages are cached it takes seconds.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's, or None for its default
alpha = 0.2  # the α of the training rows
seed = 0  # draws the rows and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"hypa.prompt_length": 10}

# %% tags=["setup"]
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
from IPython.display import HTML

from unconfound.data.cells import cell_of, cell_shares
from unconfound.evaluation.selection import reweighted, worst_group
from unconfound.evaluation.shift import shift_report
from unconfound.experiments.hypa_methods import candidates, linpa_vectors, main_results, pa_vector
from unconfound.experiments.hypa_run import HypaRun
from unconfound.notebook import begin, say
from unconfound.plots.curves import plot_shift_curves
from unconfound.plots.slider import lambda_slider
from unconfound.plots.theme import GREEN, GREY, INDIGO, METHOD_COLOURS, PURPLE, WINE

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
say(
    f"Made with the **{run.profile.name}** profile: `{run.settings.model}` on `{run.settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## One line of arithmetic
#
# As before, $Y$ is the label and $Z$ is the *confounder*: a second property of a text that shows in its wording and is
# tied to the label in our sample. In the default corpus $Y = 1$ is a positive review, $Z = 0$ is IMDB and $Z = 1$ is
# Rotten Tomatoes. The strength of the tie is $\alpha = P(Y{=}1 \mid Z{=}1) \,/\, P(Y{=}1 \mid Z{=}0)$. The classifier's
# score is the *margin* $m(x; P)$, its log-odds that text $x$ is positive under the prompt $P$.
#
# We hold three matrices of one shape. $P_0$ is the prompt we started from. The *task vector* $\tau_t = P_t - P_0$ is
# what tuning on $Y$ added to it. The *confounder vector* $\tau_c$ was tuned on $Z$, in the model linearised at $P_t$.
# HyPA's prompt is their sum (Eq. 7), with one free number $\lambda$:
#
# $$P(\lambda) = P_0 + \tau_t + \lambda\,\tau_c$$

# %%
P_0, P_t, tau_c = run.start, run.task.value, run.confounder.value  # each [prompt length, width]
tau_t = P_t - P_0
hypa_prompts = run.hypa_prompts()  # {λ: prompt}
for strength, prompt in hypa_prompts.items():
    assert torch.allclose(prompt, P_0 + tau_t + strength * tau_c, atol=1e-5)
say(
    f"Each matrix is {P_0.shape[0]} × {P_0.shape[1]}. Their lengths are ‖P₀‖ = {P_0.norm():.2f}, ‖τₜ‖ = "
    f"{tau_t.norm():.2f} and, for the confounder vector, {tau_c.norm():.2f}. "
    f"We shall try λ = {', '.join(f'{strength:g}' for strength in hypa_prompts)}."
)

# %% [markdown]
# The result is an ordinary prompt. It goes through the ordinary, non-linear model, costs no more to use than $P_t$,
# and does not need to be told the source of a new text.
#
# The method is *hybrid* because one vector was tuned through the full model and the other through its linearisation.
# We meet the two pure forms, PA and LinPA, at the end of the chapter.
#
# ## The idea, in a world with two weights
#
# Nobody can draw thousands of dimensions, so take a classifier with two. Its margin is $a\,c + b\,s$. The *content* $c$
# is a noisy reading of the label, normal with mean $\pm 1$ and variance 1. The *source* $s$ is $+1$ for $Z = 1$ and
# $-1$ for $Z = 0$. Bayes' rule gives the best weights: $a = 2$ and $b = \ln\alpha$. So leaning on the source is no
# accident of training. It is the right answer to the question we asked, and it turns wrong only when $\alpha$ changes.

# %%
a, b = np.meshgrid(np.linspace(-0.5, 5, 60), np.linspace(-1, 1, 60) * (abs(np.log(alpha)) + 3.5))
noise, mass = np.polynomial.hermite_e.hermegauss(20)  # points and weights for averaging over a normal


def toy_loss(at_alpha):
    signs = [(-1, -1), (-1, 1), (1, -1), (1, 1)]  # label and source of the four cells
    losses = [np.logaddexp(0, -y * (a[..., None] * (y + noise) + b[..., None] * s)) @ mass for y, s in signs]
    return np.tensordot(cell_shares(at_alpha), losses, 1) / mass.sum()


# %%
toy_start, toy_task = np.array([0.4, 0]), np.array([2, np.log(alpha)])
toy_vector = np.array([0, abs(np.log(alpha)) + 2.5]) - toy_task  # towards a model that reads only the source
toy_hypa = toy_task - toy_task[1] / toy_vector[1] * toy_vector  # where the weight on the source is 0
levels = np.geomspace(0.99 * toy_loss(alpha).min(), 2, 14)
moves = [(toy_start, toy_task, "task-only"), (toy_task, toy_hypa, "HyPA")]
points = [(toy_start, "zero-shot", "$P_0$"), (toy_task, "task-only", "$P_t$"), (toy_hypa, "HyPA", r"$P(\lambda)$")]

fig, axes = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
for ax, at_alpha, title in zip(axes, [alpha, 1 / alpha], ["Training", "Shortcut reversed"], strict=True):
    shades = ax.contourf(a, b, toy_loss(at_alpha), levels, cmap="Greys", norm="log", alpha=0.5, extend="max")
    ax.axhline(0, color=GREY, linewidth=1)
    ax.axline(toy_task, toy_task + toy_vector, color=METHOD_COLOURS["HyPA"], linestyle=":", label=r"every $\lambda$")
    for tail, tip, method in moves:
        ax.annotate("", tip, tail, arrowprops={"arrowstyle": "-|>", "color": METHOD_COLOURS[method], "linewidth": 2})
    for point, method, name in points:
        ax.plot(*point, "o", color=METHOD_COLOURS[method])
        ax.annotate(name, point, xytext=(4, 7), textcoords="offset points")
    ax.set(xlabel="a: weight on the content", title=f"{title} (α = {at_alpha:.3g})", xlim=(a.min(), a.max()))
    ax.grid(False)
axes[0].set(ylabel="b: weight on the source", ylim=(b.min(), b.max()))
axes[0].legend(loc="upper right", frameon=True)
fig.colorbar(shades, ax=axes, label="loss in the toy world", format="%.2f", ticks=levels[::3])
plt.show()

# %% [markdown]
# This is a sketch, not a measurement of the language model. Tuning carries $P_0$ to the bottom of the training valley
# (left). When the shortcut reverses, the valley moves to the other side of the line $b = 0$ and leaves $P_t$ on a slope
# (right). HyPA slides along the dotted line until the source has no weight. It gives up a little on the left to gain
# on the right, and $P(\lambda)$ has the same loss in both worlds.
#
# The dotted line is not vertical. Phase 2 started from the task's margin and was asked to turn it into a margin $m_Z$
# for the source, so it learnt to remove the first as well as to add the second. As far as it succeeded, and as far as
# the model is linear,
#
# $$m(x; P(\lambda)) \approx (1 - \lambda)\, m(x; P_t) + \lambda\, m_Z(x).$$
#
# $m_Z$ is high for $Z = 1$. When $\alpha < 1$ the shortcut marks $Z = 1$ *down*, so we expect a positive $\lambda$ to
# cancel it. When $\alpha > 1$ we expect a negative one. We search both signs and let the data speak.
#
# ## Sweeping λ on validation rows
#
# We score the validation rows once for each $\lambda$. They were drawn at the training $\alpha$, but they hold all four
# *cells* (the combinations of $Y$ and $Z$), and we know each row's cell. As in chapter 03, reweighting the cells lets
# them stand for any other $\alpha$. That gives a *shift curve*: AUPRC, the area under the precision-recall curve,
# against the test $\alpha$. We read three numbers from it: its height at the training $\alpha$ (*in-distribution*), its
# height at $1/\alpha$ (*out-of-distribution*, OOD), and its mean height (*AUSC*, the area under the shift curve).
#
# We also measure the shortcut directly. The *source gap* is the mean margin of $Z = 1$ minus that of $Z = 0$, among
# texts **with the same label**. It is zero for a classifier that treats the two sources alike.

# %%
y, z = run.column("validation", "label"), run.column("validation", "confounder")
sweep = run.sweep(hypa_prompts, "validation")  # {λ: margins}


def summarise(margins):
    report = shift_report(y, margins, z, alpha)
    gap = np.mean([margins[(y == k) & (z == 1)].mean() - margins[(y == k) & (z == 0)].mean() for k in (0, 1)])
    return {"in-distribution": report.in_distribution, "OOD": report.ood, "AUSC": report.ausc, "source gap": gap}


by_lambda = pd.DataFrame({strength: summarise(margins) for strength, margins in sweep.items()}).T.rename_axis("λ")
by_lambda.round(3)

# %%
LINES = {"in-distribution": (WINE, "s--"), "OOD": (GREEN, "^--"), "AUSC": ("black", "o-")}


def draw_sweep(table):
    left, right = plt.subplots(1, 2, figsize=(9.6, 3.3))[1]
    left.axhline(0, color=GREY, linewidth=1)
    left.plot(table["source gap"], "o-", color=INDIGO)
    for name, (colour, style) in LINES.items():
        right.plot(table[name], style, color=colour, label=name)
    left.set(xlabel=table.index.name, ylabel="source gap (log-odds)", title="The shortcut")
    right.set(xlabel=table.index.name, ylabel="validation AUPRC", title="What it does to the ranking")
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    plt.show()


draw_sweep(by_lambda)
fairest = by_lambda["source gap"].abs().idxmin()
say(
    f"The task prompt (λ = 0) has a source gap of {by_lambda.loc[0, 'source gap']:+.2f}. On this grid the gap is "
    f"nearest zero at λ = {fairest:g} ({by_lambda.loc[fairest, 'source gap']:+.2f}). The in-distribution score peaks "
    f"at λ = {by_lambda['in-distribution'].idxmax():g}, OOD at λ = {by_lambda['OOD'].idxmax():g}, and AUSC at "
    f"λ = {by_lambda['AUSC'].idxmax():g}."
)

# %% [markdown]
# Each $\lambda$ has a whole curve behind those three numbers. Look at the *tilt* of each curve, which is the shortcut,
# apart from its *height*, which is how well the text itself is read.

# %%
ax = plot_shift_curves({f"λ = {k:g}": shift_report(y, margins, z, alpha) for k, margins in sweep.items()})
shade, reach = sns.color_palette("vlag_r", as_cmap=True), max(*map(abs, sweep), 1e-9)
for line, k in zip(ax.lines, sweep, strict=False):  # the last line marks the training α
    line.set(color=shade(0.5 + np.sign(k) * (0.15 + 0.35 * abs(k) / reach)) if k else METHOD_COLOURS["task-only"])
    line.set(linestyle="--" if k < 0 else "-", linewidth=1.8 if k else 3)
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
ax.set(ylabel="validation AUPRC")
plt.show()

# %% [markdown]
# Now one curve at a time. Drag the slider and watch the curve tilt. It replays the scores above, so no model runs. If
# you see no slider, as on a page that strips scripts, the figure above holds the same curves.

# %%
HTML(lambda_slider({k: shift_report(y, margins, z, alpha) for k, margins in sweep.items()}))

# %% [markdown]
# ## A tempting rule, and how to cheat it
#
# We are worried about the reversed shortcut, so why not take the $\lambda$ with the best OOD score? Because a model can
# earn that score without reading the text. Here is a "classifier" that looks only at the source, and bets on the one
# where positives were *rare* in training. Beside it are task prompts with more and more of that bet mixed in.

# %%
bet = (z == (1 if alpha < 1 else 0)).astype(float)
cheat = summarise(bet)
mixed = pd.DataFrame([summarise(sweep[0] + size * sweep[0].std() * bet) for size in np.linspace(0, 6, 25)])
assert np.isclose(cheat["OOD"], shift_report(y, 1 - bet, z, alpha).in_distribution)  # the old shortcut, mirrored

fig, ax = plt.subplots(figsize=(8, 4))
ax.axline((0.5, 0.5), slope=1, color=GREY, linewidth=1, label="equal in both worlds")
ax.plot("in-distribution", "OOD", "--", data=mixed, color=PURPLE, label="task prompt + a growing bet")
ax.plot(cheat["in-distribution"], cheat["OOD"], "X", color=PURPLE, markersize=10, label="the bet alone")
ax.plot("in-distribution", "OOD", "o-", data=by_lambda, color=METHOD_COLOURS["HyPA"], label="HyPA, marked with λ")
for k, row in by_lambda.iterrows():
    ax.annotate(f"{k:g}", (row["in-distribution"], row["OOD"]), xytext=(5, 4), textcoords="offset points", size=9)
ax.set(xlabel="in-distribution AUPRC (validation)", ylabel="OOD AUPRC (validation)")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
plt.show()
say(
    f"The bet alone reads no text and scores **{cheat['OOD']:.3f}** OOD, where guessing scores 0.5 and the task prompt "
    f"{by_lambda.loc[0, 'OOD']:.3f}. Its in-distribution score of {cheat['in-distribution']:.3f} and its AUSC of "
    f"{cheat['AUSC']:.3f} give it away."
)

# %% [markdown]
# Above the diagonal, a model does better in the reversed world than in the one it was trained in. Far above it, the
# shortcut has not been removed but turned round, and too large a $\lambda$ can do just that. We do not know which way
# the world will shift, so we never show OOD without the in-distribution score, and we rank methods by AUSC and by the
# lowest point of the curve.
#
# ## Three rules for λ
#
# | rule | rows it sees | what it maximises |
# |---|---|---|
# | `worst_group`, the paper's | validation | AUPRC inside the source where positives were rare in training |
# | `reweighted`, ours | validation | AUSC, the mean of the reweighted shift curve |
# | `oracle` (**sees the test rows**) | test | minus the adjusted integral (Eq. 11) |
#
# The adjusted integral is the curve's mean distance from its in-distribution score, plus that score's distance from 1.
# The oracle is not a method: it picks $\lambda$ with the answers in hand. It shows how well any rule could have done on
# this grid, by that one measure. A rule that lands on the edge of the grid raises a warning.

# %%
RULES = {"worst_group": "worst_group", "reweighted": "reweighted", "oracle": "oracle (sees test rows)"}
choices = {rule: run.choose_lambda(rule) for rule in RULES}
assert np.isclose(by_lambda.loc[choices["reweighted"].value, "AUSC"], by_lambda["AUSC"].max())

fig, axes = plt.subplots(1, 3, figsize=(9.6, 3))
measures = ["validation AUPRC, one source", "validation AUSC", "− adjusted integral, test"]
for ax, (rule, choice), measure in zip(axes, choices.items(), measures, strict=True):
    ax.plot(pd.Series(choice.criteria), "o-", color=METHOD_COLOURS["HyPA"])
    ax.plot(choice.value, choice.criteria[choice.value], "o", markersize=14, fillstyle="none", color="black")
    ax.set(xlabel="λ", ylabel=measure, title=f"{RULES[rule]}\nchooses λ = {choice.value:g}")
    ax.margins(0.1)
plt.show()

# %% [markdown]
# Why offer a second rule? The paper's rule ranks texts inside one source. Add the same amount to every margin of that
# source, and its ranking does not move. Yet such an offset is exactly what a shortcut is. We can plant one and see
# which rule notices.

# %%
planted = {offset: sweep[0].astype(float) + offset * z for offset in (-4, -2, 0, 2, 4)}
noticed = pd.DataFrame(
    {rule.__name__: {k: rule(y, m, z, alpha) for k, m in planted.items()} for rule in (worst_group, reweighted)}
)
assert np.ptp(noticed["worst_group"]) < 1e-9
noticed.rename_axis("added to the margins of Z = 1").round(3)

# %% [markdown]
# The first column is constant. That does not make the paper's rule useless, because $\lambda$ also changes the ranking
# inside a source. But the rule cannot see the offset itself, so it can reward only that side effect. Both rules need
# $Z$ on the validation rows, and both are noisy when the cells are small.
#
# ## Three controls
#
# Suppose that HyPA beats the task prompt. Is the confounder vector the reason? Any move away from $P_t$ undoes some
# tuning, and the shortcut may simply go with it. So we compare with three prompts that have no $\tau_c$ in them:
#
# - **zero-shot**, $P_0$: no tuning at all. It never saw our confounded rows.
# - **task-only**, $P_t$: no repair at all, which is $\lambda = 0$.
# - **shrunk-task**, $P_0 + \kappa\,\tau_t$: part of the way from one to the other. We choose $\kappa$ by the
#   `reweighted` rule, on the same validation rows as $\lambda$.
#
# In the sketch, shrinking means walking back along the first arrow. That loses weight on the content along with weight
# on the source, which is cheap if $P_0$ already does the task well, and dear if it does not.

# %%
shrunk_prompts = run.shrunk_prompts()  # {κ: prompt}
for strength, prompt in shrunk_prompts.items():
    assert torch.allclose(prompt, P_0 + strength * tau_t, atol=1e-5)
by_kappa = pd.DataFrame({k: summarise(m) for k, m in run.sweep(shrunk_prompts, "validation").items()}).T
kappa = run.choose_kappa("reweighted").value
draw_sweep(by_kappa.rename_axis("κ  (0 is zero-shot, 1 is task-only)"))
say(
    f"The source gap is {by_kappa.loc[0, 'source gap']:+.2f} before tuning and {by_kappa.loc[1, 'source gap']:+.2f} "
    f"after it. The rule chooses κ = {kappa:g}, with a validation AUSC of {by_kappa.loc[kappa, 'AUSC']:.3f}. "
    f"HyPA's best is {by_lambda['AUSC'].max():.3f}. Both are the best of several tries, so both are optimistic."
)

# %% [markdown]
# ## The test
#
# Every choice is now fixed, and only the oracle's has seen a test row. We can score the six prompts on the test rows
# and draw their curves. Where two choices give the same prompt, their curves lie on top of each other.

# %%
prompts = {
    ("zero-shot", "none"): P_0,
    ("task-only", "none"): P_t,
    ("shrunk-task", "reweighted"): shrunk_prompts[kappa],
    **{("HyPA", rule): hypa_prompts[choice.value] for rule, choice in choices.items()},
}
reports = {key: run.report(prompt, "test") for key, prompt in prompts.items()}
bound = reports["HyPA", "oracle"].adjusted_integral
assert all(bound <= reports["HyPA", rule].adjusted_integral + 1e-9 for rule in RULES)

# %%
contest = [key for key in prompts if key[1] in ("none", "reweighted")]
fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 4.6), sharey=True)
plot_shift_curves({method: reports[method, rule] for method, rule in contest}, ax=left)
plot_shift_curves({f"{RULES[r]}, λ = {choices[r].value:g}": reports["HyPA", r] for r in RULES}, ax=right)
for line, style in zip(right.lines, ["--", "-", ":"], strict=False):
    line.set(color=METHOD_COLOURS["HyPA"], linestyle=style)
left.set(title="HyPA (reweighted) and the controls", ylabel="test AUPRC")
right.set(title="HyPA under each rule", ylabel="")
for ax in (left, right):
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small")
plt.show()

# %%
table = pd.DataFrame({key: {**report.metrics(), "minimum": report.minimum} for key, report in reports.items()}).T
table.rename(index=RULES, level=1).rename_axis(["method", "selection"]).round(3)

# %% [markdown]
# Higher is better, except for `slope` and `adjusted_integral`. Before reading anything into the third decimal, we
# should ask how much these numbers would move with another draw of test rows. The *bootstrap* answers that: redraw each
# cell with replacement, many times over, and recompute. Both prompts are scored on the same redrawn rows, so a row
# that is hard for both does not blur their difference.

# %%
test_y, test_z = run.column("test", "label"), run.column("test", "confounder")
cells, rng = [np.flatnonzero(cell_of(test_y, test_z) == cell) for cell in range(4)], np.random.default_rng(seed)
draws = [np.concatenate([rng.choice(rows, len(rows)) for rows in cells]) for _ in range(300)]
margins = {method: run.scores(prompts[method, rule], "test") for method, rule in contest}
ausc = {name: np.array([reweighted(test_y[i], m[i], test_z[i], alpha) for i in draws]) for name, m in margins.items()}

lines = [f"On {len(test_y)} test rows, HyPA with the `reweighted` rule (λ = {choices['reweighted'].value:g}):\n"]
for method, rule in contest[:-1]:
    lead = reports["HyPA", "reweighted"].ausc - reports[method, rule].ausc
    low, high = np.quantile(ausc["HyPA"] - ausc[method], [0.025, 0.975])
    verdict = "is ahead of" if low > 0 else "is behind" if high < 0 else "cannot be told apart from"
    lines.append(f"- {verdict} **{method}**: AUSC {lead:+.3f}, 95% interval {low:+.3f} to {high:+.3f}.")
say("\n".join(lines))

# %% [markdown]
# Each comparison answers its own question. Against task-only: did the repair help? Against zero-shot: was tuning and
# repairing better than doing neither? Against shrunk-task: did the *direction* $\tau_c$ matter? HyPA has earned its
# second phase only where it wins all three. A tie with shrunk-task would not show that the arithmetic failed, only
# that this corpus cannot tell the two repairs apart.
#
# These intervals cover the draw of test rows and nothing else. Another seed changes the training rows, both vectors
# and perhaps $\lambda$. This is also one corpus at this profile's sizes, so it neither confirms nor refutes the paper's
# Table 1.
#
# ## The two pure forms: PA and LinPA
#
# The paper's own baselines do the same sum with other vectors. Both start everything from $P_0$.
#
# | | $\tau_t$ is tuned in | $\tau_c$ is tuned in | the sum is scored by |
# |---|---|---|---|
# | PA | the real model | the real model, from $P_0$ | the real model |
# | LinPA | the model linearised at $P_0$ | the same | the linearised model |
# | HyPA | the real model | the model linearised at $P_t$ | the real model |
#
# PA's two vectors are each good at their own job, but nothing makes their effects add up. LinPA's add up exactly,
#
# $$m(x) = m(x; P_0) + g(x) \cdot \tau_t + \lambda\; g(x) \cdot \tau_c,$$
#
# but a linear model may learn the task less well. HyPA is the bet that we can have the better half of each. The
# `quick` profile leaves both out to save time; `overrides = {"hypa.methods": ["PA", "LinPA", "HyPA"]}` brings them in.

# %%
methods, far = run.settings.methods, max(hypa_prompts)
if "PA" in methods:
    by_hand = run.scores(P_t + far * pa_vector(run), "validation")
    assert np.allclose(by_hand, candidates(run, "PA").score(far, "validation"))
if "LinPA" in methods:
    tangent, (linear_t, linear_c) = run.tangent(P_0, "validation"), linpa_vectors(run)
    by_hand = tangent.score(linear_t) + far * (tangent.score(linear_c) - tangent.anchor_margins)
    assert np.allclose(by_hand, candidates(run, "LinPA").score(far, "validation"), atol=1e-2, rtol=1e-3)

# %%
fig, axes = plt.subplots(1, 3, figsize=(9.6, 3.2), sharey=True)
for method in methods:
    found = candidates(run, method)
    swept = pd.DataFrame({k: summarise(found.score(k, "validation")) for k in found.grid}).T
    for ax, name in zip(axes, LINES, strict=True):
        ax.plot(swept[name], "-" if method == "LinPA" else "o-", color=METHOD_COLOURS[method], label=method)
        ax.set(xlabel="λ", title=name)
axes[0].set(ylabel="validation AUPRC")
axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# At $\lambda = 0$, PA and HyPA are the same task prompt, so their lines cross there. LinPA's sweep costs nothing, so
# it gets a finer grid; a coarse one can step right over a method's best value. Each method gets its own
# $\lambda$ from each rule. The `worst_group` rows below are this run's cells of the paper's Table 1, and the oracle's
# are its Table 2. LinPA with the selection `none` is linear tuning alone. These are the rows that `make reproduce`
# collects; when you step through the chapter by hand, nothing is saved.

# %%
results = main_results(run).replace({"selection": RULES})
columns = ["in_distribution", "ood", "slope", "ausc", "adjusted_integral", "lambda"]
results.pivot_table("value", ["method", "selection"], "metric", sort=False)[columns].round(3)

# %% [markdown]
# ## What we learnt
#
# - HyPA's prompt is $P_t + \lambda\,\tau_c$. Trying a $\lambda$ costs one scoring pass and no training.
# - The sign that should cancel the shortcut depends on $\alpha$, and overshooting builds the opposite shortcut.
# - OOD alone rewards that overshoot. Read it with the in-distribution score, AUSC and the curve's minimum.
# - A rule that ranks inside one source is blind to an offset between sources. Reweighted validation rows can see it.
# - The oracle is a bound, not a result. A repair counts when it beats zero-shot, task-only and shrunk-task.
#
# ## Things to try
#
# 1. Set `alpha = 5`. Predict the sign of $\lambda$ first. Why need its size not be the same? Look at the factor
#    $1 - \lambda$ on the task's margin.
# 2. Pass a finer grid, such as `overrides = {"hypa.lambdas": [0, 0.25, 0.5, 0.75]}`. Only the new prompts are
#    scored. Does the validation AUSC gain more than the test AUSC does? (If you mean to keep what you find, add
#    `"test_rows": "development"`, so that the final test rows have no say in it.)
# 3. Run seeds 1 and 2. Compare the spread of HyPA's lead over shrunk-task with the interval above.
