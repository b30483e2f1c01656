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
# # 08 · Which of HyPA's choices matter?
#
# HyPA is a stack of decisions. It linearises at the task prompt and not at the start. It uses a prompt of a certain
# length, in a certain model. It tunes the task through the real network and the confounder through a linear one. It
# tunes a prompt and leaves the weights alone. Any of these might be the reason that it works, or might make no
# difference. **If we change one at a time, which changes show in the result?**
#
# An experiment of this kind is an *ablation*. We go through the paper's, add two of our own, and finish with four
# methods that tune every weight of the model. The `quick` profile runs our two, which repeat only Phase 2.
# The others take longer, so their figures are drawn from the recorded results of `laptop`, and say so.
#
# *Covers Section 7, Appendices B.3, B.4 and E, and Figures 4, 5, 7, 8 and 11 of the
# [HyPA paper](../docs/references.md). With the `quick` profile it runs in about 4 minutes on one core after chapter 06,
# and in half a minute once its results are cached. With `laptop` it trains everything, in about 40 minutes on two
# cores. Terms and symbols are in the [glossary](../docs/glossary.md).*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's, or None for its default
alpha = 0.2  # the α of the training rows
seed = 0  # draws the rows and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"ablations.baselines": ["IRM-prompt"]}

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
import torch
import torch.nn.functional as F
from IPython.display import display

