// `rose` is high for one cycle after `level` goes from 0 to 1. Reset is synchronous.
//
//   rst level | rose
//    1    0   |  0
//    0    0   |  0
//    0    1   |  1
//    0    1   |  0
//    0    0   |  0
//    0    1   |  1
//    1    x   |  0
module rising (
    input      clk,
    input      rst,
    input      level,
    output reg rose
);
    reg last;

    always @(posedge clk) begin
        last <= level && !rst;
        rose <= level && !last && !rst;
    end
endmodule
