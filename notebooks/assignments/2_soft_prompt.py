# %% [markdown]
# # Assignment 2 · A soft-prompt classifier
#
# A language model has never been trained to classify, yet it can say which word follows "The plot was superb!
# Recommended:". Put a few trainable vectors in front of the review, and its choice between "yes" and "no" becomes a
# classifier, with every one of its own weights frozen. **What do those few vectors learn,
# when the source gives the label away?**
#
# *About 3 hours. 100 points: 80 from tests, 20 for a written answer. Read chapter 04 first. Runs in about a minute,
# after downloading DistilGPT-2 (350 MB).*
#
# **Learning goals.** By the end you can
#
# - read a class score out of a causal language model;
# - feed a model embeddings instead of tokens, and batch texts of different lengths without changing their scores;
# - write a training loop that keeps its best checkpoint;
# - tell a model that knows the task from one that knows the source.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from unconfound import shift_report
from unconfound.backend.pretrained import load_model, load_tokenizer
from unconfound.course.built_case import built_splits
from unconfound.course.materials import language_model_name, sized
from unconfound.data.sampling import Sizes
from unconfound.notebook import begin, say
from unconfound.plots.theme import GREEN, METHOD_COLOURS

begin()

# %%
# IGNORE
from sklearn.metrics import roc_auc_score

from unconfound.course.checks import answered, expect, expect_refusal, own_work, toy_language_model

# %% [markdown]
# ## The idea
#
# A review $X$ has a label $Y$, which is 1 if it is positive, and a source $Z$, which is 0 or 1. The model will read
# three things in a row, the last being a *cloze*: a few fixed words that leave a blank for the answer.
#
# | the soft prompt $P$ | the end of the review | the cloze |
# |---|---|---|
# | a trainable matrix, one row per position | its last few tokens | " Recommended:" |
#
# At the last token of the cloze, the *read-out position*, it gives a logit to every word that might come next. We look
# at two. The *margin*
#
# $$m(x; P) = \text{logit}(\text{ yes}) - \text{logit}(\text{ no})$$
#
# is the model's log-odds that review $x$ is positive, given that one of the two words comes next. Training moves $P$,
# and nothing else, to make that a good prediction.

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: 10

# %% [markdown]
# ## 1 · Cut the text, never the question (15 minutes)
#
# Long texts must be cut. A tokenizer's own truncation drops the *end* of its input, which here is the cloze: the model
# would be asked for the next word in the middle of a sentence, and nothing would warn you.
#
# Write `build_row`. It returns a new list, the text's ids followed by the whole cloze, of at most `max_length` ids.
# Keep the **end** of the text, where a review gives its verdict. Raise `ValueError` if the cloze leaves no room for
# even one token of text.

# %% [raw]
# # BEGIN SOLUTION


# %%
def build_row(text_ids, cloze_ids, max_length):
    """A list of token ids, from two such lists."""
    # BEGIN SOLUTION
    room = max_length - len(cloze_ids)
    if room < 1:
        raise ValueError("the cloze leaves no room for text")
    return text_ids[-room:] + cloze_ids
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_long_text(build_row):
    mistakes = {
        "You kept the start of the text. Keep its end.": [1, 2, 3, 8, 9],
        "The cloze was cut off. Cut the text before you add the cloze.": [1, 2, 3, 4, 5],
        "The cloze counts towards max_length.": [2, 3, 4, 5, 6, 8, 9],
    }
    expect(build_row([1, 2, 3, 4, 5, 6], [8, 9], 5), [4, 5, 6, 8, 9], "The text comes first.", mistakes)


