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
# # 12 · When does CFT help, and which of its parts matter?
#
# Chapter 11 compared CFT with ordinary fine-tuning (SFT) in one setting. One setting is an anecdote. A louder shortcut
# might defeat both, and more data might rescue both. And CFT has parts whose purpose is argued more than shown: the
# layer that $\Phi$ comes from, the patches it is cut into, the number of $\Phi'$ that are averaged. **If we turn each
# of these knobs, what moves?**
#
# *Covers Section 6.3, Appendices E and H, and Figures 7-9 of the CFT paper. It trains about a dozen encoders: with the
# `quick` or `laptop` profile, about 30 minutes on two cores after chapter 11, and a minute once they are cached.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's suffix benchmarks, or None for its default
seed = 0  # picks the training rows, the initial weights and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"ablations.cft.layer": [1, 6]}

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

from unconfound.cft.components import adjusted_margins, matching_threshold
from unconfound.data.injection import SUFFIXES, add_suffix
from unconfound.evaluation.spurious import macro_f1
from unconfound.notebook import begin, say
from unconfound.plots.theme import METHOD_COLOURS
from unconfound.plots.variants import DEFAULT, plot_draw_spread, plot_panels, variation_of
from unconfound.seeds import random_stream
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.cft_studies import ablation_results, noise_results, parts, redraws, sample_results

begin()
run = CftRun(profile, seed, device, overrides, benchmark)
settings = run.settings
say(
    f"Made with the **{run.profile.name}** profile: `{settings.model}` on `{run.benchmark}`, "
    f"{len(run.tables['train'])} training rows, seed {seed}, {run.runtime}. {run.profile.description}"
)

# %% [markdown]
# ## How large must a difference be?
#
# We follow the number that the paper cares most about: macro-F1 when the suffix agrees with the label on only 10% of
# the test rows, after agreeing on most training rows. The tempting way to read an ablation is to explain every rise
# and fall in that number. First let us see how much it moves when *nothing* of interest has changed.
#
# There are two cheap ways to find out. We can redraw the test rows. And we can compare three versions of one SFT run:
# its best checkpoint, its last, and the average of its second half. No setting differs between those three.

# %%
labels, hardest, margins = run.labels("test"), run.splits.test_rows[0.1], run.scores("SFT")
draws = random_stream(seed, "bootstrap").choice(hardest, (200, len(hardest)))
by_rows = 2 * np.std([macro_f1(labels[draw], margins[draw]) for draw in draws])
versions = [macro_f1(labels[hardest], run.scores(method)[hardest]) for method in ("SFT", "SFT-last", "SWA")]
say(
    f"Other test rows would move SFT's F1 at 10% by about ±{by_rows:.1f} points. Its three versions score "
    f"{', '.join(f'{value:.1f}' for value in versions)}."
)

# %% [markdown]
# Every ablation below trains a new model, so it carries both kinds of luck, and that of its own batches and dropout as
# well. Validation rows share the training shortcut, so the validation loss cannot prefer a checkpoint that ignores it.
# Trust a large effect, or a trend that holds over several values, and leave the rest to more seeds.
#
# Each experiment changes one setting and keeps the others. The helper below runs the values that the profile lists for
# a setting, and draws them under the unchanged run. Beside F1 it draws AUROC, the chance that a positive text outranks
# a negative one. That needs no threshold, so it tells a model that ranks badly from one that only cuts in the wrong
# place.

# %%
default = ablation_results(run)  # every table in this chapter is also what `make reproduce` collects


