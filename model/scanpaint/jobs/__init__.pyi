from .deliver import check_delivery as check_delivery
from .deliver import write_deliverables as write_deliverables
from .deliverable_files import delivery_files as delivery_files
from .export import colour_project as colour_project
from .export import write_cloud as write_cloud
from .orthophoto import ORTHOPHOTO_SUFFIXES as ORTHOPHOTO_SUFFIXES
from .orthophoto import write_orthophoto as write_orthophoto
from .render import render_sequence as render_sequence
