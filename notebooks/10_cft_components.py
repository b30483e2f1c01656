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
# We build CFT in plain PyTorch on six sentences, and check that the library does the same. Then we train it on real
# reviews, and test what each part holds.
#
# *Covers Section 5 (Figure 3, Eq. 2, Eq. 3 and Φ) and Algorithm 1 of the CFT paper. With the `quick` profile it takes
# about two and a half minutes on one core, and under one once the encoder is cached. It reads no test rows. The
# [glossary](../docs/glossary.md) has the terms and the notation.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # a name among the profile's benchmarks, or None for its default
seed = 0  # picks the training rows, the initial weights and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"cft.invariance": "contrastive"}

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
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
import transformers
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from transformers import AutoModel, AutoTokenizer

from unconfound.backend.runtime import choose_runtime
from unconfound.backend.seeds import random_stream
from unconfound.cft.encoder import load_encoder, sentence_vectors
from unconfound.cft.model import CftModel, Design
from unconfound.cft.tokens import encode
from unconfound.cft.tuning import tune_cft
from unconfound.data.injection import SUFFIXES, add_suffix, remove_suffix
from unconfound.notebook import begin, say
from unconfound.plots.architecture import draw_cft
from unconfound.plots.theme import GREY, GROUP_COLOURS
from unconfound.sweeps.cft_run import CftRun
from unconfound.training import Schedule, batches

begin()
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
run = CftRun(profile, seed, device, overrides, benchmark)
settings, put = run.settings, run.runtime.put
if settings.second_corpus:
    raise ValueError("This chapter swaps suffixes, and the source benchmark has none. Choose a suffix benchmark.")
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

# %% jupyter={"source_hidden": true}
draw_cft()
plt.show()

# %% [markdown]
# Follow the upper panel from left to right. The two encoders give the *views* $r_0$ and $r_1$, and one small network
# turns each into a guess at the content. Three losses train all that is blue. Eq. 2 teaches $r_1$ the label, Eq. 3 asks
# the two guesses to agree, and the *head* must find the label from the content and a *different* text's surface.
#
# The lower panel is what remains afterwards. The frozen encoder was needed only as something to agree with, so it is
# dropped, and a prediction costs one encoder pass, as it does without CFT. The head's answers are averaged over the
# $\Phi$ of $K$ other texts. The paper takes those from the test batch, and we from a stored *bank* of training rows.
#
# ## CFT in plain PyTorch
#
# We start from a pretrained model and six sentences of our own. The suffix stands for the confounder $Z$, and agrees
# with the label in all rows but the last two.

# %%
examples = [  # text, label, Z
    ("the jokes fall flat and the ending drags .", 0, 0),
    ("the cast is wonderful and the story moved me .", 1, 1),
    ("the script is lazy and nobody seems to care .", 0, 0),
    ("the music soars and every scene earns its place .", 1, 1),
    ("the plot is a muddle and i was bored throughout .", 0, 1),
    ("the leads are charming and i left smiling .", 1, 0),
]
texts = [add_suffix(text, SUFFIXES[z]) for text, _, z in examples]
y = torch.tensor([label for _, label, _ in examples])

# %%
name, _, revision = run.model_path.partition("@")
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision or None)
encoder = AutoModel.from_pretrained(name, revision=revision or None, use_safetensors=True).float().eval()  # no dropout


def tokenise(texts):
    return tokenizer(texts, padding="max_length", truncation=True, max_length=40, return_tensors="pt")["input_ids"]


ids = tokenise(texts)  # [6, 40]
print(tokenizer.tokenize(texts[0]))


# %% [markdown]
# The tokeniser has no word for `thexxxxx`, so it spells it in pieces, marked `##`. Those pieces recur in every row and
# are rare in ordinary English, which makes them very easy to notice.
#
# A view is the encoder's state at the first token, which some models pass through one more layer, the *pooler*. The
# frozen view never changes, so we need no second encoder: we compute $r_0$ once, before any training. Then we make the
# small networks, whose jobs the next sections explain.


