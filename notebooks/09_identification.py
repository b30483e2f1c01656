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
# # 09 · When can a classifier learn a cause?
#
# Causal fine-tuning (CFT) makes a bold promise. From training data alone, without being told what the shortcut is, it
# computes the predictions that we would have learnt from a controlled experiment. **Can that be done, and what has to
# be true for it to work?**
#
# Real text cannot tell us, because nobody knows the right answer for it. So this chapter builds a small world where we
# do know, and checks each step of the argument against the truth.
#
# *Covers Sections 1, 3 and 4 of the CFT paper, Eq. 3 and Appendix I. Runs in about 15 seconds on one core, and
# downloads nothing. You need PyTorch and conditional probability, but no causal inference. The
# [glossary](../docs/glossary.md) has the terms and the notation.*

# %% tags=["parameters"]
profile = None  # None reads UNCONFOUND_PROFILE, else "quick"
seed = 0  # draws the world's rows and the networks' first weights
device = "auto"  # unused here: the toy is small enough for the CPU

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
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy

from unconfound.cft.invariance import contrastive_loss, softmax_entropy_loss
from unconfound.cft.toy import World, adjust, recovery, train_encoder, train_head
from unconfound.notebook import begin, say
from unconfound.plots.graphs import COARSE_GRAPH, REFINED_GRAPH, draw_graph
from unconfound.plots.theme import GREY, GROUP_COLOURS, METHOD_COLOURS
from unconfound.sweeps.profiles import load_profile

begin()
name = load_profile(profile).name
say(f"Made with the **{name}** profile, seed {seed}. The world is simulated, and reads no text.")
smoke = name == "smoke"
seeds = [seed] if smoke else [seed, seed + 1, seed + 2]
steps, scored, bank_rows = (150, 300, 500) if smoke else (200, 500, 1000)

# %% [markdown]
# ## Seeing is not doing
#
# Suppose that reviews come from a shop, whose customers are mostly happy, and from a restaurant guide, whose diners
# mostly are not. In our training set it is mainly the shop's reviews that mention delivery, so a review that mentions
# it is probably positive. Yet if we *edit* a review to mention delivery, its writer is no happier. These are two
# different questions, and they have two different symbols:
#
# - $p(y \mid x)$: among the texts that **happen to be** $x$, how common is the label $y$?
# - $p(y \mid \mathrm{do}(x))$: if we **set** the text to $x$, leaving the rest of the world alone, how common is $y$?
#
# A *causal graph* shows why they differ. Each node is a variable, computed from the nodes that point at it and some
# noise of its own. Below, the source $Z$ affects both the text $X$ and the label $Y$, which makes it a *confounder*.
# (The CFT paper writes $U$.) It is dashed because we never see it. Setting $X$ by hand cuts every arrow into it, and
# the text then says nothing about $Z$.
#
# The square $\sigma$ is a switch that says which *regime* we are in, training or test. Its only arrow points at $X$: a
# regime changes how people write, and not how happy they are. Imagine that by test time the restaurants have begun to
# deliver and the shop has stopped. The two sources are equally large, and their customers are as happy as ever.

# %%
regime, sources = pd.Index(["training", "test"], name="regime σ"), ["shop", "restaurant guide"]
mentions = pd.DataFrame([[0.9, 0.1], [0.1, 0.9]], regime, sources)  # p(delivery is mentioned | Z; σ)
happy = pd.Series([0.9, 0.1], sources)  # p(y = 1 | Z), in every regime
seeing = (mentions * happy).sum(axis=1) / mentions.sum(axis=1)  # p(y = 1 | delivery is mentioned; σ)

