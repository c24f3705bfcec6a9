from .display import LEVELS as LEVELS
from .display import LiveColours as LiveColours
from .display import Palette as Palette
from .display import VisitedColours as VisitedColours
from .pipeline import colourize_cloud as colourize_cloud
from .pipeline import colourize_scene as colourize_scene
from .pipeline import colourizer_for as colourizer_for
from .points import colour_samples as colour_samples