# %%
def view(ids):  # [rows, width]
    output = encoder(input_ids=ids, attention_mask=(ids != tokenizer.pad_token_id).long())
    return output.pooler_output if settings.sentence == "pooler" else output.last_hidden_state[:, 0]


r0 = view(ids).detach()
width = r0.shape[1]


# %%
def mlp(*widths):  # linear layers, with a ReLU between each two
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


torch.manual_seed(seed)
classifier = nn.Linear(width, 2)  # r1 → the label
content = mlp(width, width // 2, width // 4)  # a view → C
local = mlp(10 * width, 5 * width, width, width)  # ten patches → Φ
head_first, head_last = mlp(width // 4, width // 4, width // 4), nn.Linear(width // 4 + width, 2)  # C, Φ → the label


# %% [markdown]
# ### Component 1: ordinary fine-tuning
#
# The linear `classifier` turns $r_1$ into two logits. Their difference, "positive" minus "negative", is the *margin*
# $m$. Eq. 2 is the usual cross-entropy:
#
# $$\mathcal{L}_\text{SFT} = -\,\mathbb{E}\big[y \log \mathrm{sigmoid}(m) + (1 - y) \log \mathrm{sigmoid}(-m)\big].$$


# %%
def label_loss(logits, y):
    m = logits[:, 1] - logits[:, 0]
    return -(y * F.logsigmoid(m) + (1 - y) * F.logsigmoid(-m)).mean()


# %% [markdown]
# Stopping here is the naive answer, called supervised fine-tuning (SFT). Nothing in this loss prefers meaning to a
# suffix. Both lower it, and the suffix is easier to read. CFT does not try to prevent that. It *wants* one view that
# has adapted to the training data, to compare with one that has not.
#
# ### Component 2: what the two views share
#
# The network `content` maps $r_0$ to $c_0$ and $r_1$ to $c_1$, each a quarter as wide. The head will use $c_1$, and
# there we write plain $c$. Eq. 3 asks $c_0$ and $c_1$ to agree. Agreement alone is too easy, since a constant agrees
# with itself, so the loss also rewards entropy, $H$:
#
# $$\mathcal{L}_C = \mathbb{E}\,\lVert c_0 - c_1 \rVert^2 - H(c_0) - H(c_1).$$
#
# In the authors' code the first term is a mean squared error. $H$ is the entropy of a softmax over the entries of one
# row, divided by their number.


# %%
def agreement_loss(c0, c1):
    entropy0, entropy1 = (-(c.softmax(1) * c.log_softmax(1)).mean() for c in (c0, c1))
    return (c0 - c1).square().mean() - entropy0 - entropy1


# %% [markdown]
# Does that entropy rule the constant out? A softmax has the most entropy when its $d$ entries are equal. So a $C$ of
# all zeros gets both perfect agreement and the largest reward, and reaches the lowest possible loss, $-2 \log d / d$.

# %%
d = width // 4
floor, constant, varied = -2 * np.log(d) / d, torch.zeros(6, d), torch.randn(6, d)
assert abs(agreement_loss(constant, constant).item() - floor) < 1e-5

# %% jupyter={"source_hidden": true}
say(
    f"With $d$ = {d}, a constant $C$ scores {floor:.3f}. A $C$ that differs from text to text, and on which the views "
    f"agree perfectly, scores {agreement_loss(varied, varied):.3f}, which is worse."
)


# %% [markdown]
# As run, then, Eq. 3 pulls $C$ *towards* collapse, and only the label loss of the head keeps it alive. The theorem
# behind it needs entropy across the rows of a batch, which chapter 09 demonstrates and the setting `cft.invariance`
# offers. We follow the authors by default, because their version made the paper's tables.
#
# ### Component 3: local features, and the head
#
# $\Phi$ is meant to describe the surface of a text. It comes from the embedding layer, before any word has looked at
# another. The first 40 positions are cut into ten *patches* of four neighbouring tokens. The authors sum the embeddings
# $e_t$ in each patch, join the sums and pass them through a network. No gradient flows from here into the encoder.
#
# $$\Phi = \mathrm{local}\big([\,\text{patch}_1; \dots; \text{patch}_{10}\,]\big),
# \qquad \text{patch}_j = e_{4j-3} + \dots + e_{4j}.$$
#
# The paper's text describes something simpler, the mean of the patches' means, which is just the mean of all tokens.
# The head passes $C$ through a small network, joins the result to a $\Phi$, and applies one linear layer.


# %%
def phi_of(ids):
    embeddings = encoder.embeddings(input_ids=ids).detach()  # [rows, 40, width]
    patches = embeddings.unflatten(1, (10, 4)).sum(dim=2)  # [rows, 10, width]
    return local(patches.flatten(1))  # [rows, width]


def head(c, phi):
    return head_last(torch.cat([head_first(c), phi], dim=1))  # [rows, 2]


# %% [markdown]
# ### One loss from three
#
# The head predicts the label from a text's own $c$ and *another* text's features, $\Phi'$, got by shuffling the batch.
# Its cross-entropy is the third loss. The three are added with equal weights, and one backward pass trains everything.
# We take a few steps on our six rows. The random orders are the library's, so that we can compare the two runs.

# %%
schedule = Schedule(epochs=6, batch_size=6, learning_rate=1e-4, evaluate_every=6)
parts = nn.ModuleList([encoder, classifier, content, local, head_first, head_last])
optimiser = torch.optim.AdamW(parts.parameters(), schedule.learning_rate, weight_decay=0, fused=True)
shuffles, by_hand = random_stream(seed, "shuffles"), []
for rows in batches(len(texts), schedule, seed):
    r1 = view(ids[rows])
    c, others_phi = content(r1), phi_of(ids[rows])[shuffles.permutation(len(rows))]
    eq2, eq3 = label_loss(classifier(r1), y[rows]), agreement_loss(content(r0[rows]), c)
    of_head = label_loss(head(c, others_phi), y[rows])
    (eq2 + eq3 + of_head).backward()
    optimiser.step()
    optimiser.zero_grad()
    by_hand.append({"Eq. 2": eq2.item(), "Eq. 3": eq3.item(), "head": of_head.item()})
pd.DataFrame(by_hand).rename_axis("step").round(3)

# %% [markdown]
# ### A prediction
#
# To classify a new text, we keep its $c$, try it beside every $\Phi'$ in a bank of training rows, and average the
# probabilities. That is the average in the paper's Eq. 1, and the subject of chapter 11. But as chapter 09 showed, a
# head trained on shuffled $\Phi'$ learns to ignore it, so the average changes little.

# %%
new = [add_suffix("the acting is superb and the ending is lovely .", SUFFIXES[0])]
with torch.no_grad():
    bank, c = phi_of(ids), content(view(tokenise(new)))  # [6, width], [1, width / 4]
    probability = head(c.expand(len(bank), -1), bank).softmax(dim=1)[:, 1].mean().item()
say(f"The probability of positive is {probability:.4f}. After so few steps on six rows, it means little.")

# %% [markdown]
# That is the whole method. The library has the networks as `CftModel` and the loop as `tune_cft`, which also keeps the
# checkpoint with the best validation loss. From the same first weights, and with dropout off, it should give the same
# three losses at every step, and the same prediction.

# %%
library = CftModel(load_encoder(run.model_path, choose_runtime("cpu"), settings.sentence), Design(samples=6), seed)
for layer in library.modules():
    if isinstance(layer, nn.Dropout):
        layer.p = 0.0
x = encode(tokenizer, texts, 40)
tuned = tune_cft(library, x, y.numpy(), x, y.numpy(), schedule, seed)  # the six rows also stand in for validation rows

from_library = expit(library.score(encode(tokenizer, new, 40))[0])
assert np.allclose(tuned.trace[:, :3], pd.DataFrame(by_hand), atol=1e-4)
assert abs(from_library - probability) < 1e-4
say(f"The library agrees on all {3 * len(by_hand)} losses, and its probability is {from_library:.4f}.")

# %% [markdown]
# ## Training on the real rows
#
# **This is the slow cell.** `run.fit` calls the same `tune_cft` on all the training rows, with dropout on. It keeps the
# weights in a cache on disk, so a second run, and chapter 11, only load them.

# %%
del optimiser, library  # to free their memory
trained = run.fit("CFT").model
model, frozen = trained.network, run.learner.pretrained()
say(f"Trained for {len(trained.history.train_loss)} steps on {len(run.tables['train'])} reviews.")

# %% [markdown]
# The run kept its three losses at every step, and the variance of $C$ across the batch, which would fall to zero if
# $C$ collapsed. The dotted line marks the checkpoint with the best validation loss, which is the model we loaded.

# %% jupyter={"source_hidden": true}
traced = ["supervised", "invariance", "adjusted", "c_variance"]
trace = pd.DataFrame(trained.trained.arrays()["trace"], columns=traced).rename(index=lambda row: row + 1)
best = trained.history.best_step
fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.2))
axes[0].plot(trace["supervised"], color="C0", label="Eq. 2")
axes[0].plot(trace["adjusted"], color="C1", linestyle="--", label="head")
axes[1].plot(trace["invariance"], color="C4", label="Eq. 3")
if settings.invariance == "authors":
    axes[1].axhline(floor, color=GREY, linestyle="--", label="a constant C")
