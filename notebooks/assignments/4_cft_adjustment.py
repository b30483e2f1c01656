# %% [markdown]
# # Assignment 4 · CFT's losses and the adjustment formula
#
# HyPA had to be told each row's source. Causal Fine-Tuning (CFT) is told nothing. It splits a text's representation
# into content $C$ and low-level features $\Phi$, and then predicts as though $\Phi$ had been drawn at random. **What
# must its losses achieve for that to work, and do they?**
#
# *About 3 hours. 100 points: 80 from tests, 20 for a written answer. Read chapters 09 to 11 first. Runs in about a
# minute, after downloading MiniLM (90 MB). It needs none of your earlier code.*
#
# **Learning goals.** By the end you can
#
# - compute $p(y \mid \mathrm{do}(c))$ from a table, and say when that is impossible;
# - write two invariance losses, and show which of them prevents collapse;
# - assemble CFT's training objective, and its prediction by Monte Carlo;
# - tell a formula from the code that is said to compute it.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
import torch.nn.functional as F
from torch import nn

from unconfound.backend.pretrained import load_model, load_tokenizer
from unconfound.course.materials import encoder_name, reviews, sized
from unconfound.data.injection import suffix_benchmark
from unconfound.data.sampling import Sizes
from unconfound.notebook import begin
from unconfound.plots.theme import METHOD_COLOURS

begin()

# %%
# IGNORE
from types import SimpleNamespace

from unconfound.course.checks import answered, expect, expect_refusal

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: 15

# %% [markdown]
# ## 1 · Seeing and doing, in a table (25 minutes)
#
# Suppose that $\Phi$ influences $C$, and is also tied to the label $Y$ by another route. Among the rows that *happen*
# to have $C = c$, some values of $\Phi$ are over-represented, and they bring their labels with them:
#
# $$p(y \mid c) = \sum_\phi p(y \mid \phi, c)\; p(\phi \mid c).$$
#
# If we *set* $C$ to $c$, the value of $\Phi$ stays as it is in the whole population. That gives the *back-door
# adjustment*, which is Eq. 1 of the CFT paper:
#
# $$p(y \mid \mathrm{do}(c)) = \sum_\phi p(y \mid \phi, c)\; p(\phi).$$
#
# `counts[phi, c, y]` is a NumPy array with the number of rows of each kind. $Y$ has two values; $\Phi$ and $C$ may have
# more. Return $p(Y{=}1 \mid \mathrm{do}(c))$ for each $c$. If some pair $(\phi, c)$ has no rows, the data cannot say
# what happens there: raise `ValueError`. This condition is called *positivity*.

# %% [raw]
# # BEGIN SOLUTION


# %%
def backdoor(counts):
    """An array with one probability for each value of C."""
    # BEGIN SOLUTION
    pairs = counts.sum(axis=2)  # [phi, c]
    if not pairs.all():
        raise ValueError("some pair of phi and c was never seen")
    return (pairs.sum(axis=1) / pairs.sum()) @ (counts[:, :, 1] / pairs)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_a_confounded_table(backdoor):
    counts = np.array([[[360, 40], [70, 30]], [[50, 50], [120, 280]]])
    mistakes = {"That is p(y|c). Weight by p(Φ), not p(Φ|c).": [0.18, 0.62], "That is for Y = 0.": [0.7, 0.5]}
    expect(backdoor(counts), [0.3, 0.5], "The axes are Φ, C and Y. Sum Φ out.", mistakes)


# %%
# HIDDEN
def test_a_rare_phi(backdoor):
    counts = np.array([[[36, 4], [16, 4], [10, 10]], [[2, 3], [1, 4], [0, 10]]])
    mistakes = {"The values of Φ are not equally common. Weight them by p(Φ).": [0.35, 0.5, 0.75]}
    expect(backdoor(counts), [0.2, 0.32, 0.6], "Weight p(y|Φ, c) by p(Φ), for each of the three c.", mistakes)


