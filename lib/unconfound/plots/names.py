"""What figures and tables call the corpora, the benchmarks, the backbones and the measures."""

CORPORA = {
    "amazon_polarity": "Amazon",
    "amazon_reviews": "Amazon reviews",
    "civil_comments": "Civil Comments",
    "hate_speech": "Hate Speech",
    "hatexplain": "HateXplain",
    "mimic": "MIMIC",
    "movie_reviews": "Movie reviews",
    "shac": "SHAC",
    "vader": "VADER",
    "yelp_polarity": "Yelp",
}
BACKBONES = {"gpt2": "GPT-2", "all-MiniLM-L6-v2": "MiniLM", "bert-base-uncased": "BERT"}
MARKERS = {"suffix": "suffix", "source": "tag"}
MEASURES = {"ausc": "AUSC", "f1_10": "F1 at 10%", "mean_accuracy": "mean accuracy"}


def corpus_name(benchmark: str) -> str:
    """A sample has its corpus's name, and an unknown corpus keeps its own."""
    return " + ".join(CORPORA.get(name.removesuffix("_sample"), name) for name in benchmark.split("+"))


def benchmark_name(benchmark: str, setting: str) -> str:
    """The corpus, and the marker if one was written into its texts."""
    return ", ".join(filter(None, [corpus_name(benchmark), MARKERS.get(setting.partition("=")[0])]))


def backbone_name(backbone: str) -> str:
    name = backbone.rpartition("/")[2]
    return BACKBONES.get(name, name)