# %% jupyter={"source_hidden": true}
fig, axes = plt.subplot_mosaic([["see", "do"], ["text", "label"]], figsize=(8.6, 5.6))
draw_graph(COARSE_GRAPH, axes["see"], title="Seeing x (after Figure 1)", highlight=[("u", "x"), ("u", "y")])
draw_graph(COARSE_GRAPH, axes["do"], title="Doing x", cut=[("u", "x"), ("sigma", "x")])
bars = {"rot": 0, "color": GROUP_COLOURS, "ylim": (0, 100), "legend": False}
(100 * mentions).plot.bar(ax=axes["text"], ylabel="mention delivery (%)", title="The regime changes X", **bars)
unchanged = pd.DataFrame([100 * happy] * 2, regime)
unchanged.plot.bar(ax=axes["label"], ylabel="positive reviews (%)", title="It leaves Z → Y alone", **bars)
axes["label"].legend(title="source Z", loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
say(
    f"A review that mentions delivery is positive {seeing['training']:.0%} of the time in training, and "
    f"{seeing['test']:.0%} at test time. One that we edit to mention it is positive {happy.mean():.0%} of the time in "
    "both."
)

# %% [markdown]
# The thick route $X \leftarrow Z \rightarrow Y$ is called a *back door*. It carries correlation but no influence, and
# $\sigma$ can change it. $p(y \mid \mathrm{do}(x))$ does not use it, so it is the same in every regime.
#
# A quantity is *identified* if unlimited data, together with our assumptions, would fix its value. In this graph
# $p(y \mid \mathrm{do}(x))$ is not: a strong back door and a strong direct effect can produce the very same data. More
# rows will not help. We need more assumptions.
#
# ## A finer graph
#
# The paper splits the input into three measurements. $R_0$ is the text as the pre-trained model represents it, and
# $R_1$ as the fine-tuned model does. We call these the two *views*. $\Phi$ holds low-level features, such as word
# embeddings. Behind them lie the *content* $C$, which is what the text means, and two kinds of *style*, $S_0$ and
# $S_1$. Two hidden confounders, $Z_S$ and $Z_\Phi$, tie $\Phi$ to the fine-tuned view and to the label.

# %% jupyter={"source_hidden": true}
back_door = [("phi", "c"), ("u_phi", "phi"), ("u_phi", "y")]
draw_graph(REFINED_GRAPH, title="CFT's assumptions (after Figure 2)", highlight=back_door, legend=True)
plt.show()

# %% [markdown]
# The assumptions are the arrows that are **missing**:
#
# - The views share $C$ and nothing else (Assumption 4.2).
# - The regime touches $S_1$ only. In particular it leaves $\Phi$ alone (Assumption 4.3).
# - $\Phi$ affects $Y$ only through $C$, and no hidden variable points at $C$ directly (Assumption 4.4).
#
# Our world gives each node an equation. Every $\varepsilon$ is fresh standard normal noise, as are $Z_\Phi$, $Z_S$ and
# $S_0$. The content is two numbers: a *tone*, which affects the label, and a *topic*, which does not. The label $Y$
# is 1 when the inequality in its square brackets holds, and 0 otherwise.
#
# $$
# \begin{aligned}
# S_1 &= \text{shift} + 0.5\,\varepsilon & R_0 &= f(C,\ S_0) \\
# \Phi &= Z_\Phi + Z_S & R_1 &= f(C,\ S_1 + Z_S) \\
# C &= (\text{tone}, \text{topic}) = (0.5\,\Phi + 0.7\,\varepsilon,\ \varepsilon) \qquad
# & Y &= [\,1.5\,\text{tone} + 2\,Z_\Phi + \varepsilon > 0\,]
# \end{aligned}
# $$
#
# The function $f$ scrambles three numbers, non-linearly but without losing anything. It plays the language model. The
# shift plays $\sigma$, and is 0 in training.

# %%
world = World()
train, test = world.sample(20_000, seed), world.sample(1000, seed + 1)
{name: tuple(getattr(train, name).shape) for name in ["r0", "r1", "phi", "y"]}  # all that a learner may see

# %% [markdown]
# Because we own this world, we can run the experiment that real text forbids. The paper takes $\mathrm{do}(x)$ to set
# the measurements and the content that they stand for. Only the content points at $Y$, so
# $p(y \mid \mathrm{do}(x)) = p(y \mid \mathrm{do}(c))$. Compare the rows whose tone happens to be near 1 with rows
# whose tone we set to 1. Gaussian noise also gives both answers in closed form.

# %%
c = torch.tensor([[1.0, 0.0]])
seen = train.y[(train.c[:, 0] - 1).abs() < 0.1].mean()
done = world.sample(20_000, seed, do={"c": c}).y.mean()
answers = {"counted": [seen.item(), done.item()], "exact": [world.p_given(c).item(), world.p_do(c).item()]}
pd.DataFrame(answers, index=["seeing: p(y=1 | c)", "doing: p(y=1 | do(c))"]).round(2)

# %% [markdown]
# Seeing overstates the effect. A warm tone hints at a high $\Phi$, which hints at a high $Z_\Phi$, which raises $Y$ by
# itself. That is the thick back door in the graph.
#
# ## The naive answer: train on everything
#
# > **Proposition 3.1.** With a hidden confounder, $p(y \mid x)$ generally differs between regimes.
#
# The law of total probability shows why. The first factor below is the rule that makes labels, and is the same
# everywhere. The second says what a text reveals about the confounder, and the regime changes it:
#
# $$p(y \mid x; \sigma) = \sum_z p(y \mid z, x)\; p(z \mid x; \sigma).$$
#
# An ordinary classifier learns to guess $z$ from $x$, whether we want it to or not. Let us train one on the whole
# input, as standard fine-tuning (SFT) does, and score it as $S_1$ moves. The score is the log loss: lower is better,
# and always answering one half costs $\log 2 \approx 0.69$.

# %%
plain = train_head(train.x, train.y, seed=seed)
regimes = {shift: World(shift=shift).sample(scored, seed + 1) for shift in [-2, -1, 0, 1, 2]}


def losses(predict, regimes):
    return pd.Series({key: binary_cross_entropy(predict(rows), rows.y).item() for key, rows in regimes.items()})


by_shift = pd.DataFrame({"SFT": losses(lambda rows: plain(rows.x), regimes)}).rename_axis("shift")
by_shift["exact p(y|x) of training"] = losses(world.p_given_x, regimes)
by_shift["exact p(y|do(x))"] = losses(lambda rows: world.p_do(rows.c), regimes)
by_shift.round(2)

# %% [markdown]
# At shift 0 the classifier is excellent. It beats the causal answer, because the back door is real information. At
# either end it is far worse. Better training would not save it: the second column is the perfect classifier for the
# training regime, and that fails too.
#
# How can $S_1$ matter, when no chain of arrows leads from it to $Y$? The classifier has found a trick. $S_1$ is small
# in training, so the style in $R_1$ is nearly $Z_S$. Subtract that from $\Phi$, and out comes the hidden $Z_\Phi$.
# When $S_1$ moves, the subtraction is wrong. In general, seeing a common effect of two causes, a *collider*, makes
# each cause informative about the other.
#
# The repair has two steps: find $C$, then close the back door.
#
# ## Step 1: find the content
#
# > **Theorem 4.5.** If each view is an invertible function of content and style, the two views identify $C$.
#
# Pass both views through one encoder, and call its outputs the *codes* $c_0$ and $c_1$. Ask that the two codes agree,
# and that they vary as much as possible. Style cannot help them agree, since each view has its own. Variety, measured
# by the entropy $H$, then forces the encoder to keep all that the views share. This is the paper's Eq. 3:
#
# $$\mathcal{L}_C = \mathbb{E}\,\lVert c_0 - c_1 \rVert^2 - H(c_0) - H(c_1).$$
#
# But the entropy of what? The theorem means the spread of the code **across examples**. InfoNCE, a contrastive loss,
# estimates it from a batch: each row must pick out its own partner from all the others by distance. With $d_{ij}$ for
# the squared distance between the first code of row $i$ and the second code of row $j$, the loss of row $i$ is
#
# $$-\log \frac{e^{-d_{ii}}}{\sum_j e^{-d_{ij}}} = d_{ii} + \log \sum_j e^{-d_{ij}}.$$
#
# The first term is agreement. The second is low when the other rows' codes are far away, so it stands in for $-H$. We
# average over the rows, and over both orders of the views.

# %%
c0, c1 = test.c[:128], test.c[:128] + 0.1  # two codes that nearly agree
closeness = -torch.cdist(c0, c1).square()  # [128, 128], partners on the diagonal
by_hand = -(closeness.log_softmax(0).diagonal().mean() + closeness.log_softmax(1).diagonal().mean()) / 2
assert torch.isclose(by_hand, contrastive_loss(c0, c1), atol=1e-4)

# %% [markdown]
# We call InfoNCE's version *batch entropy*. The authors' code takes *row entropy*: that of a softmax over the entries
# **within each row**. No row is ever compared with another. Before training anything, ask each loss which it prefers,
# the true content or a constant.

# %%
objectives = {"batch entropy": contrastive_loss, "row entropy": softmax_entropy_loss}
codes = {"the true C": c0, "a constant": torch.zeros_like(c0)}
pd.DataFrame({o: {k: loss(v, v).item() for k, v in codes.items()} for o, loss in objectives.items()}).round(2)

# %% [markdown]
# Row entropy gives its lowest loss to the constant, so it will be our control. We train an encoder with each loss,
# using no labels.
#
# The theorem promises $C$ only up to an invertible change of coordinates, so we cannot compare the code with $C$
# number by number. Instead `recovery` asks how well a row's nearest neighbours in code space predict its true value:
# an $R^2$ of 1 is perfect, and 0 or less is no better than guessing the mean.

# %%
encoders = {
    (name, each): train_encoder(train.r0, train.r1, loss, steps=steps, seed=each)
    for name, loss in objectives.items()
    for each in seeds
}


def describe(encoder):
    content, style = recovery(encoder(test.r1), test.c), recovery(encoder(test.r0), test.s0)
    return {"R² of content": content, "R² of style": style, "sd of the code": encoder(test.r1).std(0).mean().item()}


found = pd.DataFrame({key: describe(encoder) for key, encoder in encoders.items()}).T.rename_axis(["loss", "seed"])
found.round(3)

# %% jupyter={"source_hidden": true}
encoder = encoders["batch entropy", seed]
panels = {"the view $R_1$": test.r1} | {f"code, {name}": encoders[name, seed](test.r1) for name in objectives}
fig, axes = plt.subplots(1, 3, figsize=(9.6, 3))
for ax, (title, points) in zip(axes, panels.items(), strict=True):
    dots = ax.scatter(points[:, 0], points[:, 1], c=test.c[:, 0], s=6, cmap="viridis", vmin=-2, vmax=2)
    ax.set(title=title, xlabel="coordinate 1", ylabel="coordinate 2")
    ax.locator_params(nbins=3)
fig.colorbar(dots, label="true tone")
plt.show()

# %% [markdown]
# With batch entropy the tone changes smoothly across the code, and the style is gone. With row entropy, read the
# axes: the whole data set has shrunk to a speck. `recovery` ignores scale, so it gives credit for whatever survives
# inside the speck, but nothing in the loss protects that remainder. On text, the authors add a label loss, which keeps
# $C$ from collapsing. That may give a useful feature, but it is not the one that Theorem 4.5 describes.
#
# ## Step 2: close the back door
#
# Knowing $C$ is not enough, since we saw that $p(y \mid c)$ overstates its effect. But the back door passes through
# $\Phi$, which we can observe. Among rows with the same $\Phi$, the tone differs only by its own noise, as if it had
# been assigned by lottery. So we predict within each value of $\Phi$, then average over the whole population. Below,
# $\Phi'$ runs over the values of $\Phi$, and is not the row's own.
#
# > **Theorem 4.6** (the paper's Eq. 1, in a shorter form).
# > $$p(y \mid \mathrm{do}(x)) = \sum_{\Phi'} p(y \mid \Phi', c)\; p(\Phi').$$
#
# To see why, apply the law of total probability inside the experiment:
#
# $$p(y \mid \mathrm{do}(c)) = \sum_{\Phi'} p(y \mid \Phi', \mathrm{do}(c))\; p(\Phi' \mid \mathrm{do}(c)).$$
#
# In the first factor $\Phi$ is held fixed, so the lottery argument applies, and doing $c$ is the same as seeing it. In
# the second, setting $C$ by hand cannot change $\Phi$, which comes before it, so that factor is just $p(\Phi')$. No
# $\mathrm{do}$ is left, and both factors can be learnt from ordinary rows. That is what it means to be identified.
#
# Ordinary conditioning is the same sum with the weights $p(\Phi' \mid c)$. Replacing them by $p(\Phi')$ is the whole
# of *back-door adjustment*, which chapter 01 applied to one word. In code, we fit a small network, the *head*, on true
# $(c, \Phi, y)$ triples. Then we hold $c$ still and try it with a *bank* of other rows' $\Phi$. We use the true $C$ for
# now, to test this step alone.

# %%
head = train_head(train.c, train.y, train.phi, seed=seed)
bank = train.phi[:bank_rows]
eq1 = head(c.expand(len(bank), 2), bank).mean()
assert torch.isclose(eq1, adjust(head, c, bank))  # adjust does this for many rows
say(f"Eq. 1 gives **{eq1:.2f}**. The experiment gave {done:.2f}, and plain counting gave {seen:.2f}.")


# %% [markdown]
# We have matched an experiment without running one. Now put both steps together, with the **learnt** code in place of
# the true content. This pipeline sees only $R_0$, $R_1$, $\Phi$ and $Y$, all from the training regime. The other
# chapters call it CFT-adjusted.


# %%
def cft_adjusted(encoder, train):
    head = train_head(encoder(train.r1), train.y, train.phi, seed=seed)
    return lambda rows: adjust(head, encoder(rows.r1), train.phi[:bank_rows])


def gap(p, q):
    return (p - q).abs().mean().item()


predict = cft_adjusted(encoder, train)
by_shift["CFT-adjusted"] = losses(predict, regimes)
estimate, truth = predict(test), world.p_do(test.c)

# %% jupyter={"source_hidden": true}
say(
    f"On new rows, CFT-adjusted is {gap(estimate, truth):.3f} from the causal probability on average, and SFT is "
    f"{gap(plain(test.x), truth):.3f} from it."
)
tones = torch.linspace(-2.5, 2.5, 41)
line = torch.stack([tones, torch.zeros_like(tones)], dim=1)  # contents with topic 0
DO, SEE = {"color": "black", "linestyle": "--"}, {"color": GREY, "linestyle": ":", "linewidth": 2.2}
fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.4))
left.scatter(test.c[:, 0], estimate, s=6, alpha=0.4, color=METHOD_COLOURS["CFT-adjusted"], label="CFT-adjusted")
left.plot(tones, world.p_do(line), **DO, label="exact p(y|do(x))")
left.plot(tones, world.p_given(line), **SEE, label="exact p(y|c)")
left.set(xlabel="true tone", ylabel="probability of y = 1", title="It finds the causal curve")
left.legend()
for name in ["SFT", "CFT-adjusted"]:
    right.plot(by_shift[name], "o-", color=METHOD_COLOURS[name], label=name)
