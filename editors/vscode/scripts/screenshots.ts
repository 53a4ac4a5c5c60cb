/** Writes docs/images/*.png from the packaged extension in a real editor. The model is a script on loopback. */

import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { Editor, write } from "../test/editor";
import { DESIGN, moduleWith, TESTBENCH } from "../test/example";
import { fenced, Provider } from "../test/provider";
import { User } from "../test/user";

const IMAGES = path.join(__dirname, "..", "..", "..", "docs", "images");
const WIDTH = 1280;
/** Debian's fonts-inter and fonts-jetbrains-mono are used where they are installed. */
const FONTS = `<fontconfig><include>/etc/fonts/fonts.conf</include>
  <match target="font"><edit name="rgba"><const>none</const></edit><edit name="hintstyle"><const>hintslight</const></edit></match>
  <match><test name="family" qual="any"><string>sans</string></test><edit name="family" mode="prepend" binding="strong"><string>Inter</string></edit></match>
  <match><test name="family" qual="any"><string>sans-serif</string></test><edit name="family" mode="prepend" binding="strong"><string>Inter</string></edit></match>
  </fontconfig>`;
const SETTINGS = {
  "workbench.colorTheme": "Dark Modern",
  "workbench.activityBar.location": "hidden",
  "workbench.layoutControl.enabled": false,
  "window.commandCenter": false,
  "window.menuBarVisibility": "hidden",
  "breadcrumbs.enabled": false,
  "editor.fontFamily": "'JetBrains Mono', monospace",
  "editor.fontSize": 13,
  "editor.lineHeight": 20,
  "editor.wordWrap": "on",
  "editor.scrollBeyondLastLine": false,
  "editor.stickyScroll.enabled": false,
  "editor.hover.above": false,
  "editor.occurrencesHighlight": "off",
  "editor.lightbulb.enabled": "off",
  "diffEditor.renderOverviewRuler": false,
  "diffEditor.wordWrap": "off",
  "autochip.depth": 3,
};
const attempt = (statement: string) => fenced(moduleWith(statement));
const REPLIES = [
  [
    "pulse <= phase > duty;",
    "pulse <= phase == duty;",
    "pulse <= count < duty;",
    "pulse <= phase < duty / 2;",
    "pulse <= duty != 0;",
  ],
  [
    "pulse <= phase < 4'd8;",
    "pulse <= phase > duty;",
    "pulse <= phase <= duty + 1;",
    "pulse <= phase + 1 < duty;",
    "pulse <= phase[2:0] < duty;",
  ],
  [
    "pulse <= phase + 2 < duty;",
    "pulse <= phase <= duty + 2;",
    "pulse <= phase <= duty + 1;",
    "pulse <= (phase < duty;",
    "pulse <= phase < duty >> 1;",
  ],
  ["pulse <= phase + 2 <= duty;", "pulse <= phase < duty && phase != 0;", "pulse <= duty > phase;"],
].flatMap((round) => round.map(attempt));

async function shoot(user: User, editor: Editor, provider: Provider): Promise<void> {
  const { page } = user;
  const size = (height: number, width = WIDTH) => page.setViewportSize({ width, height });
  const save = async (name: string) => {
    // The title bar and the remote indicator belong to the test set-up: they name code-server and its port.
    await page.evaluate(() => document.getElementById("status.host")?.remove());
    const part = await user.box(page.locator(".part.editor"));
    const { width, height } = page.viewportSize() ?? part;
    await page.screenshot({
      path: path.join(IMAGES, `${name}.png`),
      clip: { x: 0, y: part.y, width, height: height - part.y },
      animations: "disabled",
    });
  };
  const inBothThemes = async (name: string) => {
    await page.mouse.move(WIDTH / 4, 5);
    await save(name);
    for (const [theme, kind] of [
      ["Light Modern", "light"],
      ["Dark Modern", "dark"],
    ] as const) {
      await user.palette("Preferences: Color Theme");
      await page.locator(".quick-input-box input").fill(theme);
      await user.pick(theme);
      await user.panel.locator(`body.vscode-${kind}`).waitFor();
      await page.locator(".quick-input-widget").waitFor({ state: "hidden" });
      await page.mouse.move(WIDTH / 4, 5);
      if (kind === "light") await save(`${name}-light`);
    }
  };

  await user.status("pwm: 11 mismatches").waitFor();
  await user.palette("View: Toggle Primary Side Bar Visibility");
  await user.lens("Show waveform").waitFor();
  await size(750, 1060);
  await user.hoverOnError();
  await save("mismatch");
  await page.keyboard.press("Escape");

  await size(640);
  await user.lens("Show waveform").click();
  await user.panel.locator(".signal.expected").waitFor();
  await inBothThemes("waveform");
  await user.closeTab("Waveform: pwm");

  await size(680);
  await user.lens("Repair with AutoChip").click();
  await page.locator(".monaco-diff-editor .char-delete").first().waitFor({ state: "attached" });
  await user.notification("passes 200/200").waitFor();
  await save("diff");
  await user.answer("passes 200/200", "Discard");
  await user.tab("↔").waitFor({ state: "detached" });

  await size(860);
  write(editor.folder, {
    "pwm.v": DESIGN.replace(/\);\n[^]*/, ");\nendmodule\n"),
    "autochip.toml": "repair_seconds = 0\n",
  });
  await user.setKey("sk-scripted");
  await user.clearNotifications();
  provider.script = async () => {
    const reply = REPLIES[provider.requests.length - 1];
    // The pass ends the search, so it waits until the others of its round are on screen.
    if (reply === REPLIES.at(-1))
      await user.panel
        .locator(".candidate .pill:not(.busy)")
        .nth(REPLIES.length - 1)
        .waitFor();
    return reply;
  };
  await user.lens("Generate with AutoChip").click();
  await user.notification("depth").getByText("Show run").click();
  await user.answer("passes 200/200", "Accept");
  await user.status("pwm: passes").waitFor();
  await user.lens("passes 200/200").waitFor();
  await user.panel.locator("h1", { hasText: "Passes" }).waitFor();
  await inBothThemes("run");
}

async function main(): Promise<void> {
  const fonts = fs.mkdtempSync(path.join(tmpdir(), "autochip-fonts-"));
  write(fonts, { "fonts.conf": FONTS });
  const provider = new Provider();
  const editor = new Editor({
    browser: { width: WIDTH, height: 800, scale: 1.5, env: { FONTCONFIG_FILE: path.join(fonts, "fonts.conf") } },
  });
  try {
    await editor.start();
    const files = { "pwm.v": DESIGN, "pwm_tb.v": TESTBENCH };
    const machineSettings = await provider.start();
    const user = new User(await editor.open({ folder: "pwm", files, settings: SETTINGS, machineSettings }));
    await user.keepingFailure("screenshots", () => shoot(user, editor, provider));
  } finally {
    provider.stop();
    await editor.stop();
    fs.rmSync(fonts, { recursive: true });
  }
}

void main();
