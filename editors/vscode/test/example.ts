/** examples/pwm, whose one bug is `<=` for `<`. */

import { readFileSync } from "node:fs";
import * as path from "node:path";

const read = (name: string) => readFileSync(path.join(__dirname, "..", "..", "..", "examples", "pwm", name), "utf8");

export const DESIGN = read("pwm.v");
export const TESTBENCH = read("pwm_tb.v");
export const WRONG = "pulse <= phase <= duty;";
export const RIGHT = "pulse <= phase < duty;";

/** The module alone, with another statement for the wrong one. */
export function moduleWith(statement: string): string {
  return DESIGN.slice(DESIGN.indexOf("module pwm")).trimEnd().replace(WRONG, statement);
}