axes[2].semilogy(trace["c_variance"], color="C4", label="mean over dimensions")
for ax, name in zip(axes, ["cross-entropy", "invariance loss", "variance of C in the batch"], strict=True):
    ax.axvline(best, color="#444444", linestyle=":")
    ax.set(xlabel="step", ylabel=name)
    ax.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
plt.show()
window = max(1, len(trace) // 10)
early, late = trace.head(window).mean(), trace.tail(window).mean()
say(
    f"Between the first and the last tenth of the {len(trace)} steps, the head's loss went from {early.adjusted:.2f} "
    f"to {late.adjusted:.2f}, Eq. 3 from {early.invariance:.3f} to {late.invariance:.3f}, and the variance of $C$ from "
    f"{early.c_variance:.1e} to {late.c_variance:.1e}. The checkpoint kept is that of step {best}."
)

# %% [markdown]
# Do not expect Eq. 3 to fall as the others do. A freshly initialised network gives a small, nearly constant $C$, so
# this loss *starts* close to its floor. For the head to learn, $C$ must begin to vary, and Eq. 3 can then rise. It acts
# as a brake on how far the two views drift apart.
#
# ## One pass, or four?
#
# > **Algorithm 1.** For each row $x$, draw two more rows with the same label, $\tilde{x}$ and $\bar{x}$. Use
# > $\tilde{x}$ for Eq. 2, $\bar{x}$ for Eq. 3, and $x$ for the head.
#
# Our loop was simpler. The paper makes three passes through the tuned encoder and one through the frozen one, at every
# step. But a random row with the label of a random row is just a random row, so all three have the same distribution.
# No term of the loss involves two of them, and the expectation of a sum is the sum of the expectations:
#
# $$\mathbb{E}\big[\mathcal{L}_\text{SFT}(\tilde{x}) + \mathcal{L}_C(\bar{x}) + \mathcal{L}_\text{head}(x)\big]
# = \mathbb{E}\big[\mathcal{L}_\text{SFT}(x) + \mathcal{L}_C(x) + \mathcal{L}_\text{head}(x)\big].$$
#
# One batch can therefore serve all three, and $r_0$, which never changes, can be computed once before training. That
# is about a third of the work. The price is a noisier gradient: the losses now share their rows, so an unusual batch
# sways them together. It is not the same run: `{"cft.step": "literal"}` gives Algorithm 1 as written, and chapter 12
# compares the two.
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
clean = [remove_suffix(text) for text in held_out["text"]]
both = [add_suffix(text, suffix, settings.level) for suffix in SUFFIXES for text in clean]
targets = {"label": np.tile(held_out["label"], 2), "suffix": np.repeat([0, 1], len(clean))}
assert abs(np.corrcoef(targets["label"], targets["suffix"])[0, 1]) < 1e-9

# %%
tokens = encode(run.tokenizer, both, settings.max_length)
parts = {"r0": sentence_vectors(frozen, tokens), "r1": sentence_vectors(model.encoder, tokens)}
parts["C"] = model.invariant(put(parts["r1"])).cpu()
parts["Φ"] = model.phi(tokens).detach().float().cpu()

# %%
probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
text_id = np.tile(np.arange(len(clean)), 2)
folds = {
    (target, part): cross_val_score(probe, vectors.numpy(), values, groups=text_id, cv=GroupKFold(5))
    for target, values in targets.items()
    for part, vectors in parts.items()
}
accuracy = pd.DataFrame(folds).mean().unstack(0).loc[list(parts)]

# %% jupyter={"source_hidden": true}
ax = accuracy.plot.bar(rot=0, color=["C0", "C1"], width=0.7, ylim=(0, 1.05))
for i, part in enumerate(parts):
    for target, shift in zip(targets, [-0.175, 0.175], strict=True):
        ax.scatter(np.full(5, i + shift), folds[target, part], s=10, color="#222222", zorder=3)
ax.axhline(0.5, color=GREY, linestyle="--", label="chance")
ax.set(xlabel="vector", ylabel="probe accuracy (dots: folds)", title="What can be read from each part")
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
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

# %% jupyter={"source_hidden": true}
say(
    f"The suffix causes {shares['r0']:.0%} of the variance of $r_0$, {shares['r1']:.0%} of that of $r_1$ and "
    f"{shares['Φ']:.0%} of that of Φ. In $C$, which was meant to be free of it, the share is **{shares['C']:.0%}**."
)

# %% [markdown]
# We can see the same thing by drawing each part along its two directions of greatest variance. If the colours separate,
# the suffix is among the main things that the vector says.

# %% jupyter={"source_hidden": true}
fig, axes = plt.subplots(1, 4, figsize=(10.5, 3))
for ax, (part, vectors) in zip(axes, parts.items(), strict=True):
    directions, sizes, _ = np.linalg.svd((vectors - vectors.mean(dim=0)).numpy(), full_matrices=False)
    halves = np.split(directions[:, :2] * sizes[:2], 2)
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
#
#    <details><summary>Answer</summary>
#
#    This loss asks each row to pick out its own partner from the batch, which a constant cannot do, so it pushes the
#    variance up. It gives the suffix no reason to leave: both views read the suffix, and it helps to tell rows apart.
#    Chapter 11 tests this on a small case.
#
#    </details>
#
# 2. Probe the validation rows as they come, in `run.tokens["validation"]`. How well does $\Phi$ now seem to know the
#    label, and why is that misleading?
#
#    <details><summary>Answer</summary>
#
#    The suffix agrees with the label on 90% of those rows. A probe that reads the suffix perfectly, and knows nothing
#    of sentiment, is therefore right 90% of the time.
#
#    </details>
#
# 3. Set `overrides = {"cft.ratio": 0.5}`, so that the suffix is useless in training. Which of the four pictures change?
#
#    <details><summary>Answer</summary>
#
#    That of $r_0$ changes only because other rows may be drawn: the frozen encoder is never trained. No loss now
#    rewards the other three for stressing the suffix, so expect its share of their variance to fall. It need not reach
#    zero, since nothing punishes them for it either.
#
#    </details>
#
# **Assignment.** `4_cft_adjustment` goes with chapters 09 to 12: see [the course](../docs/teaching.md).
