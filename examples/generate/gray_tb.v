module gray_tb;
    reg  [3:0] binary;
    wire [3:0] code;
    integer    n, errors = 0;

    gray dut (.binary(binary), .code(code));

    initial begin
        for (n = 0; n < 16; n = n + 1) begin
            binary = n;
            #1;
            if (code !== (n ^ n / 2)) begin
                $display("FAIL: binary=%0d expected %0d got %0d", binary, n ^ n / 2, code);
                errors = errors + 1;
            end
        end
        $display("%0d errors in 16 checks", errors);
    end
endmodule
