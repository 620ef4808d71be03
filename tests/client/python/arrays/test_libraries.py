"""With their array API switch on, scikit-learn and SciPy give NumPy's results."""

import json

import pytest

import library_cases
from servers import run_python


@pytest.fixture(scope="module")
def failures(server):
    output = run_python(library_cases.__file__, LINALGD_ADDRESS=server.address, SCIPY_ARRAY_API="1")
    return json.loads(output)


@pytest.mark.parametrize("name", [*library_cases.ON_THE_SERVER, *library_cases.PARTLY_ON_THE_HOST])
def test_a_library_gives_numpys_result_from_remote_arrays(failures, name):
    assert failures[name] is None, failures[name]
