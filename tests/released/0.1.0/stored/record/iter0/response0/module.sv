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
            pulse <= phase > duty;
        end
    end
endmodule