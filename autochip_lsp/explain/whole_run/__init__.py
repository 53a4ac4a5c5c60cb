"""Following a failure through the whole run, in a model of the test that includes its testbench."""
