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
# # 11 · Does the adjustment protect a real classifier?
#
# Chapter 10 took a text apart into a content vector $C$ and low-level features $\Phi$. Causal fine-tuning (CFT) now
# predicts in an unusual way: it keeps the text's own $C$, throws its $\Phi$ away, and averages over the $\Phi$ of other
# texts. **What does that average do, and does it help when the shortcut turns round?**
#
# We compute it by hand, find out how much of the prediction it can change, and then put CFT to the test beside
# ordinary classifiers and its own stripped-down variants.
#
# *Covers Eq. 1, Algorithm 2, Sections 6.1 and 6.2, Tables 1 and 2, and Figures 4-6 of the CFT paper. On two cores it
# takes about 8 minutes with the `quick` profile, and 20 with `laptop`, which has all the paper's methods.
# Once they are cached it takes half a minute.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's, or None for its default
seed = 0  # picks the training rows, the initial weights and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"cft.tuning.epochs": 5}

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
from copy import deepcopy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from IPython.display import display
from scipy.special import expit

from unconfound.cft.components import adjusted_margins, average_probability
from unconfound.cft.encoder import map_rows
from unconfound.cft.tokens import encode
from unconfound.data.injection import SUFFIXES, add_suffix
from unconfound.data.sources import TAGS, add_tag
from unconfound.evaluation.spurious import f1_by_ratio, macro_f1
from unconfound.notebook import begin, say
from unconfound.plots.ratios import plot_f1_by_ratio, plot_fit_curves
from unconfound.plots.theme import GREY, GROUP_COLOURS, METHOD_COLOURS
from unconfound.plots.variants import plot_by_method
from unconfound.seeds import random_stream
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.leaderboard import cheap_learners, results_on

begin()
run = CftRun(profile, seed, device, overrides, benchmark)
settings, methods = run.settings, ["SFT0", "SFT", "CFT"]
MARKERS, mark = (TAGS, add_tag) if settings.second_corpus else (SUFFIXES, add_suffix)
tolerance = 1e-4 if run.runtime.dtype == torch.float32 else 0.05
print(f"Profile {run.profile.name}: {run.profile.description}")
print(f"{settings.model} on {run.benchmark} ({run.setting}), seed {seed}, {run.runtime}")

# %% [markdown]
# ## The naive answer: ordinary fine-tuning
#
# The data are those of chapter 02. Every "the" and "and" carries a suffix, and in training `xxxxx` mostly goes with
# negative reviews and `yyyyy` with positive ones. (On the source benchmark, read "tag" wherever we say "suffix".) We
# begin with three classifiers:
#
# | method | what is trained | what it predicts from |
# |---|---|---|
# | SFT0 | one linear layer | the frozen encoder's sentence vector $r_0$ |
# | SFT | the encoder and a linear layer | the tuned sentence vector $r_1$ |
# | CFT | the encoder, the networks for $C$ and $\Phi$, and a head | its own $C$, and other texts' $\Phi$ |
#
# Start with SFT, which is what most people would do. Here are four sentences of our own, each written with both
# suffixes. A classifier that read only the meaning would give the same probability of "positive" in both columns.

# %%
sentences = [
    "the jokes fall flat and the ending drags .",
    "the cast is wonderful and the story moved me .",
    "the film is set in a port and runs two hours .",
    "the pace is slow and the pictures are lovely .",
]
own = encode(run.tokenizer, [mark(s, suffix) for s in sentences for suffix in MARKERS], settings.max_length)
pd.DataFrame(expit(run.model("SFT").score(own)).reshape(-1, 2), sentences, MARKERS).round(2)

# %% [markdown]
# Any gap between the columns is the suffix at work, since nothing else differs. Look hardest at the last two rows:
# where the words give no clear verdict, a shortcut has the most room.
#
# ## Eq. 1 in three lines
#
# We would like $p(y \mid \mathrm{do}(x))$: how often the label would be positive if we *set* the text to $x$, and so
# broke its link with whatever hidden circumstances usually produce such texts. Chapter 09 derived a formula for it.
#
# > **Theorem 4.6 (Eq. 1).** Under the paper's causal graph,
# > $$p(y \mid \mathrm{do}(x)) = \sum_{\Phi', x'} p(y \mid \Phi', c)\; p(\Phi' \mid x')\; p(x').$$
#
# Read it from the right. Draw some other text $x'$. Take its low-level features $\Phi'$. Ask the head what it would
# say about *our* content $c$ beside *those* features. Then average. A text's own $\Phi$ is a clue to the hidden
# confounder; a stranger's is not, so no text gains or loses by the circumstances it came from.
#
# The sum over all texts is out of reach, so we use $K$ of them. The model stores their features in a *bank*, filled
# from training rows:
#
# $$p(y = 1 \mid \mathrm{do}(x)) \approx \frac{1}{K} \sum_{k=1}^{K} \mathrm{sigmoid}\big(m(c, \Phi'_k)\big).$$
#
# Here $m$ is the head's *margin*, the logit of "positive" minus that of "negative". First we need $c$ for each of our
# eight texts.

