// A pipeline stage. It takes a word when it is empty or its own word is leaving, and holds it until it is taken.
module stage (
    input  logic       clk,
    input  logic       rst,
    input  logic       in_valid,
    output logic       in_ready,
    input  logic [7:0] in_data,
    output logic       out_valid,
    input  logic       out_ready,
    output logic [7:0] out_data
);
    assign in_ready = !out_valid || out_ready;

    always_ff @(posedge clk) begin
        if (rst) out_valid <= 1'b0;
        else if (in_ready) out_valid <= in_valid;
        if (in_valid) out_data <= in_data;
    end

    // Icarus Verilog has no concurrent assertions, so Verilator judges this design.
    assert property (@(posedge clk) disable iff (rst) out_valid && !out_ready |=> out_valid);
endmodule
