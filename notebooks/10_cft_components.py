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
# # 10 · What goes into causal fine-tuning?
#
# In chapter 09's toy world we were handed two views of the input and a set of low-level features, and the theory did
# the rest. A real text comes with none of these. Causal fine-tuning (CFT) has to make them out of a language model.
# **How does it do so, and do the parts hold what their names promise?**
#
# We build the three components on one batch, follow them through training, and then question each with a probe.
#
# *Covers Section 5 (Figure 3, Eq. 2, Eq. 3 and Φ) and Algorithm 1 of the CFT paper. With the `quick` profile it takes
# about two minutes on two cores to train CFT, and half a minute once that is cached. It reads no test rows.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # a name among the profile's benchmarks, or None for its default
seed = 0  # picks the training rows, the initial weights and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"cft.invariance": "contrastive"}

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
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unconfound.cft.components import margin
from unconfound.cft.encoder import map_rows, sentence_vectors
from unconfound.cft.invariance import contrastive_loss, softmax_entropy_loss
from unconfound.cft.tokens import encode
from unconfound.cft.tuning import same_label_rows
from unconfound.data.injection import SUFFIXES, add_suffix
from unconfound.errors import InputError
from unconfound.notebook import begin, say
from unconfound.plots.architecture import draw_cft
from unconfound.plots.theme import BLUE, GREY, GROUP_COLOURS, ORANGE, PURPLE
from unconfound.seeds import random_stream
from unconfound.sweeps.cft_run import CftRun

begin()
run = CftRun(profile, seed, device, overrides, benchmark)
settings, put = run.settings, run.runtime.put
tolerance = 1e-4 if run.runtime.dtype == torch.float32 else 0.1
if settings.second_corpus:
    raise InputError("This chapter swaps suffixes, and the source benchmark has none. Choose a suffix benchmark.")
