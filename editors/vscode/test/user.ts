/** What a user does in the editor, and where they look. */

import * as path from "node:path";
import type { FrameLocator, Locator, Page } from "playwright-core";
import { PATIENCE } from "./editor";

export class User {
  constructor(readonly page: Page) {}

  /** A failure leaves its picture in build/NAME.png. */
  async keepingFailure(name: string, work: () => Promise<void>): Promise<void> {
    await work().catch(async (error: unknown) => {
      await this.photograph(name);
      throw error;
    });
  }

  async photograph(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(__dirname, "..", "build", `${name}.png`) });
  }

  async openFile(name: string): Promise<void> {
    await this.palette("Go to File...");
    await this.page.locator(".quick-input-box input").fill(name);
    await this.pick(path.basename(name));
  }

  /** A command is listed only once its extension has set its context, so it may take several tries. */
  async palette(title: string): Promise<void> {
    const row = this.page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first();
    for (const deadline = Date.now() + PATIENCE; ;) {
      try {
        await this.page.keyboard.press("F1");
        await this.page.locator(".quick-input-box input").fill(`>${title}`, { timeout: 5000 });
        await row.click({ timeout: 5000 });
        return;
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  async pick(label: string): Promise<void> {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  line(text: string, within = ".editor-instance"): Locator {
    return this.page.locator(`${within} .view-line`, { hasText: text }).filter({ visible: true }).first();
  }

  lens(text: string): Locator {
    return this.page.locator(".codelens-decoration a", { hasText: text }).filter({ visible: true });
  }

  status(text: string | RegExp): Locator {
    return this.page.locator('.statusbar-item[id$="autochip"]', { hasText: text });
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator(".notification-list-item", { hasText: text });
  }

  async answer(notification: string | RegExp, button: string): Promise<void> {
    await this.notification(notification).getByRole("button", { name: button, exact: true }).click();
  }

  titleButton(label: string): Locator {
    return this.page.locator(".editor-actions .action-label", { hasText: label });
  }

  tab(text: string): Locator {
    return this.page.locator(".tabs-container .tab", { hasText: text });
  }

  async closeTab(text: string): Promise<void> {
    await this.tab(text).click({ button: "middle" });
    await this.tab(text).waitFor({ state: "detached" });
  }

  /** The one panel that is open. */
  get panel(): FrameLocator {
    return this.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  }

  async goToEndOf(text: string): Promise<void> {
    await this.line(text).click();
    await this.page.keyboard.press("End");
  }

  /** The hover of the first error, by keyboard: a pointer's hover is lost whenever the text moves. */
  async hoverOnError(): Promise<Locator> {
    const box = await this.box(this.page.locator(".squiggly-error").first());
    await this.page.mouse.click(box.x + 20, box.y + box.height / 2);
    await this.palette("Show or Focus Hover");
    const hover = this.page.locator(".monaco-hover").filter({ visible: true });
    await hover.locator(".monaco-tokenized-source").waitFor();
    return hover;
  }

  /** Judged by where the squiggle and the text are drawn. */
  async waitForSquiggleUnder(text: string): Promise<void> {
    await this.page.waitForFunction((wanted) => {
      for (const squiggle of document.querySelectorAll(".squiggly-error")) {
        const box = squiggle.getBoundingClientRect();
        const from = document.caretPositionFromPoint(box.left + 1, box.top + box.height / 2);
        const to = document.caretPositionFromPoint(box.right - 1, box.top + box.height / 2);
        if (!from || !to) continue;
        const range = document.createRange();
        range.setStart(from.offsetNode, from.offset);
        range.setEnd(to.offsetNode, to.offset);
        if (range.toString().replaceAll("\u00a0", " ") === wanted) return true;
      }
      return false;
    }, text);
  }

  async setKey(key: string): Promise<void> {
    await this.palette("AutoChip: Set API Key");
    await this.pick("OpenAI");
    await this.page.locator('.quick-input-box input[type="password"]').fill(key);
    await this.page.keyboard.press("Enter");
    await this.notification("secret storage").waitFor();
  }

  async clearNotifications(): Promise<void> {
    await this.palette("Notifications: Clear All Notifications");
  }

  /** The editor redraws its decorations often, so one that was just found may have gone. */
  async box(locator: Locator): Promise<{ x: number; y: number; width: number; height: number }> {
    for (;;) {
      await locator.waitFor();
      const box = await locator.boundingBox();
      if (box) return box;
    }
  }
}
