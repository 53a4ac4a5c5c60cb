"""What a testbench does and prints, the monitors that watch it, and generated testbenches."""
