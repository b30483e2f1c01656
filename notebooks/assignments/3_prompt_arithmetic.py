# %% [markdown]
# # Assignment 3 · Linearise, compose, and choose λ
#
# The prompt of assignment 2 was tuned on rows where the source gave the label away. Hybrid Prompt Arithmetic (HyPA)
# tries to repair such a prompt without retraining it: find a direction that makes the model answer "which source?", and
# add just enough of it to cancel the shortcut. **How do we find that direction cheaply, and how much is enough?**
#
# *About 3 hours. 100 points: 80 from tests, 20 for a written answer. Read chapters 05 and 06 first. Runs in about a
# minute, after downloading DistilGPT-2 (350 MB). It needs none of your earlier code.*
#
# **Learning goals.** By the end you can
#
# - take a gradient for each example, and build a model's linearisation from them;
# - explain why training the linearised model is a logistic regression;
# - compose prompts, and set a fair control beside the result;
# - choose a hyperparameter for a shift that you have not seen, without touching the test rows.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.metrics import average_precision_score

from unconfound import shift_report
from unconfound.course.built_case import built_splits
from unconfound.course.materials import language_model_name, sized
from unconfound.data.cells import cell_weights
from unconfound.data.sampling import Sizes, cap_cells
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.tokens import encode
from unconfound.notebook import begin, say
from unconfound.plots.theme import METHOD_COLOURS

begin()
ALPHAS = np.logspace(-1, 1, 21)  # from 0.1 to 10, evenly spaced in log10

# %%
# IGNORE
from unconfound.course.checks import answered, expect

# %% [markdown]
# ## The plan
#
# As before, $Y$ is the label, $Z$ is the source, and the margin $m(x; P)$ is the log-odds that text $x$ is positive
# under the prompt $P$.
#
# 1. Tune $P_0$ on $Y$, to get the task prompt $P_t$. The *task vector* is $\tau_t = P_t - P_0$. We do this for you.
# 2. Replace the model by its first-order Taylor expansion around $P_t$, and in that model tune a *confounder vector*
#    $\tau_c$ to predict $Z$.
# 3. Use the prompt $P_t + \lambda\,\tau_c$ in the real model, with $\lambda$ chosen on validation rows.
#
# Why linearise? In a linear model, adding two vectors adds their effects, which is what step 3 hopes for. It is also
# far cheaper, as you are about to see.

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: 15

# %% [markdown]
# ## 1 · One gradient for each row (30 minutes)
#
# Near an *anchor* prompt $P$,
#
# $$m(x; P + \tau) \approx m(x; P) + \langle g(x), \tau \rangle, \qquad g(x) = \nabla_P\, m(x; P),$$
#
# where $\langle \cdot, \cdot \rangle$ multiplies two matrices entry by entry and sums. Neither $m$ nor $g$ depends on
# $\tau$. So we compute them once for each row, and never run the language model again while tuning $\tau$.
#
# `margin_of(prompt, rows)` takes a list of rows and returns a tensor with one margin for each. Write `linearise`. An
# ordinary backward pass *adds up* the gradients of a batch, and you need them apart: the simplest way is one row at a
# time, with `torch.autograd.grad`. Leave `anchor` exactly as you found it, and return tensors with no gradient history.

# %% [raw]
# # BEGIN SOLUTION


# %%
def linearise(margin_of, anchor, rows):
    """The margins, [rows], and their gradients, [rows, prompt length, width]."""
    # BEGIN SOLUTION
    prompt = anchor.detach().requires_grad_()
    values, slopes = [], []
    for row in rows:
        value = margin_of(prompt, [row])[0]
        values.append(value.detach())
        slopes.append(torch.autograd.grad(value, prompt)[0])
    return torch.stack(values), torch.stack(slopes)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_quadratic_model(linearise):
    def toy(prompt, rows):
        return torch.tensor(rows) @ prompt.flatten() ** 2

    m, g = answered(linearise(toy, torch.tensor([[1.0, 2.0]]), [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]))
    expect(m, [1, 4, 5], "Return one margin for each row, at the anchor.")
    mistakes = {
        "The gradients pile up from row to row: backward adds to .grad.": [[[2, 0]], [[2, 4]], [[4, 8]]],
        "That is the gradient of the whole batch. Take one for each row.": [[4, 8]],
    }
    expect(g, [[[2, 0]], [[0, 4]], [[2, 4]]], "Differentiate the margin itself, not a loss.", mistakes)


