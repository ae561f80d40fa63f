"""The optional activation probe.

Only `model` imports torch, and only `fitting` and `controls` scikit-learn.
"""

from importlib.util import find_spec

from ..schemas.errors import BadInput

_PACKAGES = {"torch": "torch", "transformers": "transformers", "sklearn": "scikit-learn"}


def require_extra() -> None:
    """Raise with the way to install whatever the probe needs and lacks."""
    if missing := [name for module, name in _PACKAGES.items() if find_spec(module) is None]:
        raise BadInput(
            f"The probe needs the extra turfwatch[probe] ({', '.join(missing)} not installed): "
            'run pip install ".[probe]" in your clone of turfwatch.'
        )
