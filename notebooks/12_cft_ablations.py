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
# Chapter 11 compared causal fine-tuning (CFT) with ordinary fine-tuning (SFT) under one shortcut. A louder shortcut
# might defeat both, and more data might rescue both. And CFT has parts whose purpose is argued more than shown: the
# layer that its low-level features $\Phi$ come from, the patches they are cut into, the number of $\Phi'$ that are
# averaged. An *ablation* changes one such thing and keeps the rest. **If we change each in turn, what moves?**
#
# *Covers Section 6.3, Appendices E and H, and Figures 7-9 of the CFT paper. With the `quick` profile it trains
# seven more encoders, which takes about 15 minutes on one core after chapter 11, and a minute once they are cached. The
# [glossary](../docs/glossary.md) has the terms and the notation.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
benchmark = None  # one of the profile's suffix benchmarks, or None for its default
seed = 0  # picks the training rows, the initial weights and the batch order
device = "auto"  # CUDA, then MPS, then the CPU
overrides = {}  # changes to the profile, such as {"ablations.cft.layer": [1, 6]}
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
from scipy.special import expit

from unconfound.backend.seeds import random_stream
from unconfound.cft.components import adjusted_margins, matching_threshold
from unconfound.data.injection import SUFFIXES, add_suffix
from unconfound.evaluation.spurious import macro_f1
from unconfound.findings.gains import recorded_study
from unconfound.notebook import begin, say
from unconfound.plots.theme import GREY, METHOD_COLOURS
from unconfound.plots.variants import plot_panels, variation_of
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.cft_studies import ablation_results, noise_results, parts, redraws, sample_results
from unconfound.sweeps.profiles import load_profile

begin()
run = CftRun(profile, seed, device, overrides, benchmark)
settings = run.settings
say(
    f"Made with the **{run.profile.name}** profile: `{settings.model}` on `{run.data.name}`, "
    f"{len(run.tables['train'])} training rows, seed {seed}, {run.runtime}. {run.profile.description}"
)
if methods:
    for setting in (None, *run.profile.ablations.cft):
        ablation_results(run, setting, methods)
    if banked := [method for method in ("CFT", "CFT-adjusted") if method in methods]:
        sample_results(run, banked)
    if "CFT-adjusted" in methods:
        noise_results(run)
    sys.exit()

# %% [markdown]
# ## How large must a difference be?
#
# We follow the number that the paper cares most about: macro-F1 when the suffix agrees with the label on only 10% of
# the test rows, after agreeing on most training rows. The tempting way to read an ablation is to explain every rise
# and fall in that number. First let us see how much it moves when *nothing* of interest has changed.
#
# There are two cheap ways to find out. We can redraw the test rows. And we can compare three versions of one SFT run:
# its best checkpoint, its last, and SWA, the average of its weights over the second half of training. No setting
# differs between those three.
#
# First we train the unchanged models. `run.fit` calls `tune_sft` or `tune_cft`, as in chapter 11, unless it finds the
# weights in the cache.

# %%
for method in ["SFT", "CFT", "CFT-N"]:
    run.fit(method)  # training: minutes each
default = ablation_results(run)  # the scores; this chapter's scores are also what `make reproduce` collects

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
# An ablation that trains a new model carries both kinds of luck, and that of its own batches and dropout as
# well. Validation rows share the training shortcut, so the validation loss cannot prefer a checkpoint that ignores it.
# Trust a large effect, or a trend that holds over several values, and leave the rest to more seeds.
#
# A run can also be too weak to show anything. A model that reads only the suffix scores about 10, and a change cannot
# make it worse. Chapter 11 found `quick`'s short film reviews close to that floor. So beside this run's results we
# draw the same ablation **as recorded in `results/laptop`**, on Amazon reviews, where the models do learn sentiment.
# That corpus, `amazon_polarity_sample`, is **an easier benchmark than the paper's**: each review begins with its title,
# which often states the verdict, and the authors leave titles out.

# %% jupyter={"source_hidden": true}
laptop = recorded_study("laptop", "cft_ablation").query("benchmark == 'amazon_polarity_sample'")
HERE, RECORDED = f"this run ({run.profile.name})", "recorded (laptop)"
seeds = ", ".join(map(str, sorted(set(laptop["seed"]))))
say(f"The recorded ablations are of seeds {seeds}." if len(laptop) else "This copy has no recorded results to show.")

