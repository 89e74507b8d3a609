"""The smallest penalties that make reinforcement-learning agents obey norms."""

import lazy_loader

import morl_norms_envs  # noqa: F401  (registers the bundled environments)

# The public names are listed in __init__.pyi and imported on first use, so that importing the package costs
# no more than importing Gymnasium does.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
