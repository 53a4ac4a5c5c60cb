/** What a file in journeys/ exports, and how it is played. */

import * as fs from "node:fs";
import * as path from "node:path";
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import type { Editor, Workspace } from "./editor";
import { Provider } from "./provider";
import { User } from "./user";

export interface Scene {
  page: Page;
  user: User;
  editor: Editor;
  /** Stands in for OpenAI, once the user has set a key. */
  provider: Provider;
  onDisk: (name: string) => string;
  /** Each step starts where the last one ended, so after a failure the rest are left out. */
  step: (name: string, work: () => Promise<void>) => Promise<void>;
}

export interface Journey extends Workspace {
  walk: (scene: Scene) => Promise<void>;
}

export async function play(name: string, journey: Journey, editor: Editor, test: TestContext): Promise<void> {
  const provider = new Provider();
  test.after(() => provider.stop());
  const machineSettings = { ...(await provider.start()), ...journey.machineSettings };
  const page = await editor.open({ ...journey, machineSettings });
  test.after(() => editor.close(page));
  const user = new User(page);
  let failed = false;
  const step = async (title: string, work: () => Promise<void>) => {
    if (failed) return;
    await test.test(title, async () => {
      failed = true;
      await user.keepingFailure(name, work);
      failed = false;
    });
  };
  const onDisk = (file: string) => fs.readFileSync(path.join(editor.folder, file), "utf8");
  await journey.walk({ page, user, editor, provider, onDisk, step });
}