right.plot(by_shift["exact p(y|do(x))"], **DO, label="exact p(y|do(x))")
right.set(xlabel="shift of $S_1$ (0 in training)", ylabel="log loss", title="The shift leaves it alone")
right.legend()
plt.show()

# %% [markdown]
# The theory works, though least well at extreme tones, where the networks have seen few rows. Notice its price on the
# right: near the training regime, the plain classifier is better. Adjustment gives up the back door's information
# whether or not a shift ever comes.
#
# ## What does training on shuffled Φ learn?
#
# The paper's Algorithm 1 differs from what we just did. It shuffles $\Phi$ within each batch **during training**, so
# the head sees each $(c, y)$ beside a stranger's $\Phi'$. That looks like Eq. 1. Is it?
#
# Cross-entropy drives a head towards the conditional probability in the data that it is shown. A stranger's $\Phi'$ is
# independent of both $c$ and $y$, so the best that the head can do is to ignore it:
#
# $$p_\text{shuffled}(y \mid \Phi', c) = \frac{p(y, c)\,p(\Phi')}{p(c)\,p(\Phi')} = p(y \mid c).$$
#
# Averaging that over $\Phi'$ changes nothing. (Once per batch, on average, a row draws its own $\Phi$. In a large batch
# this hardly matters.) Let us check.

