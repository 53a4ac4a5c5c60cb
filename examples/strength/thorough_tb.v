// A strong testbench: every value, in three ranges, on both outputs.
module thorough_tb;
    reg  [7:0] value, low, high, wanted;
    wire [7:0] limited;
    wire       clipped;
    integer    errors = 0, samples = 0, n;

    limiter dut (.value(value), .low(low), .high(high), .limited(limited), .clipped(clipped));

    task sweep(input [7:0] from, input [7:0] to);
        for (n = 0; n < 256; n = n + 1) begin
            {value, low, high} = {n[7:0], from, to};
            wanted = n < from ? from : n > to ? to : n;
            #1 if ({limited, clipped} !== {wanted, wanted != value}) errors = errors + 1;
            samples = samples + 1;
        end
    endtask

    initial begin
        sweep(16, 200);
        sweep(0, 255);
        sweep(131, 131);
        $display("Mismatches: %0d in %0d samples", errors, samples);
        $finish;
    end
endmodule
