"""The front ends' only way into the engine.

Besides this package they may import plain data alone: `results`, `settings`, `text`, `textfile`, `cancel` and `errors`.
"""