from unconfound.data.cells import cell_of
from unconfound.evaluation.selection import reweighted
from unconfound.findings.gains import recorded_study
from unconfound.methods.hypa import confounder_vector
from unconfound.notebook import begin, say
from unconfound.objectives import GroupDro, Irm
from unconfound.plots.names import backbone_name
from unconfound.plots.variants import plot_panels, plot_parameters, variation_of
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_studies import ablation_results, baseline_results, linear_results

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
say(
    f"Made with the **{run.profile.name}** profile: `{run.settings.model}` on `{run.settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## First, a ruler
#
# The naive way to read an ablation is to run it, see a number change, and tell a story about the change. But every
# number changes when anything does. So before we vary a setting, let us ask how large a difference the test rows can
# produce by luck. We take two prompts from chapter 06, redraw the test rows many times, and watch the difference
# between their AUSC (the mean height of the shift curve).

# %%
P_t = run.learner.tuned_prompt(run.problem).value  # Phase 1: trains, unless chapter 04 left it in the cache

# %%
y, z = run.column("test", "label"), run.column("test", "confounder")
first, second = run.scores(P_t, "test"), run.scores(run.start, "test")
cells, rng = [np.flatnonzero(cell_of(y, z) == cell) for cell in range(4)], np.random.default_rng(seed)
draws = [np.concatenate([rng.choice(rows, len(rows)) for rows in cells]) for _ in range(200)]
luck = 2 * np.std([reweighted(y[i], first[i], z[i], alpha) - reweighted(y[i], second[i], z[i], alpha) for i in draws])
say(f"On {len(y)} test rows, luck alone moves a difference in AUSC by up to about **±{luck:.3f}**.")

# %% [markdown]
# That ruler is rough: two very similar models differ by less, and it leaves out the luck of training, which only more
# seeds can show. But a gap well inside it deserves no story. Each ablation below keeps the rows, the seed and every
# other setting. `ablation_results` trains and scores such a twin of our run, and reuses from the cache whatever the
# change does not touch. So a cell that calls `train_with_changes` is a slow one. The other two helpers draw the
# results, and hold each difference against the ruler.

# %%
default = ablation_results(run)  # every table that this chapter trains is also what `make reproduce` collects


def train_with_changes(settings, rule="reweighted"):
    rows = pd.concat([default, *(ablation_results(run, setting) for setting in settings)], ignore_index=True)
    return rows[rows["selection"].isin(["none", rule])]


def draw(rows, lines, metrics=("in_distribution", "ood", "ausc")):
    plot_panels(rows, metrics=metrics, lines=lines)
    plt.show()
    return rows.assign(line=lines).pivot_table("value", ["method", "line"], "metric", sort=False)


# %% jupyter={"source_hidden": true}
changes = {}  # in HyPA's AUSC, for the summary at the end


def against_default(table):
    leads = table.loc["HyPA", "ausc"].drop("default") - table.loc[("HyPA", "default"), "ausc"]
    changes.update(leads)
    size = {name: "beyond" if abs(lead) > luck else "within" for name, lead in leads.items()}
    say("\n".join(f"- `{name}`: HyPA's AUSC {lead:+.3f}, {size[name]} the ruler." for name, lead in leads.items()))


# %% [markdown]
# Where this profile does not ask for an ablation, we read the rows that the `laptop` profile recorded in `results/`. It
# shares the movie reviews and the settings of `quick`. A large mark is then the mean over its seeds, and the small
# marks are the seeds.

# %% jupyter={"source_hidden": true}
ablations = run.profile.ablations


def recorded(study, variation="", rule="reweighted"):
    rows = recorded_study("laptop", study).query("benchmark == 'movie_reviews'")
    rows = rows[rows["setting"].str.fullmatch(rf"alpha=0\.2{variation}")]
    seeds = ", ".join(map(str, sorted(set(rows["seed"]))))
    origin = f"Recorded with the `laptop` profile: movie reviews, α = 0.2, seeds {seeds}."
    say(f"**Not run here.** {origin if len(rows) else 'This copy has no recorded results to show in its place.'}")
    return rows[rows["selection"].isin(["none", rule])]


def train_or_read(setting, rule="reweighted"):
    if ablations.hypa.get(setting):
        return train_with_changes([setting], rule)
    rows = recorded("hypa_ablation", f"(,{setting}=[^,]+)?", rule)
    return rows[rows["backbone"].isin(rows.loc[variation_of(rows) != "default", "backbone"])] if len(rows) else rows


# %% [markdown]
# ## The anchor: where to linearise
#
# A linearisation is good near the point where it was taken, its *anchor*. HyPA adds $\tau_c$ to $P_t$, so it anchors
# there. Earlier work on task arithmetic anchors every vector at the starting point. The two differ in the gradient
# that Phase 2 sees:
#
# $$g_t(x) = \nabla_P\, m(x; P_t) \qquad\text{against}\qquad g_0(x) = \nabla_P\, m(x; P_0).$$
#
# If tuning had left the gradients as they were, the anchor could matter only through the starting margin. Let us see
# how much they turned, row by row.

# %%
some = np.arange(min(64, len(run.tokens["validation"])))
g_t, g_0 = (torch.from_numpy(run.tangent(at, "validation").gradients[some]) for at in (P_t, run.start))
turned = F.cosine_similarity(g_t, g_0)
say(f"The cosine between a row's two gradients is {turned.mean():.2f} on average, where 1 would mean no change.")

# %% [markdown]
# > **The paper's claim (Figures 4a and 7).** Anchoring at the task prompt gives a better OOD score in every
# > configuration, and a lower adjusted integral in most.
#
# The paper gives each anchor its *oracle* $\lambda$, chosen on the test rows, and so do we in this one figure. That
# asks which vector *could* do better, and takes the noise of choosing $\lambda$ out of the comparison.

# %%
rows = train_or_read("anchor", rule="oracle")
if len(rows):
    against_default(draw(rows, variation_of(rows), ("in_distribution", "ood", "adjusted_integral")))

# %% [markdown]
# ## What Phase 2 is asked to learn
#
# The next two ablations are ours. Both come from asking what else $\tau_c$ picks up while it learns the source.
#
# **Its rows are confounded too.** In the training rows the source goes with the label. So one good way to guess the
# source is to read the label, and $\tau_c$ may learn to. Then moving along it changes the task as well. The cure is to
# tune it on *balanced* rows, with equal numbers in the four cells, where the label says nothing about the source.
#
# **One of Z's two values has to be called 1.** That looks like a mere name, but Phase 2 starts from the task's margin
# $m_t$ and must end at a margin $m_Z$ for the source, so $g \cdot \tau_c \approx m_Z - m_t$. Swap the names and the
# target becomes $-m_Z$. To cancel the same shortcut, $\lambda$ must change its sign too, and the results are
#
# $$(1 - \lambda)\, m_t + \lambda\, m_Z \qquad\text{against}\qquad (1 + \lambda)\, m_t + \lambda\, m_Z.$$
#
# One coding shrinks the task while it removes the source, and the other strengthens it. We can see what each vector
# does in the linearised model, as two *gaps* in mean margin: between the labels inside a source, and between the
# sources inside a label.

# %%
tangent = run.tangent(P_t, "validation")
held_out = [run.column("validation", "label"), run.column("validation", "confounder")]


def gaps(margins):
    means = pd.Series(margins).groupby(held_out).mean().unstack()  # [Y, Z]
    return {"label gap": (means.loc[1] - means.loc[0]).mean(), "source gap": (means[1] - means[0]).mean()}


# %%
twins = {
    "default": run,
    "swapped": run.vary({"coding": "swapped"}),
    "balanced": run.vary({"confounder_mix": "balanced"}),
}
vectors = {name: confounder_vector(twin.learner, twin.problem).value for name, twin in twins.items()}  # Phase 2, thrice
effects = {name: gaps(tangent.score(vector) - tangent.anchor_margins) for name, vector in vectors.items()}
start = {"the task prompt": gaps(tangent.anchor_margins)}
pd.DataFrame(start | {f"change per unit of λ, {name}": effect for name, effect in effects.items()}).T.round(2)

# %% [markdown]
# For each vector, find the sign of $\lambda$ that brings the first row's source gap towards zero. Then see what the
# same sign does to the label gap. The ideal vector would leave it alone, or widen it. From here on, $\lambda$ is chosen
# on validation rows by the `reweighted` rule, as it would be in practice.

# %%
rows = train_with_changes(["coding", "confounder_mix"])
against_default(draw(rows, variation_of(rows)))

# %% [markdown]
# The task prompt is the same on every line, since none of this touches Phase 1.
#
# ## The prompt's length and the model's size
#
# > **The paper's claim (Figures 4b and 5).** HyPA is not very sensitive to the prompt's length, from 50 to 150, and
# > larger language models bring no clear gain.
#
# These change Phase 1 too, so each line is a whole new run. That is why we always draw the task prompt beside HyPA.
# The language model under the prompt is called the *backbone*. A better one may lift both marks, and it would be wrong
# to credit the arithmetic for that. What belongs to HyPA is the *distance* between the two.
#
# One caution about length. Our $P_0$ is an instruction, repeated or cut to fit. A short prompt starts from half a
# sentence, so this ablation changes the starting point as well as the number of parameters.

# %%
rows = train_or_read("prompt_length")
if len(rows):
    against_default(draw(rows, variation_of(rows)))

# %% [markdown]
# Here is one line for each backbone.

# %%
rows = train_with_changes(["model"]) if ablations.hypa.get("model") else recorded("hypa_ablation")
if len(rows):
    by_model = draw(rows, rows["backbone"].map(backbone_name))
    gain = by_model.loc["HyPA", "ausc"] - by_model.loc["task-only", "ausc"]
    signal = by_model.loc["task-only", ["auroc_z0", "auroc_z1"]].min(axis=1)
    columns = {"HyPA's gain in AUSC": gain, "task prompt's lower AUROC in a group": signal}
    display(pd.DataFrame(columns).rename_axis("model").round(3))

# %%
if others := sorted(ablations.hypa.keys() - {"anchor", "coding", "confounder_mix", "prompt_length", "model"}):
    rows = train_with_changes(others)  # any setting that a profile of your own ablates
    against_default(draw(rows, variation_of(rows)))

# %% [markdown]
# Read the second column first, in which a *group* is a source. Arithmetic can remove a shortcut, but it cannot add
# what the prompt never learnt. Where the task prompt's AUROC inside a group is near 0.5, there is nothing under the
# shortcut to uncover, and the line says more about a short training run than about the model.
#
# ## Why not linearise everything?
#
# Linear vectors add up exactly, and they are far cheaper to tune. The paper keeps Phase 1 non-linear because a linear
# model can only reweight the features $g_0(x)$ that the starting prompt happens to have. It cannot grow new ones.
#
# > **The paper's claim (Figure 8).** On the task itself, linear tuning never matches the AUPRC of non-linear tuning.
#
# We test that in distribution. Linear tuning alone is chapter 06's LinPA with $\lambda = 0$. Its epochs cost almost
# nothing, so `laptop` gives it many, while the non-linear prompt has only the steps that that profile can pay for. At
# small budgets that favours the linear model.
#
# The paper leaves open which model scores a vector that was tuned in this way. In the figure it is the linearised one.
# When the chapter trains the vector itself, it also gives it to the real model, as chapter 06's LinPA-plugged does.

# %%
trains_linear = "LinPA" in run.settings.methods or ablations.linear_models
rows = linear_results(run) if trains_linear else recorded("hypa_ablation", ",tuning=linear")
if len(rows):
    tuned = draw(rows, rows["backbone"].map(backbone_name))["in_distribution"]
    for model, lead in (tuned["task-only"] - tuned["LinPA"]).items():
        say(f"On `{model}`, non-linear minus linear tuning is {lead:+.3f} in distribution.")
if trains_linear:
    plugged = run.report(run.candidates("LinPA-plugged").model(0.0).prompt).in_distribution
    say(f"Scored by the real `{run.settings.model}`, the linear vector has an in-distribution AUPRC of {plugged:.3f}.")

# %% [markdown]
# ## Why not tune all the weights?
#
# A prompt is thousands of numbers, and the model is a hundred million. The paper's Appendix E asks what the extra
# freedom buys. **TA** (task arithmetic) and **HyTA** are PA and HyPA with the weights $\theta$ in place of the prompt:
#
# $$\theta(\lambda) = \theta_0 + \tau_t + \lambda\,\tau_c.$$
#
# For HyTA, a gradient per row would be as large as the model, so we cannot store them as chapter 05 did. Each step
# computes $g \cdot \tau$ afresh by forward-mode differentiation, which gives that product without ever forming $g$.
#
# The other two baselines do no arithmetic. They change the loss, in the hope that the shortcut is never learnt.
# **GroupDRO** (group distributionally robust optimisation) keeps a weight $q_k$ on each of the four cells. After each
# batch it moves weight towards the cells whose loss $\ell_k$ is highest, at a rate $\eta$:
#
# $$q_k \leftarrow \frac{q_k\, e^{\eta\, \ell_k}}{\sum_j q_j\, e^{\eta\, \ell_j}}, \qquad
# \text{loss} = \sum_k q_k\, \ell_k.$$
#
# Try one step on a classifier that knows only the source. It is right in two cells and wrong in the other two.

# %%
toy_y, toy_z = np.repeat([0, 0, 1, 1], 2), np.repeat([0, 1, 0, 1], 2)  # two rows of each cell
margins, targets = torch.tensor(4.0 * toy_z - 2).float(), torch.tensor(toy_y).float()
cell_losses = F.binary_cross_entropy_with_logits(margins, targets, reduction="none").view(4, 2).mean(dim=1)
q = (1.0 * cell_losses).softmax(dim=0)  # η is 1 here, and 0.01 in training

assert torch.isclose(q @ cell_losses, GroupDro(toy_y, toy_z, step=1.0).loss(margins, np.arange(8)))
pd.DataFrame({"Y": toy_y[::2], "Z": toy_z[::2], "loss": cell_losses.tolist(), "q": q.tolist()}).round(2)

# %% [markdown]
# Our GroupDRO also draws the four cells equally often, as its authors do. In a short run $q$ hardly moves, and those
# balanced batches do most of the work.
#
# **IRM** (invariant risk minimisation) treats each source as an *environment*. It wants a classifier that no
# environment would wish to rescale. Multiply the margins by a number $w$, and penalise the slope of each environment's
# loss $R_e$ at $w = 1$, with a weight $\beta$:
#
# $$\text{loss} = \operatorname{mean}_e \Big[ R_e + \beta \Big( \frac{\partial R_e}{\partial w} \Big)^2 \Big], \qquad
# \frac{\partial R_e}{\partial w} = \mathbb{E}_e\big[(\mathrm{sigmoid}(m) - y)\, m\big].$$

# %%
by_source = np.argsort(toy_z, kind="stable")
m, t = margins[by_source].view(2, 4), targets[by_source].view(2, 4)  # [environment, row]
slopes = ((m.sigmoid() - t) * m).mean(dim=1)
by_hand = F.binary_cross_entropy_with_logits(m, t) + (slopes**2).mean()

assert torch.isclose(by_hand, Irm(toy_y, toy_z, penalty=1.0).loss(margins[by_source], by_source))
say(f"The slopes are {slopes[0]:.2f} and {slopes[1]:.2f}: both environments would like this classifier less confident.")

# %% [markdown]
# Notice what that penalty does *not* forbid. A model that uses the source, and is well calibrated inside each source,
# has slopes of zero. When the environment is the confounder itself, IRM may have no quarrel with the shortcut at all.
#
# The paper does not say what IRM and GroupDRO tune, so we run each on all the weights and on the prompt alone. The
# profile may give this comparison a smaller backbone, and HyPA is then rerun on that one.
#
# > **The paper's claim (Figure 11).** HyPA is comparable to TA and HyTA with far fewer parameters, and beats IRM and
# > GroupDRO on nearly every benchmark.

# %%
rows = baseline_results(run) if ablations.baselines else recorded("baselines")
rows = rows[rows["selection"].isin(["none", "reweighted"])]
if len(rows):
    plot_parameters(rows, plt.subplots(figsize=(7.6, 3.8))[1]).set(title=backbone_name(rows["backbone"].iloc[0]))
    plt.show()

# %% jupyter={"source_hidden": true}
if len(rows):
    table = rows.pivot_table("value", "method", "metric", sort=False)
    best, lead = table["ausc"].idxmax(), table["ausc"].max() - table.loc["HyPA", "ausc"]
    distance = f", {lead:.3f} above HyPA's, which is {'beyond' if lead > luck else 'within'} the ruler"
    say(f"The highest AUSC is {best}'s{'' if best == 'HyPA' else distance}.")
    display(table[["parameters", "in_distribution", "ood", "ausc", "minimum"]].astype({"parameters": int}).round(3))

# %% [markdown]
# No baseline had its learning rate or penalty searched, and neither did HyPA. A fair contest would give each the same
# search. Parameters are not the whole cost either: a prompt is small to store, but its gradient still has to pass back
# through the whole network. Chapter 13 counts the seconds.
#
# ## What we learnt

# %% jupyter={"source_hidden": true}
if changes:
    largest = max(changes, key=lambda name: abs(changes[name]))
    beyond = [f"`{name}`" for name, lead in changes.items() if abs(lead) > luck]
    say(
        f"Backbones aside, we made {len(changes)} changes. `{largest}` moved HyPA's AUSC most, by "
        f"{changes[largest]:+.3f}. The ruler is ±{luck:.3f}, and "
        + (f"these went beyond it: {', '.join(beyond)}." if beyond else "**no change went beyond it**.")
        + " A change that stays within the ruler may still matter, but these test rows are too few to show it."
    )

# %% [markdown]
# - Measure the noise before reading an ablation. One seed can suggest an effect, but cannot establish it.
# - The anchor decides which gradients Phase 2 sees, and tuning turns them.
# - $\tau_c$ learns more than the source: its rows are confounded, and its starting point is the task. So the mix of
#   those rows and the naming of $Z$'s values both change the vector.
# - When a change touches Phase 1, compare HyPA with its own task prompt, not with another line's HyPA.
# - Arithmetic repairs a trained model. GroupDRO and IRM try to prevent the shortcut, so they need $Z$ from the first
#   step.
#
# ## Things to try
#
# 1. Set `alpha = 5`. Which coding should now be the better one? Predict it from the two formulas, then look.
#
#    <details><summary>Answer</summary>
#
#    The default one. The task prompt now marks $Z = 1$ up, so the default coding cancels the shortcut with a negative
#    $\lambda$, which makes the factor $1 - \lambda$ on the task's margin larger than 1. The swapped coding now needs a
#    positive $\lambda$, and shrinks the task. With one seed, the difference may well stay within the ruler.
#
#    </details>
#
# 2. Combine our two changes, with `run.vary({"coding": "swapped", "confounder_mix": "balanced"})`. The gradients are
#    cached, so its vector costs a second. What are its gaps?
#
#    <details><summary>Answer</summary>
#
#    This vector aims at $-m_Z - m_t$, and on balanced rows $m_Z$ should have no label gap. So expect it to lower both
#    the source gap and the label gap. At $\alpha < 1$ the source gap is closed by a negative $\lambda$, which then
#    *widens* the label gap.
#
#    </details>
#
# 3. Train IRM on the prompt with a heavy penalty: `overrides = {"ablations.baselines": ["IRM-prompt"],
#    "hypa.irm_penalty": 100}`. Does it lose the shortcut, or the task?
#
#    <details><summary>Answer</summary>
#
#    The penalty is zero for a model that is well calibrated in each source, shortcut or not, and it is also zero when
#    every margin is 0. So a heavy penalty gives no reason to drop the shortcut, and does give one to shrink all the
#    margins. If OOD rises only as the in-distribution score falls, IRM has merely learnt less.
#
#    </details>
#
# ## Assignment
#
# Assignment 3, `3_prompt_arithmetic`, goes with chapters 05 to 08. You write the gradient of each row, the confounder
# vector, the arithmetic and two rules for $\lambda$.
# [Teaching](../docs/teaching.md) says how to get it.
