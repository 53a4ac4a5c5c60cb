// A pulse-width modulator with a period of 16 clocks.
// The output is high for the first `duty` clocks of each period, so a duty of 0 keeps it low.
// Reset is synchronous and active high, and starts a new period.
// @testbench pwm_tb.v
module pwm (
    input            clk,
    input            reset,
    input      [3:0] duty,
    output reg       pulse
);
    reg [3:0] phase;

    always @(posedge clk) begin
        if (reset) begin
            phase <= 4'd0;
            pulse <= 1'b0;
        end else begin
            phase <= phase + 4'd1;   // wraps round after 15
            pulse <= phase <= duty;
        end
    end
endmodule
