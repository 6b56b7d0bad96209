import pytest


def quick_first(cases, quick=1):
    """Cases for `parametrize`. The first few always run, and the rest are among the long tests."""
    cases = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [
        pytest.param(*case, marks=[] if index < quick else [pytest.mark.long])
        for index, case in enumerate(cases)
    ]