# %% [markdown]
# Two helpers serve the experiments that train. `train_with` trains new models with each value that the profile lists
# for a setting, so **every cell that calls it is slow**. `compare` draws them under the unchanged run. Beside F1 it
# draws AUROC, the chance that a positive text outranks a negative one. That needs no threshold, so it tells a model
# that ranks badly from one that only cuts in the wrong place. Guessing scores 0.5, and following the reversed suffix
# scores less.
#
# The first and the last experiment, `level` and `step`, would double this chapter's time, so by default we show only
# their recorded results. Name a `profile` in the first cell, as `make reproduce` does, to train them too.

# %%
SKIPPED = ["level", "step"] if run.profile.name == "quick" and profile is None else []


def train_with(*names):
    trained = (ablation_results(run, name) for name in names if name not in SKIPPED)  # training: minutes each
    return pd.concat([default, *trained], ignore_index=True)


# %% jupyter={"source_hidden": true}
def compare(rows, names, methods, usual="default", metric="f1_10"):
    sources = {HERE: (rows, settings)}
    if len(laptop):
        wanted = variation_of(laptop).str.split("=").str[0].isin(["default", *names])
        sources[RECORDED] = laptop[wanted], load_profile("laptop").cft
        if set(names) <= set(SKIPPED):
            del sources[HERE]
    tables = {}
    for title, (shown, its) in sources.items():
        shown = shown[shown["method"].isin(methods)].sort_values("setting", kind="stable")
        lines = variation_of(shown).replace("default", usual.format(its))
        lines = lines.where(shown["backbone"] == its.model, shown["backbone"])
        fig = plot_panels(shown, metrics=["f1_90", "f1_10", "auroc_10"], lines=lines)
        for ax, top in zip(fig.axes, [100, 100, 1], strict=True):
            ax.set(xlim=(0, top), xticks=[0, top / 2, top])
        fig.suptitle(title, x=0, ha="left", fontsize="medium", fontweight="bold")
        plt.show()
        chosen = shown.assign(line=lines)[shown["metric"] == metric]
        tables[title] = chosen.pivot_table("value", "line", "method", sort=False)
    return pd.concat(tables, names=[None, metric]).astype(float)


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
by_level = compare(train_with("level"), ["level"], ["SFT", "CFT"], "level={0.level}")


def leads(table):
    for title, lead in (table["CFT"] - table["SFT"]).groupby(level=0, sort=False):
        values = ", ".join(f"{value:+.1f} at `{line}`" for (_, line), value in lead.items())
        say(f"**{title.capitalize()}:** at 10%, CFT minus SFT is {values}.")


leads(by_level)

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
by_size = compare(train_with("rows.train"), ["rows.train"], ["SFT", "CFT"], "rows.train={0.rows.train}")
leads(by_size)

# %% [markdown]
# A gap can be small for two opposite reasons. With plenty of data, both methods may have learnt the task. With very
# little, both may have learnt only the suffix, and score about 10. The paper reaches the first end at about 7,000
# rows a class, and a reduced run can easily be at the second. The library then warns that a model is near chance.
#
# ## How many Φ′?
#
# The remaining settings are CFT's own. Recall the adjustment: keep a text's content $c$, pair it with the low-level
# features $\Phi'$ of $K$ other texts, and average.
#
# $$\hat p = \frac{1}{K} \sum_{k=1}^{K} \mathrm{sigmoid}\big(m(c, \Phi'_k)\big).$$
#
# The $K$ texts are a random draw, so $\hat p$ is an estimate, and its standard deviation (sd) should fall as
# $1/\sqrt{K}$. To see that, we need no new training. We keep one trained model, and redraw its bank of $\Phi'$. With
# $c$ stored for every test row, a redraw costs only the head. CFT-adjusted also takes a new threshold for each bank,
# from the validation rows, as in chapter 11.

# %%
both = ["CFT", "CFT-adjusted"]
saved, heads = {m: parts(run, m) for m in both}, {m: run.fit(m).model.network.head.cpu() for m in both}
stored, head = saved["CFT-adjusted"], heads["CFT-adjusted"]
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
samples = run.profile.ablations.samples
drawn = pd.concat({method: redraws(run, method, samples) for method in both}, names=["method"]).reset_index()
by_k = sample_results(run)