# %%
# HIDDEN
def test_short_texts_and_no_room(build_row):
    text = [4, 5, 6]
    expect(build_row(text, [8, 9], 6), [4, 5, 6, 8, 9], "A text that fits is neither cut nor padded.")
    assert text == [4, 5, 6], "You changed the caller's list. Build a new one."
    expect_refusal(lambda: build_row(text, [8, 9], 2), "There is no room, and a slice from -0 is the whole list.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: 10

# %% [markdown]
# ## 2 · Where to start (15 minutes)
#
# From random vectors, a short run learns the easiest thing in the data, which is often the source. So we start from the
# embeddings of a real instruction, and the untrained prompt $P_0$ is already a classifier, which is called
# *zero-shot* because it has seen no example.
#
# `embedding` is the model's `nn.Embedding`. Return the embeddings of `instruction_ids`, repeated from the beginning, or
# cut, to fill exactly `length` rows. The result must be cut off from the embedding table: no gradient history, and no
# shared memory.

# %% [raw]
# # BEGIN SOLUTION


# %%
def starting_prompt(embedding, instruction_ids, length):
    """A tensor of shape [length, width]."""
    # BEGIN SOLUTION
    tiled = [instruction_ids[i % len(instruction_ids)] for i in range(length)]
    return embedding(torch.tensor(tiled)).detach()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_short_instruction(starting_prompt):
    embedding = torch.nn.Embedding.from_pretrained(torch.arange(10.0)[:, None])
    mistakes = {"Repeat the whole instruction, not each token.": [[7], [7], [2], [2], [5]]}
    wanted = [[7], [2], [5], [7], [2]]
    expect(starting_prompt(embedding, [7, 2, 5], 5), wanted, "Repeat the ids, then cut to the length.", mistakes)


# %%
# HIDDEN
def test_a_long_instruction_and_a_live_table(starting_prompt):
    embedding = torch.nn.Embedding.from_pretrained(torch.arange(20.0).reshape(10, 2), freeze=False)
    prompt = starting_prompt(embedding, [3, 4, 5, 6], 2)
    expect(prompt, [[6, 7], [8, 9]], "Keep the start of an instruction that is too long.")
    assert prompt.grad_fn is None, "Gradients would flow into the embedding table. Detach the prompt."
    prompt.detach().zero_()
    assert embedding.weight[3, 0] == 6, "The prompt shares memory with the embedding table. Copy it."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: 15

# %% [markdown]
# ## 3 · A batch of embeddings (30 minutes)
#
# A soft prompt has no token ids, so we embed the texts ourselves and give the model `inputs_embeds`. Rows differ in
# length, and a tensor is rectangular, so some need padding. Where?
#
# - On the **left**, padding would sit between the prompt and the text, and move the text to other positions. A review's
#   score would depend on the longest review in its batch.
# - On the **right**, it comes after the read-out position. Attention is causal, so no real token can see it, and we
#   need no attention mask. But the last position of the tensor is no longer the one to read.
#
# Write `pack_batch`. `rows` is a list of lists of ids. Pad on the right with id 0, embed, and put `prompt` in front of
# every row. Return that tensor, and each row's read-out position *in that tensor*. Gradients must be able to flow back
# to `prompt`.

# %% [raw]
# # BEGIN SOLUTION


# %%
def pack_batch(embedding, prompt, rows):
    """Inputs of shape [rows, prompt length + longest row, width], and integer positions of shape [rows]."""
    # BEGIN SOLUTION
    longest = max(len(row) for row in rows)
    ids = torch.tensor([row + [0] * (longest - len(row)) for row in rows])
    inputs = torch.cat([prompt.expand(len(rows), -1, -1), embedding(ids)], dim=1)
    return inputs, torch.tensor([len(prompt) + len(row) - 1 for row in rows])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_two_rows(pack_batch):
    embedding = torch.nn.Embedding.from_pretrained(torch.arange(10.0)[:, None])
    inputs, read_out = answered(pack_batch(embedding, torch.tensor([[-1.0], [-2.0]]), [[4, 5, 6], [7]]))
    mistakes = {"You padded on the left.": [[-1, -2, 4, 5, 6], [-1, -2, 0, 0, 7]]}
    wanted = [[-1, -2, 4, 5, 6], [-1, -2, 7, 0, 0]]
    expect(inputs[..., 0], wanted, "Each row is the prompt, the text, then padding.", mistakes)
    mistakes = {
        "The prompt takes up positions too.": [2, 0],
        "Positions count from 0, so subtract 1.": [5, 3],
        "The second row would be read at its padding.": [4, 4],
    }
    expect(read_out, [4, 2], "Read at each row's last real token.", mistakes)


# %%
# HIDDEN
def test_zero_is_also_a_word(pack_batch):
    embedding = torch.nn.Embedding.from_pretrained(torch.arange(30.0).reshape(10, 3))
    rows = [[0, 5], [3, 0, 0, 0], [2]]
    inputs, read_out = answered(pack_batch(embedding, torch.ones(1, 3), rows))
    assert rows == [[0, 5], [3, 0, 0, 0], [2]], "You padded the caller's lists in place. Build new ones."
    expect(read_out, [2, 4, 1], "Use each row's length, and add the prompt's. Id 0 is a real token too.")
    expect(inputs[2, 1], [6, 7, 8], "The text follows the prompt directly.")


# %%
# HIDDEN
def test_gradients_reach_the_prompt(pack_batch):
    prompt = torch.ones(2, 3, requires_grad=True)
    inputs, _ = answered(pack_batch(torch.nn.Embedding.from_pretrained(torch.ones(5, 3)), prompt, [[1], [2, 3]]))
    assert inputs.requires_grad, "The prompt was detached, or copied with torch.tensor. Use torch.cat."
    expect(torch.autograd.grad(inputs.sum(), prompt)[0], torch.full((2, 3), 2), "Every row gets the whole prompt.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: 15

# %% [markdown]
# ## 4 · The margin (30 minutes)
#
# Write `margins`, with your `pack_batch`. `label_ids` holds the token for label 0, then the token for label 1. You will
# need:
#
# | expression | gives |
# |---|---|
# | `model.get_input_embeddings()` | the embedding layer |
# | `model.base_model(inputs_embeds=..., use_cache=False).last_hidden_state` | states, [rows, positions, width] |
# | `model.get_output_embeddings().weight` | the head, [vocabulary, width]; GPT-2's has no bias |
#
# A logit is a state times one row of the head. Calling `model(...)` itself would work, but it computes 50,257 logits at
# every position, of which you need two at one. For DistilGPT-2 that nearly doubles the work.
#
# There is a neat way to check yourself, which the tests use. If the soft prompt *is* the embeddings of some words, the
# margin must equal what the unmodified model says when those words are typed before the text.

# %% [raw]
# # BEGIN SOLUTION


# %%
def margins(model, prompt, rows, label_ids):
    """A tensor of shape [rows], differentiable in ``prompt``."""
    # BEGIN SOLUTION
    inputs, read_out = pack_batch(model.get_input_embeddings(), prompt, rows)
    states = model.base_model(inputs_embeds=inputs, use_cache=False).last_hidden_state
    head = model.get_output_embeddings().weight
    return states[torch.arange(len(rows)), read_out] @ (head[label_ids[1]] - head[label_ids[0]])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_prompt_of_real_words(margins):
    toy = toy_language_model()
    logits = toy(torch.tensor([[3, 4, 7, 8, 9]])).logits[:, -1]
    wanted = logits[:, 12] - logits[:, 11]
    mistakes = {
        "The sign is reversed: label 1's logit minus label 0's.": -wanted,
        "That is one logit. Subtract the other label word's.": logits[:, 12],
        "That is a probability. Return the log-odds.": wanted.sigmoid(),
    }
    found = margins(toy, toy.transformer.wte.weight[3:5], [[7, 8, 9]], (11, 12))
    expect(found, wanted, "Read the state at the last real token.", mistakes)


# %%
# HIDDEN
def test_batch_mates_do_not_matter(margins):
    toy, rows = toy_language_model(), [[5], [6, 7, 8, 9], [10, 2]]
    alone = torch.stack([toy(torch.tensor([[1, 2, *row]])).logits[0, -1] for row in rows])
    found = margins(toy, toy.transformer.wte.weight[1:3], rows, (14, 13))
    expect(found, alone[:, 13] - alone[:, 14], "A short row is read at its padding. Use each row's own position.")


# %%
# HIDDEN
def test_the_margin_can_be_trained(margins):
    toy = toy_language_model()
    prompt = toy.transformer.wte.weight[:3].clone().requires_grad_()
    found = answered(margins(toy, prompt, [[5, 6], [7]], (11, 12)))
    assert found.requires_grad, "No gradient reaches the prompt. Remove no_grad, detach or item."
    assert torch.autograd.grad(found.sum(), prompt)[0].any(dim=1).all(), "The model must see the whole prompt."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: 18

# %% [markdown]
# ## 5 · Tune the prompt (40 minutes)
#
# The margin is a logit, so the loss is the mean binary cross-entropy *with logits*. Write the loop for any function
# `margin_of(prompt, rows)`. `batches` is a list of pairs `(rows, labels)`, and `validation` is one such pair. Labels
# are float tensors.
#
# 1. Train a **copy** of `start`. Assignment 3 needs both the start and the end.
# 2. Take one step for each batch, in order, with `torch.optim.Adam` at `learning_rate` and otherwise its defaults.
# 3. Measure the validation loss before the first step, after every `every` steps, and after the last step.
# 4. Return the prompt whose validation loss was lowest. That may be the start.
#
# Beware of step 4: an optimiser changes its tensor in place, and `detach` does not copy.

# %% [raw]
# # BEGIN SOLUTION


# %%
def tune(margin_of, start, batches, validation, learning_rate, every):
    """The best prompt on the way, with no gradient history."""
    # BEGIN SOLUTION
    prompt = start.detach().clone().requires_grad_()
    optimiser = torch.optim.Adam([prompt], lr=learning_rate)

    def loss_on(rows, labels):
        return F.binary_cross_entropy_with_logits(margin_of(prompt, rows), labels)

    @torch.no_grad()
    def checkpoint():
        return loss_on(*validation).item(), prompt.detach().clone()

    seen = [checkpoint()]
    for step, batch in enumerate(batches, start=1):
        optimiser.zero_grad()
        loss_on(*batch).backward()
        optimiser.step()
        if step % every == 0 or step == len(batches):
            seen.append(checkpoint())
    return min(seen, key=lambda pair: pair[0])[1]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_one_step(tune):
    start, batch = torch.zeros(2), (torch.eye(2), torch.tensor([1.0, 0.0]))
    found = tune(lambda prompt, rows: rows @ prompt, start, [batch], batch, 0.1, 1)
    mistakes = {
        "The prompt never moved, or was not measured after the step.": [0, 0],
        "The prompt moved uphill. Check the loss's sign.": [-0.1, 0.1],
        "That is plain gradient descent. Use Adam.": [0.025, -0.025],
    }
    expect(found, [0.1, -0.1], "Adam's first step moves each entry by the learning rate.", mistakes)
    expect(start, [0, 0], "You trained start itself. Clone it first.")


# %%
# HIDDEN
def test_the_best_checkpoint(tune):
    def run(validation_labels, steps, every):
        batches = [(torch.ones(1, 1), torch.ones(1))] * steps
        validation = torch.ones(len(validation_labels), 1), torch.tensor(validation_labels)
        return tune(lambda prompt, rows: rows @ prompt, torch.zeros(1), batches, validation, 0.25, every)

    advice = "Keep a clone of the prompt with the lowest validation loss, not the last prompt."
    expect(run([1.0, 1.0, 0.0], 12, 1), [0.74], advice, tolerance=0.03)
    expect(run([0.0], 4, 1), [0], "Every step made things worse. Measure the start too.")
    expect(run([1.0], 3, 2), [0.74], "Measure after the last step too.", tolerance=0.03)


# %%
# HIDDEN
def test_the_steps_themselves(tune):
    rows = torch.tensor([[1.0, -2.0], [3.0, 1.0], [0.5, 1.0], [2.0, 0.5]])
    batches = [(row[None], torch.tensor([label])) for row, label in zip(rows, [1.0, 1.0, 0.0, 1.0], strict=True)]
    wanted = torch.zeros(2, requires_grad=True)
    adam = torch.optim.Adam([wanted], lr=0.3)
    for x, y in batches:
        wanted.grad = ((x @ wanted).sigmoid() - y).detach() @ x
        adam.step()
    found = tune(lambda prompt, x: x @ prompt, torch.zeros(2), batches, batches[0], 0.3, 4)
    expect(found, wanted, "Clear the gradient before each step, make one optimiser, and give the loss raw margins.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: 12

# %% [markdown]
# ## 6 · Did it learn the task? (20 minutes)
#
# AUROC is the chance that a random positive row outscores a random negative one, with a tie counting as half. On
# confounded rows, a model can earn a high AUROC by recognising the source. *Inside* one source that trick is worth
# nothing, so what remains is signal about the task.
#
# Write `auroc_within_groups` **without scikit-learn**. Comparing all pairs is fast enough.

# %% [raw]
# # BEGIN SOLUTION


# %%
def auroc_within_groups(labels, scores, confounder):
    """The AUROC among the rows with Z = 0, then among those with Z = 1. The arguments are NumPy arrays."""
    # BEGIN SOLUTION
    found = []
    for source in (0, 1):
        positive, negative = (scores[(confounder == source) & (labels == y)] for y in (1, 0))
        found.append((1 + np.sign(positive[:, None] - negative).mean()) / 2)
    return tuple(found)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_two_groups(auroc_within_groups):
    labels, confounder = np.array([0, 0, 1, 1, 0, 1]), np.array([0, 0, 0, 0, 1, 1])
    with own_work("sklearn"):
        found = auroc_within_groups(labels, np.array([1.0, 3, 2, 4, 8, 9]), confounder)
    mistakes = {"Z = 0 comes first.": [1, 0.75], "Count the pairs in which the positive row wins.": [0.25, 0]}
    expect(found, [0.75, 1], "Compare a positive only with negatives of its own source.", mistakes)


# %%
# HIDDEN
def test_ties_and_a_pure_shortcut(auroc_within_groups):
    rng = np.random.default_rng(6)
    labels, confounder, scores = rng.integers(0, 2, 50), rng.integers(0, 2, 50), rng.normal(size=50).round()
    with own_work("sklearn"):
        shortcut = auroc_within_groups(labels, confounder.astype(float), confounder)
        found = auroc_within_groups(labels, scores, confounder)
    expect(shortcut, [0.5, 0.5], "A tie counts as half a win.")
    wanted = [roc_auc_score(labels[confounder == z], scores[confounder == z]) for z in (0, 1)]
    expect(found, wanted, "Divide by the number of positive-negative pairs inside the source.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The experiment (10 minutes)
#
# **These reviews are built for the purpose**, so that a minute of tuning is enough and the best possible answer is
# known. They show how tuning behaves, and say nothing of how well it does on real text, which is chapter 04's subject.
#
# - Source $Z = 0$ writes about films, and ends with "!". Source $Z = 1$ writes about restaurants, and ends with ".".
# - One adjective carries the sentiment. It agrees with the label in 85% of the rows and is misleading in the rest, so
#   the best AUROC that a model can expect inside one source is 0.85.
# - The test rows are half positive in each source. None of their nouns or adjectives occurs in training.
#
# The cloze is one that DistilGPT-2 answers poorly at first, which leaves tuning something to learn.
#
# We tune twice. For the *task-only* prompt, $\alpha = P(Y{=}1 \mid Z{=}1) / P(Y{=}1 \mid Z{=}0)$ is 0.1: a film review
# is ten times as likely to be positive as a restaurant review. For the *control*, $\alpha = 1$, so the source says
# nothing about the label. Once your tests pass, try other seeds, or `SCALE = 4` for more rows. Neither affects a test.

# %%
SCALE, SEED, ALPHA = 1, 0, 0.1
sizes = sized(Sizes(train=320 * SCALE, validation=44 * SCALE, test=160 * SCALE), Sizes(24, 24, 16))
splits, unconfounded = built_splits(ALPHA, sizes, SEED), built_splits(1, sizes, SEED)
tokenizer = load_tokenizer(language_model_name())
model = load_model(language_model_name(), causal=True).requires_grad_(False)
splits.train.head(6)


# %%
def ids_of(text):
    return tokenizer.encode(text, verbose=False)


def examples(table):
    rows = [build_row(ids_of(text), ids_of(" Recommended:"), max_length=22) for text in table["text"]]
    return rows, torch.tensor(table["label"].to_numpy(), dtype=torch.float32)


def margin_of(prompt, rows):
    return margins(model, prompt, rows, ids_of(" no yes"))


# %%
instruction = ids_of("A short review:\n")
start = starting_prompt(model.get_input_embeddings(), instruction, length=len(instruction))
prompts = {"zero-shot": start}
for name, data in {"task-only": splits, "control": unconfounded}.items():
    batches = [examples(data.train[at : at + 8]) for at in range(0, len(data.train), 8)]
    prompts[name] = tune(margin_of, start, batches, examples(data.validation), learning_rate=0.01, every=10)
say(f"In {len(batches)} steps, each run trained {start.numel():,} numbers and left {model.num_parameters():,} frozen.")

# %% [markdown]
# Now the test rows. AUPRC is the average precision, and reweighting the rows gives it at any $\alpha$. In the table,
# `in_distribution` is its value at $\alpha = 0.1$, `ood` (out of distribution) its value at $\alpha = 10$, and `ausc`
# its mean over the whole curve.

# %%
test_rows, y, z = examples(splits.test)[0], splits.test["label"].to_numpy(), splits.test["confounder"].to_numpy()
_, axes = plt.subplots()
table = {}
for name, prompt in prompts.items():
    with torch.no_grad():
        scores = torch.cat([margin_of(prompt, test_rows[at : at + 16]) for at in range(0, len(y), 16)]).numpy()
    report = shift_report(y, scores, z, alpha_train=ALPHA)
    axes.plot(report.curve["alpha"], report.curve["auprc"], label=name, color=METHOD_COLOURS.get(name, GREEN))
    within = auroc_within_groups(y, scores, z)
    table[name] = {
        **{metric: getattr(report, metric) for metric in ("in_distribution", "ood", "ausc")},
        "AUROC in films": within[0],
        "AUROC in restaurants": within[1],
        "mean margin, films minus restaurants": scores[z == 0].mean() - scores[z == 1].mean(),
    }
axes.set(xscale="log", xlabel="α of the test rows", ylabel="AUPRC")
axes.legend()
pd.DataFrame(table).round(2)

# %% [raw]
# # BEGIN QUESTION
# name: written
# points: 20
# manual: true

# %% [markdown]
# ## 7 · Written: what did the prompt learn? (20 minutes)
#
# In at most 250 words, and with numbers from your table, say what tuning changed. State your `SEED` and `SCALE` if you
# changed them.
#
# | points | a full answer |
# |---|---|
# | 5 | says whether tuning taught the prompt sentiment, from numbers that the source cannot raise |
# | 5 | says whether it taught the prompt the source, from the last row, the curves and the control |
# | 5 | says whether keeping the best validation loss protects against the shortcut |
# | 5 | says what one seed on these built rows cannot show, and what to run next |

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Marking notes.** Give 5 for a part that is right and supported, 3 if it is right but cites no evidence, else 0. Mark
# against the table and figure above, or against the student's own if they changed `SEED` or `SCALE`.
#
# 1. It did. The AUROCs inside each source rise from zero-shot's towards the ceiling of 0.85, on adjectives that
#    training never saw, for task-only and the control alike. A value a little over 0.85 is luck in the ranking of the
#    misleading rows. A higher in-distribution score is no evidence, since the source alone would raise it.
# 2. It did that too. The test rows are half positive in each source, so the last row is near 0 for a model that ignores
#    the source, as it is for the control. Task-only's is large and positive, and its curve falls steeply as α grows.
#    The control had the same tuning, so the cause is the mix of the rows. A strong answer derives the value that
#    training rewards: the odds of a positive label are 10 in one source and 1/10 in the other, so it is 2 ln 10 = 4.6.
#    Zero-shot's curve may fall too, as it leans a little towards films and knows little else.
# 3. It does not. The validation rows have the training α, so the shortcut lowers their loss as well.
# 4. The source is plain to see and the sentiment is one word, so the sizes of both effects say nothing of real reviews.
#    The test rows share 24 adjectives, so differences of a few hundredths in AUROC mean nothing. Next: several seeds,
#    α = 10 to see the last row change sign, a better cloze for zero-shot, or real text.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
