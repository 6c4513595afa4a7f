"""Every route, in the order of the OpenAPI description."""

from auxo.service.routes import (
    curves,
    datasets,
    health,
    jobs,
    pages,
    references,
    results,
    submissions,
)

ALL_ROUTES = [
    module.routes
    for module in (datasets, submissions, jobs, results, references, curves, health, pages)
]
