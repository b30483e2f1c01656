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
# # 15 · Your own data
#
# You have notes from two hospitals, a label for each note, and a classifier that scores well. One hospital sees far
# more positive cases than the other. **Has your classifier learnt the condition or the hospital? And if it is the
# hospital, does either method in this book repair it on your data?**
#
# The earlier chapters ran on benchmarks that we had built to have a known shortcut. This one starts where you will,
# from a file, and ends with a saved model and a report that you can hand to a colleague. One possible ending is that
# neither method helps. Finding that out before you deploy one is a good result.
#
# *Applies both papers, and covers no new part of either. Runs in about two minutes on two cores with the `quick`
# profile. Chapter 03 explains the shift curve; chapters 06 and 11 open up the two methods.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
seed = 0  # draws the rows, the splits and the batch order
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
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from unconfound import CFTClassifier, HyPAClassifier, load, read_table, shift_report
from unconfound.comparison import judge, method_scores, save_comparison, split_examples
from unconfound.comparison.figures import plot_curves, plot_gains
from unconfound.data.corpora import load_corpus
from unconfound.data.inspection import inspect_examples
from unconfound.data.sampling import Sizes, draw_splits
from unconfound.data.tables import load_examples
from unconfound.evaluation.fairness import fairness_gaps
from unconfound.notebook import begin, say
from unconfound.plots.curves import plot_shift_curves
from unconfound.plots.fairness import plot_group_rates
from unconfound.plots.theme import GROUP_COLOURS, METHOD_COLOURS
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.tiny import locate_model

begin()
settings = load_profile(profile, overrides)
table_rows, neural_rows, resamples = (300, 120, 40) if settings.name == "smoke" else (2000, 320, 1000)
say(f"Made with the **{settings.name}** profile: `{settings.hypa.model}` and `{settings.cft.model}`, seed {seed}.")

# %% [markdown]
# ## A file, as someone might send it
#
# We cannot ship hospital notes, so movie reviews stand in for them. The two "sites" are IMDB and Rotten Tomatoes, and
# we draw the rows so that one site is mostly positive and the other mostly negative. They come from the development
# part of the corpus, so the rows behind this book's recorded results stay unseen.
#
# Then we save the table as a spreadsheet in much of Europe would: with semicolons, a byte-order mark, and column names
# that a person typed. To follow along with a table of your own, point `path` at it and change the three column names
# in the cell after this one.

# %%
corpus = load_corpus("movie_reviews").sample(6 * table_rows, random_state=0)
rows = draw_splits(corpus, 0.25, Sizes(table_rows, 40, 40), seed, "development").train
verdicts, sites = np.array(["negative", "positive"]), np.array(["IMDB", "Rotten Tomatoes"])
sheet = pd.DataFrame({"Review ": rows["text"], "Verdict": verdicts[rows["label"]], "Site": sites[rows["confounder"]]})
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
path = folder / "reviews.csv"
sheet.to_csv(path, sep=";", encoding="utf-8-sig", index=False)

# %% [markdown]
# `read_table` works out the encoding and the separator, and returns a DataFrame. `load_examples` then finds the columns
# whatever their case and spacing, and checks what every later step relies on: two labels, two sites, no missing value,
# and both labels at both sites. Anything it has to guess or leave out, it says aloud.

# %%
examples = load_examples(read_table(path), text="review", label="verdict", confounder="site")
labels, groups = examples.label_values, examples.confounder_values
print(f"{len(examples.texts):,} rows. Y = 1 is {labels[1]!r}, and Z = 1 is {groups[1]!r}.")

# %% [markdown]
# ## Is there a shortcut to learn?
#
# Count before you train. A classifier can profit from recognising the site only if the label is more common at one
# site than at the other. The ratio of those two rates is
#
# $$\alpha = \frac{P(Y=1 \mid Z=1)}{P(Y=1 \mid Z=0)},$$
#
# and $\alpha = 1$ means that the site says nothing about the label. The count also tells you how much you can hope to
# measure. Every robustness score leans on the two *rare* cells, so the size that matters is that of the smallest cell,
# however large the table is.