def compare(names, methods, usual=DEFAULT, metric="f1_10"):
    rows = pd.concat([default, *(ablation_results(run, name) for name in names)], ignore_index=True)
    rows = rows[rows["method"].isin(methods)]
    lines = variation_of(rows).replace(DEFAULT, usual).where(rows["backbone"] == settings.model, rows["backbone"])
    axes = plt.subplots(1, 3, figsize=(9.6, 1.2 + 0.5 * lines.nunique()), sharey=True)[1]
    plot_panels(rows, ["f1_90", "f1_10", "auroc_10"], axes, lines)
    plt.setp(axes[:2], xlim=(0, 100))
    axes[2].set(xlim=(0, 1))
    plt.show()
    return rows.assign(line=lines).loc[rows["metric"] == metric].pivot_table("value", "line", "method", sort=False)


# %% [markdown]
# ## A louder shortcut
#
# The paper strengthens its shortcut by writing each suffixed word twice or three times. It calls these *levels*. The
# suffix is no more *reliable* than before, since it agrees with the label on the same rows. It only takes up more room.

# %%
sentence = "the lid is loose and the handle broke ."
levels = {level: add_suffix(sentence, SUFFIXES[0], level) for level in (1, 2, 3)}
pd.DataFrame({"tokens": {level: len(run.tokenizer.tokenize(text)) for level, text in levels.items()}, "text": levels})

# %% [markdown]
# Room is scarce, because the encoder reads only a fixed number of tokens. So a higher level does two things at once. It
# makes the suffix louder, and it pushes real words off the end of the text. A fall in F1 may be due to either.
#
# > **The paper's claim (Figure 7).** CFT beats SFT out of distribution at every level.

# %%
by_level = compare(["level"], ["SFT", "CFT"], f"level={settings.level}")
lead = by_level["CFT"] - by_level["SFT"]
say(f"At 10%, CFT minus SFT is {', '.join(f'{value:+.1f} at `{name}`' for name, value in lead.items())}.")

# %% [markdown]
# ## More data
#
# Why should more rows help, if they are all confounded alike? Because the shortcut is imperfect. The rows on which the
# suffix *disagrees* with the label are the only evidence that it is not the answer, and the model can fit them only by
# reading the words. They are a small share, so their number is the real size of the training set.

# %%
train = run.tables["train"]
against = int((train["label"] != train["confounder"]).sum())
say(f"Of {len(train)} training rows, {against} contradict the shortcut.")

# %% [markdown]
# > **The paper's claim (Figure 8).** CFT beats SFT at every size, but the gap narrows as the training set grows.
#
# We keep the number of epochs, as the paper does, so fewer rows also means fewer steps. The test texts stay the same,
# but the training and validation rows are drawn afresh.

# %%
by_size = compare(["rows.train"], ["SFT", "CFT"], f"rows.train={settings.rows.train}")
by_size.assign(lead=by_size["CFT"] - by_size["SFT"]).rename_axis("F1 at 10%").round(1)

# %% [markdown]
# A gap can be small for two opposite reasons. With plenty of data, both methods may have learnt the task. With very
# little, both may have learnt only the suffix, and score about 10. The paper reaches the first end at about 7,000
# rows a class, and a reduced run can easily be at the second.
#
# ## How many Φ′?
#
# The remaining knobs are CFT's own. Recall the adjustment: keep a text's content $c$, pair it with the low-level
# features $\Phi'$ of $K$ other texts, and average.
#
# $$\hat p = \frac{1}{K} \sum_{k=1}^{K} \mathrm{sigmoid}\big(m(c, \Phi'_k)\big).$$
#
# The $K$ texts are a random draw, so $\hat p$ is a Monte Carlo estimate, and its standard deviation should fall as
# $1/\sqrt{K}$. To see that, we need no new training. We keep one trained model, and redraw its bank of $\Phi'$. With
# $c$ stored for every test row, a redraw costs only the head. CFT-adjusted also takes a new threshold for each bank,
# from the validation rows, as in chapter 11.

# %%
stored, head = parts(run, "CFT-adjusted"), run.model("CFT-adjusted").head.cpu()
c, phi = torch.tensor(stored["c"][hardest]), torch.tensor(stored["phi"])  # [test rows, ·], [training rows, ·]
rng = random_stream(seed, "one more bank")


