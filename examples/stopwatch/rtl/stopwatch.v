// Counts seconds from 00 to 59 while `run` is high. A second is four cycles here, to keep the test short.
module stopwatch (
    input clk,
    input reset,
    input run,
    output [3:0] tens,
    output [3:0] ones
);
    wire second, ten_seconds;

    prescaler #(.CYCLES(4)) timebase (.clk(clk), .reset(reset), .enable(run), .tick(second));
    digit #(.LAST(9)) low (.clk(clk), .reset(reset), .tick(second), .value(ones), .carry(ten_seconds));
    digit #(.LAST(5)) high (.clk(clk), .reset(reset), .tick(ten_seconds), .value(tens), .carry());
endmodule
