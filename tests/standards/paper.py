"""The paper's way: a direct search on its product of densities. It shares no code with ours."""

import numpy as np
from scipy.optimize import minimize


def direct_search(components, lms, age_years, value, error, **options):
    """Standardised coefficients by Powell's method, from zero."""
    loadings = np.array(
        [np.interp(age_years, components.ages_years, row) for row in components.loadings]
    )
    mean = np.interp(age_years, components.ages_years, components.mean)

    def minus_log_density(coefficients):
        z = mean + coefficients @ loadings
        curve = lms.median * np.maximum(1 + lms.power * lms.cv * z, 1e-9) ** (1 / lms.power)
        standardised, residuals = coefficients / components.sd, (curve - value) / error
        return (standardised @ standardised + residuals @ residuals) / 2

    start = np.zeros(len(loadings))
    return minimize(minus_log_density, start, method="Powell", options=options).x / components.sd
