"""What every output says about where its colour came from."""

from importlib.metadata import version

from pydantic import BaseModel

SOFTWARE = f"scanpaint {version('scanpaint')}"
SYNTHETIC = "Synthetic colour, generated from a laser scan. It is not a photograph."
PARTLY_MEASURED_IMAGE = (
    "Synthetic picture, generated from a laser scan and its measured colour. It is not a photograph."
)
PARTLY_MEASURED_CLOUD = "Colour is measured where colour_source is 3 or 4. Elsewhere it is synthetic."


class Provenance(BaseModel, frozen=True):
    notice: str = SYNTHETIC
    software: str = SOFTWARE
    model: str
    licence: str
    month: float | None = None
    """None where no season was generated, as for measured colour that is left as scanned."""
    seed: int | None = None
    snow: bool | None = None

    @property
    def tiff_tags(self) -> dict[str, str]:
        tags = {"TIFFTAG_SOFTWARE": self.software, "TIFFTAG_IMAGEDESCRIPTION": self.notice}
        return tags | {"scanpaint": self.model_dump_json()}
