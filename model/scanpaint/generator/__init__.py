"""Generators: their networks, inputs and model files."""

from scanpaint.generator.generator import Generator, lacks_leaves, load_generator
from scanpaint.generator.incremental import IncrementalRenderer
from scanpaint.generator.model_file import shipped_models
from scanpaint.generator.resolution import at_working_size
