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

from unconfound import RobustClassifier, cell_report, diagnose, load, read_table
from unconfound.comparison import answers, judge, save_comparison, split_examples
from unconfound.comparison.figures import plot_gains, plot_mixes, plot_reliability
from unconfound.comparison.methods import Field
from unconfound.data.corpora import load_corpus
from unconfound.data.sampling import Sizes, draw_splits
from unconfound.data.tables import load_examples
from unconfound.notebook import begin, say
from unconfound.plots.theme import GROUP_COLOURS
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
# that a person typed. To follow along with a table of your own, point `path` at it and change the three column names
# in the cell after this one.

# %%
corpus = load_corpus("movie_reviews").sample(6 * table_rows, random_state=0)
rows = draw_splits(corpus, 0.2, Sizes(table_rows, 40, 40), seed, "development").train
verdicts, sites = np.array(["negative", "positive"]), np.array(["IMDB", "Rotten Tomatoes"])
endings = [" ".join(text.split()[-40:]) for text in rows["text"]]
sheet = pd.DataFrame({"Review ": endings, "Verdict": verdicts[rows["label"]], "Site": sites[rows["confounder"]]})
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
path = folder / "reviews.csv"
sheet.to_csv(path, sep=";", encoding="utf-8-sig", index=False)

# %% [markdown]
# `read_table` works out the encoding and the separator. `load_examples` then finds the columns whatever their case and
# spacing, and checks that no value is missing. Anything it has to guess or leave out, it says aloud.

# %%
examples = load_examples(read_table(path), text="review", label="verdict", confounder="site", many=True)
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
ax = cells.plot.bar(rot=0, color=GROUP_COLOURS, ylabel="rows", title="Rows in each cell")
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
# Trying cures means making choices, and rows that were used for a choice flatter whatever was chosen. So we split three
# ways: rows to **fit** on, rows to **choose** a model on, and rows to **test** it on. We begin with a usual first
# model, a logistic regression on word counts, and look at its accuracy in each cell of the choice rows.

# %%
split = split_examples(examples, seed)
y, z = split.fit["label"].to_numpy(), split.fit["confounder"].to_numpy()
truth, where = labels[split.choice["label"]], sources[split.choice["confounder"]]

plain = RobustClassifier("plain", "words", random_state=seed).fit(split.fit["text"], labels[y], sources[z])
report = cell_report(truth, plain.predict(split.choice["text"]), where)
overall = plain.score(split.choice["text"], truth)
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

# %%
vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True)
x, offset = vectorizer.fit_transform(split.fit["text"]), logit(pd.Series(y).groupby(z).transform("mean").to_numpy())
w = np.zeros(x.shape[1])
for _ in range(200):  # gradient descent; stopping early stands in for a penalty
    w -= 40 * x.T @ (expit(x @ w + offset) - y) / len(y)
by_hand = vectorizer.transform(split.choice["text"]) @ w

# %%
cured = RobustClassifier("logit-adjusted", "words", random_state=seed).fit(split.fit["text"], labels[y], sources[z])
assert np.corrcoef(by_hand, cured.decision_function(split.choice["text"]))[0, 1] > 0.5
answered = {"plain": plain.predict(split.choice["text"]), "by hand": labels[(by_hand > 0).astype(int)]}
answered["logit-adjusted"] = cured.predict(split.choice["text"])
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
# which words mean the same. A `Field` fits each cure beside its *control*, the same learner with no cure. The texts are
# embedded once, so each further cure costs a moment. Chapter 13 derives the three that we add. In short, `balanced`
# gives every cell the same weight, `back-door` tells the classifier the source and then averages over it, and `AFR`,
# which is told no source, corrects the model on the held-out rows that it finds hard.

# %%
field = Field(split)
for learner, model in {"words": None, "embeddings": locate_model(settings.cft.model)}.items():
    for method in ("logit-adjusted", "balanced", "back-door", "AFR"):
        field.add(RobustClassifier(method, learner, model, seed, device=device))

comparison = judge(split, field.judged(), resamples, seed, rivals=field.rivals, mix=0)
columns = {"ausc": "AUSC", "mean_accuracy": "mean accuracy of the cells", "worst_accuracy": "worst cell"}
comparison.table()[list(columns)].rename(columns=columns).round(2)

# %% [markdown]
# These scores are from the test rows, and play no part in the choice. AUSC is chapter 03's score: how well a model
# ranks the texts, averaged over all mixes. Some model is always on top, even among equally good ones. So `judge`
# redraws the choice rows many times, scores a cure and its control on each redraw, and takes an interval for the
# difference. The more cures we try, the likelier one is to look good by luck, and the intervals are widened to allow
# for that. A cure counts only if its whole interval is above zero.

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
# A cure changes how a model ranks texts, and can also move all its scores together. With `mix=0` we asked `judge` to
# *calibrate* every model on the choice rows, for a world in which label and source are not linked. Of the texts that it
# then calls 70% likely to be positive, about 70% should be. The nearer the dots lie to the diagonal, the more you can
# believe them.

# %%
plot_reliability(comparison, ax=plt.subplots(figsize=(7, 3.4))[1])
plt.show()

# %% [markdown]
# ## Keep the model, and the evidence
#
# The comparison becomes one HTML page for the colleague who will not open a notebook, and the winner is saved beside it
# as `best`. A saved model is JSON and safetensors, so opening one runs no code. We load it back and try it on two
# sentences of our own.

# %%
winner = field.models[comparison.recommendation.best]
save_comparison(comparison, folder / "comparison", about={"table": path.name}, best=winner, diagnosis=found)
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
# unconfound predict comparison/best new.csv --text review --out scored.csv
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
# - A cure has to beat its own plain model, by more than the noise, and it has a price at today's mix.
#
# ## Things to try
#
# 1. Set `table_rows` to 700. Guess first whether any cure will still be recommended.
#
#    <details><summary>Answer</summary>
#
#    Count the rare cells. Each holds a twelfth of the rows and a fifth of those are choice rows, so it falls from 50
#    rows to about 12. With a quarter of the rows an interval is about twice as wide. Double the grey bars in the figure
#    of gains, and see which would still clear zero. If none is recommended, that means that the rows cannot tell, and
#    not that the cures stopped working.
#
#    </details>
#
# 2. Add `"style-adjusted"` to the methods. It is never told the source. Which common words stand in for it here?
#
#    <details><summary>Answer</summary>
#
#    It guesses the label from the hundred commonest tokens, and uses that guess where logit adjustment uses the source.
#    The table under `diagnose` shows why this can work here: the words that give IMDB away are nearly all common ones.
#    The risk is that some common words, such as "not", are real evidence, and the cure discounts those too.
#
#    </details>
#
# 3. Add `RobustClassifier("CFT", model=locate_model(settings.cft.model), settings={"sentence": "cls"})` to the field.
#    It takes minutes. Does it earn them?
#
#    <details><summary>Answer</summary>
#
#    Judge it against its own control, the same encoder fine-tuned with no cure, which the field adds for you. Any gain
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
