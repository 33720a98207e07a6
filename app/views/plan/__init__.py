"""The Plan tab: one study at a time."""

from typing import ClassVar

from ..study_tab import StudyTab
from .budget import BudgetStudy
from .compare import CompareStudy
from .noise import NoiseStudy
from .referee import RefereeStudy
from .sensitivity import SensitivityStudy, SpilloverStudy
from .systematics import SystematicsStudy
from .trade import SolveStudy, SweepStudy


class Plan(StudyTab):
    key: ClassVar[str] = "plan"
    label: ClassVar[str] = "Plan"
    manual: ClassVar[str] = "planning.md"
    watched: ClassVar[tuple[str, ...]] = ("scenario", "study", "pinned", "hold", "openings")
    studies = (
        BudgetStudy, SensitivityStudy, SpilloverStudy, NoiseStudy, CompareStudy, SweepStudy, SolveStudy,
        SystematicsStudy, RefereeStudy,
    )  # fmt: skip
