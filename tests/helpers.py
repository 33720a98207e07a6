import numpy as np


def assert_logs(actual, expected, tolerance=1e-6):
    """None stands for −inf, as in the reference file."""
    expected = np.nan_to_num(np.array(expected, dtype=float), nan=-np.inf, neginf=-np.inf)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def logs_of(result):
    return [result.log_signal, result.log_background]
