// Convert a 4-bit binary number to its Gray code. The logic is combinational.
// @testbench gray_tb.v
