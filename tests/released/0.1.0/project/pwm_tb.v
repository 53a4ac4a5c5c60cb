`timescale 1ns/1ps
module pwm_tb;
    reg        clk = 0, reset = 1;
    reg  [3:0] duty = 3;
    wire       pulse;
    reg        expected;
    integer    elapsed = 0, samples = 0, errors = 0;

    pwm dut (.clk(clk), .reset(reset), .duty(duty), .pulse(pulse));

    always #5 clk = ~clk;

    always @(posedge clk) begin
        expected <= !reset && elapsed % 16 < duty;
        elapsed  <= reset ? 0 : elapsed + 1;
    end

    initial begin
        repeat (200) begin
            @(negedge clk);
            samples = samples + 1;
            if (pulse !== expected) errors = errors + 1;
            reset = samples == 90;
            if (samples % 16 == 0) duty = $random;
        end
        $display("Mismatches: %0d in %0d samples", errors, samples);
        $finish;
    end
endmodule
