"""Says what to install when a framework is missing."""

from importlib.util import find_spec


def require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ModuleNotFoundError(
            f"this needs the {extra} extra: pip install 'warmwire[{extra}]'", name=module
        )
