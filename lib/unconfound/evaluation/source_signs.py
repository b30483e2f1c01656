"""What gives a text's source away, when it is compared only with texts of its own class.

``rows`` has the codes ``label``, ``source`` and ``group``, for texts that are all different.
"""

from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from unconfound.data.cells import cell_numbers, rarest_cell_of_units
from unconfound.data.text import UNSPACED, tokens

FOLDS = 5
CHANCE = 0.01  # of finding any source readable, or any word, in texts that have nothing to do with their source
LEAST_TEXTS, LEAST_GROUPS = 20, 10  # of one source that have a word, before it is shown
LEAST_GAP = 0.02  # between the shares of rows that have a word
LONGEST_WORD = 30
Floats = NDArray[np.float64]


def _words(text: str) -> list[str]:
    """Its tokens. Where a script has no spaces a token is one letter, which says little, so pairs are added."""
    found = tokens(text)
    if text.isascii():
        return found
    return found + [a + b for a, b in pairwise(found) if UNSPACED.match(a) and UNSPACED.match(b)]


def count_tokens(texts: list[str]) -> tuple[Any, NDArray[Any]]:
    """Sparse [text, token] counts of the words and marks that recur, and those tokens."""
    vectorizer = CountVectorizer(analyzer=_words, min_df=2, dtype=np.float64)
    try:
        return sparse.csr_array(vectorizer.fit_transform(texts)), vectorizer.get_feature_names_out()
    except ValueError:  # none recurs
        return sparse.csr_array((len(texts), 1)), np.array([""], dtype=object)


def summing(codes: Any, weights: Any = None) -> Any:
    """The sparse [code, row] matrix that adds up the rows of each code."""
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(rows)) if weights is None else weights, (np.asarray(codes), rows)))


def surprises(rows: pd.DataFrame, sources: list[int], strata: list[Any]) -> pd.DataFrame:
    """[row, source]: 1 for the row's own source, less that source's share of the row's stratum."""
    own = pd.DataFrame({source: rows["source"] == source for source in sources}, dtype=float)
    return own - own.groupby(strata).transform("mean")


def source_aurocs(rows: pd.DataFrame, counts: Any, sources: list[int], rng: np.random.Generator) -> pd.DataFrame:
    """Each source's cross-validated ``auroc`` against the rest, and the ``reach`` of luck above one half.

    A ridge regression learns the part of the source that the class does not predict. Held-out rows are ranked only
    within their fold and class. A source that no such rows can be compared with is left out.
    """
    groups = rows["group"].to_numpy()
    strata = rarest_cell_of_units(cell_numbers(rows["label"], rows["source"]), groups)
    if len(strata) < 2:
        return pd.DataFrame({"auroc": [], "reach": []})
    folds = (np.lexsort((rng.random(len(strata)), strata)).argsort() % FOLDS)[groups]
    length = 0.1 * np.log1p(rows["text"].str.len().to_numpy(dtype=float))
    features = sparse.hstack([TfidfTransformer(sublinear_tf=True).fit_transform(counts), length[:, None]], format="csr")
    targets = surprises(rows, sources, [rows["label"]]).to_numpy()
    model = Ridge(solver="lsqr", tol=1e-2, max_iter=30)
    scores = cross_val_predict(model, features, targets, cv=PredefinedSplit(folds)).reshape(targets.shape)

    within = [rows["label"], folds]
    ranks = pd.DataFrame(scores.round(12), columns=sources).groupby(within).rank(pct=True)
    surprise = surprises(rows, sources, within)
    # Over n1 rows of a source and n0 others, these sum to w × (AUROC - 1/2), where w = n1 n0 / n = Σ surprise².
    terms, weight = surprise * (ranks - ranks.groupby(within).transform("mean")), (surprise**2).sum()
    # Two rows meet twice in cross-validation, since each is learnt from once. That can double the variance.
    variance = 2 * np.maximum((terms.groupby(groups).sum() ** 2).sum(), weight / 12)
    reach = NormalDist().inv_cdf(1 - CHANCE / len(sources)) * np.sqrt(variance) / weight
    return pd.DataFrame({"auroc": (0.5 + terms.sum() / weight).clip(0, 1), "reach": reach})[weight > 0]


def is_word(token: str) -> bool:
    """Numbers, marks and single Latin letters are read, but never shown."""
    short = len(token) == 1 and token.isascii()
    return not short and len(token) <= LONGEST_WORD and token.isprintable() and any(map(str.isalpha, token))


def excess_of_words(rows: pd.DataFrame, has: Any, surprise: Floats) -> tuple[Floats, Floats]:
    """For each word, how many more of a source's rows have it than their classes predict, and the standard error.

    The variance is the larger of Cochran's, for independent rows, and the one seen between groups.
    """
    labels = pd.factorize(rows["label"])[0]
    by_class, by_group = summing(labels), summing(rows["group"], surprise)
    rates = (by_class @ has).toarray() / np.bincount(labels)[:, None]  # [class, word]
    found, mix = by_group @ has, by_group @ by_class.T  # [group, word], [group, class]
    cross = 2 * (mix.T @ found).toarray() - (mix.T @ mix) @ rates
    between = (found * found).sum(axis=0) - (rates * cross).sum(axis=0)  # Σ (found - mix @ rates)², kept sparse
    independent = (by_class @ surprise**2) @ (rates * (1 - rates))
    return found.sum(axis=0), np.sqrt(np.maximum(between, independent).clip(min=1e-12))


def source_words(rows: pd.DataFrame, counts: Any, names: NDArray[Any], sources: list[int]) -> pd.DataFrame:
    """The words that clearly mark a source: each source's most telling word, then each one's second, and so on.

    ``rows`` also has ``weight``, how many rows of the whole table each stands for.
    """
    has = (counts > 0).astype(float)
    common = [i for i in np.flatnonzero(has.sum(axis=0) >= LEAST_TEXTS) if is_word(names[i])]
    has, words = has[:, common], names[common]
    needed = NormalDist().inv_cdf(1 - CHANCE / max(len(words) * len(sources), 1))
    found = []
    for source, surprise in surprises(rows, sources, [rows["label"]]).items():
        own, weight = (rows["source"] == source).to_numpy(dtype=float), rows["weight"].to_numpy()
        excess, error = excess_of_words(rows, has, surprise.to_numpy())
        gap = excess / max((surprise**2).sum(), 1e-12)  # between shares of rows, within a class
        share, elsewhere = ((side @ has) / max(side.sum(), 1) for side in (own * weight, (1 - own) * weight))
        groups = ((summing(rows["group"], own) @ has) > 0).sum(axis=0)
        many = (own @ has >= LEAST_TEXTS) & (groups >= LEAST_GROUPS)
        clear = many & (excess > needed * error) & (gap >= LEAST_GAP) & (share > elsewhere)
        telling = gap * np.log((share + 0.01) / (elsewhere + 0.01))
        columns = {"word": words, "source": source, "share": share, "share_elsewhere": elsewhere, "telling": telling}
        found.append(pd.DataFrame(columns)[clear])
    table = pd.concat(found).sort_values("telling", ascending=False, kind="stable").drop_duplicates("word")
    turn = table.groupby("source").cumcount().to_numpy()
    return table.iloc[turn.argsort(kind="stable")].drop(columns="telling").reset_index(drop=True)
