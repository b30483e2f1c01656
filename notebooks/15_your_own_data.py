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
# hospital, what should you use instead?**
#
# This chapter starts where you will, from a file, and ends with a saved model and a report that you can hand to a
# colleague. It uses the cheapest learners and cures, because they take seconds and are hard to beat.
#
# *Goes beyond both papers. With the `quick` profile it downloads MiniLM (90 MB), and then runs in about 80 seconds on
# one core.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
seed = 0  # draws the rows and the splits
device = "auto"  # CUDA, then MPS, then the CPU
path = None  # a table of your own, which is only read; None makes one of movie reviews
text_column = "review"  # the names of its three columns
label_column = "verdict"
source_column = "site"
overrides = {}  # changes to the profile, such as {"cft.model": "another/sentence-encoder"}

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
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from unconfound import RobustClassifier, cell_report, compare, diagnose, load, read_table
from unconfound.comparison import answers
from unconfound.comparison.figures import plot_gains, plot_mixes, plot_reliability
from unconfound.data.corpora import load_corpus
from unconfound.data.sampling import Sizes, draw_splits
from unconfound.data.tables import load_examples
from unconfound.notebook import begin, say
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.tiny import locate_model

begin()
settings = load_profile(profile, overrides)
table_rows, resamples = (300, 40) if settings.name == "smoke" else (3000, 1000)
say(f"Made with the **{settings.name}** profile: `{settings.cft.model}`, seed {seed}.")

# %% [markdown]
# ## A file, as someone might send it
#
# We cannot ship hospital notes, so movie reviews stand in for them. The two *sources* are IMDB and Rotten Tomatoes, and
# we draw the rows so that one is mostly positive and the other mostly negative. They come from the development part of
# the corpus, so the rows behind this book's recorded results stay unseen. To be quick we keep each review's last 40
# words.
#
# Then we save the table as a spreadsheet in much of Europe would: with semicolons, a byte-order mark, and column names
# that a person typed. To follow along with a table of your own, set `path` and the three column names in the first
# cell. This cell then writes nothing.

# %%
scratch = tempfile.TemporaryDirectory()  # the only place that this chapter writes to
folder = Path(scratch.name)
if path is None:
    corpus = load_corpus("movie_reviews").sample(6 * table_rows, random_state=0)
    rows = draw_splits(corpus, 0.2, Sizes(table_rows, 40, 40), seed, "development").train
    verdicts, sites = np.array(["negative", "positive"]), np.array(["IMDB", "Rotten Tomatoes"])
    endings = [" ".join(text.split()[-40:]) for text in rows["text"]]
    sheet = pd.DataFrame({"Review ": endings, "Verdict": verdicts[rows["label"]], "Site": sites[rows["confounder"]]})
    sheet.to_csv(folder / "reviews.csv", sep=";", encoding="utf-8-sig", index=False)

# %% [markdown]
# `read_table` works out the encoding and the separator. `load_examples` then finds the columns whatever their case and
# spacing, and checks that no value is missing. Anything it has to guess or leave out, it says aloud.

# %%
table = read_table(path or folder / "reviews.csv")
columns = {"text": text_column, "label": label_column, "confounder": source_column}
examples = load_examples(table, **columns, many=True)
labels, sources = np.array(examples.label_values), np.array(examples.confounder_values)
print(f"{len(examples.texts):,} rows, with the labels {labels.tolist()} and the sources {sources.tolist()}.")

# %% [markdown]
# ## Is there a shortcut to learn?
#
# A shortcut takes two things. First, the label must be commoner in one source than in another. A *cell* is the rows of
# one label from one source, so count the cells. The rare ones also set how much you can hope to measure, however large
# the table is.

# %%
cells = pd.crosstab(labels[examples.labels], sources[examples.confounder], rownames=["label"], colnames=["source"])
ax = cells.plot.bar(rot=0, ylabel="rows", title="Rows in each cell")
for bars in ax.containers:
    ax.bar_label(bars)
