"""Projects: what decides a job, its file format, and opening one."""

from scanpaint.project.deliverable import Deliverable, DeliverableKind
from scanpaint.project.opening import OpenProject, Purpose, default_model, inputs_of, open_project
from scanpaint.project.project import LAST_SEED, SUFFIX, Project
from scanpaint.project.scene_cache import CacheEntry, cache_folder
from scanpaint.project.storage import project_file, project_of, read_project, write_project