def f1_with(bank):
    held_out = adjusted_margins(head, torch.tensor(stored["validation_c"]), bank)
    threshold = matching_threshold(held_out, run.labels("validation"))
    return macro_f1(labels[hardest], adjusted_margins(head, c, bank) - threshold)


[round(f1_with(phi[rng.choice(len(phi), 1)]), 1) for _ in range(5)]  # five banks of one Φ′ each

# %% [markdown]
# We do that for two heads. CFT's was trained beside shuffled $\Phi'$, as the authors ran it. CFT-adjusted's was trained
# beside each text's own $\Phi$, which is what Eq. 1 calls for (chapter 09). Only the second had any reason to take
# notice of $\Phi$, but its threshold takes back whatever a bank adds to all texts alike.
#
# > **The paper's claim (Figure 9).** More than one sample reduces the variance.

# %%
samples, methods = run.profile.ablations.samples, ["CFT", "CFT-adjusted"]
drawn = pd.concat({method: redraws(run, method, samples) for method in methods}, names=["method"]).reset_index()
by_k = sample_results(run)

fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.4))
sns.stripplot(drawn, x="samples", y="f1_10", hue="method", palette=METHOD_COLOURS, dodge=True, legend=False, ax=left)
left.set(xlabel="K", ylabel="F1 at 10%", title="One dot for each bank")
plot_draw_spread(by_k, right).set(title="Their spread")
plt.show()

# %%
spread = drawn.groupby(["method", "samples"])["f1_10"].std()
few, many = min(samples), max(samples)
for method in methods:
    say(f"From K = {few} to {many}, {method}'s SD goes from {spread[method, few]:.2f} to {spread[method, many]:.2f}.")

# %% [markdown]
# A small spread is not by itself good news. A head that ignores $\Phi'$ has no spread at any $K$, and no adjustment
# either. With the authors' head, CFT-adjusted has almost none for another reason: a bank only adds offsets, and the
# threshold undoes them. The law of $1/\sqrt{K}$ is about probabilities, and F1 is not a smooth function of them.
#
# ## Does Φ′ have to be real?
#
# Here is a sharper test. The theory says that averaging over the true distribution of $\Phi$ closes a back door. A
# duller explanation is that the average merely takes the text's own $\Phi$ away, and that anything could stand in its
# place. So let us put Gaussian noise in the bank, as large as real $\Phi$ but unrelated to any text. If noise does as
# well, the result does not depend on estimating $p(\Phi')$.

# %%
size = phi.square().mean().sqrt()
noise = size * torch.tensor(rng.normal(size=(settings.samples, phi.shape[1]))).float()
real = phi[rng.choice(len(phi), settings.samples)]
say(f"One bank of real Φ′ gives an F1 of {f1_with(real):.1f} at 10%, and one bank of noise {f1_with(noise):.1f}.")

# %%
banks = {"real Φ′": redraws(run, "CFT-adjusted", (settings.samples,))}
banks["noise"] = redraws(run, "CFT-adjusted", (settings.samples,), noise=True)
own = default.query("method == 'CFT-N' and metric == 'f1_10'")["value"].item()
noise_rows = noise_results(run)

fig, ax = plt.subplots(figsize=(7, 2.4))
values = pd.DataFrame({name: bank["f1_10"] for name, bank in banks.items()})
sns.stripplot(values, orient="h", palette=[METHOD_COLOURS["CFT-adjusted"]] * 2, alpha=0.6, ax=ax)
ax.axvline(own, color=METHOD_COLOURS["CFT-N"], label="its own Φ (CFT-N)")
ax.set(xlabel="F1 at 10%, one dot for each bank", ylabel="the bank holds")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Read two distances here. From the line to the dots is what *removing* a text's own $\Phi$ achieves. From one row of
# dots to the other is what *real* $\Phi'$ add to that. With the authors' head we can predict the second. Chapter 11
# showed that $\Phi'$ only adds an offset, the same for every text, so no bank can change the order of the texts. It can
# only move them all against the threshold, which is then set afresh.

