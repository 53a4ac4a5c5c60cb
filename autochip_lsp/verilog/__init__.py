"""Reading Verilog with pyslang: modules, ports, drivers and lint."""
