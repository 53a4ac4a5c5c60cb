/** Real VS Code with the packaged extension: code-server on loopback, seen through Chromium. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { type Browser, chromium, type Page } from "playwright-core";

export const PATIENCE = 1000 * Number(process.env.PATIENCE_SECONDS ?? 60);
const VSIX = path.join(__dirname, "..", "autochip.vsix");
const QUIET = {
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "workbench.startupEditor": "none",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "files.autoSave": "off",
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "security.workspace.trust.startupPrompt": "never",
};

export interface Setup {
  folder: string;
  files: Record<string, string>;
  /** The first file is opened, unless this is false. */
  open?: boolean;
  settings?: object;
  machineSettings?: object;
  restricted?: boolean;
  /** The editor's PATH. */
  path?: string;
  otherExtensions?: string[];
  browser?: { width: number; height: number; scale?: number; env?: Record<string, string> };
}

export function required(program: string): string {
  const places = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, program));
  const found = places.find((place) => fs.existsSync(place));
  if (!found) throw new Error(`${program} is not on PATH. docs/vscode.md says what these tests need.`);
  return found;
}

export function write(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
}

export class Editor {
  /** It has no space in its name, since conda-forge's wrapper of code-server splits its arguments. */
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "autochip-editor-")));
  readonly data = path.join(this.home, "data");
  readonly folder: string;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private readonly kill = () => {
    if (this.server?.pid && this.server.exitCode === null) process.kill(-this.server.pid, "SIGKILL");
  };

  constructor(private readonly setup: Setup) {
    this.folder = path.join(this.home, setup.folder);
  }

  async start(): Promise<Page> {
    const { files, settings, machineSettings = {}, open = true, browser = { width: 1500, height: 900 } } = this.setup;
    if (!fs.existsSync(VSIX)) throw new Error("There is no autochip.vsix. Run `npm run package` first.");
    write(this.folder, files);
    write(this.data, {
      "User/settings.json": JSON.stringify({ ...QUIET, ...settings }),
      "Machine/settings.json": JSON.stringify(machineSettings),
    });
    this.browser = await chromium.launch({
      executablePath: required("chromium"),
      args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      env: { ...process.env, ...browser.env },
    });
    const host = await this.serve();
    const page = await this.browser.newPage({ viewport: browser, deviceScaleFactor: browser.scale });
    page.setDefaultTimeout(PATIENCE);
    const first = `vscode-remote://${host}${encodeURI(path.join(this.folder, Object.keys(files)[0] ?? ""))}`;
    const payload = JSON.stringify(open ? [["openFile", first]] : []);
    await page.goto(`http://${host}/?folder=${encodeURIComponent(this.folder)}&payload=${encodeURIComponent(payload)}`);
    await page.locator(".statusbar-item").first().waitFor();
    return page;
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    const ended = this.server?.exitCode === null && once(this.server, "exit");
    this.kill();
    process.off("exit", this.kill);
    await ended;
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Returns the host and port. */
  private async serve(): Promise<string> {
    const program = required("code-server");
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/_(API_KEY|BASE_URL|AUTH_TOKEN)$|^(XDG|VSCODE|NODE)_/.test(name),
    );
    const env = {
      ...Object.fromEntries(inherited),
      HOME: this.home,
      // code-server needs the Node that is installed beside it.
      PATH: [path.dirname(program), this.setup.path ?? process.env.PATH].join(path.delimiter),
      AUTOCHIP_CONFIG: path.join(this.home, "no-config.toml"),
      EXTENSIONS_GALLERY: "{}",
      // Or it would take its PATH from a login shell.
      VSCODE_CLI: "1",
    };
    const folders = ["--user-data-dir", this.data, "--extensions-dir", path.join(this.data, "extensions")];
    const installs = [VSIX, ...(this.setup.otherExtensions ?? [])].flatMap((file, at) => {
      const copy = path.join(this.home, `${at}.vsix`);
      fs.copyFileSync(file, copy);
      return ["--install-extension", copy];
    });
    await promisify(execFile)(program, [...folders, ...installs], { env, timeout: PATIENCE });
    const off = [
      "telemetry",
      "update-check",
      "getting-started-override",
      "proxy",
      ...(this.setup.restricted ? [] : ["workspace-trust"]),
    ];
    const flags = [
      ...folders,
      "--bind-addr",
      "127.0.0.1:0",
      "--auth",
      "none",
      ...off.map((name) => `--disable-${name}`),
    ];
    const server = (this.server = spawn(program, flags, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] }));
    process.on("exit", this.kill);
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
    return new Promise((resolve, reject) => {
      createInterface({ input: server.stdout }).on("line", (line) => {
        const host = /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(line)?.[1];
        if (host) resolve(host);
      });
      server.on("exit", () => reject(new Error("code-server ended before it listened.")));
      setTimeout(() => reject(new Error("code-server did not listen in time.")), PATIENCE).unref();
    });
  }
}
