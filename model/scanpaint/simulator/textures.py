"""Procedural textures: the stains, joints, grain and relief of surfaces."""

import math
from typing import NamedTuple

from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.primitives import SurfaceMaterial, Texture
from scanpaint.simulator.vectors import cell_noise, fractal_noise, saturate, value_noise

SHARP_WITHIN = 14.0  # metres at which fine grain has half its contrast in an image, as it shrinks below a pixel


class Grain(NamedTuple):
    """A texture at one place. Tones are relative changes of brightness."""

    broad: float  # tone of stains and patches
    fine: float  # tone of joints, stones and blades
    warmth: float  # shift from blue towards red and yellow, as where grass is dry
    relief: float  # metres above the traced surface


@kernel
def _bond(u: float, v: float, length: float, width: float, joint: float) -> tuple[float, bool]:
    """Blocks in a running bond: this one's random number in -0.5..0.5, and whether the place is in a joint."""
    row = math.floor(v / width)
    u += 0.5 * length * (row % 2)
    return cell_noise(u / length, float(row), 5.0) - 0.5, u % length < joint or v % width < joint


@kernel
def _asphalt(u: float, v: float, seed: float, age: float) -> tuple[float, float]:
    """The tones of streaks and oil stains, and of cracks and stones."""
    oil = saturate(4 * fractal_noise(0.5 * u, 0.9 * v, seed + 3) - 2.2)
    crack = (
        abs(fractal_noise(0.22 * u, 0.35 * v, seed + 6)) < 0.008
        and value_noise(0.15 * u, 0.2 * v, seed) > 1 - 1.3 * age
    )
    streaks = 0.14 * value_noise(0.04 * u, 1.6 * v, seed + 9)
    return streaks - 0.35 * age * oil, 0.3 * (cell_noise(45 * u, 45 * v, seed) - 0.5) - 0.45 * crack


@kernel
def grain_at(texture: int, style: float, roughness: float, u: float, v: float) -> Grain:
    """The texture at surface coordinates in metres; on a wall, v is the height."""
    if texture == Texture.PLAIN:
        return Grain(0.0, 0.0, 0.0, 0.0)
    seed = 999 * style
    age = 7 * style % 1.0
    stain = fractal_noise(0.3 * u, 0.3 * v, seed)
    broad, fine, warmth, relief = (0.08 + 0.2 * age) * stain, 0.0, 0.04 * stain, 0.0
    if texture == Texture.ASPHALT:
        streaks, fine = _asphalt(u, v, seed, age)
        broad += streaks
        relief = fine
    elif texture == Texture.SLABS or texture == Texture.COBBLES or texture == Texture.BRICKS:
        width = 0.2 + 0.8 * style**2 if texture == Texture.SLABS else 0.08 + 0.1 * style
        block, is_joint = _bond(u, v, width * (2.6 if texture == Texture.BRICKS else 1.4), width, 0.018)
        mortar = 0.4 if texture == Texture.BRICKS else -0.45
        fine = mortar if is_joint else (0.15 + 0.35 * age) * block
        relief = -1.0 if is_joint else block
    elif texture == Texture.GRAVEL or texture == Texture.FURROWS:
        stone = cell_noise(25 * u, 25 * v, seed) - 0.5
        fine = 0.6 * stone
        relief = stone + 0.7 * value_noise(3 * u, 3 * v, seed)
        if texture == Texture.FURROWS:
            furrow = math.sin(v * (6 + 9 * style))
            fine += 0.2 * furrow
            relief = 0.4 * relief + furrow
    elif texture == Texture.TURF:
        clump = fractal_noise(2.2 * u, 2.2 * v, seed + 3)
        broad += 0.16 * clump
        fine = 0.7 * (cell_noise(35 * u, 35 * v, seed) - 0.5)
        warmth = (0.1 + 0.5 * age) * fractal_noise(0.45 * u, 0.45 * v, seed + 6)
        relief = max(0.8 + 0.6 * clump + 0.3 * stain, 0.1)
    elif texture == Texture.PLASTER:
        broad = 0.6 * broad - 0.3 * age * saturate(fractal_noise(1.6 * u, 0.15 * v, seed + 3))  # rain streaks
        relief = value_noise(5 * u, 7 * v, seed)
        fine = min(6 * roughness, 0.35) * relief
    elif texture == Texture.RIBS:
        relief = math.sin((u if age < 0.5 else v) * (15 + 25 * style))
        fine = -0.3 * saturate(relief) ** 4
    elif texture == Texture.LEAVES:
        broad = 0.3 * stain + 0.3 * value_noise(3 * u, 3 * v, seed)
        fine = 1.1 * (cell_noise(14 * u, 14 * v, seed) - 0.5)
        warmth = 0.15 * stain + 0.25 * fine
    return Grain(broad, fine, warmth, roughness * relief)


@kernel
def textured(surface: SurfaceMaterial, grain: Grain, distance: float) -> SurfaceMaterial:
    tone = 1 + grain.broad + grain.fine / (1 + (distance / SHARP_WITHIN) ** 2)
    red, green, blue = surface.albedo
    albedo = (red * tone * (1 + grain.warmth), green * tone * (1 + 0.3 * grain.warmth), blue * tone)
    reflectance = surface.reflectance * (1 + 0.8 * grain.broad + 0.5 * grain.fine)
    return SurfaceMaterial(surface.material, albedo, reflectance, surface.recess)
