"""The otter plugin that every bundle names."""

from pathlib import Path
from typing import Any

from otter.check.notebook import OTTER_LOG_FILENAME
from otter.plugins import AbstractOtterPlugin


class DiscardLog(AbstractOtterPlugin):
    """Otter unpickles the log that it finds beside a submission. This removes its copy of the log first."""

    def before_grading(self, config: Any) -> None:
        Path(self.submission_path).with_name(OTTER_LOG_FILENAME).unlink(missing_ok=True)
