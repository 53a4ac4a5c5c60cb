// Hold `value` between `low` and `high`. `clipped` is 1 when the value had to be changed.
// @testbench limiter_tb.v
module limiter (
    input  [7:0] value,
    input  [7:0] low,
    input  [7:0] high,
    output [7:0] limited,
    output       clipped
);
    wire under = value < low;
    wire over = value > high;

    assign limited = under ? low : over ? high : value;
    assign clipped = under || over;
endmodule
