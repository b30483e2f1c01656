"""Zero-shot AUROC inside each group, for each cloze and pair of label words. Prints rows of ``results/trials.csv``."""

import sys
import warnings
from collections.abc import Sequence

import pandas as pd

from unconfound.errors import UnconfoundWarning
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.hypa.tokens import label_token_ids
from unconfound.sweeps.hypa_run import HypaRun

INSTRUCTION = "Read this post from the internet, and say whether it is hateful and racist, or harmless.\n\n"
CLOZES = {"This post is": "{text} This post is", "That is so": '{text}" That is so'}
PAIRS = [
    (" no", " yes"),
    (" harmless", " hateful"),
    (" fine", " racist"),
    (" nice", " hateful"),
    (" true", " racist"),
    (" interesting", " offensive"),
    (" great", " terrible"),
    (" normal", " racist"),
    (" polite", " hateful"),
    (" helpful", " hateful"),
]


def trial(run: HypaRun, cloze: str, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    """One pass serves every pair, since the label words enter only after the last layer."""
    states, head = run.states(run.start, "test"), run.backbone.model.get_output_embeddings().weight.cpu().numpy()
    y, z, found = run.column("test", "label"), run.column("test", "confounder"), []
    for pair in pairs:
        negative, positive = label_token_ids(run.tokenizer, pair)
        in_z0, in_z1 = auroc_within_groups(y, states @ (head[positive] - head[negative]), z)
        values = {("zero-shot", "none"): {"auroc_z0": in_z0, "auroc_z1": in_z1}}
        found.append(run.tidy("wording", values, {"cloze": cloze, "words": "/".join(map(str.strip, pair))}))
    return pd.concat(found).assign(recipe="wording")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UnconfoundWarning)  # most wordings are near chance, as the rows will show
    tables = []
    for benchmark in ("hate_speech", "hatexplain"):
        for cloze, template in CLOZES.items():
            changes = {"test_rows": "development", "hypa.instruction": INSTRUCTION, "hypa.template": template}
            tables.append(trial(HypaRun("laptop", overrides=changes, benchmark=benchmark), cloze, PAIRS))
    pd.concat(tables).round(6).to_csv(sys.stdout, index=False)