# %%
# HIDDEN
def test_a_wider_prompt(linearise):
    anchor, rows = torch.linspace(-1, 1, 6).reshape(2, 3), [[1.0], [-2.0], [0.5], [3.0]]
    _, g = answered(linearise(lambda p, r: (torch.tensor(r) * p.flatten()).sin().sum(1), anchor, rows))
    x = torch.tensor(rows)[:, :, None]
    expect(g, x * (x * anchor).cos(), "Each row has a gradient of its own, in the prompt's shape.")


# %%
# HIDDEN
def test_nothing_is_left_attached(linearise):
    anchor = torch.ones(2, 2)
    m, g = answered(linearise(lambda p, r: torch.tensor(r)[:, 0] * p.exp().sum(), anchor, [[1.0], [2.0]]))
    assert not anchor.requires_grad, "You switched on gradients in the caller's anchor. Detach it first."
    assert not any(t.requires_grad for t in (m, g)), "The results keep the model's graph alive. Detach them."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: 8

# %% [markdown]
# ## 2 · The linearised model (10 minutes)
#
# Write the right-hand side of the expansion above, for all rows at once. It must be differentiable in `vector`.

# %% [raw]
# # BEGIN SOLUTION


# %%
def tangent_margins(m, g, vector):
    """The linearised margins, [rows], when ``vector``, [prompt length, width], is added to the anchor."""
    # BEGIN SOLUTION
    return m + g.flatten(1) @ vector.flatten()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_two_rows(tangent_margins):
    m, g = torch.tensor([10.0, 20.0]), torch.tensor([[[1.0, 2.0]], [[0.0, -1.0]]])
    mistakes = {"Add the margin at the anchor.": [11, -4], "Sum over the entries; do not average.": [15.5, 18]}
    expect(tangent_margins(m, g, torch.tensor([[3.0, 4.0]])), [21, 16], "Sum over both of τ's axes.", mistakes)


# %%
# HIDDEN
def test_a_square_prompt(tangent_margins):
    g, vector = torch.arange(12.0).reshape(3, 2, 2), torch.tensor([[1.0, 2.0], [0.0, -1.0]], requires_grad=True)
    found = tangent_margins(torch.ones(3), g, vector)
    expect(found, [0, 8, 16], "Multiply entry by entry, not as matrices, and add the anchor's margin.")
    assert found.requires_grad, "No gradient reaches the vector. Stay in PyTorch, and do not detach."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: 18

# %% [markdown]
# ## 3 · The confounder vector (35 minutes)
#
# Now tune $\tau$ so that the linearised margin predicts the *source*. With the features $g(x)$ fixed, this is a
# logistic regression, in which $m(x; P)$ is a fixed offset for each row:
#
# $$L(\tau) = \frac{1}{n} \sum_i \text{BCE}\big(m_i + \langle g_i, \tau \rangle,\ z_i\big).$$
#
# Start from $\tau = 0$, and take exactly `steps` steps of plain gradient descent on all rows:
# $\tau \leftarrow \tau - \text{rate} \cdot \nabla L$. Use autograd, or derive the gradient, which is one line.
#
# The offset matters. Because of it, $\tau$ must first *undo* the task's margin and then put the source in its place, so
# the margin at $P_t + \lambda\,\tau_c$ is roughly $(1 - \lambda)\, m_\text{task} + \lambda\, m_\text{source}$. The
# number of steps matters too: there are far more features than rows, so $\tau$ would grow for ever, out to where the
# expansion no longer describes the real model.

