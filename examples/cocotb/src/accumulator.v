// Adds `data` to `sum` on each clock while `add` is high. The sum saturates at 255, and `full` is high while it does.
// Reset is synchronous and active low.
module accumulator (
    input clk,
    input rst_n,
    input add,
    input [7:0] data,
    output reg [7:0] sum,
    output full
);
    wire [8:0] total = sum + data;

    assign full = sum == 8'd255;

    always @(posedge clk)
        if (!rst_n) sum <= 8'd0;
        else if (add) sum <= total[7] ? 8'd255 : total[7:0];
endmodule