# %%
found = inspect_examples(examples.texts, examples.labels, examples.confounder)
cells = pd.DataFrame(np.reshape(found.cells, (2, 2)), index=labels, columns=groups)
cells.plot.bar(rot=0, color=GROUP_COLOURS, xlabel="label", ylabel="rows").legend(
    loc="upper left", bbox_to_anchor=(1, 1)
)
plt.show()
low, high = found.alpha_interval
say(
    f"α is **{found.alpha:.2f}**, with a 95% interval of {low:.2f} to {high:.2f}. The smallest cell has "
    f"{min(found.distinct_cells)} distinct texts, and {found.duplicates} rows repeat an earlier text."
)

# %% [markdown]
# If the interval excludes 1, the shortcut is on offer. That does not yet show that a model takes it. From a terminal,
# this step is
#
# ```sh
# unconfound inspect reviews.csv --text review --label verdict --confounder site
# ```
#
# ## Does the classifier you already have take it?
#
# The usual check is cross-validation. Here it is for a usual first model, a logistic regression on word counts. Every
# row is scored by a model that did not train on it, so nothing leaks. The accuracy is a fair estimate of how
# the model will do for as long as the mix of sites and labels stays as it is.

# %%
words = make_pipeline(TfidfVectorizer(max_features=5000), LogisticRegression())
word_scores = cross_val_predict(words, examples.texts, examples.labels, cv=3, method="decision_function")
say(
    f"The cross-validated accuracy is **{np.mean((word_scores > 0) == examples.labels):.1%}**. "
    f"Reading the site alone would give **{cells.max().sum() / found.rows:.1%}**."
)

# %% [markdown]
# The second number is the catch. A rule that never reads the text, and answers with each site's commoner label, already
# earns that much. Every fold has the same $\alpha$ as the training rows, so cross-validation pays a model for the
# shortcut just as it pays for understanding.
#
# We need no new data to tell the two apart. Give each row the weight
#
# $$w_i(\alpha) = \frac{\text{share of row } i\text{'s cell at } \alpha}{\text{rows in that cell}},$$
#
# and the same scores show how the model would rank texts at any other $\alpha$. That is the shift curve. Beside it we
# put the error rates at each site, which is the same problem as a patient meets it: the chance of a false alarm should
# not depend on which door they came in by.

# %%
audit = shift_report(examples.labels, word_scores, examples.confounder)
gaps = fairness_gaps(examples.labels, word_scores, examples.confounder, threshold=0)
fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.6))
plot_shift_curves({"word counts": audit}, ax=left)
plot_group_rates(gaps, groups, ax=right)
plt.show()
say(f"AUPRC is {audit.in_distribution:.2f} at the training α, and {audit.ood:.2f} with the link reversed.")

# %% [markdown]
# A model that ignored the site, and found both sites equally hard, would have a flat curve and bars of equal height. A
# curve that peaks on the side of the training α has borrowed part of its score from the site. This audit needs only a
# column of scores, so it works for any model, including one that you can reach only through someone else's service:
#
# ```sh
# unconfound audit scored.csv --score score --label verdict --confounder site
# ```
#
# If your curve is flat, stop here: this confounder is not your problem, and neither method has anything to repair.
#
# ## Three sets of rows
#
# Trying a repair means making choices, and rows that were used for a choice flatter whatever was chosen. We make two
# kinds, so we hold out twice:
#
# | rows | used for |
# |---|---|
# | **fit** | training; each estimator holds some back to choose its checkpoint, and HyPA its $\lambda$ |
# | **choice** | choosing between the methods |
# | **test** | reporting, and nothing else |
#
# No text is in two parts, and every part keeps the table's $\alpha$. To finish in minutes we use only a sample of the
# table. The warnings about that are deserved: expect wide intervals below.

# %%
split = split_examples(examples, seed, max_rows=neural_rows)
texts = split.fit["text"]
outcomes, sources = np.array(labels)[split.fit["label"]], np.array(groups)[split.fit["confounder"]]
split.cells()

# %% [markdown]
# ## HyPA, when you know the source of each text
#
# Both methods are scikit-learn estimators that take raw texts and your own labels. HyPA needs the most from you. It
# reads a frozen language model's answer to a fill-in-the-blank, so you supply a template, two label words, and an
# instruction for the prompt to start from. They matter: on a small table, most of what the model knows about your task
# is what those words draw out of it. Ours come from the profile.

# %%
asked = settings.hypa.model_dump(
    include={"instruction", "template", "label_words", "prompt_length", "max_length", "keep"}
)
hypa = HyPAClassifier(locate_model(settings.hypa.model), **asked, random_state=seed, device=device)
hypa.set_params(epochs=1, lambdas=(-2, -1, -0.5, 1), confounder_rows=64, validation_fraction=0.25)  # to save time
pd.Series(asked).map(repr).to_frame("setting")

