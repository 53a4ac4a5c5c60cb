// `tick` is high for one of every CYCLES enabled cycles.
module prescaler #(parameter CYCLES = 4) (
    input clk,
    input reset,
    input enable,
    output tick
);
    reg [7:0] count;

    assign tick = enable && count == CYCLES - 1;

    always @(posedge clk)
        if (reset || tick) count <= 0;
        else if (enable) count <= count + 1;
endmodule