ax.margins(y=0.1)
ax.legend(title="source", loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# Second, the text must give the source away. `diagnose` tries to tell the sources apart among texts *with the same
# label*, so that words of praise or blame cannot do the job, and lists the words that it found useful.

# %%
found = diagnose(examples.texts, labels[examples.labels], sources[examples.confounder], random_state=seed)
say(" ".join(found.sentences()))
shares = {"share": "share of its rows with the word", "share_elsewhere": "share of other rows"}
found.words.rename(columns=shares).set_index("word").round(2)

# %% [markdown]
# Now ask something that no table can answer: could the source *cause* the label? If the column were a drug and the
# label a side effect, leaning on it would be right, and a cure would throw evidence away. A review site does not make
# a film good, so we go on. From a terminal, this step is
#
# ```sh
# unconfound inspect reviews.csv --text review --label verdict --confounder site
# ```
#
# ## Does an ordinary classifier take it?
#
# We set a quarter of the rows aside, and fit a usual first model on the rest: a logistic regression on word counts.
# Then we look at its accuracy in each cell of the rows that it has not seen.

# %%
texts = np.array(examples.texts, dtype=object)
fit, held = train_test_split(np.arange(len(texts)), test_size=0.25, random_state=seed)
y, z = examples.labels[fit], examples.confounder[fit]
truth, where = labels[examples.labels[held]], sources[examples.confounder[held]]

plain = RobustClassifier("plain", "words", random_state=seed).fit(texts[fit], labels[y], sources[z])
report = cell_report(truth, plain.predict(texts[held]), where)
overall = plain.score(texts[held], truth)
say(f"Its accuracy is **{overall:.0%}** overall, and **{report.worst_accuracy:.0%}** in the worst cell.")
report.cells.round(2)

# %% [markdown]
# The overall figure is what cross-validation would tell you, and it holds for as long as the mix stays as it is. It is
# high because the large cells are those where the source points the right way. The small cells show what happens to a
# patient who came in by the unusual door.
#
# ## A cure in a few lines
#
# The model learns the source because knowing it lowers the loss. So hand it that knowledge for free. For each source
# $z$, count the share of positives $p_z$, and add its log-odds to the model's own score $w \cdot x$ *while training*:
#
# $$P(y = 1 \mid x, z) = \operatorname{sigmoid}\Big(w \cdot x + \log\frac{p_z}{1 - p_z}\Big).$$
#
# The sigmoid turns log-odds into a probability. Recognising the source now gains $w$ nothing, so $w$ is spent on what
# the words add. To predict, we drop the offset, and so never need the source of a new text. This is *logit adjustment*.
# The few lines below are for two labels, and the library's version takes any number.

# %%
vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True)
x, offset = vectorizer.fit_transform(texts[fit]), logit(pd.Series(y == 1).groupby(z).transform("mean").values)
w = np.zeros(x.shape[1])
for _ in range(200):  # gradient descent; stopping early stands in for a penalty
    w -= 40 * x.T @ (expit(x @ w + offset) - (y == 1)) / len(y)
by_hand = vectorizer.transform(texts[held]) @ w

# %%
cured = RobustClassifier("logit-adjusted", "words", random_state=seed).fit(texts[fit], labels[y], sources[z])
assert path or np.corrcoef(by_hand, cured.decision_function(texts[held]))[0, 1] > 0.5
answered = {"plain": plain.predict(texts[held]), "by hand": labels[(by_hand > 0).astype(int)]}
answered["logit-adjusted"] = cured.predict(texts[held])
by_cell = {
    name: cell_report(truth, each, where).cells.set_index(["label", "source"]) for name, each in answered.items()
}
pd.DataFrame({name: each["accuracy"] for name, each in by_cell.items()}).round(2)

# %% [markdown]
# The library's version also counts word pairs and chooses its penalty on validation rows, so the two differ a little.
# Compare the small cells with the large ones: what the former gain, the latter partly pay for.
#
# ## Which model should you use?
#
# There are other cures, and a better learner: a frozen *sentence encoder* turns each text into a vector that knows
# which words mean the same. `compare` fits each cure beside its *control*, the same learner with no cure. The texts are
# embedded once, so each further cure costs a moment. Chapter 13 derives the three that we add. In short, `balanced`
# gives every cell the same weight, `back-door` tells the classifier the source and then averages over it, and `AFR`,
# which is told no source, corrects the model on the held-out rows that it finds hard.
#
# Trying cures means making choices, and rows that were used for a choice flatter whatever was chosen. So `compare` sets
# a fifth of the rows aside as **test rows**. The others are the **choice rows**: they are cut into four folds, and each
# fold is scored by models that were fitted on the other three.

# %%
encoder = {"embeddings": {"model": locate_model(settings.cft.model)}}
cures = ["logit-adjusted", "balanced", "back-door", "AFR"]
options = {"by_learner": encoder, "settings": {"device": device}, "resamples": resamples, "seed": seed}
result = compare(table, **columns, methods=cures, **options)
comparison = result.comparison
headings = {"ausc": "AUSC", "mean_accuracy": "mean accuracy of the cells", "worst_accuracy": "worst cell"}
comparison.table().filter(headings).rename(columns=headings).round(2)

# %% [markdown]
# These scores are from the test rows, and play no part in the choice. AUSC is chapter 03's score: how well a model
# ranks the texts, averaged over all mixes. Some model is always on top, even among equally good ones. So `compare`
# redraws the choice rows many times, scores two models on each redraw, and takes an interval for the difference. The
# more cures we try, the likelier one is to look good by luck, and the intervals are widened to allow for that.
#
# A small table can seldom prove a gain, and that is no reason to keep a shortcut. So where it has found one, `compare`
# takes logit adjustment, which did best on our benchmarks, unless another model's whole interval lies above it.

