"""When removing another's work is a dispute, and the snapshots that bring it back."""

from pydantic import Field

from ..fields import Duration, StatedDuration, Strings
from ..times import DAY, HOUR
from .base import Section


class WorkConfig(Section):
    """When removing another's work is a dispute, and the snapshots that bring it back."""

    recent: Duration = Field(
        default=HOUR, description="How long work counts as recent. Older code is anyone's."
    )
    live: Duration = Field(
        default=DAY, description="How long uncommitted or unmerged work can count as live."
    )
    share: float = Field(
        default=0.6, gt=0, le=1, description="How much of a party's work in a file must go for an overwrite."
    )
    generated: Strings = Field(
        default=["*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "*.jsonl", "*.snap", "*.min.*", ".beads/"],
        description="Patterns of files that tools rewrite. Nothing in them counts as overwritten.",
    )
    watch: bool = Field(default=True, description="Watch the uncommitted state of every checkout.")
    snapshots: bool = Field(
        default=True, description="Keep copies of uncommitted files. Off deletes those kept."
    )
    snapshot_file_kib: int = Field(default=1024, ge=1, description="Larger files are not copied.")
    snapshot_total_mib: int = Field(default=256, ge=1, description="Past this, the oldest copies go.")
    snapshot_retention: StatedDuration = Field(default=7 * DAY, description="How long a copy is kept.")
    never_snapshot: Strings = Field(
        default=[],
        description="Patterns that are never copied, beside ignored files and the built-in secret names.",
    )
