"""A whole test compiled to Python: a model that can be traced, rewound and edited. It never gives a verdict."""
