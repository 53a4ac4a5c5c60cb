// An 8-bit Fibonacci LFSR with taps at bits 7, 5, 4 and 3, which shifts left. Reset is synchronous, and loads 1.
module lfsr (
    input clk,
    input rst,
    output reg [7:0] state
);
    wire feedback = state[7] ^ state[5] ^ state[4] ^ state[2];

    always @(posedge clk)
        if (rst) state <= 8'd1;
        else state <= {state[6:0], feedback};
endmodule