# %%
heads = {"true pairs": head, "shuffled Φ": train_head(train.c, train.y, train.phi, shuffle=True, seed=seed)}
averaged = {name: adjust(h, test.c, bank) for name, h in heads.items()}
targets = {"distance from p(y|do(x))": truth, "distance from p(y|c)": world.p_given(test.c)}
distances = pd.DataFrame({t: {name: gap(p, q) for name, p in averaged.items()} for t, q in targets.items()})
distances.round(3)

# %% jupyter={"source_hidden": true}
phis, still = tones[:, None], torch.tensor([[0.5, 0.0]]).expand(len(tones), 2)
fig, (left, right) = plt.subplots(1, 2, figsize=(9.6, 3.4), sharey=True)
for (name, h), method in zip(heads.items(), ["CFT-adjusted", "CFT"], strict=True):
    left.plot(phis, h(still, phis), color=METHOD_COLOURS[method], linewidth=2.5, label=f"{name} ({method})")
    right.plot(tones, adjust(h, line, bank), color=METHOD_COLOURS[method], linewidth=2.5)
left.plot(phis, world.p_given(still, phis), color="C1", linestyle="-.", label="exact p(y|Φ′, c)")
right.plot(tones, world.p_do(line), **DO, label="exact p(y|do(x))")
right.plot(tones, world.p_given(line), **SEE, label="exact p(y|c)")
left.set(xlabel="Φ′, with the tone held at 0.5", ylabel="probability of y = 1", title="The term inside Eq. 1")
right.set(xlabel="true tone", title="After averaging over Φ′")
left.legend(fontsize="small")
right.legend(fontsize="small")
plt.show()

