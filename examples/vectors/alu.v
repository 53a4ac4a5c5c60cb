// An 8-bit ALU. op 0 adds, 1 subtracts b from a, 2 is AND and 3 is XOR. `zero` is high when the result is 0.
// @vectors alu.csv
module alu (
    input      [1:0] op,
    input      [7:0] a,
    input      [7:0] b,
    output reg [7:0] result,
    output           zero
);
    always @*
        case (op)
            2'd0: result = a + b;
            2'd1: result = a - b;
            2'd2: result = a & b;
            2'd3: result = a | b;
        endcase

    assign zero = result == 8'd0;
endmodule