# %%
ranks = [pd.Series(adjusted_margins(head, c, bank)).rank() for bank in (real, noise)]
agreement = ranks[0].corr(ranks[1])
if settings.head == "authors":
    assert agreement > 0.99
say(f"The rank correlation between the scores under the two banks is {agreement:.4f}.")

# %% [markdown]
# ## Where Φ comes from
#
# The paper takes $\Phi$ from the embedding layer, on the argument that fine-tuning builds its shortcuts in later
# layers, and cuts it into ten patches, a number that it did not tune. Its code and its text also differ in two places.
# We change each of these on CFT-adjusted, and show the same model unadjusted, as CFT-N, beside it.
#
# | setting | as the authors ran it | what we try |
# |---|---|---|
# | `layer` | 0, the embeddings | a later layer, whose states already mix the words |
# | `patches` | 10 sums of 4 tokens | another number of patches |
# | `local` | the patches go through a network | `text`: the plain mean over tokens |
# | `head` | $\Phi$ joins at the last, linear layer | `text`: one network on $C$ and $\Phi$ together |
#
# The adjustment can help only as far as the shortcut goes through $\Phi$ *instead of* $C$. A $\Phi$ that offers the
# suffix more readily may draw it away from $C$. But a $\Phi$ that also holds the sentiment, as a late layer does, may
# draw that away too, and the average would then throw it out.

# %%
by_design = compare(["layer", "patches", "local", "head"], ["CFT-N", "CFT-adjusted"], metric="auroc_10")
by_design.assign(gain=by_design["CFT-adjusted"] - by_design["CFT-N"]).rename_axis("AUROC at 10%").round(2)

# %% [markdown]
# We tabulate AUROC here, which no choice of threshold can affect. The last column compares one model with
# itself, so it is free of the luck of training. It is the cleanest measure in this chapter of what the adjustment does.
# Differences *between* lines are not free of it.
#
# ## One pass or three?
#
# Last, a check on a liberty of our own. Algorithm 1 sends three different batches through the tuned encoder at each
# step, one for each loss. Our `one_pass` step uses a single batch for all three. The expected loss is the same and the
# cost is a third, but the gradient is noisier, and an epoch shows the encoder a third as many rows. Does it matter?

# %%
by_step = compare(["step"], ["CFT"], f"step={settings.step}")
say("; ".join(f"`{name}` scores {value:.1f} at 10%" for name, value in by_step["CFT"].items()) + ".")

# %%
if others := sorted(
    run.profile.ablations.cft.keys() - {"level", "rows.train", "layer", "patches", "local", "head", "step"}
):
    compare(others, ["SFT", "CFT"])  # any setting that a profile of your own ablates

# %% [markdown]
# If the literal step is ahead, compare it with SFT-3x in chapter 11 before crediting the algorithm. Three passes are
# also three times the training, and in a short run more training helps any method to see past the suffix.
#
# ## What we learnt
#
# - F1 under a reversed shortcut is noisy, because nothing in training or validation holds it steady.
# - A shortcut's loudness and its reliability are different knobs. The rows that contradict it are what teach the task.
# - $K$ can be studied on one trained model, and it matters only for a head that takes notice of $\Phi$.
# - Noise in place of $\Phi'$ separates "we estimated Eq. 1" from "we withheld an input".
# - Compare a model with itself where you can, and compare methods at equal compute.
#
# ## Things to try
#
# 1. Change the reliability, not the loudness: `overrides = {"ablations.cft.ratio": [0.7, 0.97]}`. It is drawn last.
#    How many contradicting rows are left at 0.97?
# 2. Set `overrides = {"cft.head": "text"}` and repeat the test with noise. Is the rank correlation still 1?
# 3. Run seeds 1 and 2. Which of this chapter's differences keep their sign?
