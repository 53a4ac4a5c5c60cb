// `winner` is 1 when at least three of the five `votes` are 1. `unanimous` is 1 when all five are the same.
module majority (
    input  [4:0] votes,
    output       winner,
    output       unanimous
);
    wire [2:0] count = votes[0] + votes[1] + votes[2] + votes[3] + votes[4];

    assign winner = count >= 3'd3;
    assign unanimous = count == 3'd0 || count == 3'd5;
endmodule
