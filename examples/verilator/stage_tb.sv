module stage_tb;
    logic clk = 0, rst = 1, in_valid = 0, out_ready = 0, in_ready, out_valid;
    logic [7:0] in_data = 0, out_data, expected = 0;
    int errors = 0, words = 0;

    stage dut (.*);

    always #5 clk = ~clk;

    always @(posedge clk)
        if (!rst) begin
            if (in_valid && in_ready) in_data <= in_data + 1;
            if (!in_valid || in_ready) in_valid <= $urandom % 4 != 0;
            out_ready <= $urandom % 2;
            if (out_valid && out_ready) begin
                if (out_data !== expected) errors++;
                expected <= expected + 1;
                words++;
            end
        end

    initial begin
        @(negedge clk) rst = 0;
        wait (words == 50);
        $display("Mismatches: %0d in %0d samples", errors, words);
        $finish;
    end
endmodule