# %% [markdown]
# `fit` runs the three steps of chapters 04 to 06. It tunes a task prompt $P_t$, fits a direction $\tau_c$ that predicts
# the site in the model linearised at $P_t$, and tries
#
# $$P(\lambda) = P_t + \lambda\,\tau_c$$
#
# for each $\lambda$ on its validation rows. It decides for itself which site is $Z=1$, taking the one where positives
# are commoner, so renaming a hospital cannot change your model.

# %%
hypa.fit(texts, outcomes, confounder=sources)
print(f"λ = {hypa.lambda_:g}. The task prompt's validation AUROC inside each site:")
print(", ".join(f"{group} {auroc:.2f}" for group, auroc in zip(hypa.groups_, hypa.task_auroc_, strict=True)))

# %%
ax = pd.Series(hypa.lambda_scores_).plot(marker="o", color=METHOD_COLOURS["HyPA"], label="each λ tried")
ax.axvline(hypa.lambda_, color="#444444", linestyle=":", label="chosen")
ax.set(xlabel="λ (0 is the uncorrected task prompt)", ylabel="validation AUSC")
ax.legend()
plt.show()

# %% [markdown]
# Read the AUROC inside each site first. The shortcut is useless within one site, so that number is what the prompt
# knows about the task itself. Near 0.5 there is nothing for a correction to uncover, and the estimator warns you. The
# cure is then a better template or longer training, and no value of $\lambda$ will stand in for it.
#
# The highest point of this figure is not a result. It is the best of several tries on a few rows, so it is too high on
# average. That is why other rows are waiting.
#
# Mind the count of truncated texts as well. The model reads only `max_length` tokens. A review tends to give its
# verdict at the end, and `keep` chooses which end survives. Where does a note of yours give its own?
#
# ## CFT, when you do not
#
# CFT is never told the site. It fine-tunes an encoder, keeps the features on which the tuned and the frozen encoder
# agree, and averages its prediction over low-level features borrowed from other texts. That makes it the one to try
# when the source was not recorded. You still need the source on some rows to find out whether it worked.

# %%
tuning = settings.cft.tuning.model_dump(include={"epochs", "batch_size", "learning_rate"})
encoder = settings.cft.model_dump(include={"max_length", "sentence"})
cft = CFTClassifier(locate_model(settings.cft.model), **tuning, **encoder, random_state=seed, device=device)
cft.fit(texts, outcomes)
say(
    f"The validation loss after each epoch was {', '.join(f'{loss:.3f}' for loss in cft.validation_loss_)}. "
    f"Always answering one half would cost {np.log(2):.3f}."
)

# %% [markdown]
# Check that loss before you read any comparison. CFT's head starts from random weights, and a small table gives it only
# a few steps. If the loss has stayed near a coin's, the model is undertrained, and its place below says little about
# the method. Give it more rows or more epochs.
#
# ## Did either help?
#
# Helped compared with what? Beating the word counts would prove little, since a pretrained model might do that with no
# correction at all. Each method has to face *controls* that share its model and its rows, and lack only its idea:
#
# - **task-only** is HyPA with $\lambda = 0$, and **zero-shot** is its prompt before any training.
# - **shrunk-task** lies between those two. Training less also learns less of the shortcut, and needs no new method.
# - **SFT** is CFT's encoder, fine-tuned in the ordinary way.
#
# `method_scores` scores a fitted method and its controls on the choice and test rows. `judge` turns any such set of
# scores into a comparison.

# %%
scores = {**method_scores(split, hypa), **method_scores(split, cft)}
comparison = judge(split, scores, resamples, seed)
comparison.table().round(2)

# %%
plot_curves(comparison, ax=plt.subplots(figsize=(8, 3.8))[1])
plt.show()

# %% [markdown]
# Look for a curve that is both high and flat. Flat alone is easy, since a coin is flat at 0.5. A high score with the
# link reversed (`ood`) is easy too, for a model that has learnt the shortcut backwards. The mean height of the curve,
# AUSC, and its lowest point are harder to game, so those are what we rank by.
#
# Some curve is always on top, even among equally good models. To see whether a lead is more than luck, we redraw the
# rows with replacement, score *both* models on each redraw $b$, and take the middle 95% of
#
# $$\Delta_b = \mathrm{AUSC}_b(\text{method}) - \mathrm{AUSC}_b(\text{best control}).$$
#
# Using the same redraw for both cancels the luck that they share, such as a few texts that no model gets right. So two
# bands can overlap in the figure above while their difference is clear.