say(
    f"Made with the **{run.profile.name}** profile: `{settings.model}` on `{settings.corpus}`, seed {seed}, "
    f"{run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## The plan
#
# The training data carry chapter 02's shortcut: a suffix on "the" and "and" that usually gives the label away. CFT is
# never told about it. Its idea is that we own two readers of every text. The *frozen* encoder was trained before our
# data existed, so it has no reason to care about the suffix. The *tuned* encoder has every reason to. What the two
# agree on should be the content, $C$. The features of the very first layer, $\Phi$, stand for the text's surface.
#
# An *encoder*, such as BERT, reads a whole text and returns one vector for it. Both encoders start as copies of the
# same pretrained model. Here is how the parts are joined, in our own drawing of the paper's Figure 3.

# %%
draw_cft()
plt.show()

# %% [markdown]
# Follow the upper panel from left to right. The two encoders give the views $r_0$ and $r_1$, and one network, $g$,
# turns each into a guess at the content. Three losses train all that is blue. Eq. 2 teaches $r_1$ the label, Eq. 3 asks
# the two guesses to agree, and the head must find the label from the content and a *different* text's surface.
#
# The lower panel is what remains afterwards. The frozen encoder was needed only as something to agree with, so it is
# dropped, and a prediction costs one encoder pass, as it does without CFT. The shuffle gives way to a stored bank of
# $\Phi$ from training rows, over which the head's answers are averaged. That is chapter 11's subject. This chapter
# builds the upper panel.
#
# We load the trained model, so that the numbers below are those of a finished run, and write a small batch of our own.
# The suffix agrees with the label in all rows but the last two.

# %%
model, frozen = run.model("CFT"), run.pretrained()
examples = [
    ("the jokes fall flat and the ending drags .", 0, 0),
    ("the cast is wonderful and the story moved me .", 1, 1),
    ("the script is lazy and nobody seems to care .", 0, 0),
    ("the music soars and every scene earns its place .", 1, 1),
    ("the plot is a muddle and i was bored throughout .", 0, 1),
    ("the leads are charming and i left smiling .", 1, 0),
]
texts = [add_suffix(text, SUFFIXES[z]) for text, _, z in examples]
x, y = encode(run.tokenizer, texts, settings.max_length), put([float(label) for _, label, _ in examples])
print(run.tokenizer.tokenize(texts[0]))

# %% [markdown]
# The tokeniser has no word for `thexxxxx`, so it spells it in pieces, marked `##`. Those pieces recur in every row and
# are rare in ordinary English, which makes them very easy to notice.
#
# ## Component 1: ordinary fine-tuning
#
# The tuned encoder turns a text into one vector, $r_1$. A linear layer turns that into a *margin*, the logit of
# "positive" minus that of "negative". Eq. 2 is the usual cross-entropy, which we write out in full:
#
# $$\mathcal{L}_\text{SFT} = -\,\mathbb{E}\big[\,y \log p + (1 - y) \log (1 - p)\,\big],
# \qquad p = \mathrm{sigmoid}(\text{margin}).$$

# %%
r1 = model.encoder(x)  # [6, width]
m = margin(model.classifier(r1))  # [6]
eq2 = -(y * F.logsigmoid(m) + (1 - y) * F.logsigmoid(-m)).mean()
shown = {"label": y.cpu().int(), "suffix": [SUFFIXES[z] for *_, z in examples], "p(positive)": m.sigmoid().cpu()}
pd.DataFrame(shown, index=[text for text, *_ in examples]).round(2)

# %% [markdown]
# Stopping here is the naive answer, called supervised fine-tuning (SFT). Nothing in this loss prefers meaning to a
# suffix. Both lower it, and the suffix is easier to read. The last two rows show which this classifier believes when
# they disagree. CFT does not try to prevent that. It *wants* one view that has adapted to the training data, to compare
# with one that has not.
#
# ## Component 2: what the two views share
#
# One small network $g$ maps both $r_0$ and $r_1$ to a vector a quarter as wide. Eq. 3 asks the two results to agree.
# Agreement alone is too easy, since a constant agrees with itself, so the loss also rewards entropy, $H$:
#
# $$\mathcal{L}_C = \mathbb{E}\,\lVert g(r_0) - g(r_1) \rVert^2 - H(g(r_0)) - H(g(r_1)).$$
#
# In the authors' code the first term is a mean squared error. $H$ is the entropy of a softmax over the entries of one
# row, divided by their number.

# %%
r0 = frozen(x).detach()  # [6, width]
c0, c1 = model.invariant(r0), model.invariant(r1)  # [6, width / 4]
entropy0, entropy1 = (-(c.softmax(1) * c.log_softmax(1)).mean() for c in (c0, c1))
eq3 = (c0 - c1).square().mean() - entropy0 - entropy1
assert torch.isclose(eq3, softmax_entropy_loss(c0, c1), atol=1e-5)

# %% [markdown]
# Does that entropy rule the constant out? A softmax has the most entropy when its $d$ entries are equal. So a $C$ of
# all zeros gets both perfect agreement and the largest reward, and reaches the lowest possible loss, $-2 \log d / d$.

# %%
d, zeros = c1.shape[1], torch.zeros_like(c1)
floor = -2 * np.log(d) / d
assert abs(softmax_entropy_loss(zeros, zeros).item() - floor) < 1e-5
assert eq3.item() > floor - 1e-5
say(f"With $d$ = {d}, a constant $C$ scores {floor:.3f}. The trained $C$ scores {eq3:.3f} on our batch.")

# %% [markdown]
# As run, then, Eq. 3 pulls $C$ *towards* collapse, and only the label loss of the head keeps it alive. The theorem
# behind it needs entropy across the rows of a batch, which chapter 09 demonstrates and the setting `cft.invariance`
# offers. We follow the authors by default, because their version made the paper's tables.
#
# ## Component 3: local features
#
# $\Phi$ is meant to describe the surface of a text. It comes from the embedding layer, before any word has looked at
# another. The first positions are cut into patches of neighbouring tokens. The authors sum each patch, join the sums
# and pass them through a network. No gradient flows from here into the encoder.
#
# $$\Phi = \mathrm{MLP}\big([\,s_1; \dots; s_{10}\,]\big), \qquad s_j = \sum_{t \,\in\, \text{patch } j} e_t.$$
#
# The paper's text describes something simpler, the mean of the patches' means, which is just the mean of all tokens.

# %%
e = model.encoder.layer_states(x, model.design.positions, settings.layer)  # [6, positions, width]
padded = F.pad(e, (0, 0, 0, -e.shape[1] % model.design.patches))  # so that the patches are equally long
sums = padded.unflatten(1, (model.design.patches, -1)).sum(dim=2)  # [6, patches, width]
phi = model.local.network(sums.flatten(1)) if settings.local == "authors" else e.mean(dim=1)
assert torch.allclose(phi, model.phi(x), atol=1e-4)
{"embeddings": tuple(e.shape), "patches": tuple(sums.shape), "Φ": tuple(phi.shape), "C": tuple(c1.shape)}

# %% [markdown]
# ## One loss from three
#
# A head predicts the label from a text's own $c$ and *another* text's features, $\Phi'$, got by shuffling the batch.
# Its cross-entropy is the third loss. The three are added with equal weights, and one backward pass trains everything
# but the frozen encoder. We check our steps against the function that training calls.

# %%
order = put(np.roll(np.arange(len(x)), 1))  # training draws a random shuffle
third = F.binary_cross_entropy_with_logits(model.head(c1, phi[order]), y)
invariance = eq3 if settings.invariance == "authors" else contrastive_loss(c0, c1)
by_hand = torch.stack([eq2, invariance, third])
assert torch.isclose(by_hand.sum(), model.losses(x, y, r0, order).total, atol=tolerance, rtol=tolerance)
pd.Series(by_hand.tolist(), ["Eq. 2", "Eq. 3", "head"], name="loss on our batch").round(3).to_frame()

# %% [markdown]
# ## One pass, or four?
#
# > **Algorithm 1.** For each row $x$, draw two more rows with the same label, $\tilde{x}$ and $\bar{x}$. Use
# > $\tilde{x}$ for Eq. 2, $\bar{x}$ for Eq. 3, and $x$ for the head.
#
# That is three passes through the tuned encoder and one through the frozen one, at every step. But a random row with
# the label of a random row is just a random row, so all three have the same distribution. No term of the loss involves
# two of them, and the expectation of a sum is the sum of the expectations:
#
# $$\mathbb{E}\big[\mathcal{L}_\text{SFT}(\tilde{x}) + \mathcal{L}_C(\bar{x}) + \mathcal{L}_\text{head}(x)\big]
# = \mathbb{E}\big[\mathcal{L}_\text{SFT}(x) + \mathcal{L}_C(x) + \mathcal{L}_\text{head}(x)\big].$$
#
# One batch can therefore serve all three, and $r_0$, which never changes, can be computed once before training. To see
# what this costs, we encode a few validation rows once and draw many batches from them in both ways.

# %%
n = min(64, len(run.tokens["validation"]))
pool, labels = run.tokens["validation"][np.arange(n)], run.labels("validation")[:n]
pool_r0, pool_r1 = put(run.r0("validation")[:n]), put(sentence_vectors(model.encoder, pool))
pool_c0, pool_c1, pool_phi = model.invariant(pool_r0), model.invariant(pool_r1), model.phi(pool)
pool_m, pool_y = margin(model.classifier(pool_r1)), put(labels.astype(np.float32))


def total(rows, tilde, bar, order):
    supervised = F.binary_cross_entropy_with_logits(pool_m[tilde], pool_y[rows])
    head = F.binary_cross_entropy_with_logits(model.head(pool_c1[rows], pool_phi[rows[order]]), pool_y[rows])
    return (supervised + softmax_entropy_loss(pool_c0[bar], pool_c1[bar]) + head).item()


# %%
rng, steps = random_stream(seed, "passes"), []
for _ in range(1000):
    rows, shuffle = rng.integers(n, size=32), rng.permutation(32)
    tilde, bar = same_label_rows(labels, rows, rng), same_label_rows(labels, rows, rng)
    steps.append({"one pass": total(rows, rows, rows, shuffle), "Algorithm 1": total(rows, tilde, bar, shuffle)})
steps = pd.DataFrame(steps)
difference = steps["one pass"] - steps["Algorithm 1"]
assert abs(difference.mean()) < 5 * difference.sem() + 1e-6

# %%
fig, ax = plt.subplots()
for name, colour in zip(steps, [BLUE, ORANGE], strict=True):
    label = f"{name}\nmean {steps[name].mean():.3f}, s.d. {steps[name].std():.3f}"
    ax.hist(steps[name], np.histogram_bin_edges(steps, 35), color=colour, alpha=0.55, label=label)
ax.set(xlabel="total loss of a batch of 32", ylabel="batches", title="The same expected loss")
ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# The means agree. The spreads need not: with one pass, a hard row is hard for two losses at once, whereas Algorithm 1
# spreads its luck over three times as many rows. So one pass aims at the same target with a noisier gradient, for about
# a third of the work. It is not the same run, and `{"cft.step": "literal"}` gives Algorithm 1 as written.
#
# ## What happened in training
#
# The run kept its three losses at every step, and the variance of $C$ across the batch, which would fall to zero if
# $C$ collapsed. The dotted line marks the checkpoint with the best validation loss, which is the model we loaded.

# %%
trace, best = run.trace().rename(index=lambda row: row + 1), run.history("CFT").best_step
fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.2))
axes[0].plot(trace["supervised"], color=BLUE, label="Eq. 2")
axes[0].plot(trace["adjusted"], color=ORANGE, linestyle="--", label="head")
axes[1].plot(trace["invariance"], color=PURPLE, label="Eq. 3")
if settings.invariance == "authors":
    axes[1].axhline(floor, color=GREY, linestyle="--", label="a constant C")