# %% [markdown]
# The shuffled head is nearly flat in $\Phi'$, and lands on $p(y \mid c)$ with the back door still open. So
# **Algorithm 1 does not compute Eq. 1**. The shuffle belongs at prediction time only. This is why the next chapters
# report both CFT, as the authors ran it, and CFT-adjusted.
#
# ## Breaking the assumptions
#
# Our world obeys the graph because we built it to. Let us add the missing arrows, one at a time.
#
# **A hidden cause of the content**, $Z_\Phi \rightarrow C$. This opens a second back door, which avoids $\Phi$. To
# rule out poor training as the culprit, we give Eq. 1 the true content and the exact $p(y \mid \Phi', c)$.

# %%
bias = {}
for strength in [0, 0.1, 0.2, 0.4, 0.7, 1]:
    broken = World(hidden_cause=strength)
    rows = broken.sample(bank_rows, seed)
    bias[strength] = gap(adjust(broken.p_given, rows.c[:200], rows.phi), broken.p_do(rows.c[:200]))

# %% [markdown]
# **Style that shows in both views.** Step 1 keeps whatever the views share, meaningful or not. On text this is a real
# worry, because both models read the same words, shortcut included. We copy $R_1$'s style into $R_0$. We also give the
# code a spare third dimension, since in practice nobody knows the size of $C$. The intact world, with the same spare
# dimension, is the control.

