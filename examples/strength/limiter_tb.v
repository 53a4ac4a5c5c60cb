// A weak testbench: it never goes below the range, never tries its ends, and never looks at `clipped`.
module limiter_tb;
    reg  [7:0] value;
    wire [7:0] limited;
    wire       clipped;
    integer    errors = 0;

    limiter dut (.value(value), .low(8'd16), .high(8'd200), .limited(limited), .clipped(clipped));

    initial begin
        value = 100;
        #1 if (limited !== 100) errors = errors + 1;
        value = 250;
        #1 if (limited !== 200) errors = errors + 1;
        $display("Mismatches: %0d in 2 samples", errors);
        $finish;
    end
endmodule
