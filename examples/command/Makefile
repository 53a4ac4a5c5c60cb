test:
	verilator --cc --exe --build --trace -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0" lfsr.v harness.cpp
	obj_dir/Vlfsr
