from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# Hypothesis draws on the literals of the modules loaded so far, which differ with the share of the
# tests that a worker has run. Without them the seed alone decides each example.
providers._get_local_constants = lambda: providers._local_constants

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