def sd_of_probability(method, k):  # over 50 banks of k rows, and averaged over some test texts
    c, phi = torch.tensor(saved[method]["c"][:50]), torch.tensor(saved[method]["phi"])
    banks = (phi[rng.choice(len(phi), k)] for _ in range(50))
    return np.std([expit(adjusted_margins(heads[method], c, bank)) for bank in banks], axis=0).mean()


sd = pd.DataFrame({method: {k: sd_of_probability(method, k) for k in samples} for method in both})

# %% jupyter={"source_hidden": true}
fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.4))
for method in both:
    left.loglog(sd[method], "o", color=METHOD_COLOURS[method], label=method)
    law = left.loglog(sd.index, sd[method].iloc[0] * np.sqrt(sd.index[0] / sd.index), "--", color=GREY, zorder=1)
law[0].set_label(r"$1/\sqrt{K}$")
left.set(xlabel="K", ylabel="sd of a text's probability", title="The probability steadies")
left.set_xticks(samples, samples)
left.legend(fontsize="small")
sns.stripplot(drawn, x="samples", y="f1_10", hue="method", palette=METHOD_COLOURS, dodge=True, legend=False, ax=right)
right.set(xlabel="K", ylabel="F1 at 10%", title="F1, one dot for each bank", ylim=(0, 100))
plt.show()

# %% jupyter={"source_hidden": true}
for title, rows in {HERE: by_k, RECORDED: laptop}.items():
    if len(spread := rows[rows["metric"] == "f1_10_sd"].loc[lambda r: r["setting"].str.contains("samples=")]):
        largest = ", and ".join(f"{v:.2f} for {m}" for m, v in spread.groupby("method")["value"].max().items())
        say(f"**{title.capitalize()}:** whatever $K$ is, the sd of F1 over the banks is at most {largest}.")

# %% [markdown]
# The law of $1/\sqrt{K}$ is about probabilities, and F1 depends only on which side of the threshold they fall. A small
# spread of F1 is not by itself good news. A head that ignores $\Phi'$ has none at any $K$, and no adjustment either.
# CFT-adjusted has none for another reason. Its head keeps the authors' design, in which $\Phi'$ joins at the last,
# linear layer. So a bank only adds offsets, and the threshold undoes them.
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
BANKS = {  # the method, and what its setting varies
    "its own Φ": ("CFT-N", "default"),
    f"{settings.samples} real Φ′": ("CFT-adjusted", f"samples={settings.samples}"),
    f"{settings.samples} rows of noise": ("CFT-adjusted", "bank=noise"),
    "the Φ of all training rows": ("CFT-adjusted", "default"),
}


def by_bank(rows):
    f1 = rows[rows["metric"] == "f1_10"].groupby(["method", variation_of(rows)])["value"].mean()
    return {name: f1.get(key) for name, key in BANKS.items()}


banks = {HERE: by_bank(pd.concat([default, by_k, noise_results(run)], ignore_index=True))}
banks = pd.DataFrame(banks | ({RECORDED: by_bank(laptop)} if len(laptop) else {}), dtype=float)
banks.rename_axis("F1 at 10%, when the head is given").round(1)

# %% [markdown]
# Make two comparisons here. The first line against the others shows what *removing* a text's own $\Phi$ achieves,
# which is nothing if the suffix has also entered $C$. The noise against the real $\Phi'$ shows what estimating
# $p(\Phi')$ adds to that. With the authors' design of head, it can add almost nothing. Chapter 11 showed that $\Phi'$
# only adds an offset, the same for every text, so no bank can change the order of the texts. It can only move them all
# against the threshold, which is then set afresh.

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
# layers, and cuts it into ten patches, a number that it hardly tuned. The authors' code and the paper's text also
# differ on how the patches are combined, and on the head. The value `text` selects the paper's version. We change each
# of these on CFT-adjusted, and show the same model unadjusted, as CFT-N, beside it.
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
design = ["layer", "patches", "local", "head"]
by_design = compare(train_with(*design), design, ["CFT-N", "CFT-adjusted"], metric="auroc_10")
by_design["gain"] = by_design["CFT-adjusted"] - by_design["CFT-N"]
by_design.round(2)

