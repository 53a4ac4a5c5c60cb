SIM ?= icarus
VERILOG_SOURCES = $(PWD)/../src/accumulator.v
TOPLEVEL = accumulator
MODULE = test_accumulator

include $(shell cocotb-config --makefiles)/Makefile.sim