# %% [raw]
# # BEGIN SOLUTION


# %%
def fit_vector(m, g, targets, steps, rate):
    """τ, of shape [prompt length, width]. ``targets`` is a float tensor of zeros and ones."""
    # BEGIN SOLUTION
    vector = torch.zeros_like(g[0])
    for _ in range(steps):
        errors = tangent_margins(m, g, vector).sigmoid() - targets
        vector = vector - rate * torch.tensordot(errors, g, dims=1) / len(targets)
    return vector
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_one_step(fit_vector):
    g = torch.tensor([[[1.0, 0.0]], [[0.0, 2.0]]])
    mistakes = {
        "The loss is a mean over rows, not a sum.": [[0.5, -1]],
        "You stepped uphill. Subtract the gradient.": [[-0.25, 0.5]],
        "That is Adam. Use plain gradient descent.": [[1, -1]],
    }
    found = fit_vector(torch.zeros(2), g, torch.tensor([1.0, 0.0]), 1, 1.0)
    expect(found, [[0.25, -0.5]], "Start from zero, and give the loss raw margins.", mistakes)


# %%
# HIDDEN
def test_the_offset(fit_vector):
    found = fit_vector(torch.full((4,), 2.0), torch.ones(4, 1, 1), torch.tensor([1.0, 0.0, 1.0, 0.0]), 100, 2.0)
    mistakes = {"The anchor's margins were left out. They are a fixed offset in the logit.": [[0]]}
    expect(found, [[-2]], "With no signal in g, τ should just cancel the offset.", mistakes)


