"""Background leakage in ratio-based pulse shape discrimination, by numerical integration.

>>> import psdcore
>>> result = psdcore.evaluate(psdcore.load("paper-gaussian"))
>>> round(result.log_background, 5)
-12.59126
"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