# %%
model = run.model("CFT")
head, bank = deepcopy(model.head).cpu(), model.bank.cpu()  # bank: [K, width]
c = model.content(own)  # [8, width / 4]
margins = head(c[:, None], bank)  # [8, K]: every content beside every Φ′
p_do = margins.sigmoid().mean(dim=1)  # Eq. 1

assert np.allclose(p_do.numpy(), expit(model.score(own)), atol=tolerance)
pd.DataFrame(p_do.numpy().reshape(-1, 2), sentences, MARKERS).round(2)

# %% [markdown]
# The assertion says that `model.score` is these three lines and no more. It returns the margin of the averaged
# probability, computed with logarithms so that a very confident prediction does not round to 0 or 1. Note the order:
# Eq. 1 averages probabilities, not margins.
#
# If the two columns still differ, notice where the difference must have come from. Both versions of a sentence met the
# very same bank. The only route left for the suffix is through $c$.
#
# ## What can Φ′ change?
#
# Let us look inside the average. On the left is every term of it, one row per text and one column per $\Phi'$. On the
# right we subtract each row's mean, which leaves only what $\Phi'$ contributes.

# %%
centred = margins - margins.mean(dim=1, keepdim=True)
names = [f"{i + 1}, {suffix}" for i in range(len(sentences)) for suffix in MARKERS]
fig, axes = plt.subplots(1, 2, figsize=(9.6, 3.4), sharey=True)
for ax, values, title in zip(axes, [margins, centred], ["The margins", "Minus each row's mean"], strict=True):
    sns.heatmap(values.numpy(), ax=ax, center=0, cmap="vlag", yticklabels=names, cbar_kws={"label": "margin"})
    ax.set(xlabel="Φ′ in the bank", title=title)
axes[0].set(ylabel="sentence, suffix")
plt.show()

# %% [markdown]
# With the authors' head, which is our default, the right-hand panel has perfect vertical stripes: each $\Phi'$ adds the
# same amount to every text. That is no accident of training. Their code passes $c$ through a small network, joins the
# result to $\Phi'$, and applies **one linear layer**. A linear function of two joined vectors is a sum of two parts:
#
# $$m(c, \Phi') = a(c) + b(\Phi').$$
#
# So $\Phi'$ only adds an *offset*. We can recover both parts from the table of margins, and check that nothing is left
# over. (The paper's text describes a joint network instead. The setting `cft.head` offers it, and it need not split.)

# %%
a, b = margins.mean(dim=1), centred.mean(dim=0)  # [8], [K]
left_over = (margins - a[:, None] - b).abs().max().item()
if settings.head == "authors":
    assert left_over < 1e-3
say(
    f"The largest error of $a + b$ is {left_over:.1e}. Across our eight texts $a$ spans {a.max() - a.min():.2f} "
    f"logits; across the bank $b$ spans {b.max() - b.min():.2f}."
)

# %% [markdown]
# This limits what Eq. 1 can do. Each term $\mathrm{sigmoid}(a + b_k)$ rises with $a$, so their mean does too. Every
# text meets the same offsets. The adjusted model therefore **ranks texts exactly as $a(c)$ does**. The average may
# soften the probabilities and nudge the point where they cross one half, and that is all. Below, the offsets of this
# run stand beside the same offsets stretched, to show what large ones would do.