# %%
# HIDDEN
def test_several_steps(fit_vector):
    m, g, z = torch.linspace(-1, 2, 5), torch.arange(30.0).sin().reshape(5, 2, 3), torch.tensor([1.0, 0, 0, 1, 0])
    wanted = torch.zeros(2, 3, requires_grad=True)
    for _ in range(4):
        loss = F.binary_cross_entropy_with_logits(m + (g * wanted).sum((1, 2)), z)
        wanted = wanted - 0.5 * torch.autograd.grad(loss, wanted)[0]
    expect(fit_vector(m, g, z, 4, 0.5), wanted, "Take exactly that many steps, each with a fresh gradient.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: 9

# %% [markdown]
# ## 4 · Arithmetic, and its control (15 minutes)
#
# Write one function for the whole family
#
# $$P(\kappa, \lambda) = P_0 + \kappa\,\tau_t + \lambda\,\tau_c .$$
#
# HyPA is $\kappa = 1$. The family also holds three controls that any repair must beat: *zero-shot*
# ($\kappa = \lambda = 0$), *task-only* ($\kappa = 1$, $\lambda = 0$) and *shrunk-task* ($0 < \kappa < 1$,
# $\lambda = 0$). The last is the awkward one. It needs source labels only to choose $\kappa$, and merely takes back
# some of the tuning.
#
# Note which arguments are prompts and which is a vector, and change none of them.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compose(start, task_prompt, confounder_vector, kappa, lam):
    """A new prompt."""
    # BEGIN SOLUTION
    return start + kappa * (task_prompt - start) + lam * confounder_vector
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_hypa(compose):
    start, task, vector = torch.tensor([[1.0, 1.0]]), torch.tensor([[3.0, 1.0]]), torch.tensor([[0.0, 4.0]])
    mistakes = {
        "P0 is counted twice: the task prompt already holds it.": [[4, 4]],
        "Add λ times the vector. λ carries its own sign.": [[3, -1]],
    }
    expect(compose(start, task, vector, 1, 0.5), [[3, 3]], "The task vector is P_t - P_0.", mistakes)


# %%
# HIDDEN
def test_the_controls(compose):
    start, task, vector = torch.tensor([[2.0, 1.0]]), torch.tensor([[6.0, -1.0]]), torch.tensor([[1.0, 4.0]])
    expect(compose(start, task, vector, 0, 0), [[2, 1]], "At κ = 0 the prompt is P_0. Shrink towards it, not to zero.")
    expect(compose(start, task, vector, 0.5, -1), [[3, -4]], "κ scales only the task vector.")


# %%
# HIDDEN
def test_a_sweep(compose):
    start, task, vector = torch.tensor([[1.0]]), torch.tensor([[3.0]]), torch.tensor([[5.0]])
    found = [compose(start, task, vector, 1, lam) for lam in (1, 2, 0)]
    expect(found, [[[8]], [[13]], [[3]]], "Each call must start afresh from P_0 + τ_t. Is there a += on an argument?")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: 18

# %% [markdown]
# ## 5 · Two ways to judge a candidate (35 minutes)
#
# The validation rows have the training mix, so their plain AUPRC *rewards* the shortcut. Write two better criteria.
# Higher is better for both, and you may use scikit-learn's `average_precision_score` with its `sample_weight`.
#
# **`worst_group`** is the HyPA paper's rule: the weighted AUPRC among the rows of the source in which positives were
# rare in training. Recall that $\alpha = P(Y{=}1 \mid Z{=}1) / P(Y{=}1 \mid Z{=}0)$, and work out which source that is
# for $\alpha < 1$ and for $\alpha > 1$.
#
# **`reweighted`** is the validation rows' own AUSC, as in assignment 1. `weights_at(alpha)` returns row weights that
# stand for that mix. Take the weighted AUPRC of *all* rows at each of `ALPHAS`, integrate by trapezoids over
# $\log_{10} \alpha$, and divide by the width of the range.

# %% [raw]
# # BEGIN SOLUTION


# %%
def worst_group(labels, scores, confounder, weights, alpha_train):
    """A number. All arguments but the last are NumPy arrays."""
    # BEGIN SOLUTION
    rare = confounder == (1 if alpha_train < 1 else 0)
    return average_precision_score(labels[rare], scores[rare], sample_weight=weights[rare])
    # END SOLUTION


def reweighted(labels, scores, weights_at):
    """A number."""
    # BEGIN SOLUTION
    curve = [average_precision_score(labels, scores, sample_weight=weights_at(alpha)) for alpha in ALPHAS]
    return np.trapezoid(curve, np.log10(ALPHAS)) / np.ptp(np.log10(ALPHAS))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_four_rows(worst_group, reweighted):
    labels, confounder, scores = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([2.0, 0, 1, 3])
    mistakes = {"That is the other source. For α < 1, positives are rare in Z = 1.": 0.5, "Use one source.": 5 / 6}
    expect(worst_group(labels, scores, confounder, np.ones(4), 0.2), 1, "Keep one source's rows.", mistakes)
    found = reweighted(labels, scores, lambda alpha: np.array([2.0, 1, 1, 1]))
    mistakes = {"Pass the weights as sample_weight.": 5 / 6, "Divide the area by the width of the range.": 1.5}
    expect(found, 0.75, "If the weights never change, this is just the weighted AUPRC.", mistakes)


# %%
# HIDDEN
def test_the_other_direction(worst_group):
    labels, confounder, scores = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([2.0, 0, 1, 3])
    mistakes = {"For α > 1, positives are rare in Z = 0.": 1, "Pass the weights as sample_weight.": 0.5}
    found = worst_group(labels, scores, confounder, np.array([3.0, 1, 1, 1]), 5)
    expect(found, 0.25, "Select the weights along with the rows.", mistakes)


# %%
# HIDDEN
def test_a_moving_mix(reweighted):
    grid = np.logspace(-1, 1, 21)
    curve = 1 / (1 + 4 * grid)
    mistakes = {
        "Integrate over log10 α, not α.": np.trapezoid(curve, grid) / 9.9,
        "That is a plain mean. Use trapezoids.": curve.mean(),
    }
    found = reweighted(np.array([0, 1]), np.array([1.0, 0]), lambda alpha: np.array([4 * alpha, 1]))
    expect(found, np.trapezoid(curve, dx=0.1) / 2, "Ask for new weights at every α.", mistakes)


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: 12

# %% [markdown]
# ## 6 · Choose (15 minutes)
#
# `criteria` maps each candidate value, in no particular order, to its criterion. Return the best value, and whether it
# lies on the edge of the grid.
#
# - On few rows, exact ties are common. Among the best, take the value nearest `neutral`, the one that changes nothing:
#   0 for $\lambda$, and 1 for $\kappa$.
# - If the winner is the smallest or the largest candidate, something better may lie beyond it. Report that with `True`,
#   unless the winner is `neutral` itself.

# %% [raw]
# # BEGIN SOLUTION


# %%
def choose(criteria, neutral):
    """A pair: the chosen value, and True or False."""
    # BEGIN SOLUTION
    best = max(criteria, key=lambda value: (criteria[value], -abs(value - neutral)))
    return best, best != neutral and best in (min(criteria), max(criteria))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_clear_winner(choose):
    mistakes = {"Return the candidate, not its criterion.": [0.8, False], "Higher is better.": [-1, True]}
    expect(choose({-1: 0.5, 0: 0.6, 0.5: 0.8, 1: 0.7}, 0), [0.5, False], "0.5 is inside the grid.", mistakes)


# %%
# HIDDEN
def test_ties(choose):
    advice = "Among tied candidates, take the one nearest neutral."
    expect(choose({-2: 0.8, -1: 0.8, 0: 0.6, 0.5: 0.8, 2: 0.8}, 0), [0.5, False], advice)
    expect(choose({0: 0.7, 0.25: 0.7, 0.75: 0.7, 1: 0.6}, 1), [0.75, False], advice + " It is not always 0.")


# %%
# HIDDEN
def test_edges(choose):
    advice = "The edges are the smallest and the largest value, wherever they are listed."
    expect(choose({0: 0.5, -2: 0.9, 2: 0.6, 1: 0.7}, 0), [-2, True], advice)
    expect(choose({0: 0.5, 2: 0.9, -2: 0.6, 1: 0.7}, 0), [2, True], advice)
    expect(choose({0: 0.5, 0.5: 0.6, 1: 0.7}, 1), [1, False], "Choosing the neutral value is never an edge case.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The experiment (15 minutes)
#
# **These reviews are built for the purpose**, as in assignment 2, so that HyPA has a clear shortcut to remove and a
# minute is enough. Chapter 06 tries it on real text.
#
# - Source $Z = 0$ writes about films, and ends with "!". Source $Z = 1$ writes about restaurants, and ends with ".".
# - One adjective carries the sentiment, and agrees with the label in 85% of the rows.
# - In the training and validation rows $\alpha = 0.1$, so film reviews are mostly positive.
# - The test rows are half positive in each source. None of their nouns or adjectives occurs in training.
#
# The model reads a review and then " Recommended:", and its margin is the logit of " yes" minus that of " no".
# DistilGPT-2 answers this poorly at first, so going back to zero-shot has a cost. Once your tests pass, try other
# seeds, or `SCALE = 4` for more rows. Neither affects a test.

# %%
SCALE, SEED, ALPHA = 1, 0, 0.1
sizes = sized(Sizes(train=480 * SCALE, validation=440 * SCALE, test=160 * SCALE), Sizes(24, 24, 16))
splits = built_splits(ALPHA, sizes, SEED)
validation = cap_cells(splits.validation, 20 * SCALE)  # with weights, these few stand for them all
backbone = load_backbone(language_model_name(), (" no", " yes"))


def rows_of(table):
    return encode(backbone.tokenizer, table["text"], "{text} Recommended:", max_length=20, keep="last").rows


def margin_of(prompt, rows):
    return backbone.margins(prompt, rows).cpu()


def column(table, name):
    return torch.tensor(table[name].to_numpy(), dtype=torch.float32)


# %% [markdown]
# First the task prompt, tuned much as in assignment 2, here on the library's faster model.

# %%
instruction = "Read this short review, and say whether the writer would recommend it to a friend.\n\n"
start = backbone.token_prompt(backbone.tokenizer.encode(instruction)).cpu()
task_prompt = start.clone().requires_grad_()
optimiser = torch.optim.Adam([task_prompt], lr=0.004)
for at in range(0, len(splits.train), 8):
    batch = splits.train[at : at + 8]
    optimiser.zero_grad()
    F.binary_cross_entropy_with_logits(margin_of(task_prompt, rows_of(batch)), column(batch, "label")).backward()
    optimiser.step()
task_prompt = task_prompt.detach()

# %% [markdown]
# Next, your linearisation and your confounder vector. The paper fits the vector on the training rows as they come. We
# can afford only a few, so we take equally many of each label and source. Otherwise nearly every restaurant review
# among them would be negative, and the vector would learn to take sentiment away along with the source.
#
# For the step size, stack the gradients of the $n$ rows into a matrix. The logistic loss curves by at most the square
# of its largest singular value, divided by $4n$, so the inverse of that is safe.

# %%
part = cap_cells(splits.train, 16 * SCALE)
m, g = linearise(margin_of, task_prompt, rows_of(part))
rate = 4 * len(part) / torch.linalg.matrix_norm(g.flatten(1), ord=2).item() ** 2
vector = fit_vector(m, g, column(part, "confounder"), steps=100, rate=rate)
say(f"The task vector has length {(task_prompt - start).norm():.2f}, and the confounder vector {vector.norm():.2f}.")

# %% [markdown]
# How good is the expansion? Each colour below is one validation row, as we move along $\tau_c$. Dashes are your
# linearised model, and solid lines the real one.

# %%
shown, path = cap_cells(validation, 1), [-0.25, -0.1, 0, 0.1, 0.25, 0.5, 0.75, 1]
tangent = linearise(margin_of, task_prompt, rows_of(shown))
real = np.array([backbone.score(compose(start, task_prompt, vector, 1, lam), rows_of(shown)) for lam in path])
linear = np.array([tangent_margins(*tangent, lam * vector).detach().numpy() for lam in path])
_, axes = plt.subplots(figsize=(8, 3.6))
for row, text in enumerate(shown["text"]):
    axes.plot(path, real[:, row], "o-", color=f"C{row}", label=text)
    axes.plot(path, linear[:, row], "--", color=f"C{row}")
axes.set(xlabel="λ", ylabel="margin")
_ = axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

# %% [markdown]
# Now judge each candidate on the validation rows. The last column is the mean margin of the film reviews minus that of
# the restaurant reviews. These rows are half positive in each source, so it measures the shortcut.

# %%
LAMBDAS, KAPPAS = [-0.25, 0, 0.25, 0.5, 0.75, 1], [0, 0.25, 0.5, 0.75, 1]
y, z = validation["label"].to_numpy(), validation["confounder"].to_numpy()
criteria = {}
for point in sorted({(1, lam) for lam in LAMBDAS} | {(kappa, 0) for kappa in KAPPAS}):
    scores = backbone.score(compose(start, task_prompt, vector, *point), rows_of(validation))
    criteria[point] = {
        "worst_group": worst_group(y, scores, z, cell_weights(y, z, ALPHA), ALPHA),
        "reweighted": reweighted(y, scores, lambda alpha: cell_weights(y, z, alpha)),
        "gap between sources": scores[z == 0].mean() - scores[z == 1].mean(),
    }
pd.DataFrame(criteria).T.rename_axis(["κ", "λ"]).round(3)

# %% [markdown]
# Choose, and only then score the test rows, once for each prompt that was chosen. In the table, `in_distribution` is
# the AUPRC at $\alpha = 0.1$, `ood` (out of distribution) is the AUPRC at $\alpha = 10$, and `ausc` is its mean over
# the whole curve. Two methods that chose the same prompt share a curve.

# %%
kappa, _ = choose({kappa: criteria[kappa, 0]["reweighted"] for kappa in KAPPAS}, neutral=1)
chosen = {"zero-shot": (0, 0), "task-only": (1, 0), "shrunk-task": (kappa, 0)}
for rule in ("worst_group", "reweighted"):
    lam, on_edge = choose({lam: criteria[1, lam][rule] for lam in LAMBDAS}, neutral=0)
    chosen[f"HyPA, by {rule}" + (" (edge of the grid)" if on_edge else "")] = (1, lam)

reports = {}
for point in set(chosen.values()):
    scores = backbone.score(compose(start, task_prompt, vector, *point), rows_of(splits.test))
    reports[point] = shift_report(splits.test["label"], scores, splits.test["confounder"], ALPHA)

# %%
_, axes = plt.subplots(figsize=(8, 3.6))
table = {}
for (name, point), style in zip(chosen.items(), ["-", "-", "--", ":", "-"], strict=True):
    report = reports[point]
    axes.plot(report.curve["alpha"], report.curve["auprc"], style, label=name, color=METHOD_COLOURS[name.split(",")[0]])
    table[name] = [*point, report.in_distribution, report.ood, report.ausc]
axes.set(xscale="log", xlabel="α of the test rows", ylabel="AUPRC")
axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
pd.DataFrame(table, index=["κ", "λ", "in_distribution", "ood", "ausc"]).T.round(3)

# %% [raw]
# # BEGIN QUESTION
# name: written
# points: 20
# manual: true

# %% [markdown]
# ## 7 · Written: did the arithmetic help? (25 minutes)
#
# Answer in at most 300 words, with your figures and tables. State your `SEED` and `SCALE` if you changed them.
#
# | points | a full answer |
# |---|---|
# | 5 | predicts the sign of a useful λ at α = 0.1 from first principles, and compares it with the choices made |
# | 5 | says what each criterion does if a constant is added to every score from one source, and why that matters |
# | 5 | says where the linearisation can be trusted, and what follows for the grid of λ |
# | 5 | ranks HyPA against all three controls, explains the order, and says what these built rows cannot show |

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Marking notes.** Give 5 for a part that is right and supported, 3 if it is right but cites no evidence, else 0. Mark
# against the tables and figures above, or against the student's own if they changed `SEED` or `SCALE`.
#
# 1. At α = 0.1 positives are rare in Z = 1, so the shortcut lowers the margin there. The confounder vector raises the
#    margin of Z = 1, so a positive λ cancels it. The gap between sources falls as λ grows, and `reweighted` chooses a
#    positive λ.
# 2. `worst_group` ranks inside one source, so it does not change at all. `reweighted` ranks the sources together, and
#    sees it. An offset between sources is exactly what the shift punishes, so `worst_group` cannot see the main
#    symptom. Its choice rests on the order of a few rows: it may land on a good λ, but not because it saw
#    the offset shrink.
# 3. The two models agree at λ = 0 and part as λ grows; the answer says where in its own figure. The linearised margins
#    cross over and go on, while the real ones level off near one another. So candidates must be scored in the real
#    model, and a winner at the edge deserves suspicion as well as a wider grid.
# 4. By AUSC, HyPA with `reweighted` is ahead of all three controls. Shrinking takes back the sentiment together with
#    the shortcut, so it gains little or nothing, while the confounder vector takes away mostly the shortcut. The test
#    rows share 24 adjectives, so differences of two or three hundredths are noise. The source here is plain to see and
#    the cloze is weak: on real text, or with a better cloze, a control may do as well. Take off 2 for judging by OOD
#    alone, and 2 for picking λ by the test scores.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
