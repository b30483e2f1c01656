"""What a Slurm job asks for, and of which cluster."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unconfound.errors import InputError

_SET_HERE = ("array", "job-name", "output", "error", "signal", "time")
_NO_NUMBER = ("parsable", "quiet", "test-only")  # with these, sbatch does not answer in the words that submitit reads
_VARIABLES = {"array": "SBATCH_ARRAY_INX", "time": "SBATCH_TIMELIMIT", "mem": "SBATCH_MEM_PER_NODE"}  # the irregular
_CLUSTER_OPTIONS = ("clusters", "cluster")
_CLUSTER_VARIABLES = ("SLURM_CLUSTERS", "SBATCH_CLUSTERS")  # sbatch prefers the first; squeue reads only that one


@dataclass(frozen=True)
class Resources:
    """What each job asks for. None leaves the choice to the cluster."""

    minutes: int = 720
    gpus: int = 1
    cpus: int = 4
    memory: str | None = None
    partition: str | None = None
    sbatch: Mapping[str, str | bool] = field(default_factory=dict)  # any other option; True for one with no value

    def __post_init__(self) -> None:
        if self.memory is not None and not re.fullmatch(r"\d+[KMGT]B?", self.memory, re.IGNORECASE):
            raise InputError(f"{self.memory!r} is not an amount of memory. Give a whole number and a unit, as in 32G.")
        for name, value in [("partition", self.partition or ""), *self.sbatch.items()]:
            if not re.fullmatch(r"[a-z][a-z-]*", name) or not str(value).isprintable():
                raise InputError(f"{name!r} = {value!r} is no option of sbatch. Write NAME=VALUE, as in account=lab.")
            if name in _SET_HERE:
                raise InputError(f"sbatch's --{name} is set for you. Leave it out; --time and --jobs set the limits.")
            if name in _NO_NUMBER:
                raise InputError(f"With sbatch's --{name} the jobs could not be followed. Leave it out.")
            if name in _CLUSTER_OPTIONS and (value is True or not value):
                raise InputError(f"sbatch's --{name} needs a cluster's name. Write {name}=NAME.")

    def clusters(self) -> str | None:
        """Where the jobs go: the option, else sbatch's variables, else None for the login node's own cluster."""
        named = [*map(self.sbatch.get, _CLUSTER_OPTIONS), *map(os.environ.get, _CLUSTER_VARIABLES)]
        return next((str(each) for each in named if each), None)

    def site_variables(self) -> dict[str, str]:
        """The user's defaults for sbatch. A variable would overrule the script, so those of chosen options stay out."""
        chosen = {"time": self.minutes != Resources.minutes, "mem": self.memory, "partition": self.partition}
        options = [name for name in (*_SET_HERE, *chosen) if chosen.get(name, True)] + list(self.sbatch)
        taken = {_VARIABLES.get(name, f"SBATCH_{name.upper().replace('-', '_')}") for name in options}
        return {
            key: value
            for key, value in os.environ.items()
            if key.startswith(("SLURM_CONF", "SBATCH_")) and key not in (*taken, *_CLUSTER_VARIABLES)
        }

    def parameters(self) -> dict[str, Any]:
        others = {name.replace("-", "_"): value for name, value in self.sbatch.items() if name not in _CLUSTER_OPTIONS}
        if clusters := self.clusters():
            others["clusters"] = clusters
        return {
            "time": self.minutes,
            "gpus_per_node": self.gpus or None,
            "cpus_per_task": self.cpus,
            "srun_args": [f"--cpus-per-task={self.cpus}"],  # since Slurm 22.05, srun does not inherit it
            "mem": self.memory,
            "partition": self.partition,
            "additional_parameters": others,
        }
