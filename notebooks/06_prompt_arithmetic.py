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
# We first watch it work, on sentences that we built to suit it. Then we give it real reviews, and compare the two.
#
# *Covers Eq. 5 and 7, Sections 4 and 5, Figure 1, and Tables 1 and 2 of the [HyPA paper](../docs/references.md). With
# the `quick` profile it runs in about 5 minutes on one core, in less after chapters 04 and 05, and in about a
# minute once its results are cached. Terms and symbols are in the [glossary](../docs/glossary.md).*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's, or None for its default
alpha = 0.2  # the α of the training rows
seed = 0  # draws the rows and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"hypa.prompt_length": 10}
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
from itertools import permutations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from IPython.display import HTML, display
from sklearn.metrics import roc_auc_score

from unconfound.data.cells import cell_of, cell_shares
from unconfound.evaluation.selection import reweighted
from unconfound.evaluation.shift import shift_report
from unconfound.findings.gains import recorded_study
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.tangent import linearise, tune_vector
from unconfound.hypa.tokens import encode
from unconfound.hypa.tuning import start_prompt, tune_prompt
from unconfound.methods.hypa import confounder_vector, phase_2_rows
from unconfound.notebook import begin, say
from unconfound.plots.curves import plot_shift_curves
from unconfound.plots.slider import slider
from unconfound.plots.theme import GREY, METHOD_COLOURS
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_tables import main_results, other_coding_results
from unconfound.training import Schedule

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
say(
    f"Made with the **{run.profile.name}** profile: `{run.settings.model}` on `{run.settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)
if methods:
    main_results(run, methods)
    if run.settings.both_codings:
        other_coding_results(run, methods)
    sys.exit()

# %% [markdown]
# ## One line of arithmetic
#
# As before, $Y$ is the label and $Z$ is the *confounder*: a second property of a text that shows in its wording and is
# tied to the label in our sample, such as the text's source. The strength of the tie is
# $\alpha = P(Y{=}1 \mid Z{=}1) \,/\, P(Y{=}1 \mid Z{=}0)$. The classifier's score is the *margin* $m(x; P)$, its
# log-odds that text $x$ has $Y = 1$ under the prompt $P$.
#
# We hold three matrices of one shape. $P_0$ is the prompt we started from. The *task vector* $\tau_t = P_t - P_0$ is
# what tuning on $Y$ added to it. The *confounder vector* $\tau_c$ was tuned on $Z$, in the model linearised at $P_t$.
# HyPA's prompt is their sum (Eq. 7), with one free number $\lambda$:
#
# $$P(\lambda) = P_0 + \tau_t + \lambda\,\tau_c$$
#
# The result is an ordinary prompt. It goes through the ordinary, non-linear model, costs no more to use than $P_t$,
# and does not need to be told the source of a new text.
#
# The method is *hybrid* because one vector was tuned through the full model and the other through its linearisation.
# We meet the two pure forms, prompt arithmetic (PA) and linearised prompt arithmetic (LinPA), at the end of the
# chapter.
#
# ## The idea, in a world with two weights
#
# Nobody can draw thousands of dimensions, so take a classifier with two. Its margin is
# $a \times \text{content} + b \times \text{source}$. The *content* is a noisy reading of the label, normal with mean
# $\pm 1$ and variance 1. The *source* is $+1$ for $Z = 1$ and $-1$ for $Z = 0$. Bayes' rule gives the best weights:
# $a = 2$ and $b = \ln\alpha$. So leaning on the source is no accident of training. It is the right answer to the
# question we asked, and it turns wrong only when $\alpha$ changes.

# %%
a, b = np.meshgrid(np.linspace(-0.5, 5, 60), np.linspace(-1, 1, 60) * (abs(np.log(alpha)) + 3.5))
noise, mass = np.polynomial.hermite_e.hermegauss(20)  # points and weights for averaging over a normal


def toy_loss(at_alpha):
    signs = [(-1, -1), (-1, 1), (1, -1), (1, 1)]  # label and source of the four cells
    losses = [np.logaddexp(0, -y * (a[..., None] * (y + noise) + b[..., None] * z)) @ mass for y, z in signs]
    return np.tensordot(cell_shares(at_alpha), losses, 1) / mass.sum()


# %% jupyter={"source_hidden": true}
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
# ## A case built for HyPA to work
#
# HyPA is a repair, and it needs three things. The task prompt must have **learnt something of the task**, underneath
# the shortcut. The vector must **move the source without taking the task with it**. And the real model must **follow
# the vector** far enough to cancel the shortcut. We built the following case, and chose its settings on validation
# sentences, so that all three would hold. It shows the mechanism, and is no evidence about real text.
#
# Hotel guests send requests. $Y = 1$ is a request for food, and $Y = 0$ is one for the room. They come from a chat app
# ($Z = 0$) or from a form ($Z = 1$), and each has its own wording. In the training sentences, most requests for food
# come by the form. The validation and test sentences have equally many in each *cell*, that is, each combination of $Y$
# and $Z$. The three sets share their words, but no request appears twice.

# %%
WANTS = [
    ["towels", "pillows", "sheets", "blankets", "soap", "lamps", "chairs", "keys", "shampoo", "curtains"],  # Y = 0
    ["soup", "bread", "cheese", "eggs", "rice", "salad", "toast", "pasta", "fruit", "cake"],  # Y = 1
]
STYLES = ["omg need {} and {}!!", "Please send {} and {}."]  # Z = 0, Z = 1
rng = np.random.default_rng(seed)
unused = [iter(rng.permutation(list(permutations(things, 2)))) for things in WANTS]


def requests(agreeing, disagreeing):
    cells = [(y, z) for y in (0, 1) for z in (0, 1) for _ in range(agreeing if y == z else disagreeing)]
    return pd.DataFrame([(STYLES[z].format(*next(unused[y])), y, z) for y, z in cells], columns=["text", "y", "z"])


train, validation, test = requests(26, 6), requests(8, 8), requests(20, 20)
built_alpha = train["y"][train["z"] == 1].mean() / train["y"][train["z"] == 0].mean()
train.groupby(["y", "z"])["text"].agg(sentences="count", example="first").rename_axis(["label Y", "source Z"])

# %% [markdown]
# The next cells are the whole method, on the profile's real language model. `tune_prompt` is the loop that we wrote in
# chapter 04, and `linearise` and `tune_vector` are the two steps of chapter 05. They train now, with no cache.

# %%
backbone = load_backbone(run.model_path, (" no", " yes"), run.runtime)


def tokens(texts):
    return encode(backbone.tokenizer, list(texts), "{text} Answer:", max_length=64).rows


P_0 = start_prompt(backbone, length=5, instruction="A guest wants food:")
schedule = Schedule(epochs=2, batch_size=8, learning_rate=1e-2, warmup_steps=2, linear_decay=True, evaluate_every=16)
data = tokens(train["text"]), train["y"], tokens(validation["text"]), validation["y"]
P_t = tune_prompt(backbone, P_0, *data, schedule, seed).value  # Phase 1

# %% [markdown]
# Two of our choices protect the task in Phase 2. We give it equally many training sentences from each cell, so that the
# label is no clue to the source. And we have named the sources so that $\alpha > 1$: the $\lambda$ that we need is then
# negative, and the factor $1 - \lambda$ on the task's margin is above 1.

# %%
even = train.groupby(["y", "z"]).head(6)
tangent = linearise(backbone, P_t, tokens(even["text"]))
schedule = Schedule(epochs=50, batch_size=len(even), learning_rate=1e-3, evaluate_every=50)  # keeps the last step
tau_c = tune_vector(tangent, even["z"], tangent, even["z"], schedule, seed).value  # Phase 2

tau_t = P_t - P_0
candidates = {k: P_0 + tau_t + k * tau_c for k in (-3, -2, -1.5, -1, -0.5, 0, 1)}  # Eq. 7, for each λ


# %% [markdown]
# ### Choosing λ
#
# We score the validation sentences once for each $\lambda$. As in chapter 03, reweighting the four cells lets them
# stand for any $\alpha$. That gives a *shift curve*: AUPRC, the area under the precision-recall curve, against the test
# $\alpha$. We read three numbers from it: its height at the training $\alpha$ (*in-distribution*), its height at
# $1/\alpha$ (*out-of-distribution*, OOD), and its mean height (*AUSC*, the area under the shift curve).
#
# We also look at chapter 05's two gaps. The *source gap* is the mean margin of $Z = 1$ minus that of $Z = 0$, among
# texts with the same label: it is the shortcut. The *label gap* is the same between the labels, among texts from one
# source: it is the task. And the *AUROC inside a source* is the chance that a positive text outranks a negative one
# from the same source, where the shortcut is no help.


# %%
def gaps(margins, y, z):
    means = np.array([[margins[(y == i) & (z == j)].mean() for j in (0, 1)] for i in (0, 1)])  # [Y, Z]
    return {"source gap": np.diff(means, axis=1).mean(), "label gap": np.diff(means, axis=0).mean()}


def summarise(margins, y, z, at_alpha):
    report = shift_report(y, margins, z, at_alpha)
    curve = {"in-distribution": report.in_distribution, "OOD": report.ood, "AUSC": report.ausc}
    inside = np.mean([roc_auc_score(y[z == j], margins[z == j]) for j in (0, 1)])
    return curve | gaps(margins, y, z) | {"inside": inside}


def tabulate(sweep, *rows):
    return pd.DataFrame({k: summarise(margins, *rows) for k, margins in sweep.items()}).T


# %% jupyter={"source_hidden": true}
LINES = {"in-distribution": ("C3", "s--"), "OOD": ("C2", "^--"), "AUSC": ("black", "o-")}


def draw_sweep(table):
    left, right = plt.subplots(1, 2, figsize=(9.6, 3.3))[1]
    left.axhline(0, color=GREY, linewidth=1)
    left.plot(table["source gap"], "o-", color="C0", label="source gap")
    left.plot(table["label gap"], "D--", color="C4", label="label gap")
    for name, (colour, style) in LINES.items():
        right.plot(table[name], style, color=colour, label=name)
    left.set(xlabel="λ", ylabel="gap in mean margin (log-odds)", title="The shortcut and the task")
    right.set(xlabel="λ", ylabel="validation AUPRC", title="What they do to the ranking")
    left.legend(fontsize="small")
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    plt.show()
    at = table["AUSC"].idxmax()
    say(
        f"The validation AUSC is highest at **λ = {at:g}**. From the task prompt (λ = 0) to there, the source gap goes "
        f"from {table.loc[0, 'source gap']:+.2f} to {table.loc[at, 'source gap']:+.2f}, and the label gap from "
        f"{table.loc[0, 'label gap']:+.2f} to {table.loc[at, 'label gap']:+.2f}."
    )


# %%
held_out = validation["y"].to_numpy(), validation["z"].to_numpy(), built_alpha
built_sweep = {k: backbone.score(prompt, tokens(validation["text"])) for k, prompt in candidates.items()}
built_by_lambda = tabulate(built_sweep, *held_out)
built_lambda = built_by_lambda["AUSC"].idxmax()
draw_sweep(built_by_lambda)


# %% [markdown]
# ### Three controls
#
# Suppose that HyPA beats the task prompt. Is the confounder vector the reason? Any move away from $P_t$ undoes some
# tuning, and the shortcut may simply go with it. So we compare with three prompts that have no $\tau_c$ in them, and
# each answers its own question:
#
# - **task-only**, $P_t$, which is $\lambda = 0$. Did the repair help?
# - **zero-shot**, $P_0$, which never saw our confounded rows. Was tuning and repairing better than doing neither?
# - **shrunk-task**, $P_0 + \kappa\,\tau_t$, part of the way from one to the other, with $\kappa$ chosen as $\lambda$
#   was. In the sketch, it walks back along the first arrow. Did the *direction* $\tau_c$ matter?
#
# HyPA has earned its second phase only where it beats all three. To judge a lead, we ask how much it would move with
# another draw of test rows. The *bootstrap* answers that: redraw each cell with replacement, many times over, and
# recompute. Both prompts are scored on the same redrawn rows, so a row that is hard for both does not blur the lead.


# %% jupyter={"source_hidden": true}
def against_controls(margins, y, z, at_alpha):
    reports = {name: shift_report(y, m, z, at_alpha) for name, m in margins.items()}
    cells, rng = [np.flatnonzero(cell_of(y, z) == cell) for cell in range(4)], np.random.default_rng(seed)
    draws = [np.concatenate([rng.choice(rows, len(rows)) for rows in cells]) for _ in range(300)]
    ausc = {name: np.array([reweighted(y[i], m[i], z[i], at_alpha) for i in draws]) for name, m in margins.items()}
    verdicts, lines = (
        {},
        [f"On {len(y)} test rows, HyPA has an AUSC of {reports['HyPA'].ausc:.3f}. By that measure, it:\n"],
    )
    axes = plt.subplots(1, 3, figsize=(9.6, 3.8), sharey=True)[1]
    for ax, control in zip(axes, ["task-only", "zero-shot", "shrunk-task"], strict=True):
        plot_shift_curves({name: reports[name] for name in ("HyPA", control)}, ax=ax)
        ax.set(title=f"against {control}", xlabel="test α", ylabel="test AUPRC" if ax is axes[0] else "")
        ax.legend(handles=ax.lines[:2], loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2, fontsize="small")
        low, high = np.quantile(ausc["HyPA"] - ausc[control], [0.025, 0.975])
        verdicts[control] = "is ahead of" if low > 0 else "is behind" if high < 0 else "cannot be told apart from"
        lead = reports["HyPA"].ausc - reports[control].ausc
        lines.append(f"- {verdicts[control]} **{control}**: {lead:+.3f}, 95% interval {low:+.3f} to {high:+.3f}.")
    plt.show()
    say("\n".join(lines))
    return verdicts


# %% [markdown]
# We choose $\kappa$, and only then score the test sentences, which no choice has seen. A curve that is flat does not
# depend on the shortcut. The dotted line marks the training $\alpha$.

# %%
shrunk = {k: P_0 + k * tau_t for k in (0, 0.33, 0.67, 1)}
built_by_kappa = tabulate({k: backbone.score(p, tokens(validation["text"])) for k, p in shrunk.items()}, *held_out)
kappa = built_by_kappa["AUSC"].idxmax()
finalists = {"task-only": P_t, "zero-shot": P_0, "shrunk-task": shrunk[kappa], "HyPA": candidates[built_lambda]}
say(f"The validation sentences choose κ = {kappa:g}, where 0 is zero-shot and 1 is task-only.")

built_test = {name: backbone.score(prompt, tokens(test["text"])) for name, prompt in finalists.items()}
built_verdicts = against_controls(built_test, test["y"].to_numpy(), test["z"].to_numpy(), built_alpha)

# %% [markdown]
# ### From margins to predictions
#
# AUPRC judges only the order of the margins, and the arithmetic can move all of them up or down together. So a
# prediction needs a threshold that is set afresh. Half of our validation sentences ask for food, so we take their
# median margin. Here is the share of test sentences that each prompt then gets right, cell by cell.

# %%
thresholds = {"task-only": np.median(built_sweep[0]), "HyPA": np.median(built_sweep[built_lambda])}
right = pd.DataFrame({name: (built_test[name] > at) == test["y"] for name, at in thresholds.items()})
by_cell = right.groupby([test["y"], test["z"]]).mean().assign(example=test.groupby(["y", "z"])["text"].first())
display(by_cell.rename_axis(["label Y", "source Z"]).round(2))

# %% jupyter={"source_hidden": true}
rare = right[test["y"] != test["z"]].mean()
say(
    f"In the two cells that were rare in training, the task prompt gets **{rare['task-only']:.0%}** of the sentences "
    f"right, and HyPA **{rare['HyPA']:.0%}**. Over all four cells they get {right['task-only'].mean():.0%} and "
    f"{right['HyPA'].mean():.0%}."
)
backbone = None  # frees its memory: the next section loads the model again, with other label words

# %% [markdown]
# ## Real reviews
#
# Now the profile's corpus, which we did not build. In the default one, $Y = 1$ is a positive review, $Z = 0$ is IMDB
# and $Z = 1$ is Rotten Tomatoes. We follow the paper here, so Phase 2 gets the confounded rows as they come, and the
# sources keep their names. The next cell trains both phases, unless chapters 04 and 05 have left them in the cache.

# %%
P_0 = run.start
P_t = run.learner.tuned_prompt(run.problem).value  # Phase 1: tune_prompt
tau_c = confounder_vector(run.learner, run.problem).value  # Phase 2: linearise, then tune_vector

# %% [markdown]
# Our line of arithmetic must give the prompts that the library's HyPA chooses among. Then we sweep $\lambda$ on the
# validation rows, as before.

# %%
tau_t, hypa_prompts = P_t - P_0, run.hypa_prompts()  # {λ: prompt}
for strength, prompt in hypa_prompts.items():
    assert torch.allclose(prompt, P_0 + tau_t + strength * tau_c, atol=1e-5)

y, z = run.column("validation", "label"), run.column("validation", "confounder")
sweep = {k: run.scores(prompt, "validation") for k, prompt in hypa_prompts.items()}  # {λ: margins}
by_lambda = tabulate(sweep, y, z, alpha)
draw_sweep(by_lambda)

# %% [markdown]
# Each $\lambda$ has a whole shift curve behind those numbers. Drag the slider, and watch the blue curve's *tilt*,
# which is the shortcut, apart from its *height*, which is how well the text is read. It replays the scores above, so no
# model runs. In JupyterLab, run the cell or trust the notebook to see it.

# %% jupyter={"source_hidden": true}
ax, frames = plot_shift_curves({"task-only": shift_report(y, sweep[0], z, alpha)}), {}
for k, row in by_lambda.sort_index().iterrows():
    caption = f"λ = {k:g}: in-distribution {row['in-distribution']:.3f}, OOD {row['OOD']:.3f}, AUSC {row['AUSC']:.3f}."
    curve = shift_report(y, sweep[k], z, alpha).curve
    frames[caption] = ax.plot("alpha", "auprc", data=curve, color=METHOD_COLOURS["HyPA"], linewidth=3)
HTML(slider(ax.figure, "λ", frames, sorted(sweep).index(0)))

# %% [markdown]
# ### A tempting rule, and how to cheat it
#
# We are worried about the reversed shortcut, so why not take the $\lambda$ with the best OOD score? Because a model can
# earn that score without reading the text. Here is a "classifier" that looks only at the source, and bets on the one
# where positives were *rare* in training. Beside it are task prompts with more and more of that bet mixed in.

# %%
bet = (z == (1 if alpha < 1 else 0)).astype(float)
cheat = summarise(bet, y, z, alpha)
mixed = tabulate({size: sweep[0] + size * sweep[0].std() * bet for size in np.linspace(0, 6, 25)}, y, z, alpha)
assert np.isclose(cheat["OOD"], shift_report(y, 1 - bet, z, alpha).in_distribution)  # the old shortcut, mirrored

# %% jupyter={"source_hidden": true}
fig, ax = plt.subplots(figsize=(8, 4))
ax.axline((0.5, 0.5), slope=1, color=GREY, linewidth=1, label="equal in both worlds")
ax.plot("in-distribution", "OOD", "--", data=mixed, color="C4", label="task prompt + a growing bet")
ax.plot(cheat["in-distribution"], cheat["OOD"], "X", color="C4", markersize=10, label="the bet alone")
shade, reach = sns.color_palette("vlag_r", as_cmap=True), max(*map(abs, sweep), 1e-9)
for k, row in by_lambda.iterrows():
    style = {"marker": "v" if k < 0 else "^" if k else "o", "color": shade(0.5 + 0.5 * k / reach), "mec": "black"}
    ax.plot(row["in-distribution"], row["OOD"], linestyle="", markersize=8, label=f"HyPA, λ = {k:g}", **style)
ax.set(xlabel="in-distribution AUPRC (validation)", ylabel="OOD AUPRC (validation)", aspect="equal")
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
# ### Four rules for λ
#
# | rule | rows it sees | what it looks for |
# |---|---|---|
# | `worst_group`, the paper's | validation | the best AUPRC inside the source where positives were rare in training |
# | `reweighted`, ours, as used above | validation | the best AUSC, the mean of the reweighted shift curve |
# | `source_gap`, also ours | those of Phase 2 | a source gap of zero in the linearised model |
# | `oracle` (**sees the test rows**) | test | the lowest adjusted integral (Eq. 11) |
#
# The adjusted integral is the curve's mean distance from its in-distribution score, plus that score's distance from 1.
# The oracle is not a method: it picks $\lambda$ with the answers in hand. It shows how well any rule could have done on
# this grid, by that one measure. A rule that lands on the edge of the grid raises a warning.

# %%
RULES = {name: name for name in ("worst_group", "reweighted", "source_gap")} | {"oracle": "oracle (sees test rows)"}
fitted = {rule: run.fit("HyPA", rule) for rule in RULES}
choices = {rule: each.choice for rule, each in fitted.items()}
assert np.isclose(by_lambda.loc[choices["reweighted"].value, "AUSC"], by_lambda["AUSC"].max())
say("; ".join(f"`{rule}` chooses λ = {choice.value:g}" for rule, choice in choices.items()) + ".")

# %% [markdown]
# Why offer other rules? As chapter 03 showed, the paper's rule ranks texts inside one source, and so cannot see an
# offset between the sources, which is exactly what a shortcut is. It can reward only the side effect that $\lambda$ has
# on that ranking. Both it and `reweighted` need $Z$ on the validation rows, and are noisy when the cells are small.
#
# The `source_gap` rule avoids that noise, since it scores no candidate and reads no validation row. In the linearised
# model every margin is a straight line in $\lambda$, and so is the source gap $G$. Two points fix that line, and the
# rule takes the $\lambda$ at which it crosses zero, whether or not the grid has that value:
#
# $$G(\lambda) = G(0) + \lambda\,\big[G(1) - G(0)\big], \qquad \lambda^* = \frac{G(0)}{G(0) - G(1)}.$$

# %%
own = phase_2_rows(run.learner, run.problem, balanced=run.settings.confounder_mix == "balanced").train
at_0, at_1 = run.learner.linear_margins(P_t, tau_c[None], own.texts)  # m, and m + g·τ_c
G_0, G_1 = (gaps(m, own.labels, own.sources)["source gap"] for m in (at_0, at_1))
closing = np.clip(G_0 / (G_0 - G_1), min(sweep), max(sweep))  # never beyond the ends of the grid
assert np.isclose(closing, choices["source_gap"].value, atol=1e-3)
say(f"On Phase 2's rows the source gap is {G_0:+.2f} at λ = 0 and {G_1:+.2f} at λ = 1, which gives λ = {closing:.3g}.")

# %% [markdown]
# This rule has a weakness of its own. It trusts the linearised model, and the real one may keep a part of its gap at
# that $\lambda$. Nor does it ask what the step costs the task.
#
# ### The test
#
# We choose $\kappa$ for the shrunk-task control on the validation rows. Every choice is then fixed, and only the
# oracle's has seen a test row. Here is HyPA, with the `reweighted` rule, against the same three controls.

# %%
shrinking = run.candidates("shrunk-task")
shrunk = {k: shrinking.model(k).prompt for k in shrinking.grid}  # {κ: P_0 + κ τ_t}
by_kappa = tabulate({k: run.scores(prompt, "validation") for k, prompt in shrunk.items()}, y, z, alpha)
kappa, chosen = run.fit(shrinking).choice.value, choices["reweighted"].value
finalists = {"task-only": P_t, "zero-shot": P_0, "shrunk-task": shrunk[kappa], "HyPA": hypa_prompts[chosen]}
say(f"The validation rows choose κ = {kappa:g}.")

on_test = {name: run.scores(prompt, "test") for name, prompt in finalists.items()}
verdicts = against_controls(on_test, run.column("test", "label"), run.column("test", "confounder"), alpha)


# %% [markdown]
# ## What happened, and why
#
# We named three things that HyPA needs. Each can be measured on validation rows, in both of our cases.


# %%
def needs(by_lambda, by_kappa):
    before, after = by_lambda.loc[0], by_lambda.loc[by_lambda["AUSC"].idxmax()]
    return {
        "AUROC inside a source, zero-shot": by_kappa.loc[0, "inside"],
        "AUROC inside a source, task-only": before["inside"],
        "label gap, HyPA ÷ task-only": after["label gap"] / before["label gap"],
        "source gap, HyPA ÷ task-only": after["source gap"] / before["source gap"],
    }


cases = pd.DataFrame({"built case": needs(built_by_lambda, built_by_kappa), "real text": needs(by_lambda, by_kappa)})
cases.round(2)


# %% jupyter={"source_hidden": true}
def explain(case, verdicts):
    untrained, trained, task_kept, shortcut_left = cases[case]
    outcomes = [f"{verdict} {control}" for control, verdict in verdicts.items()]
    learnt = (
        "So there was new knowledge of the task for a repair to uncover."
        if trained - untrained > 0.05
        else "So tuning added little or no knowledge of the task, and a repair can uncover little more than "
        "zero-shot already knew."
    )
    state = "nearly gone" if abs(shortcut_left) < 0.2 else "smaller" if abs(shortcut_left) < 0.9 else "still there"
    say(
        f"**{case.capitalize()}: HyPA {outcomes[0]}, {outcomes[1]}, and {outcomes[2]}.**\n\n"
        f"1. Tuning took the AUROC inside a source from {untrained:.2f} to {trained:.2f}. {learnt}\n"
        f"2. HyPA's label gap is {task_kept:.0%} of the task prompt's, so the repair "
        f"{'cost part of the task' if task_kept < 0.9 else 'kept the task'}.\n"
        f"3. Its source gap is {abs(shortcut_left):.0%} of the task prompt's"
        f"{', with the opposite sign' if shortcut_left < 0 else ''}, so the shortcut is {state}."
    )


explain("built case", built_verdicts)
explain("real text", verdicts)

# %% [markdown]
# There is a reason for a repair to cost part of the task. Recall the factor $1 - \lambda$ on the task's margin. When
# $\alpha < 1$, Phase 2 has to undo the task in order to name the source, and the positive $\lambda$ that removes the
# source takes some of the label with it. When $\alpha > 1$, as in the built case, $\lambda$ is negative and that factor
# is above 1. Which source is called $Z = 1$ is arbitrary, so we are free to exchange the two names. Chapter 08 tries
# that, and `HyPAClassifier`, the estimator for your own data, always names them so that $\lambda$ should be negative.
# No renaming helps with the first of the three points: arithmetic can remove a shortcut, but it cannot add what the
# prompt never learnt.
#
# Our intervals cover the draw of test rows and nothing else. Another seed changes the training rows, both vectors and
# perhaps $\lambda$. This is also one corpus at this profile's sizes, so it neither confirms nor refutes the paper's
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
# | LinPA-plugged | as for LinPA | as for LinPA | the real model |
# | HyPA | the real model | the model linearised at $P_t$ | the real model |
#
# PA's two vectors are each good at their own job, but nothing makes their effects add up. LinPA's add up exactly. With
# the gradient $g(x)$ now taken at $P_0$,
#
# $$m(x) = m(x; P_0) + g(x) \cdot \tau_t + \lambda\; g(x) \cdot \tau_c.$$
#
# But a linear model may learn the task less well. HyPA is the bet that we can have the better half of each.
#
# The table has two lines for LinPA because the paper leaves open which model scores it. The formula above is one
# reading. In the other, *LinPA-plugged*, the same two vectors are added to the prompt, and the real model scores the
# sum, as it does for PA and HyPA:
#
# $$m(x) = m(x;\; P_0 + \tau_t + \lambda\,\tau_c).$$
#
# The two can differ a great deal, since vectors that were tuned on a tangent may be far too long for the real model to
# follow. We first ran only the linearised reading. We added the second **after seeing that it fits the paper's table
# better**, so its agreement with that table is weak evidence, and we report both.
#
# The `quick` profile leaves these out to save time. With `overrides = {"hypa.methods": ["PA", "LinPA", "LinPA-plugged",
# "HyPA"]}`, the next cell trains them too.
#
# Here is every method of this run, under each rule. The `worst_group` rows choose $\lambda$ as the paper's Table 1
# does, and the oracle's as its Table 2 does. Higher is better, except for the curve's `slope` and the
# `adjusted_integral`. These are the rows that `make reproduce` collects; when you step through the chapter by hand,
# nothing is saved. A profile with `hypa.both_codings` adds a second table, in which the two sources have exchanged
# names.

# %%
tables = [main_results(run), *([other_coding_results(run)] if run.settings.both_codings else [])]
columns = ["in_distribution", "ood", "slope", "ausc", "adjusted_integral", "lambda"]
for results in tables:
    table = results.replace({"selection": RULES}).pivot_table("value", ["method", "selection"], "metric", sort=False)
    display(table[columns].round(3))

# %% [markdown]
# ### More corpora and more seeds
#
# The larger `laptop` profile runs PA, LinPA and HyPA, on four corpora. We read its results from `results/`, and run
# nothing. Each mark is one seed's AUSC for HyPA, minus that of another method on the same test rows. Every strength was
# chosen by the `reweighted` rule. To the right of zero, HyPA is ahead. LinPA is scored here by the linearised model;
# the `workstation` profile runs both readings, at the paper's data size.

# %% jupyter={"source_hidden": true}
if len(rows := recorded_study("laptop", "hypa")):
    rows = rows[(rows["metric"] == "ausc") & rows["selection"].isin(["none", "reweighted"])]
    rows = rows[(rows["method"] != "LinPA") | (rows["selection"] != "none")]  # that is linear tuning with no repair
    corpus = rows["benchmark"].str.replace("_", " ") + rows["setting"].str.replace("alpha=", ", α = ")
    ausc = rows.assign(corpus=corpus).pivot_table("value", ["corpus", "seed"], "method")
    leads = ausc.rsub(ausc["HyPA"], axis=0)[["task-only", "zero-shot", "shrunk-task", "PA", "LinPA"]]
    fig, axes = plt.subplots(1, leads.shape[1], figsize=(9.6, 3.4), sharex=True, sharey=True)
    for ax, other in zip(axes, leads, strict=True):
        ax.axvline(0, color="black", linewidth=1)
        sns.stripplot(leads.reset_index(), x=other, y="corpus", color=METHOD_COLOURS[other], jitter=False, ax=ax)
        ax.set(title=f"over\n{other}", xlabel="", ylabel="")
    fig.supxlabel("HyPA's lead in test AUSC, recorded with the laptop profile", size="medium")
    plt.show()
    steady = (leads > 0).groupby("corpus").all().sum()
    say(
        f"There are {corpus.nunique()} lines. HyPA is ahead in every seed on "
        f"{', '.join(f'{count} of them against {other}' for other, count in steady.items())}."
    )
else:
    say("This copy has no recorded results of the `laptop` profile, so the figure is left out.")

# %% [markdown]
# ## What we learnt

# %% jupyter={"source_hidden": true}
wins = [sum(verdict == "is ahead of" for verdict in each.values()) for each in (built_verdicts, verdicts)]
say(
    f"In this run HyPA was clearly ahead of {wins[0]} of the 3 controls on the sentences that we built for it, "
    f"and of {wins[1]} on real text."
)

# %% [markdown]
# - HyPA's prompt is $P_t + \lambda\,\tau_c$. Trying a $\lambda$ costs one scoring pass and no training.
# - It can uncover what tuning learnt underneath a shortcut. If tuning learnt only the shortcut, there is little to gain
#   over zero-shot.
# - The sign that should cancel the shortcut depends on $\alpha$, and overshooting can build the opposite shortcut.
# - OOD alone rewards that overshoot. Read it with the in-distribution score, AUSC and the curve's minimum.
# - A rule that ranks inside one source is blind to an offset between sources. Reweighted validation rows can see it.
#   So can the source gap, which needs no validation rows at all.
# - The oracle is a bound, not a result. A repair counts when it beats zero-shot, task-only and shrunk-task.
#
# ## Things to try
#
# 1. Set `alpha = 5`. Predict the sign of $\lambda$ on the real reviews first. Why need its size not be the same?
#
#    <details><summary>Answer</summary>
#
#    It is negative, because the task prompt now marks $Z = 1$ up. The factor $1 - \lambda$ then enlarges the task's
#    margin, its shortcut included, where a positive $\lambda$ shrank it, so the two cases are not mirror images. In
#    `results/quick` the `reweighted` rule chooses a negative $\lambda$ at $\alpha = 5$ in all three seeds, and HyPA is
#    ahead of task-only and of zero-shot in each.
#
#    </details>
#
# 2. In the built case, give Phase 2 the confounded sentences, with `even = train`. What should happen to the label gap
#    as $\lambda$ goes below zero?
#
#    <details><summary>Answer</summary>
#
#    Asking for food is now a clue to the source, so $m_Z$ can have a label gap of its own. A negative $\lambda$
#    subtracts $m_Z$, and that gap with it. Expect less of the label gap to survive than with equal cells, and so a
#    smaller gain for the same cut in the source gap.
#
#    </details>
#
# 3. Run seeds 1 and 2. Compare the spread of HyPA's lead over task-only on the real reviews with the interval above.
#
#    <details><summary>Answer</summary>
#
#    The seeds differ by more than one interval suggests, because each also draws other training rows and may choose
#    another $\lambda$. In `results/quick`, at $\alpha = 0.2$, the lead is +0.069, -0.027 and +0.004 for seeds 0, 1 and
#    2. In seed 1 the rule chose a $\lambda$ of the wrong sign.
#
#    </details>
#
# ## Assignment
#
# Assignment 3, `3_prompt_arithmetic`, goes with chapters 05 to 08. You write the gradient of each row, the confounder
# vector, the arithmetic and two rules for $\lambda$.
# [Teaching](../docs/teaching.md) says how to get it.