# %%
grid = torch.linspace(-8, 8, 161)
fig, axes = plt.subplots(1, 2, figsize=(9.6, 3.4), sharey=True)
stretched = 6 * b / (b.max() - b.min()).clamp(min=1e-9)
for ax, offsets, title in zip(axes, [b, stretched], ["This run's offsets", "Stretched to span 6 logits"], strict=True):
    terms = (grid[:, None] + offsets).sigmoid()  # [161, K]
    assert (terms.mean(dim=1).diff() > -1e-6).all()
    ax.plot(grid, terms, color=GREY, linewidth=0.6, alpha=0.6)[0].set_label("one Φ′")
    ax.plot(grid, terms.mean(dim=1), color=METHOD_COLOURS["CFT"], linewidth=2.5, label="their mean (Eq. 1)")
    ax.set(xlabel="a(c), the content's part of the margin", title=title)
axes[0].set(ylabel="probability of positive")
axes[0].legend()
plt.show()

# %% [markdown]
# There is a second reason to expect little from $\Phi'$. The head was *trained* beside shuffled $\Phi'$, which says
# almost nothing about the label, so the best that it can do is to ignore it. Chapter 09 showed that such a head learns
# $p(y \mid c)$. Whatever robustness CFT has as its authors ran it must come from what training puts into $C$, and from
# keeping a text's own $\Phi$ away from the head.
#
# ## Whose Φ′? The bank against the batch
#
# > **Algorithm 2.** At test time, shuffle $\Phi$ within the mini-batch $K$ times, and average the predictions.
#
# The paper draws $\Phi'$ from the other texts of the *test* batch. That needs no storage, but a review's score then
# depends on which reviews happened to arrive with it. Let us score one sentence twice, first among texts that all
# carry `xxxxx`, then among the same texts with `yyyyy`.

# %%
scores = {}
for suffix in MARKERS:
    texts = [mark(sentences[3], MARKERS[0]), *(mark(s, suffix) for s in sentences)]
    batch = encode(run.tokenizer, texts, settings.max_length)
    scores[f"among {suffix}"] = {"in-batch": model.score_by_shuffling(batch)[0], "bank": model.score(batch)[0]}
company = pd.DataFrame(scores).rename_axis("margin with Φ′ from")
assert np.ptp(expit(company.loc["bank"].to_numpy())) < tolerance
company.round(4)

# %% [markdown]
# With the bank the two margins agree. With in-batch shuffling nothing makes them agree, and there is the luck of the
# shuffle too. To see both effects, we repeat the draw many times, taking the batch mates from validation rows that
# carry one suffix or the other. $\Phi$ needs only the embedding layer, so this is cheap.

# %%
rows = np.arange(min(256, len(run.tokens["validation"])))
phi = map_rows(model.phi, run.tokens["validation"][rows], run.runtime, "local features")
suffix_of, rng = run.tables["validation"]["confounder"].to_numpy()[rows], random_stream(seed, "batch mates")
mates = [rng.choice(np.flatnonzero(suffix_of == z), (500, len(bank))) for z in (0, 1)]  # [draws, K] each
drawn = [average_probability(head(c[6], phi[torch.tensor(m)])).numpy() for m in mates]

# %%
fig, ax = plt.subplots()
for values, suffix, colour in zip(drawn, MARKERS, GROUP_COLOURS, strict=True):
    ax.hist(values, bins=25, color=colour, alpha=0.65, label=f"mates carry {suffix}")
ax.axvline(average_probability(margins[6]).item(), color=METHOD_COLOURS["CFT"], linewidth=2.5, label="the bank")
ax.set(xlabel="margin of one and the same text", ylabel="draws", title="A score that depends on its company")
ax.locator_params(axis="x", nbins=5)
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# Read the horizontal axis before judging the picture: small offsets make small differences. But a text near the
# threshold can change class with its company, and a batch of one can only draw its own $\Phi$, which is no adjustment
# at all. The bank is also a random draw, but it is made once and saved with the model. That is why it is our default.
#
# ## The test: turn the shortcut round
#
# Now the experiment. The *spurious ratio* is the share of test rows whose suffix agrees with their label. The test
# texts come from one pool, the same for every seed. We report macro-F1, the mean of the two classes' F1, in
# points. A classifier that ignored the suffix would draw a flat line. One that read nothing else would score the ratio
# itself. Each model is the checkpoint with the best validation loss, and no test row had a say in that choice.

# %%
results = run.record(list(dict.fromkeys([*methods, *settings.methods])))  # what `make reproduce` collects
plot_f1_by_ratio(results[results["method"].isin(methods)])
plt.show()