# %%
# HIDDEN
def test_positivity(backdoor):
    counts = np.array([[[5, 5], [0, 0]], [[2, 8], [4, 6]]])
    expect_refusal(lambda: backdoor(counts), "One pair (Φ, c) has no rows, so its p(y|Φ, c) is 0/0.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: 12

# %% [markdown]
# ## 2 · Invariance, as the authors ran it (20 minutes)
#
# Text does not come with a column called $C$. CFT looks at each text through two *views*: $r_0$ from the pre-trained
# encoder, and $r_1$ from the fine-tuned one. Content is what they share. One small network maps them to $c_0$ and
# $c_1$, and a loss pulls the two together.
#
# Agreement alone is trivial: map everything to one point. So the paper's Eq. 3 also rewards entropy. In the authors'
# code, for two tensors of shape [batch, dim], it is
#
# $$L = \operatorname{mean}\big[(c_0 - c_1)^2\big] - H(c_0) - H(c_1), \qquad H(c) = \operatorname{mean}[-p \log p],$$
#
# where $p$ is the softmax of **each row**, and every mean is over **all entries**. Write it so that it stays finite
# when a softmax rounds to 0.

# %% [raw]
# # BEGIN SOLUTION


# %%
def authors_loss(c0, c1):
    """A scalar tensor, differentiable in both views."""
    # BEGIN SOLUTION
    entropies = [-(c.softmax(dim=1) * c.log_softmax(dim=1)).mean() for c in (c0, c1)]
    return F.mse_loss(c0, c1) - entropies[0] - entropies[1]
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_constant_views(authors_loss):
    mistakes = {
        "The entropies are subtracted.": np.log(4) / 2,
        "Average over the dimensions too; do not sum.": -2 * np.log(4),
        "Each of the two views has an entropy term.": -np.log(4) / 4,
        "The softmax runs along each row, not down the batch.": -2 * np.log(3) / 3,
    }
    zeros = torch.zeros(3, 4)
    expect(authors_loss(zeros, zeros), -np.log(4) / 2, "Each softmax is uniform here.", mistakes)
    expect(authors_loss(zeros, zeros + 2), 4 - np.log(4) / 2, "Average the squared differences over all entries.")


# %%
# HIDDEN
def test_different_views(authors_loss):
    views = torch.arange(30.0).sin().reshape(2, 5, 3).requires_grad_()
    wanted = (views[0] - views[1]).square().mean() - torch.special.entr(views.softmax(2)).sum() / 15
    found = authors_loss(views[0], views[1])
    expect(found, wanted, "Compare the raw views, and take each one's own entropy, row by row.")
    assert found.requires_grad, "The loss has no gradient. Return a tensor, not a number."
    expect(*(torch.autograd.grad(loss, views)[0] for loss in (found, wanted)), "Detach neither view.")


# %%
# HIDDEN
def test_a_sharp_softmax(authors_loss):
    c = torch.tensor([[300.0, -300.0], [-300.0, 300.0]])
    expect(authors_loss(c, c), 0, "The log of a softmax that rounded to 0 is -inf. Use log_softmax.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: 15

# %% [markdown]
# ## 3 · Invariance that cannot collapse (30 minutes)
#
# Look again at the public test that you just passed. Those constant views reach the *lowest possible* value of the
# loss. Its entropy is across the entries of one row, and says nothing about whether two texts get different $C$. The
# theorem behind CFT needs entropy across **texts**.
#
# A contrastive loss supplies it. Make a guessing game: given $c_{0,i}$, which row of $c_1$ came from the same text? Use
# the logits
#
# $$\text{closeness}_{ij} = -\lVert c_{0,i} - c_{1,j} \rVert^2,$$
#
# with the squares **summed** over dimensions. The loss is the mean cross-entropy of the right answer, $j = i$. Play the
# game in both directions, along the rows of that matrix and along its columns, and average the two. A constant $C$ can
# now only guess, and scores $\log(\text{batch})$.

# %% [raw]
# # BEGIN SOLUTION


# %%
def contrastive_loss(c0, c1):
    """A scalar tensor, differentiable in both views."""
    # BEGIN SOLUTION
    closeness = -(c0[:, None] - c1[None]).square().sum(dim=2)  # [batch, batch]
    own = torch.arange(len(c0))
    return (F.cross_entropy(closeness, own) + F.cross_entropy(closeness.T, own)) / 2
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_collapsed_and_spread(contrastive_loss):
    mistakes = {"Average the two directions; do not add them.": 2 * np.log(5), "Average over rows.": 5 * np.log(5)}
    expect(contrastive_loss(torch.ones(5, 2), torch.ones(5, 2)), np.log(5), "This is a pure guess.", mistakes)
    c = torch.tensor([[0.0, 0.0], [1.0, 1.0]])
    mistakes = {
        "Sum the squares over dimensions; do not average.": 0.31326,
        "Square the distance.": 0.21762,
        "Nearer must mean likelier: negate the distance.": 2.12693,
    }
    expect(contrastive_loss(c, c), 0.12693, "The logits are minus the squared distances.", mistakes)


# %%
# HIDDEN
def test_both_directions(contrastive_loss):
    c0, c1 = torch.tensor([[0.0], [1.0], [3.0]]), torch.tensor([[0.5], [0.0], [1.0]])
    by_column, by_row = (-(-((c0 - c1.T) ** 2)).log_softmax(dim).diag().mean() for dim in (0, 1))
    mistakes = {"You played only along the rows.": by_row, "You played only along the columns.": by_column}
    expect(contrastive_loss(c0, c1), (by_row + by_column) / 2, "Pair every row of c0 with every row of c1.", mistakes)


# %%
# HIDDEN
def test_far_apart(contrastive_loss):
    c0 = torch.tensor([[0.0], [20.0]], requires_grad=True)
    found = contrastive_loss(c0, torch.tensor([[20.0], [0.0]]))
    expect(found, 400, "exp(-400) rounds to 0. Use cross_entropy or log_softmax.")
    assert found.requires_grad, "The loss has no gradient. Return a tensor, not a number."
    assert torch.autograd.grad(found, c0)[0].isfinite().all(), "A square root has no gradient at 0. Do not take one."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: 8

# %% [markdown]
# ## 4 · Low-level features (15 minutes)
#
# $\Phi$ should hold the surface of a text, so it comes from the encoder's embedding layer, before any attention. The
# positions are cut into `patches` runs of **consecutive** tokens. Sum each run, and lay the sums end to end, the first
# patch first. If the positions do not divide evenly, first add as few zero vectors at the end as make them do so.

# %% [raw]
# # BEGIN SOLUTION


# %%
def patch_sums(embeddings, patches):
    """From [rows, positions, width] to [rows, patches × width]."""
    # BEGIN SOLUTION
    rows, positions, width = embeddings.shape
    filled = F.pad(embeddings, (0, 0, 0, -positions % patches))
    return filled.reshape(rows, patches, -1, width).sum(dim=2).flatten(1)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_two_patches(patch_sums):
    embeddings = torch.tensor([[[1.0, 10], [2, 20], [3, 30], [4, 40]]])
    mistakes = {
        "Your patches take every other token. They are consecutive runs.": [[4, 40, 6, 60]],
        "Sum each patch; do not average.": [[1.5, 15, 3.5, 35]],
        "Keep each patch's vector together.": [[3, 7, 30, 70]],
    }
    expect(patch_sums(embeddings, 2), [[3, 30, 7, 70]], "Sum over the positions inside a patch.", mistakes)


# %%
# HIDDEN
def test_uneven_patches(patch_sums):
    embeddings = torch.arange(14.0).reshape(2, 7, 1)
    mistakes = {"The last token was dropped. Pad instead.": [[1, 5, 9], [15, 19, 23]]}
    expect(patch_sums(embeddings, 3), [[3, 12, 6], [24, 33, 13]], "Pad 7 positions to 9, at the end.", mistakes)


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: 15

# %% [markdown]
# ## 5 · One training step (25 minutes)
#
# `model` has three parts:
#
# | part | from | to |
# |---|---|---|
# | `model.classifier(r)` | a view | a margin for each row |
# | `model.invariant(r)` | a view | $C$ |
# | `model.head(c, phi)` | $C$ and $\Phi$ | a margin for each row |
#
# Return CFT's three losses, in this order:
#
# 1. **Supervised**: the mean binary cross-entropy of the classifier on the fine-tuned view. This is plain fine-tuning.
# 2. **Invariance**: the function `invariance`, on the $C$ of $r_0$ and the $C$ of $r_1$.
# 3. **Head**: the same cross-entropy for the head. Row $i$ keeps its own label and the $C$ of its own $r_1$, but takes
#    its $\Phi$ from row `order[i]`.
#
# CFT passes a random permutation as `order`. Its variant CFT-N passes 0, 1, 2, …, so that each row keeps its own
# $\Phi$. Gradients must flow through everything.

# %% [raw]
# # BEGIN SOLUTION


# %%
def step_losses(model, r0, r1, phi, labels, order, invariance):
    """Three scalar tensors."""
    # BEGIN SOLUTION
    c = model.invariant(r1)
    return (
        F.binary_cross_entropy_with_logits(model.classifier(r1), labels),
        invariance(model.invariant(r0), c),
        F.binary_cross_entropy_with_logits(model.head(c, phi[order]), labels),
    )
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_without_a_shuffle(step_losses):
    toy = SimpleNamespace(classifier=lambda r: r[:, 0], invariant=lambda r: 2 * r, head=lambda c, p: (c + p)[:, 0])
    r0, r1, labels = torch.zeros(2, 1), torch.tensor([[1.0], [-1.0]]), torch.tensor([1.0, 0.0])
    found = answered(step_losses(toy, r0, r1, r1, labels, torch.arange(2), lambda a, b: (a - b).abs().mean()))
    mistakes = {"The classifier reads r1, not r0.": np.log(2)}
    expect(found[0], 0.31326, "Give the cross-entropy raw margins, and take the mean.", mistakes)
    expect(found[1], 2, "Pass the C of each view.", {"You compared the views. Compare their C.": 1})
    mistakes = {"The head reads the C of r1, not of r0.": 0.31326, "The head reads C, not r1 itself.": 0.12693}
    expect(found[2], 0.04859, "The head takes C first, then Φ.", mistakes)


# %%
# HIDDEN
def test_only_phi_is_shuffled(step_losses):
    toy = SimpleNamespace(classifier=lambda r: r[:, 0], invariant=lambda r: r, head=lambda c, p: (c - 2 * p)[:, 0])
    r1, phi, labels = torch.tensor([[1.0], [0], [-4]]), torch.tensor([[0.5], [2], [-1]]), torch.tensor([1.0, 0, 0])
    found = answered(step_losses(toy, -r1, r1, phi, labels, torch.tensor([1, 2, 0]), F.mse_loss))
    wanted, unshuffled = (F.softplus(torch.tensor(each)).mean() for each in ([3.0, 2, -5], [0.0, -4, -2]))
    expect(found[2], wanted, "Reorder Φ alone, not C or the labels.", {"Φ was not shuffled.": unshuffled})


# %%
# HIDDEN
def test_where_gradients_go(step_losses):
    toy = SimpleNamespace(classifier=lambda r: r[:, 0], invariant=lambda r: 2 * r, head=lambda c, p: (c + p)[:, 0])
    r0, r1, phi = (torch.full((2, 1), value, requires_grad=True) for value in (0.0, 1.0, 0.5))
    found = answered(step_losses(toy, r0, r1, phi, torch.zeros(2), torch.tensor([1, 0]), F.mse_loss))
    for loss, inputs in zip(found, [[r1], [r0, r1], [r1, phi]], strict=True):
        assert getattr(loss, "requires_grad", False), "A loss has no gradient. Return tensors, not numbers."
        slopes = torch.autograd.grad(loss, inputs, retain_graph=True, allow_unused=True)
        assert all(slope is not None for slope in slopes), "A loss misses one of its inputs. Is something detached?"


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: 15

# %% [markdown]
# ## 6 · The adjusted prediction (25 minutes)
#
# With a continuous $\Phi$, the sum of question 1 becomes an average over samples. We keep a *bank* of $K$ values of
# $\Phi$ from training rows, and pair each text's $c$ with every one:
#
# $$p(Y{=}1 \mid \mathrm{do}(c)) \approx \frac{1}{K} \sum_{k} \operatorname{sigmoid}\big(\text{head}(c, \phi_k)\big).$$
#
# The paper shuffles $\Phi$ inside the test batch instead. A fixed bank has the advantage that a prediction does not
# depend on which other texts were sent with it.
#
# `head` takes two matrices with **equally many rows**, and returns a margin for each row. `c` is [rows, dim of $C$],
# and `bank` is [$K$, dim of $\Phi$].

# %% [raw]
# # BEGIN SOLUTION


# %%
def adjusted_probability(head, c, bank):
    """A tensor with one probability for each row of ``c``."""
    # BEGIN SOLUTION
    return torch.stack([head(c, phi.expand(len(c), -1)).sigmoid() for phi in bank]).mean(dim=0)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_one_row(adjusted_probability):
    found = adjusted_probability(lambda c, phi: (c + phi)[:, 0], torch.zeros(1, 1), torch.tensor([[0.0], [4.0]]))
    mistakes = {
        "You averaged margins, or Φ itself. Average the probabilities.": [0.88080],
        "These are margins. Apply the sigmoid.": [2],
        "Divide by K.": [1.48201],
    }
    expect(found, [0.74101], "Average over the bank, not over the rows.", mistakes)


# %%
# HIDDEN
def test_every_pair(adjusted_probability):
    def head(c, phi):
        assert len(c) == len(phi), "The head needs equally many rows of C and of Φ. Repeat one of them."
        return c.sum(1) * phi[:, 0] - phi[:, 2]

    c, bank = torch.arange(8.0).cos().reshape(4, 2), 3 * torch.arange(12.0).sin().reshape(4, 3)
    wanted = (c.sum(1, keepdim=True) * bank[:, 0] - bank[:, 2]).sigmoid()
    mistakes = {"Each row met one Φ. Pair it with the whole bank.": wanted.diag(), "Wrong axis.": wanted.mean(0)}
    expect(adjusted_probability(head, c, bank), wanted.mean(1), "Average probabilities over the bank.", mistakes)


# %%
# HIDDEN
def test_it_agrees_with_the_table(adjusted_probability):
    table = torch.tensor([[0.1, 0.2, 0.5], [0.6, 0.8, 0.9]]).logit()
    c, bank = torch.arange(3.0)[:, None], torch.tensor([[0.0], [0], [1], [0], [0]])
    found = adjusted_probability(lambda c, phi: table[phi[:, 0].long(), c[:, 0].long()], c, bank)
    expect(found, [0.2, 0.32, 0.58], "Every entry of the bank counts once, and it is probabilities that are averaged.")


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Two experiments (15 minutes)
#
# We plant a shortcut in Rotten Tomatoes reviews. Every "the" and "and" gets a suffix, `xxxxx` or `yyyyy`, which agrees
# with the label on 90% of the training rows. On the test rows we let that share fall to 10%.
#
# Real CFT fine-tunes the whole encoder. To stay quick, we run a frozen MiniLM once, and let a small trainable layer on
# top of $r_0$ **stand in** for the fine-tuned view $r_1$. So what follows shows how the pieces behave, and is no test
# of the paper's numbers.

# %%
corpus = reviews().query("confounder == 1")
data = suffix_benchmark(corpus, sized(Sizes(train=400, validation=40, test=120), Sizes(32, 8, 16)), seed=0)
tokenizer, encoder = load_tokenizer(encoder_name()), load_model(encoder_name(), causal=False)


@torch.no_grad()
def features(table):
    tokens = tokenizer(list(table["text"]), padding="max_length", truncation=True, max_length=40, return_tensors="pt")
    states, mask = encoder(**tokens, output_hidden_states=True).hidden_states, tokens["attention_mask"][..., None]
    patches = patch_sums(states[0], 10)
    return (states[-1] * mask).sum(1) / mask.sum(1), patches, torch.tensor(table["label"].to_numpy()).float()


# %%
r0, patches, labels = features(data.train)
test_r0, test_patches, test_labels = features(data.test)

# %% [markdown]
# ### Does C collapse?
#
# First, each invariance loss on its own, with no labels. The second view is the first plus noise. We follow the
# variance of $C$ across texts: at 0, every text has the same $C$.

# %%
_, axes = plt.subplots()
for invariance in (authors_loss, contrastive_loss):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(r0.shape[1], 32), nn.ReLU(), nn.Linear(32, 8))
    optimiser, spread = torch.optim.Adam(network.parameters(), lr=3e-3), []
    for _ in range(sized(200, 10)):
        view = r0[torch.randperm(len(r0))[:32]]
        optimiser.zero_grad()
        invariance(network(view), network(view + r0.std(0) * torch.randn_like(view))).backward()
        optimiser.step()
        spread.append(network(r0).var(0).mean().item())
    axes.plot(spread, label=invariance.__name__)
axes.set(yscale="log", xlabel="step", ylabel="variance of C across texts")
_ = axes.legend()

# %% [markdown]
# ### Does the adjustment help?
#
# Now the whole objective. Each seed trains two models, one with $\Phi$ shuffled and one without, and we read four
# predictions from them:
#
# | method | head trained on | predicts with |
# |---|---|---|
# | classifier | (has no head) | $r_1$ alone |
# | CFT | shuffled $\Phi$ | the bank |
# | CFT-N | the row's own $\Phi$ | the row's own $\Phi$ |
# | CFT-adjusted | the row's own $\Phi$ | the bank |


# %%
class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.adapter, self.local = nn.Linear(width, width), nn.Linear(10 * width, 16)
        self.invariant = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 16))
        self.plain, self.joint = nn.Linear(width, 1), nn.Linear(32, 1)

    def forward(self, r0, patches):
        """r1 and Φ."""
        return r0 + self.adapter(r0), self.local(patches).tanh()

    def classifier(self, r):
        return self.plain(r)[:, 0]

    def head(self, c, phi):
        return self.joint(torch.cat([c, phi], dim=1))[:, 0]


