module stopwatch_tb;
    reg clk = 0, reset = 1, run = 0;
    wire [3:0] tens, ones;
    integer cycles = 0, errors = 0, n;

    stopwatch dut (.clk(clk), .reset(reset), .run(run), .tens(tens), .ones(ones));

    always #5 clk = ~clk;

    initial begin
        @(negedge clk) reset = 0;
        for (n = 0; n < 400; n = n + 1) begin
            run = n % 7 != 3;
            @(negedge clk) cycles = cycles + run;
            if (tens !== cycles / 40 % 6 || ones !== cycles / 4 % 10) begin
                if (errors == 0) $display("FAIL: shows %0d%0d after %0d seconds", tens, ones, cycles / 4);
                errors = errors + 1;
            end
        end
        if (errors == 0) $display("PASS");
        $finish;
    end
endmodule
