"""The names of devices and precisions. They are checked without torch, which some learners never load."""

from typing import Literal, get_args

from unconfound.errors import unknown

Precision = Literal["auto", "float32", "bf16", "fastest"]


def check_hardware(device: str, precision: str = "auto") -> None:
    if precision not in get_args(Precision):
        raise unknown("precision", precision, get_args(Precision))
    kind, _, index = str(device).partition(":")
    if device != "auto" and (kind not in ("cuda", "mps", "cpu") or not (index or "0").isdecimal()):
        raise unknown("device", device, ["auto", "cpu", "cuda", "cuda:N", "mps"])
