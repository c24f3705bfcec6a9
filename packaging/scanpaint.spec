"""The PyInstaller recipe for dist/scanpaint: `python3 packaging/bootstrap.py bundle`."""

import shutil
import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import scanpaint_assets

HERE = Path(CONF["specpath"])
OURS = ("scanpaint", "scanpaint_app", "scanpaint_assets")
EXTRAS = ("av", "laszip", "plyfile", "pye57", "pypcd4", "rasterio")
WITH_DATA = ("ezdxf", "pyogrio", "rasterio", "vispy")
NOT_DATA = ["**/__pycache__", "**/*.c", "**/*.cpp", "**/*.pyx"]
LEFT_OUT = (
    *("dask", "distributed", "huggingface_hub", "matplotlib", "pycocotools", "torchmetrics", "transformers"),
    *("hypothesis", "IPython", "mypy", "open3d", "pandas", "pytest", "tkinter"),
)


def icon() -> str:
    """PyInstaller converts a PNG to what Windows and macOS want."""
    reader, target = QImageReader(str(scanpaint_assets.ICON)), Path(CONF["workpath"], "icon.png")
    reader.setScaledSize(QSize(512, 512))
    reader.read().save(str(target))
    return str(target)


analysis = Analysis(
    [HERE.parent / "model/scanpaint/__main__.py"],
    hiddenimports=[
        *(
            module
            for package in (*OURS, "attr", "fontTools.ttLib", "pyogrio", "rasterio")
            for module in collect_submodules(package)
        ),
        "vispy.app.backends._pyside6",
        "vispy.gloo.gl.gl2",
    ],
    datas=[
        *(file for package in (*OURS, *WITH_DATA) for file in collect_data_files(package, excludes=NOT_DATA)),
        # With the metadata come the libraries' licence texts.
        *(file for name in ("scanpaint", *EXTRAS) for file in copy_metadata(name, recursive=True)),
    ],
    excludes=LEFT_OUT,
    module_collection_mode={"scanpaint": "pyz+py"},  # numba keys its cache by the source files
)
# The machine's own copies match its graphics driver, which older ones would keep from loading.
analysis.binaries = [file for file in analysis.binaries if not file[0].startswith(("libstdc++.so", "libgcc_s.so"))]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="scanpaint", icon=icon())
folder = COLLECT(program, analysis.binaries, analysis.datas, name="scanpaint")
for file in (HERE.parent / "LICENSE", HERE.parent / "NOTICES.md", HERE / "scanpaint.desktop"):
    shutil.copy(file, folder.name)
shutil.copy(scanpaint_assets.ICON, Path(folder.name, "scanpaint.svg"))
if sys.platform == "darwin":
    BUNDLE(folder, name="scanpaint.app", icon=icon())
