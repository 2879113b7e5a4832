"""Compare protein embedding spaces in one self-contained HTML report."""

from emmareport.api import build
from emmareport.messages import BuildError, InputError

__version__ = "0.1.0"
__all__ = ["BuildError", "InputError", "__version__", "build"]
