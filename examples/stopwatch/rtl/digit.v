// One digit of a counter, from 0 to LAST. `carry` is high with the tick that takes it back to 0.
module digit #(parameter LAST = 9) (
    input clk,
    input reset,
    input tick,
    output reg [3:0] value,
    output carry
);
    assign carry = tick || value == LAST;

    always @(posedge clk)
        if (reset) value <= 0;
        else if (tick) value <= value == LAST ? 0 : value + 1;
endmodule
