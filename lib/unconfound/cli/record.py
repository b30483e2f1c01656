"""``unconfound record``."""

from pathlib import Path

from unconfound.cli.reproduce import Profile


def command(profile: Profile = None) -> None:
    """Copy a profile's finished results from runs/ into results/."""
    from unconfound.backend.storage import checkout, runs_dir
    from unconfound.sweeps.profiles import load_profile
    from unconfound.sweeps.results import record

    name = load_profile(profile).name
    target = (checkout() or Path.cwd()) / "results" / name
    print(f"{target} now holds {record(runs_dir() / name, target)['run'].nunique()} runs.")