# %%
f1 = results.pivot(index="method", columns="metric", values="value").loc[results["method"].unique()]
drop = (f1["f1_90"] - f1["f1_10"])[methods]
say(
    "From a ratio of 90% to 10%, F1 goes "
    + "; ".join(f"from {f1.loc[m, 'f1_90']:.1f} to {f1.loc[m, 'f1_10']:.1f} for {m}" for m in methods)
    + f". The smallest drop is {drop.idxmin()}'s, at {drop.min():.1f} points. With no suffix at all, "
    + ", ".join(f"{m} scores {f1.loc[m, 'f1_clean']:.1f}" for m in methods)
    + "."
)

# %% [markdown]
# The scores without a suffix tell two kinds of failure apart. A model that does well there, but badly at 10%, learnt
# sentiment and lets the suffix overrule it. A model near 50 there never learnt sentiment.
#
# Because the suffix is ours, we can also ask a question that real data never allow: what would the model have said of
# this very text with the *other* suffix? Each dot below is one test text. A model that ignores the suffix puts every
# dot on the diagonal. Dots in the shaded corners change class when the suffix does. (A tag always names the true
# source, so for that benchmark we write the other tag ourselves.)

# %%
pairs = {m: run.scores(m, "paired").reshape(2, -1) for m in methods}  # [suffix, text]
fig, axes = plt.subplots(1, 3, figsize=(9.6, 3.4))
for ax, (m, pair) in zip(axes, pairs.items(), strict=True):
    edge, flipped = 1.1 * np.abs(pair).max(), np.mean((pair[0] > 0) != (pair[1] > 0))
    ax.fill([-edge, 0, 0, edge, edge, -edge], [edge, edge, -edge, -edge, 0, 0], color=GREY, alpha=0.12, linewidth=0)
    ax.plot([-edge, edge], [-edge, edge], color=GREY, linestyle="--", linewidth=1)
    ax.scatter(*pair, s=8, alpha=0.6, color=METHOD_COLOURS[m])
    ax.set(xlabel=f"margin with {MARKERS[0]}", title=f"{m}: {flipped:.0%} change class", aspect="equal")
    ax.locator_params(nbins=4)
axes[0].set(ylabel=f"margin with {MARKERS[1]}")
plt.show()

# %% [markdown]
# ## Which part does the work?
#
# If CFT helps, the credit could go to $C$, to the adjustment, or merely to a longer or smoother training run. The
# paper's variants and baselines, and two controls of ours, take these apart.
#
# | method | what it is | what it tells us |
# |---|---|---|
# | CFT-N | the head sees $C$ and the text's **own** $\Phi$ | what happens with no adjustment |
# | CFT-C | the head sees $C$ alone | whether $\Phi'$ adds anything |
# | CFT-Phi | the head sees $\Phi$ alone | what $\Phi$ holds |
# | CFT-adjusted | CFT-N, averaged over a bank | what Eq. 1 does as it was derived; see the next section |
# | SWA | the mean of SFT's weights over the second half of training | whether a smoother model is enough |
# | WISE | SFT's encoder mixed half and half with the pretrained one | whether staying near the start is enough |
# | SFT-last | SFT's last weights, not its best | how much the choice of checkpoint matters |
# | SFT-3x | SFT for three times the epochs | whether Algorithm 1's three passes just mean more training |
#
# Only the three CFT variants and SFT-3x need a training run of their own. The profile says which methods to run, and
# `overrides = {"cft.methods": ["CFT-Phi", "SWA"]}` asks for others.

# %%
fig, axes = plt.subplots(1, 3, figsize=(9.6, 1.2 + 0.3 * len(f1)), sharey=True)
for ax, metric in zip(axes, ["f1_90", "f1_50", "f1_10"], strict=True):
    plot_by_method(results, metric, ax).set(xlim=(0, 100))
plt.show()
f1[["f1_train", "f1_90", "f1_70", "f1_50", "f1_30", "f1_10", "f1_clean", "auroc_10"]].round(2)

# %% [markdown]
# One row of that table checks the whole pipeline. $\Phi$ comes from the embedding layer, where the suffix is the
# loudest thing in a text. A classifier that reads only the suffix is right exactly when the suffix agrees with the
# label, so CFT-Phi's F1 should be the ratio itself: near 90 at 90%, and near 10 at 10%. If it were not, we would
# suspect our data or our scoring before any theory.

