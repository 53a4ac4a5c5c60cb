"""What each sign adds to a statement's log-odds of being the fault. benchmarks/localisation_fit.py prints this table."""

WEIGHTS = {
    "cone": 1.0,
    "involved": 2.0,
    "declaration": -2.0,
    "parameter": -1.5,
    "connection": -1.0,
    "selector": -1.0,
    "event": -1.0,
    "label": -0.5,
    "loop": -1.0,
    "unset": 3.0,
    "in failures": 1.0,
    "spectrum": 1.5,
    "new use": 1.0,
    "use fails": 1.0,
    "mends": 1.5,
    "gain": 2.0,
    "perfect": 2.0,
    "best gain": 1.0,
}
