"""What a user asks of a training run."""

from enum import StrEnum

from pydantic import BaseModel, Field

from scanpaint.training.survey import Data


class Preset(StrEnum):
    LIVE = "live"
    PAPER = "paper"


class TrainingOptions(BaseModel, frozen=True, allow_inf_nan=False):
    data: Data = Data()
    preset: Preset | None = None
    """None means that of `start`, or else the live one."""
    start: str | None = None
    """A model to go on from."""
    minutes: float = Field(60, gt=0)
    width: int = Field(64, ge=1, le=128)
    """Of the paper's generator."""
    batch: int | None = Field(None, ge=1, le=1024)
    crop: tuple[int, int] | None = None
    """Height and width."""
    pace: float | None = Field(None, gt=0, le=5)
    """A factor on the learning rates."""
    seed: int = Field(0, ge=0)
    credits: tuple[str, ...] = ()
    licence: str | None = None
    device: str | None = None

    def continues(self, other: "TrainingOptions") -> bool:
        """Whether a run with these options may take up the other's checkpoint."""
        same = ("data", "preset", "start", "width")
        return all(getattr(self, name) == getattr(other, name) for name in same)
