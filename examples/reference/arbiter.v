// A round-robin arbiter for four requesters. On each clock it grants the first request at or after the one that
// follows the last grant, as a one-hot `grant`. With no request nothing is granted, and the turn stays where it is.
// Reset is asynchronous and active low, and gives the turn to requester 0.
// @reference golden.v
module arbiter (
    input            clk,
    input            rst_n,
    input      [3:0] request,
    output reg [3:0] grant
);
    reg  [1:0] turn;
    wire [7:0] doubled = {request, request} >> turn;
    wire [1:0] offset = doubled[0] ? 2'd0 : doubled[1] ? 2'd1 : doubled[2] ? 2'd2 : 2'd3;
    wire [1:0] winner = turn + offset;

    always @(posedge clk or negedge rst_n)
        if (!rst_n) begin
            turn  <= 2'd0;
            grant <= 4'd0;
        end else if (request != 4'd0) begin
            turn  <= winner - 2'd1;
            grant <= 4'd1 << winner;
        end else
            grant <= 4'd0;
endmodule