# %%
def train(shuffle, seed):
    torch.manual_seed(seed)
    model = Model(r0.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for _ in range(sized(12, 1)):
        for rows in torch.randperm(len(r0)).split(32):
            shuffled = torch.randperm(len(rows))  # drawn either way, so that both models see the same batches
            order = shuffled if shuffle else torch.arange(len(rows))
            r1, phi = model(r0[rows], patches[rows])
            optimiser.zero_grad()
            sum(step_losses(model, r0[rows], r1, phi, labels[rows], order, authors_loss)).backward()
            optimiser.step()
    return model.requires_grad_(False)


def predictions(model, shuffle):
    (r1, phi), bank = model(test_r0, test_patches), model(r0[:20], patches[:20])[1]
    adjusted = adjusted_probability(model.head, model.invariant(r1), bank)
    if shuffle:
        return {"classifier": model.classifier(r1).sigmoid(), "CFT": adjusted}
    return {"CFT-N": model.head(model.invariant(r1), phi).sigmoid(), "CFT-adjusted": adjusted}


# %%
results = pd.DataFrame(
    {"method": method, "share": share, "accuracy": np.mean(((p > 0.5) == test_labels).numpy()[rows])}
    for seed in range(3)
    for shuffle in (True, False)
    for method, p in predictions(train(shuffle, seed), shuffle).items()
    for share, rows in data.test_rows.items()
)
colours = {"classifier": METHOD_COLOURS["SFT"], **METHOD_COLOURS}
axes = sns.lineplot(results, x="share", y="accuracy", hue="method", palette=colours, errorbar=("pi", 100), marker="o")
axes.set(xlabel="share of test rows whose suffix agrees with the label", ylabel="accuracy (range of 3 seeds)")
results.pivot_table(index="method", columns="share", values="accuracy").round(2)

# %% [raw]
# # BEGIN QUESTION
# name: written
# points: 20
# manual: true

# %% [markdown]
# ## 7 · Written: does the code compute the formula? (25 minutes)
#
# Answer in at most 300 words, with your two figures. You are marked on the reasoning, whichever method came out ahead.
#
# | points | a full answer |
# |---|---|
# | 5 | explains the first figure from the two losses' definitions |
# | 5 | says what a head trained on shuffled $\Phi$ learns, and so which method computes question 1's formula |
# | 5 | reads the second figure, and names an assumption of the adjustment that may fail here |
# | 5 | says what this experiment cannot show about the paper, and proposes one further check |

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Marking notes.** Give 5 for a part that is right and supported, 3 if it is right but cites no evidence, else 0.
#
# 1. A constant C with equal entries makes the squared error 0 and every row's softmax uniform, so it minimises the
#    authors' loss, and the variance falls. The contrastive loss scores a constant C at chance, and gains by spreading
#    texts apart. In the full objective it is the head's label loss that keeps C alive.
# 2. A shuffled Φ is independent of the label given c, so the best head ignores it and learns p(y | c), the *confounded*
#    quantity. Averaging that over a bank changes nothing. Only CFT-adjusted learns p(y | Φ, c) and then averages over
#    p(Φ).
# 3. A curve that falls as the share falls is using the suffix, and a flatter one near 0.5 is no cure: it knows little
#    else. The adjustment removes only what reaches the head through Φ, but both views can see the suffix, so invariance
#    does not keep it out of C. Accept also positivity (if C and Φ both record the suffix, the bank makes pairs never
#    seen in training), or that Φ holds sentiment words, whose signal is averaged away too.
# 4. The encoder is frozen and small, r1 is a stand-in, and the three seeds share one small sample. A check: predict the
#    suffix from C with a linear probe, replace the bank with noise, or fine-tune the encoder as chapter 11 does.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
