// The arbiter as a plain model: slow in hardware, but easy to believe.
module arbiter (
    input            clk,
    input            rst_n,
    input      [3:0] request,
    output reg [3:0] grant
);
    integer next, step;

    always @(posedge clk or negedge rst_n)
        if (!rst_n) begin
            next  <= 0;
            grant <= 0;
        end else begin
            grant <= 0;
            for (step = 3; step >= 0; step = step - 1)
                if (request[(next+step)%4]) begin
                    grant <= 1 << (next + step) % 4;
                    next  <= (next + step + 1) % 4;
                end
        end
endmodule