# %%
plot_gains(comparison, ax=plt.subplots(figsize=(7, 2.6))[1])
plt.show()
advice = comparison.recommendation
print(advice.headline, advice.reason, comparison.check, sep="\n\n")

# %% [markdown]
# The rule was fixed before we looked. A method is recommended if, on the choice rows, its whole interval lies above
# zero and its curve's lowest point is no worse than the control's. The test rows may then agree or disagree, but they
# cannot change the recommendation.
#
# There are two ways to arrive at "no method helped", and the interval tells them apart. A narrow one near or below zero
# says that the control is as good, so use the simpler model. A wide one says that these rows cannot tell. Then the best
# investment is more labels in the two rare cells: to halve an interval takes about four times as many. Neither interval
# includes the luck of training, since each model was trained once.
#
# ## Keep the model, and the evidence
#
# A saved model is a folder of JSON and safetensors, so opening one runs no code. HyPA's is tiny, because it holds only
# prompts and the name of the frozen model. We load it back and try it on two sentences of our own.

# %%
hypa.save(folder / "model")
again = load(folder / "model")
new = ["I left the cinema grinning, and went back the next day.", "Two hours long, and I counted every minute."]
assert np.array_equal(again.predict_proba(new), hypa.predict_proba(new))
pd.DataFrame(again.predict_proba(new), index=new, columns=again.classes_).round(2).assign(prediction=again.predict(new))

# %% [markdown]
# Do not be surprised if a plain sentence gets the wrong label. We chose $\lambda$ by how well it *ranks* texts, and
# moving the prompt can also raise or lower every score together. Before you act on `predict` or on the probabilities,
# set a threshold on held-out rows, according to what each kind of mistake costs you.
#
# To serve the prompt without this package, export it as an adapter that the PEFT library loads. And for the colleague
# who will not open a notebook, the comparison becomes one HTML page. It shows counts, curves and the recommendation,
# and none of your texts.

# %%
hypa.export_peft(folder / "adapter")
save_comparison(comparison, folder / "comparison", about={"table": path.name})
written = sorted(file for file in folder.glob("*/*") if file.is_file())
sizes = pd.Series({file.relative_to(folder).as_posix(): file.stat().st_size / 1000 for file in written})
scratch.cleanup()  # to keep these files, write them to a folder of your own
sizes.round(1).to_frame("kB")

# %% [markdown]
# From a terminal, the first command below does everything since the split. It times a few steps on your machine, tells
# you how long each method will take, and skips one that would pass your budget. The second trains your choice on the
# whole table, and the third adds its predictions to a copy of a new one.
#
# ```sh
# unconfound compare reviews.csv --text review --label verdict --confounder site --minutes 60 --out comparison
# unconfound fit reviews.csv --method hypa --text review --label verdict --confounder site --out model
# unconfound predict model new.csv --text review --out scored.csv
# ```
#
# ## What this does not tell you
#
# The curve covers one kind of change: the same two sources, mixed with the labels in new proportions. It says nothing
# about a third hospital, a new style of note, or a confounder that you did not record. It takes the labels at face
# value, so if one site labels more strictly, a flat curve copies that habit. And it treats rows as independent: with
# many notes from one patient, keep one each, or every score will be too kind. None of this replaces a trial in the
# place where the model will be used. If your texts are about people, read [Data and ethics](../docs/ethics.md) first.
#
# ## What we learnt
#
# - Count the four cells first. $\alpha$ says whether a shortcut is on offer, and the smallest cell says how much you
#   can measure.
# - Cross-validation rewards a shortcut. Reweighting the same scores exposes it, for any model.
# - A repair has to beat the simple controls, on rows that chose nothing, by more than the noise.
#
# ## Things to try
#
# 1. Raise `neural_rows` to the whole table. Guess first how far the intervals will shrink; the time grows with the
#    rows.
# 2. Fit `words` on `split.fit` with sample weights that make the four cells equal, and add its margins on
#    `split.held_out_texts` to `scores`. `judge` takes any new name as a control. Does either method beat it?
# 3. Replace the profile's template and label words with the estimator's generic defaults, and watch the AUROC inside
#    each site.
