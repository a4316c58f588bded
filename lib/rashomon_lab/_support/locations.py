"""Where the notebooks and the committed records lie, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_SHIPPED = _PACKAGE / "shipped"  # setup.py fills it while building a wheel

IN_CHECKOUT = not _SHIPPED.is_dir()
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _SHIPPED
NOTEBOOKS = ROOT / "notebooks"
FIGURES = ROOT / "figures"
RECORDS = FIGURES / "data"
