from unconfound.experiments.hypa_methods import METHODS, evaluate, of_prompt
from unconfound.experiments.hypa_run import HypaRun
from unconfound.objectives import Balanced


def balanced_prompt(run):
    objective = Balanced(run.column("train", "label"), run.column("train", "confounder"), run.seed)
    return of_prompt(run, run.tuned_prompt("label", objective).value)


METHODS["balanced-prompt"] = balanced_prompt

run = HypaRun(alpha=0.2)
rows = run.tidy("hypa", evaluate(run, ["task-only", "balanced-prompt"]))
print(rows.query("metric == 'ausc'")[["method", "value"]])