# %%
plot_gains(comparison, ax=plt.subplots(figsize=(8, 3.6))[1])
plt.show()
say(f"**{answers.what_to_use(comparison)}** {comparison.check}")

# %% [markdown]
# The test rows may agree or disagree, but they cannot change the choice. They also show what the choice is worth.

# %%
plot_mixes(comparison, ax=plt.subplots(figsize=(8, 3.4))[1])
plt.show()
say(answers.cost_of_a_change(comparison))
say(f"*What does the chosen model give up?* {answers.price_today(comparison)}")

# %% [markdown]
# If the mix will never change, that price buys you nothing. If it may, the flatter line is your insurance.
#
# ## Can you believe its probabilities?
#
# A cure changes how a model ranks texts, and can also move all its scores together. So `compare`
# *calibrates* every model on the choice rows, for a world in which label and source are not linked. Of the texts that
# it then calls 70% likely to be positive, about 70% should be. The nearer the dots lie to the diagonal, the more you
# can believe them.

# %%
plot_reliability(comparison, ax=plt.subplots(figsize=(7, 3.4))[1])
plt.show()

# %% [markdown]
# ## Keep the model, and the evidence
#
# The comparison becomes one HTML page for the colleague who will not open a notebook, and the winner, fitted again on
# all the rows, is saved beside it as `best`. A saved model is JSON and safetensors, so opening one runs no code. We
# load it back and try it on two sentences of our own.

# %%
result.save(folder / "comparison")
best = load(folder / "comparison" / "best")
scratch.cleanup()  # to keep these files, write them to a folder of your own
new = ["I left the cinema grinning, and went back the next day.", "A tedious mess, and I counted every minute."]
pd.DataFrame(best.predict_proba(new), index=new, columns=best.classes_).round(2).assign(prediction=best.predict(new))

# %% [markdown]
# From a terminal, the first command below does all of this chapter, with more cures. It then goes on to HyPA and CFT
# if they fit in your minutes. The second adds the winner's predictions to a copy of a new table.
#
# ```sh
# unconfound compare reviews.csv --text review --label verdict --confounder site --minutes 10 --out comparison
# unconfound predict comparison/best new.csv --out scored.csv
# ```
#
# ## What this does not tell you
#
# All of this covers one kind of change: the same sources, mixed with the labels in new proportions. It says nothing
# about a third hospital, a new style of note, or a confounder that you did not record. It takes the labels at face
# value, so if one site labels more strictly, a cure copies that habit. And it treats rows as independent unless you
# name a `--group`: with many notes from one patient, every score is otherwise too kind. None of this replaces a trial
# in the place where the model will be used. If your texts are about people, read
# [Data and ethics](../docs/ethics.md) first.
#
# ## What we learnt
#
# - A shortcut needs a label that is linked to the source, and a text that gives the source away. Check both first.
# - Overall accuracy rewards a shortcut. Accuracy by cell exposes it, for any model.
# - If you know the source, give the loss what it says of the label. The model is then left to learn the rest.
# - Judge a cure against its own plain model, and against the noise. It has a price at today's mix.
#
# ## Things to try
#
# 1. Set `table_rows` to 700. Guess first whether any gain will still be clear.
#
#    <details><summary>Answer</summary>
#
#    Count the rare cells. Each holds a twelfth of the rows and four fifths of those are choice rows, so it falls from
#    200 rows to about 47. With a quarter of the rows an interval is about twice as wide. Double the grey bars in the
#    figure of gains, and see which would still clear zero. If none would, that means that the rows cannot tell, and not
#    that the cures stopped working.
#
#    </details>
#
# 2. Add `"style-adjusted"` to the cures. It is never told the source. Which common words stand in for it here?
#
#    <details><summary>Answer</summary>
#
#    It guesses the label from the hundred commonest tokens, and uses that guess where logit adjustment uses the source.
#    The table under `diagnose` shows why this can work here: the words that give IMDB away are nearly all common ones.
#    The risk is that some common words, such as "not", are real evidence, and the cure discounts those too.
#
#    </details>
#
# 3. Add `"CFT"` to the cures, and `"encoder": {"model": locate_model(settings.cft.model), "sentence": "cls"}` to
#    `encoder`. It takes minutes. Does it earn them?
#
#    <details><summary>Answer</summary>
#
#    Judge it against its own control, the same encoder fine-tuned with no cure, which `compare` adds for you. Any gain
#    over the frozen encoder may come from fine-tuning alone. In the recorded `laptop` contest of chapter 13, on these
#    two sites, CFT is behind that control. It is also told no source, so on a table that has one it gives up what the
#    cheap cures use.
#
#    </details>
#
# ## Assignment
#
# This chapter's assignment is the project: run `unconfound compare` on a table of your own, and say whether it holds a
# shortcut, which model you would use, and what that model gives up. [Teaching](../docs/teaching.md) has the schedule.
