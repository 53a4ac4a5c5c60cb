/** The Testing view lists the tests, runs them and leads to the suspect. */

import { DESIGN, RIGHT, TESTBENCH, WRONG } from "../example";
import type { Journey, Scene } from "../journey";

const renamed = (text: string) => text.replaceAll("pwm", "dimmer");

export const journey: Journey = {
  folder: "two tests",
  files: {
    "dimmer.v": renamed(DESIGN.replace(WRONG, RIGHT)),
    "dimmer_tb.v": renamed(TESTBENCH),
    "pwm.v": DESIGN,
    "pwm_tb.v": TESTBENCH,
  },
  walk,
};

async function walk({ page, user, step }: Scene): Promise<void> {
  const test = (name: string) => page.locator(".test-explorer .monaco-list-row", { hasText: name });

  await step("the Testing view lists both tests", async () => {
    await page.locator(".activitybar .codicon-test-view-icon").click();
    await test("pwm_tb").first().waitFor();
    await test("dimmer_tb").first().waitFor();
  });

  await step("one passes, and the other fails with its suspect", async () => {
    await user.palette("Test: Run All Tests");
    await test("dimmer_tb").locator(".codicon-testing-passed-icon").first().waitFor();
    await test("pwm_tb").locator(".codicon-testing-failed-icon").first().waitFor();
    await user.openFile("pwm.v");
    await page.locator(".test-error-content-widget", { hasText: "pulse is 1, expected 0" }).first().waitFor();
    // The editor does not always open this view by itself.
    await user.palette("Test Results: Focus on Test Results View");
    await page.locator(".monaco-list-row", { hasText: "Suspect 1: pulse <= phase <= duty;" }).first().waitFor();
  });
}