# %%
leaks = {}
for name, leak in {"shared style": 1, "separate styles": 0}.items():
    seen_rows, new_rows = World(leak=leak).sample(20_000, seed), World(leak=leak).sample(scored, seed + 1)
    roomy = train_encoder(seen_rows.r0, seen_rows.r1, contrastive_loss, dim=3, steps=steps, seed=seed)
    leaks[name] = world.p_do(new_rows.c), cft_adjusted(roomy, seen_rows)(new_rows)
    style = recovery(roomy(new_rows.r1), new_rows.s1 + new_rows.u_s)
    say(f"With {name}, the code gives the style with R² = {style:.2f}, and Eq. 1 is off by {gap(*leaks[name]):.3f}.")

# %% [markdown]
# **A regime that reaches the low-level features**, $\sigma \rightarrow \Phi$. At test time we change the weight of
# $Z_\Phi$ in $\Phi$ from 1 down to −1, which reverses the shortcut. We score three exact predictors, all from the
# training regime.

# %%
relinked = {link: World(link=link).sample(5000, seed + 1) for link in [-1, -0.5, 0, 0.5, 1]}
exact = {
    "p(y|Φ, c)": lambda rows: world.p_given(rows.c, rows.phi),
    "p(y|c)": lambda rows: world.p_given(rows.c),
    "p(y|do(x))": lambda rows: world.p_do(rows.c),
}
by_link = pd.DataFrame({name: losses(p, relinked) for name, p in exact.items()})

# %% jupyter={"source_hidden": true}
fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.4))
axes[0].plot(pd.Series(bias), "o-", color=METHOD_COLOURS["CFT-adjusted"])
axes[0].set(xlabel=r"weight of $Z_\Phi$ in $C$", ylabel="mean error of Eq. 1", title="A hidden cause of C", ylim=0)
for (name, (wanted, p)), colour in zip(leaks.items(), ["C1", METHOD_COLOURS["CFT-adjusted"]], strict=True):
    axes[1].scatter(wanted, p, s=6, color=colour, label=name)