# %% [markdown]
# We tabulate AUROC here, which no choice of threshold can affect. The last column compares one model with itself, so
# both of its scores had the same luck in training. It is the cleanest measure in this chapter of what the adjustment
# does. Different *lines* are different models, each with its own luck.
#
# ## One pass or three?
#
# Last, a check on a liberty of our own. Algorithm 1 sends three different batches through the tuned encoder at each
# step, one for each loss. Our `one_pass` step uses a single batch for all three. The expected loss is the same and the
# cost is about a third, but the gradient is noisier, and an epoch shows the encoder a third as many rows. Does it
# matter?

# %%
by_step = compare(train_with("step"), ["step"], ["CFT"], "step={0.step}")
by_step.round(1)

# %%
if others := sorted(run.profile.ablations.cft.keys() - {"level", "rows.train", "step", *design}):
    compare(train_with(*others), others, ["SFT", "CFT"])  # any setting that a profile of your own ablates

# %% [markdown]
# In the recorded runs, our step and Algorithm 1's `literal` one score alike. If the literal step is ahead in yours, do
# not credit the algorithm too soon. Three passes are also three times the training, and in a short run more training
# helps any method to see past the suffix.
#
# ## What moved?

# %% jupyter={"source_hidden": true}
shifts = pd.concat([by_level, by_size])
for title in banks:
    lead = (shifts.loc[title, "CFT"] - shifts.loc[title, "SFT"]).drop_duplicates()  # the default counts once
    gain, bank = by_design.loc[title, "gain"], banks[title].to_numpy()
    say(
        f"**{title.capitalize()}:** CFT is ahead of SFT in {(lead > 0).sum()} of {len(lead)} versions of the "
        f"data. The adjustment adds most to AUROC with `{gain.idxmax()}` ({gain.max():+.2f}), and least with "
        f"`{gain.idxmin()}` ({gain.min():+.2f}). Replacing a text's own Φ by noise moves F1 at 10% by "
        f"{bank[2] - bank[0]:+.1f} points, and replacing the noise by real Φ′ moves it by {bank[3] - bank[2]:+.1f}."
    )

# %% [markdown]
# ## What we learnt
#
# - F1 under a reversed shortcut is noisy, because nothing in training or validation holds it steady. One seed can show
#   only a large effect.
# - A shortcut's loudness and its reliability are different things. The rows that contradict it teach the task.
# - With the authors' head and a threshold from validation rows, neither the size of the bank nor what it holds matters.
#   Noise does as well as real $\Phi'$, so what CFT-adjusted gains comes from withholding a text's own $\Phi$.
# - What matters is whether $\Phi$ draws the shortcut away from $C$ in training, which depends on how $\Phi$ is made and
#   on the corpus.
# - Compare a model with itself where you can, and compare methods at equal compute.
#
# ## Things to try
#
# 1. Change the reliability, not the loudness: `overrides = {"ablations.cft.ratio": [0.7, 0.97]}`. Its figure appears
#    just before "What moved?". How many contradicting rows are left at 0.97?
#
#    <details><summary>Answer</summary>
#
#    Three in every hundred: 26 of `quick`'s 880, against 88 at the default of 0.9 and 264 at 0.7. They are the only
#    rows that the suffix cannot explain, so expect every method to do better at 0.7.
#
#    </details>
#
# 2. Set `overrides = {"cft.head": "text"}` and repeat the test with noise. Is the rank correlation still 1?
#
#    <details><summary>Answer</summary>
#
#    It need not be. That head passes $c$ and $\Phi'$ through a hidden layer together, so its margin is no longer a sum
#    of two parts, and a bank can reorder the texts. A correlation near 1 would mean that the head has learnt something
#    close to a sum anyway.
#
#    </details>
#
# 3. Run seeds 1 and 2. Which of this chapter's differences keep their sign?
#
#    <details><summary>Answer</summary>
#
#    Trust most those that compare one model with itself, such as CFT-adjusted against CFT-N. A difference between two
#    trained models is far less steady: in `results/quick`, CFT minus SFT at 10% runs from −12.4 to +11.8 over three
#    seeds with no setting changed.
#
#    </details>
#
# **Assignment.** `4_cft_adjustment` goes with chapters 09 to 12: see [the course](../docs/teaching.md).
