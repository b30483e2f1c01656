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
# # 04 · What does a tuned prompt learn?
#
# A language model predicts the next word. With a few extra input vectors, and no change to any of its weights, it can
# be made into a classifier. This is *prompt tuning*, and it is the first of HyPA's two phases. We build it step by
# step, and train it on rows where the source of a review gives its label away.
# **Does the prompt learn the task, the source, or both, and how could we tell?**
#
# *Covers Eq. 2 and 13, and Phase 1 of Algorithm 1, in the HyPA paper. With the `quick` profile it runs in about
# 3 minutes on two cores with an empty cache, and in half a minute once its stages are cached.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # a name among the profile's benchmarks, or None for its default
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
import torch.nn.functional as F
from IPython.display import display

from unconfound.evaluation.selection import auroc_within_groups
from unconfound.hypa.attention import GroupedPack
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.tokens import encode
from unconfound.notebook import begin, say
from unconfound.plots.curves import plot_shift_curves
from unconfound.plots.theme import BLUE, GREY, GROUP_COLOURS, METHOD_COLOURS, ORANGE
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.training import logistic_loss

begin()
run = HypaRun(profile, alpha, seed, device, overrides, benchmark)
settings, float32 = run.settings, run.runtime.dtype == torch.float32  # bf16 is too coarse for some of our checks
say(
    f"Made with the **{run.profile.name}** profile: `{settings.model}` on `{settings.corpus}`, "
    f"α = {alpha:g}, seed {seed}, {run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## The training rows
#
# Each row has a text $x$, a label $Y$ and a source $Z$. In the default corpus $Y = 1$ is a positive review, $Z = 0$ is
# IMDB and $Z = 1$ is Rotten Tomatoes. The two sites write differently, so $Z$ shows in the text. We have also drawn the
# rows so that $Z$ is tied to the label, with strength $\alpha = P(Y{=}1 \mid Z{=}1) \,/\, P(Y{=}1 \mid Z{=}0)$, as in
# chapter 01. A variable that shapes both the input and the label in this way is called a *confounder*.

# %%
counts = pd.crosstab(run.column("train", "label"), run.column("train", "confounder"), rownames=["Y"], colnames=["Z"])
display(counts)
say(
    f"Guessing each source's more common label, without reading a word, gets "
    f"{counts.max().sum() / counts.to_numpy().sum():.0%} of these rows right. That is the *shortcut*."
)

# %% [markdown]
# The model is never shown $Z$. If it takes the shortcut, it has worked out the source from the wording.
#
# ## From next word to label
#
# We end each text with an unfinished sentence, called a *cloze*, whose next word would give the verdict. Two *label
# words* stand for the two classes, and each must be a single token. Long texts are cut to fit, but the cloze never is.
# Here are four sentences of our own, as the model receives them.

# %%
sentences = ["I loved every minute.", "A dull, shapeless mess.", "Warm, wise and funny.", "We left before the end."]
labels = run.runtime.put([1.0, 0.0, 1.0, 0.0])
rows = encode(run.tokenizer, sentences, settings.template, settings.max_length, settings.keep).rows  # token ids
pd.DataFrame({"input": [run.tokenizer.decode(row) for row in rows], "tokens": [len(row) for row in rows]})

# %% [markdown]
# The model's first act is to look each token up in a table and replace it by a vector, its *embedding*. Nothing forces
# an input vector to come from that table. A *soft prompt* $P$ is a matrix of free vectors that we place in front of the
# text's embeddings. The model treats them as words, although they need not be any.
#
# Tuning has to start somewhere, and we call that prompt $P_0$. By default it holds the embeddings of a plain
# instruction, repeated or cut to the prompt's length. Starting from random tokens is possible too, but a short run then
# has to discover the task from nothing, and the source is usually the easier thing to find.

# %%
backbone, P_0 = run.backbone, run.start  # the frozen model; [prompt length, width]
frozen = sum(weight.numel() for weight in backbone.model.parameters())
origin = f"the instruction `{settings.instruction!r}`" if settings.instruction else "random tokens"
say(
    f"P₀ is made from {origin}. It is {P_0.shape[0]} × {P_0.shape[1]}, so we shall train {P_0.numel():,} numbers "
    f"and leave the model's {frozen:,} alone."
)

# %% [markdown]
# At the last position, the model gives a logit $s_w$ to every token $w$ of its vocabulary. We keep two of them, $s_0$
# and $s_1$, for the two label words, and take a softmax over just that pair (Eq. 13). Dividing through by $e^{s_1}$
# shows that only their difference matters:
#
# $$P(Y{=}1 \mid x) = \frac{e^{s_1}}{e^{s_0} + e^{s_1}} = \sigma\big(m(x; P)\big), \qquad m(x; P) = s_1 - s_0.$$
#
# Here $\sigma$ is the sigmoid. We call $m$ the *margin*. It is the log-odds of the positive class, and it is the only
# output of the model that HyPA ever uses.

# %%
inputs = torch.cat([run.runtime.put(P_0), backbone.token_prompt(rows[0])])  # [prompt + text, width]
with torch.no_grad(), run.runtime.autocast():
    logits = backbone.model(inputs_embeds=inputs[None]).logits[0, -1].float()  # [vocabulary]
pair = logits[list(run.label_ids)]
margin = pair[1] - pair[0]
assert torch.isclose(pair.softmax(0)[1], margin.sigmoid(), atol=1e-5)
say(
    f"For “{sentences[0]}”, `{settings.label_words[0].strip()}` has the logit {pair[0]:.2f} and "
    f"`{settings.label_words[1].strip()}` has {pair[1]:.2f}. The margin is {margin:+.2f}, so P(Y=1|x) = "
    f"{margin.sigmoid():.2f}. The two words hold {logits.softmax(0)[list(run.label_ids)].sum():.1%} of the "
    "model's next-word probability, and we ignore the rest."
)

# %% [markdown]
# We already have a classifier, with no training and no new output layer. It is called *zero-shot*, and every later
# result has to be measured against it.
#
# ## One training step
#
# Prompt tuning minimises the usual loss, over the prompt alone (Eq. 2):
#
# $$P_t = \arg\min_P \; \mathbb{E}_{(x, y)}\Big[-y \log \sigma(m) - (1 - y) \log\big(1 - \sigma(m)\big)\Big],
# \qquad m = m(x; P).$$
#
# The subscript $t$ is for *task*. `backbone.margins` does for a batch what we did above for one sentence, so a step is
# ordinary PyTorch.

# %%
prompt = run.runtime.put(P_0).clone().requires_grad_()
optimiser = torch.optim.AdamW([prompt], settings.task.learning_rate, weight_decay=settings.task.weight_decay)

before = backbone.margins(prompt, rows)  # [rows]
loss = F.binary_cross_entropy_with_logits(before, labels)
loss.backward()
optimiser.step()

# %%
with torch.no_grad():
    before, after = before.detach(), backbone.margins(prompt, rows)
assert prompt.grad.abs().max() > 0
assert all(weight.grad is None for weight in backbone.model.parameters())
step = {"label": labels.int(), "margin before": before, "margin after": after}
display(pd.DataFrame({name: values.tolist() for name, values in step.items()}, index=sentences).round(2))
say(f"The loss went from {loss.item():.3f} to {F.binary_cross_entropy_with_logits(after, labels):.3f}.")

# %% [markdown]
# We want the positive sentences' margins to rise and the others' to fall, but all four share one prompt. If the model
# starts out leaning towards one label word, the quickest gain is to move every margin the same way, and telling the
# sentences apart comes later. A step can also overshoot, because Adam's first step moves nearly every number by the
# full learning rate. That is why a real run warms the rate up from near 0.
#
# Freezing the model saves the weights' gradients and the optimiser's memory. It does not save the backward pass. The
# prompt sits at the very bottom of the network, so its gradient must travel down through every layer.
#
# ## Why the prompt is computed once per batch
#
# The usual code copies the prompt in front of each text and pads the texts to one length. But attention in this model
# is *causal*: a position sees only itself and what came before. (The word is about order here, and has nothing to do
# with causal inference.) The prompt comes first, so it never sees the text, and its activations are the same in every
# row. We can lay out **one** copy of the prompt and then all the texts end to end, provided that a mask keeps the texts
# from seeing each other, and that each text numbers its positions as if it came straight after the prompt.

# %%
lengths = [len(P_0), *map(len, rows)]
owner = np.repeat(np.arange(len(lengths)), lengths)  # 0 for the prompt, then 1, 2, ... for the texts
earlier = np.tri(len(owner), dtype=bool)  # [asking position, seen position]
visible = earlier & ((owner == 0) | (owner == owner[:, None]))

library_mask = GroupedPack(rows, len(P_0), run.runtime).mask(lengths[1:])  # the texts' rows: 0 or -inf
assert np.array_equal(visible[len(P_0) :], (library_mask == 0).cpu().numpy())

# %%
ax = plt.subplots(figsize=(5.6, 5.2))[1]
sns.heatmap(visible * np.where(owner == 0, 1, 2), cmap=["white", ORANGE, BLUE], cbar=False, square=True, ax=ax)
edges, names = np.cumsum([0, *lengths]), ["prompt", *(f"text {i + 1}" for i in range(len(rows)))]
ax.hlines(edges, 0, edges[-1], color=GREY, linewidth=0.6)
ax.vlines(edges, 0, edges[-1], color=GREY, linewidth=0.6)
ax.set_xticks((edges[1:] + edges[:-1]) / 2, names, rotation=90)
ax.set_yticks((edges[1:] + edges[:-1]) / 2, names, rotation=0)
ax.set(xlabel="may look at this position", ylabel="this position", title="Attention in one packed batch")
plt.show()

# %% [markdown]
# The orange band is the shared prompt, which every text sees. Each blue triangle is a text looking at itself. The
# prompt's own rows are white to the right of the band, and that is the whole reason why sharing is exact. In an encoder
# such as BERT the prompt would see the text, and this trick would not work.
#
# A faster path is worth nothing unless it gives the same answer. The general `Backbone` takes the usual route, with a
# copy of the prompt per row and the model's own forward pass, so we can check our margins against its margins.

# %%
with torch.no_grad():
    general = Backbone(backbone.model, run.label_ids, run.runtime).margins(P_0, rows)
if float32:
    assert torch.allclose(before, general, atol=1e-2)
    assert torch.isclose(before[0], margin, atol=1e-2)  # nor do batch mates change a row's margin

batch = [len(row) for row in run.tokens["train"][: settings.task.batch_size]]
say(
    f"`{type(backbone).__name__}` and the general path differ by at most {(before - general).abs().max():.1e}. "
    f"A batch of {len(batch)} training rows takes {len(batch) * (len(P_0) + max(batch))} positions the usual way, "
    f"and {len(P_0) + sum(batch)} when packed. The longer the prompt, the more is saved."
)

# %% [markdown]
# ## The real run
#
# `run.task` repeats that step over the training rows. From time to time it measures the loss on *validation* rows,
# which were drawn at the same $\alpha$ and are never trained on, and it keeps the prompt that did best there. This is
# the slow cell. Its result is cached, and chapters 05 and 06 use it too.

# %%
P_t, history = run.task.value, run.task.history
y, z = run.column("validation", "label"), run.column("validation", "confounder")
prompts = {"zero-shot": P_0, "task-only": P_t}
margins = {name: run.scores(prompt, "validation") for name, prompt in prompts.items()}
losses = {name: logistic_loss(m, y, run.validation_weights) for name, m in margins.items()}
assert np.isclose(losses["task-only"], min(history.validation_loss), atol=1e-2 if float32 else 0.1)

# %% [markdown]
# A loss needs a yardstick. Ours is a model that knows each review's source and nothing else. The best that it can do is
# to answer with the share of positives in that source, and its loss is then
#
# $$-\sum_{y, z} P(y, z)\, \log P(y \mid z).$$

# %%
joint = counts.to_numpy() / counts.to_numpy().sum()  # P(y, z)
shortcut_loss = -(joint * np.log(joint / joint.sum(axis=0))).sum()
train_loss = pd.Series(history.train_loss, index=range(1, len(history.train_loss) + 1))

# %%
ax = plt.subplots(figsize=(8, 3.6))[1]
ax.plot(train_loss, color=GREY, alpha=0.35, label="each training batch")
ax.plot(train_loss.rolling(max(len(train_loss) // 8, 2), center=True).mean(), color=GREY, label="their running mean")
validation_loss = [losses["zero-shot"], *history.validation_loss]
ax.plot([0, *history.evaluated_at], validation_loss, "o-", color=METHOD_COLOURS["task-only"], label="validation")
ax.axhline(shortcut_loss, color="black", linestyle=":", label="knowing only the source")
ax.set(xlabel="step", ylabel="cross-entropy of Y")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
plt.show()
say(
    f"The validation loss was {losses['zero-shot']:.3f} at P₀, and {losses['task-only']:.3f} for the prompt that we "
    f"keep, from step {history.best_step} of {len(train_loss)}. A model that knew the source and nothing else would "
    f"reach {shortcut_loss:.3f}, and a coin {np.log(2):.3f}."
)

# %% [markdown]
# The dotted line is a warning. All the way down to it, the loss could fall without the model understanding a single
# review. Below it, the model must be reading the text, but it may be using the source as well. No loss curve can
# separate the two, because the validation rows reward the shortcut exactly as the training rows do.
#
# What tuning added is the *task vector*, $\tau_t = P_t - P_0$. We can see how far each of the prompt's vectors moved.

# %%
tau_t, positions = P_t - P_0, np.arange(1, len(P_0) + 1)
ax = plt.subplots(figsize=(8, 2.8))[1]
ax.bar(positions - 0.2, P_0.norm(dim=1), 0.4, color=METHOD_COLOURS["zero-shot"], linewidth=0, label="start, $P_0$")
ax.bar(positions + 0.2, tau_t.norm(dim=1), 0.4, color=METHOD_COLOURS["task-only"], linewidth=0, label=r"move, $\tau_t$")
ax.set(xlabel="position in the prompt", ylabel="length of the vector")
ax.locator_params(axis="x", integer=True)
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
say(f"In all, the task vector is {tau_t.norm() / P_0.norm():.0%} as long as the prompt it was added to.")

# %% [markdown]
# Those vectors are no longer words, and we cannot read off what they say. We have to judge them by what they do.
#
# ## What did it learn?
#
# Split the validation rows into four *cells*, one for each pair of label and source, and look at the margins. A model
# that reads the review separates the two labels. A model that reads the source separates the two colours **within one
# label**. We call that second distance the *source gap*.

# %%
fig, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True)
for ax, (name, m) in zip(axes, margins.items(), strict=True):
    cells = pd.DataFrame({"label Y": y, "source Z": z, "margin": m})
    sns.boxplot(cells, x="label Y", y="margin", hue="source Z", palette=GROUP_COLOURS, fill=False, gap=0.15, ax=ax)
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(title=name, ylabel="margin on validation rows")
axes[0].get_legend().remove()
sns.move_legend(axes[1], "center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
gap = {
    name: np.mean([m[(y == k) & (z == 1)].mean() - m[(y == k) & (z == 0)].mean() for k in (0, 1)])
    for name, m in margins.items()
}
moved = gap["task-only"] - gap["zero-shot"]
say(
    f"The source gap (Z = 1 minus Z = 0) is {gap['zero-shot']:+.2f} at P₀ and {gap['task-only']:+.2f} at Pₜ. Tuning "
    f"moved it by {moved:+.2f}, which is {'' if moved * np.log(alpha) > 0 else 'not '}the direction that the "
    f"training rows reward. The loss would be lowest with an offset of 2 log α = {2 * np.log(alpha):+.2f} between "
    "equally convincing reviews, if the model could tell the sources apart perfectly."
)

# %% [markdown]
# That last number comes from Bayes' rule. With balanced labels and sources, the log-odds of a positive review are
# $\log\alpha$ in source 1 and $-\log\alpha$ in source 0, before a word is read. The best model adds the evidence of the
# text to that starting point. So a prompt that learns the shortcut has not malfunctioned: it has done what we asked.
#
# The harm shows when $\alpha$ changes. As in chapter 03, we reweight the four cells to imitate any $\alpha$ and
# compute AUPRC, the area under the precision-recall curve, at each. *In-distribution* is the score at the training
# $\alpha$, *OOD* (out-of-distribution) the score at $1/\alpha$, and *AUSC* the mean height of the curve. We stay on
# validation rows, since the test rows must wait until chapter 06 has made its choices.

# %%
reports = {name: run.report(prompt, "validation") for name, prompt in prompts.items()}
plot_shift_curves(reports).set(ylabel="validation AUPRC")
plt.show()
zero, task = reports.values()
say(
    f"The task prompt scores {task.in_distribution:.3f} in distribution and {task.ood:.3f} with the shortcut reversed, "
    f"a {'fall' if task.ood < task.in_distribution else 'rise'} of {abs(task.in_distribution - task.ood):.3f}. "
    f"Against zero-shot, tuning changed the first by {task.in_distribution - zero.in_distribution:+.3f}, the second by "
    f"{task.ood - zero.ood:+.3f}, and AUSC by {task.ausc - zero.ausc:+.3f}."
)

# %% [markdown]
# A curve that is high at the dotted line and sinks on the far side is the failure that HyPA sets out to cure. The
# zero-shot curve need not be flat either. The model may favour one source's style, or find one source easier, before
# it has seen any of our rows.
#
# ## Is there anything to rescue?
#
# Two very different models can have a sinking curve: one that knows the task and also leans on the source, and one that
# knows only the source. Take the shortcut away from the second and nothing is left. To tell them apart, we **hold the
# confounder fixed** and compare reviews from one source only. There, knowing the source is no help.
#
# The measure is AUROC: the chance that a random positive review gets a higher margin than a random negative one. It is
# 0.5 for guessing and 1 for a perfect ranking, whatever the share of positives.


# %%
def auroc(positives, negatives):
    return (np.sign(positives[:, None] - negatives).mean() + 1) / 2  # a tie counts as half


within = pd.DataFrame(
    {name: [auroc(m[(z == k) & (y == 1)], m[(z == k) & (y == 0)]) for k in (0, 1)] for name, m in margins.items()},
    index=["AUROC inside Z = 0", "AUROC inside Z = 1"],
)
assert np.allclose(within["task-only"], auroc_within_groups(y, margins["task-only"], z), atol=1e-5)
within.round(3)

# %% [markdown]
# The same measure can be taken *across* sources, and that shows where the damage is done. Compare a positive from the
# source where positives were common with a negative from the other source, and the shortcut helps. Swap the sources,
# and it hurts. Pairs of that second kind are rare in training and common after the shift.

# %%
common, m = (0 if alpha < 1 else 1), margins["task-only"]
helped, hurt = (auroc(m[(y == 1) & (z == k)], m[(y == 0) & (z != k)]) for k in (common, 1 - common))
say(
    f"The task prompt orders {helped:.0%} of pairs correctly when the shortcut points the right way, and {hurt:.0%} "
    f"when it points the wrong way. Inside the weaker source its AUROC is {within['task-only'].min():.3f}. "
    f"The smallest cell has only {pd.crosstab(y, z).min().min()} rows, so treat small differences as noise."
)

# %% [markdown]
# If the AUROC is well above 0.5 inside both sources, the prompt holds real knowledge of the task, and removing the
# offset can set it free. If it is near 0.5 in either, the library warns, and the cure is more training or a better
# start. Arithmetic on prompts can remove a shortcut, but it cannot add what was never learnt.
#
# ## What we learnt
#
# - A cloze and two label words turn a language model into a classifier, whose score is one margin $m(x; P)$.
# - Prompt tuning is ordinary gradient descent on a small matrix of input vectors.
# - Causal attention lets a whole batch share one copy of the prompt, with the same result.
# - On confounded rows the best fit includes an offset between sources, and the validation loss cannot expose it.
# - The source gap measures the shortcut, and AUROC inside each source measures what remains without it.
#
# Chapter 05 looks for a direction in which to move $P_t$ so as to change that offset.
#
# ## Things to try
#
# 1. Set `alpha = 1.0`, so that the source says nothing about the label. Predict the source gap and the shift curve.
# 2. Start from random tokens, with `overrides = {"hypa.instruction": None}`. Compare the validation loss with the
#    dotted line, then look at the AUROC inside each source.
# 3. Write one opinion twice, as a critic's one-liner and as a fan's chatty last sentence. Score both under $P_0$ and
#    $P_t$ with `backbone.score`. Does tuning pull them apart?