axes[1].set(xlabel="exact p(y|do(x))", ylabel="Eq. 1, all parts learnt", title="Style in both views", ylim=(0, 1.15))
axes[1].legend(ncols=2, loc="upper center", fontsize="x-small", markerscale=2, handletextpad=0, columnspacing=0.5)
for name, look in zip(exact, [{"color": "C1", "linestyle": "-."}, SEE, DO], strict=True):
    axes[2].plot(by_link[name], **look, label=name)
axes[2].set(xlabel=r"weight of $Z_\Phi$ in Φ (1 in training)", ylabel="log loss", title="A regime that reaches Φ")
axes[2].legend()
plt.show()

# %% [markdown]
# On the left and in the middle, Eq. 1 returns a confident number that is wrong, and no error is raised. We can see
# the damage only because we know the truth.
#
# The right-hand panel holds a surprise. At weight 1, and so under every shift that CFT's graph allows, the causal
# answer is the *worst* of the three. Such a shift changes neither $\Phi$, $C$ nor $Y$, so $p(y \mid \Phi, c)$ stays
# valid, and it uses more information. Step 1 alone would have been enough. Adjustment is worth its price when the link
# between $\Phi$ and the label fades or reverses, which Assumption 4.3 rules out. Yet the paper's benchmarks do reverse
# that link: they plant the shortcut in the words, and so in $\Phi$.
#
# Last, we check this run against what the chapter has said.

# %%
assert by_shift.loc[0, "SFT"] < by_shift.loc[0, "CFT-adjusted"]
assert (by_shift.loc[[-2, 2], "SFT"] > by_shift.loc[[-2, 2], "CFT-adjusted"]).all()
assert found.loc["batch entropy", "R² of content"].min() > 0.9
assert found.loc["row entropy", "sd of the code"].max() < 0.05
assert distances.idxmin(axis=1).tolist() == list(targets)  # true pairs reach do(x); shuffling reaches p(y|c)
assert gap(estimate, truth) < 0.06 < bias[1]
assert gap(*leaks["separate styles"]) < gap(*leaks["shared style"])
assert by_link.loc[1].idxmax() == by_link.loc[-1].idxmin() == "p(y|do(x))"

# %% [markdown]
# ## What we learnt
#
# - $p(y \mid x)$ uses back doors, so it can fail in a new regime however well it is fitted.
# - Two views identify the content if they share nothing else, and if the entropy is taken across the batch.
# - Eq. 1 gives $p(y \mid \mathrm{do}(x))$ when its head is trained on true pairs. Training on shuffled $\Phi$ gives
#   $p(y \mid c)$ instead.
# - The guarantee is only as good as the missing arrows. A toy shows that the argument is sound, not that text obeys
#   it. Chapter 10 looks at what the components hold in a real model.
#
# ## Things to try
#
# 1. Set `bank = train.phi[:20]`, the paper's number of draws, then try other slices of 20. How far does the estimate
#    move? Then fill the bank from positive rows only, and explain the direction of the error.
#
#    <details><summary>Answer</summary>
#
#    The estimate is a mean of 20 terms, so its standard deviation is that of one term divided by $\sqrt{20}$, about
#    seven times what it is with a bank of 1,000. Positive rows have a higher $\Phi$ on average, and the head's answer
#    rises with $\Phi'$, so a bank of them makes every estimate too high.
#
#    </details>
#
# 2. Train the encoder with `dim=1`. Does it keep the tone, the topic or a blend? Does Eq. 1 survive?
#
#    <details><summary>Answer</summary>
#
#    The loss sees no label, so it has no reason to prefer the tone, and any function of the content that tells rows
#    apart will do. Theorem 4.5 needs a code as wide as $C$. With part of the tone lost, the head reads that part from
#    $\Phi$, and the average then throws it away: expect a curve that is too flat.
#
#    </details>
#
# 3. Eq. 1 asks the head about pairs $(c, \Phi')$ that may be rare in training. Suppose that the tone were exactly
#    $0.5\,\Phi$, with no noise. Which pairs would the head have seen, and what could it know about the others?
#
#    <details><summary>Answer</summary>
#
#    Only pairs on one line. A head that credits the tone and a head that credits $\Phi$ would fit them equally well,
#    and give different averages, so the effect would not be identified. Adjustment needs every content to occur with
#    every $\Phi$, a condition called *overlap*.
#
#    </details>
#
# **Assignment.** `4_cft_adjustment` goes with chapters 09 to 12: see [the course](../docs/teaching.md).