axes[2].semilogy(trace["c_variance"], color=PURPLE, label="mean over dimensions")
for ax, name in zip(axes, ["cross-entropy", "invariance loss", "variance of C in the batch"], strict=True):
    ax.axvline(best, color="#444444", linestyle=":")
    ax.set(xlabel="step", ylabel=name)
    ax.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
plt.show()

# %%
window = max(1, len(trace) // 10)
early, late = trace.head(window).mean(), trace.tail(window).mean()
say(
    f"Between the first and the last tenth of the {len(trace)} steps, the head's loss went from {early.adjusted:.2f} "
    f"to {late.adjusted:.2f}, Eq. 3 from {early.invariance:.3f} to {late.invariance:.3f}, and the variance of $C$ from "
    f"{early.c_variance:.1e} to {late.c_variance:.1e}. The checkpoint kept is that of step {best}."
)

# %% [markdown]
# Do not expect Eq. 3 to fall as the others do. A freshly initialised $g$ gives small, nearly constant outputs, so this
# loss *starts* close to its floor. For the head to learn, $C$ must begin to vary, and Eq. 3 can then rise. It acts as a
# brake on how far the two views drift apart.
#
# ## What does each part hold?
#
# Calling a vector "causal" does not make it so. A *probe* is a simple classifier, trained to read one property out of a
# vector. If it succeeds on rows that it has not seen, the property is in there.
#
# There is a trap. In our validation rows the suffix mostly agrees with the label, so a probe for the label could
# succeed by reading the suffix, and the other way round. We need rows where the two are independent. So we strip the
# suffix from validation texts, and write each text twice, once with each. The copies of a text stay in the same fold
# of the cross-validation.

# %%
held_out = run.tables["validation"].head(150)
injected = re.compile(rf"(\w+)({'|'.join(SUFFIXES)})( \1\2)*")
clean = [injected.sub(r"\1", text) for text in held_out["text"]]
both = [add_suffix(text, suffix, settings.level) for suffix in SUFFIXES for text in clean]
targets = {"label": np.tile(held_out["label"], 2), "suffix": np.repeat([0, 1], len(clean))}
assert abs(np.corrcoef(targets["label"], targets["suffix"])[0, 1]) < 1e-9

# %%
tokens = encode(run.tokenizer, both, settings.max_length)
parts = {"r0": sentence_vectors(frozen, tokens), "r1": sentence_vectors(model.encoder, tokens)}
parts["C"] = model.invariant(put(parts["r1"])).cpu()
parts["Φ"] = map_rows(model.phi, tokens, run.runtime, "local features")

# %%
probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
text_id = np.tile(np.arange(len(clean)), 2)
folds = {
    (target, part): cross_val_score(probe, vectors.numpy(), values, groups=text_id, cv=GroupKFold(5))
    for target, values in targets.items()
    for part, vectors in parts.items()
}
accuracy = pd.DataFrame(folds).mean().unstack(0).loc[list(parts)]

# %%
ax = accuracy.plot.bar(rot=0, color=[BLUE, ORANGE], width=0.7, ylim=(0, 1.05))
for i, part in enumerate(parts):
    for target, shift in zip(targets, [-0.175, 0.175], strict=True):
        ax.scatter(np.full(5, i + shift), folds[target, part], s=10, color="#222222", zorder=3)
ax.axhline(0.5, color=GREY, linestyle="--", label="chance")
ax.set(xlabel="vector", ylabel="probe accuracy (dots: folds)", title="What can be read from each part")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %%
found = "still there to be read" if accuracy.loc["C", "suffix"] > 0.65 else "hard for a linear probe to find"
say(
    f"An ideal $C$ would give the label and leave the suffix at chance. On these {len(both)} rows, $C$ gives the label "
    f"{accuracy.loc['C', 'label']:.0%} of the time and the suffix {accuracy.loc['C', 'suffix']:.0%}, so the suffix is "
    f"**{found}**. For $r_1$ the figures are {accuracy.loc['r1', 'label']:.0%} and {accuracy.loc['r1', 'suffix']:.0%}. "
    f"The frozen $r_0$, which never saw our training data, gives the suffix {accuracy.loc['r0', 'suffix']:.0%} of the "
    f"time, and Φ gives it {accuracy.loc['Φ', 'suffix']:.0%}."
)

# %% [markdown]
# The figure for $r_0$ matters most for the theory. Eq. 3 can only remove what the two views do *not* share. The frozen
# encoder has no reason to link the suffix with sentiment, but it does read the same tokens. As far as the suffix shows
# in both views, keeping it costs Eq. 3 nothing, and it helps the head.
#
# A probe finds even a faint trace, so let us also measure how *large* the trace is. Each text $i$ has two vectors,
# $v_i$ and $v'_i$, one for each suffix. Both lie half their distance from their midpoint, and nothing but the suffix
# put them there. So the share of a part's variance that the suffix causes is
#
# $$\frac{\text{mean of } \lVert v_i - v'_i \rVert^2 / 4}{\text{total variance of the vectors}}.$$
#
# It is 0 for a vector that ignores the suffix, and 1 for a vector that holds nothing else.


# %%
def suffix_share(vectors):
    first, second = vectors.chunk(2)
    return ((first - second).square().sum(dim=1).mean() / 4 / vectors.var(dim=0, correction=0).sum()).item()


shares = {part: suffix_share(vectors) for part, vectors in parts.items()}
say(
    f"The suffix causes {shares['r0']:.0%} of the variance of $r_0$, {shares['r1']:.0%} of that of $r_1$ and "
    f"{shares['Φ']:.0%} of that of Φ. In $C$, which was meant to be free of it, the share is **{shares['C']:.0%}**."
)

# %% [markdown]
# We can see the same thing by drawing each part along its two directions of greatest variance. If the colours separate,
# the suffix is among the main things that the vector says.

# %%
fig, axes = plt.subplots(1, 4, figsize=(10.5, 3))
for ax, (part, vectors) in zip(axes, parts.items(), strict=True):
    u, s, _ = np.linalg.svd((vectors - vectors.mean(dim=0)).numpy(), full_matrices=False)
    halves = np.split(u[:, :2] * s[:2], 2)
    for points, suffix, colour, marker in zip(halves, SUFFIXES, GROUP_COLOURS, "o^", strict=True):
        ax.scatter(*points.T, s=10, alpha=0.7, color=colour, marker=marker, label=suffix)
    ax.set(title=part, xlabel="first direction", xticks=[], yticks=[])
axes[0].set(ylabel="second direction")
axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=2)
plt.show()

# %% [markdown]
# None of this says what the head *uses*: information can be present and ignored. Chapter 11 settles that, by changing
# the suffix and watching the prediction. But we know what to fear. Averaging over other texts' $\Phi$ can only block a
# shortcut that travels through $\Phi$. One that is also in $C$ goes straight past it.
#
# ## What we learnt
#
# - CFT adds three things to a pretrained encoder: a classifier on $r_1$, a network that makes $C$ from either view, and
#   features $\Phi$ from the embeddings. A head joins $C$ to another text's $\Phi$.
# - As the authors ran it, Eq. 3 is lowest for a constant $C$. Watch the variance of $C$, not only the loss.
# - One encoder pass a step has the same expected loss as Algorithm 1's four.
# - Test what a vector holds on rows where label and shortcut are independent. Its name is no evidence.
#
# ## Things to try
#
# 1. Set `overrides = {"cft.invariance": "contrastive"}`. Predict what the variance of $C$ will do, then look. Does the
#    suffix leave $C$?
# 2. Probe the validation rows as they come, in `run.tokens["validation"]`. How well does $\Phi$ now seem to know the
#    label, and why is that misleading?
# 3. Set `overrides = {"cft.ratio": 0.5}`, so that the suffix is useless in training. Which of the four pictures change?