# %%
if "CFT-Phi" in f1.index:
    off = max(abs(f1.loc["CFT-Phi", f"f1_{ratio}"] - ratio) for ratio in (90, 70, 50, 30, 10))
    say(f"CFT-Phi's F1 is never further than {off:.1f} points from the ratio.")

# %% [markdown]
# ## Eq. 1 as it was derived: CFT-adjusted
#
# Eq. 1 asks for a head that has learnt $p(y \mid \Phi, c)$, and CFT-N's has, since it was trained beside each text's
# own $\Phi$. That head finds the suffix in $\Phi$ and leans on it, so $C$ is left to explain what the suffix cannot.
# Averaging over other texts' $\Phi$ then takes the suffix away and keeps $C$. We call this *CFT-adjusted*.
#
# It needs care in one place. When the head leans hard on $\Phi$, each term of Eq. 1 is near 0 or 1, and their mean is
# close to the share of the bank that carries the positive suffix. Twenty rows seldom split evenly, so all texts can
# land on one side of one half, however well they are ranked. Two steps repair that, and neither asks which suffix a
# row carries:
#
# 1. Put **all** the training rows in the bank.
# 2. Choose the threshold that calls as many validation rows positive as really are.
#
# It works only if $\Phi$ has taken the suffix and $C$ the sentiment by the checkpoint that is kept. That happens on the
# product reviews of `laptop`, and only now and then on `quick`'s few short sentences. A profile may give the method
# settings of its own, chosen on development rows, which the cell prints.

# %%
changes = (settings.cures or {}).get("CFT-adjusted")
if changes or "CFT-adjusted" in f1.index:
    run.cure_results()  # `make reproduce` collects these too
    print(f"Changes to the settings: {changes or 'none'}")
    cured = run.vary(changes) if changes else run
    adjusted = cured.model("CFT-adjusted")
    test_c, held_out_c = (adjusted.content(run.tokens[split]) for split in ("test", "validation"))
    own_head, full_bank = deepcopy(adjusted.head).cpu(), adjusted.bank.cpu()  # [training rows, width]
    small, full = (adjusted_margins(own_head, test_c, rows) for rows in (full_bank[:20], full_bank))
    threshold = np.quantile(adjusted_margins(own_head, held_out_c, full_bank), np.mean(run.labels("validation") == 0))
    assert np.mean((full > threshold) == (cured.scores("CFT-adjusted") > 0)) > 0.95
    steps = {"its own Φ (CFT-N)": cured.scores("CFT-N"), "a bank of 20": small, "a full bank": full}
    steps["and a threshold (CFT-adjusted)"] = full - threshold
    y, at_ratio = run.labels("test"), run.splits.test_rows
    table = {name: {**f1_by_ratio(y, m, at_ratio), "% positive": 100 * np.mean(m > 0)} for name, m in steps.items()}
    display(pd.DataFrame(table).T.round(1))
    kept, inside = cured.history("CFT-N"), cured.measure_pool("CFT-adjusted")["auroc_10"]
    helped = "kept the marker out of $C$" if inside > 0.7 else "left the marker in $C$, where no bank can reach it"
    say(
        f"The checkpoint was step {kept.best_step} of {len(kept.train_loss)}. At 10% the adjusted head's AUROC is "
        f"{inside:.2f}, so on this run it has {helped}."
    )

# %% [markdown]
# All four lines are one trained model. An F1 of 33.3 means that it gave every text the same class. With the authors'
# head the last three lines rank the texts alike, since a bank only adds offsets; they differ in where they cut.
#
# ## The same idea, with nothing to fine-tune
#
# CFT-adjusted lets one part of the model soak up the shortcut during training, and leaves that part out afterwards.
# There is a far cheaper way to do that. Fit a logistic regression on which of the 100 commonest tokens a text has. A
# marker that many texts carry is among them, so this *style model* learns the shortcut and little else. Add its
# log-probabilities to the classifier's logits in the loss only, and the classifier is left to learn what they do not
# explain. We call this *style-adjusted*. Below, the classifier is one linear layer on a frozen sentence encoder, and it
# is never told which marker a row carries. Where common words are real evidence, the same trick does harm.

# %%
for learner in (each for each in cheap_learners(run.profile, device) if each.NAME == "embeddings"):
    cheap = results_on(run.data, learner, run.profile, seed, ["plain", "style-adjusted"])
    display(cheap.pivot(index="method", columns="metric", values="value")[["f1_90", "f1_10"]].round(1))

# %% [markdown]
# ## Or is it only the depth of fit?
#
# A network learns the easy suffix first. It reads the words later, when it starts to fit the few training rows that
# contradict the suffix. So F1 at 10% rises with F1 on the training rows, which we call the *depth of fit*, and any
# method that keeps a later checkpoint looks more robust. In the paper's Table 1, CFT's training F1 is two to three
# points above SFT's. A fair control is therefore *SFT-matched*: SFT's own run, read off at the training F1 of the CFT
# that was kept. The `workstation` profile follows both runs epoch by epoch, as does
# `overrides = {"cft.follow_fit": True}`.

# %%
if settings.follow_fit:
    plot_fit_curves(results)
    plt.show()
    say(
        f"CFT was kept at a training F1 of {f1.loc['CFT', 'f1_train']:.1f}, and scores {f1.loc['CFT', 'f1_10']:.1f} at "
        f"10%. SFT at a training F1 of {f1.loc['SFT-matched', 'f1_train']:.1f} scores "
        f"{f1.loc['SFT-matched', 'f1_10']:.1f}."
    )

# %% [markdown]
# ## Is the gap real?
#
# > **The paper's claim (Table 1).** With BERT, 10,000 Amazon reviews and five seeds, CFT scores 56.4 at a ratio of 10%,
# > against 49.3 for SFT.
#
# Before comparing our gap with theirs, we should ask how much it would move with other test texts. The *bootstrap*
# answers by drawing test sets of the same size from our own, with replacement. Both models are scored on each draw, so
# a text that is hard for both does not count against either.

# %%
hardest, rng = run.splits.test_rows[0.1], random_stream(seed, "bootstrap")
labels, cft, sft = run.labels("test"), run.scores("CFT"), run.scores("SFT")
draws = rng.choice(hardest, (300, len(hardest)))
gaps = [macro_f1(labels[draw], cft[draw]) - macro_f1(labels[draw], sft[draw]) for draw in draws]
gap, (low, high) = f1.loc["CFT", "f1_10"] - f1.loc["SFT", "f1_10"], np.percentile(gaps, [2.5, 97.5])

# %%
verdict = "CFT is ahead" if low > 0 else "SFT is ahead" if high < 0 else "we cannot tell the two apart"
say(
    f"At 10%, CFT minus SFT is **{gap:+.1f}** points, with a 95% interval of {low:+.1f} to {high:+.1f}. "
    f"So on these {len(hardest)} texts, after training on {len(run.tables['train'])} rows with seed {seed}, {verdict}."
    + (" CFT's score is near the ratio itself: it reads little but the marker." if f1.loc["CFT", "f1_10"] < 20 else "")
)

# %% [markdown]
# That interval covers the choice of test texts and nothing else. Another seed means other training rows, another batch
# order and perhaps another checkpoint, and these can move F1 at 10% by more than the paper's whole gap. The checkpoint
# matters because validation rows share the training shortcut, so the validation loss cannot see reliance on it. One
# run, whichever way it falls, neither confirms the paper nor refutes it. A run with a smaller model or another corpus
# is also a different experiment from theirs. The paper's box plots and significance tests are over seeds:
# `make figures` draws ours from the recorded runs, and chapter 14 reads them.
#
# ## What we learnt
#
# - Eq. 1 is a short computation: hold $c$ still, try it with $K$ other texts' $\Phi$, and average the probabilities.
# - With the authors' head, $\Phi'$ only adds an offset. The average cannot reorder texts, and cannot remove a shortcut
#   that has already entered $C$.
# - A head trained beside each text's own $\Phi$ can keep the shortcut out of $C$. Adjusting that head takes a full
#   bank, and a threshold from validation rows.
# - A stored bank makes a prediction a function of its own text. Shuffling the test batch does not.
# - Judge a method by its whole line across ratios and at equal depth of fit, and a gap by its spread over test texts
#   and over seeds.
#
# ## Things to try
#
# 1. Run seeds 1 and 2. Does the sign of the gap at 10% hold? Is its spread wider than the bootstrap interval?
# 2. Set `profile = "laptop"` and `benchmark = "source"`, where reviews of products and of restaurants are pooled. The
#    subject now gives the source away even without a tag. Should the adjustment do more there, or less?
# 3. Set `overrides = {"cft.head": "text"}`. Do the stripes survive? Does the F1 line move?
