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
  // A diff or a panel that opens late takes the focus, which would close a palette that is being typed into.
  "workbench.quickOpen.closeOnFocusLost": false,
  "workbench.reduceMotion": "on",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "files.autoSave": "off",
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "security.workspace.trust.startupPrompt": "never",
};

/** What one window shows. Each has its own folder, settings, secrets and language server. */
export interface Workspace {
  folder: string;
  files: Record<string, string>;
  /** The first file is opened, unless this is false. */
  open?: boolean;
  settings?: object;
  machineSettings?: object;
  restricted?: boolean;
}

/** What all windows of an editor share. */
export interface Installation {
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
  /** The folder of the window that was opened last. */
  folder = "";
  private host = "";
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private readonly kill = () => {
    if (this.server?.pid && this.server.exitCode === null) process.kill(-this.server.pid, "SIGKILL");
  };

  constructor(private readonly setup: Installation = {}) {}

  async start(): Promise<void> {
    if (!fs.existsSync(VSIX)) throw new Error("There is no autochip.vsix. Run `npm run package` first.");
    this.browser = await chromium.launch({
      executablePath: required("chromium"),
      args: ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      env: { ...process.env, ...this.setup.browser?.env },
    });
    this.host = await this.serve();
  }

  /** Opens a window. The settings files are shared, so close one window before opening the next. */
  async open({
    folder,
    files,
    settings,
    machineSettings = {},
    open = true,
    restricted = false,
  }: Workspace): Promise<Page> {
    if (!this.browser) throw new Error("The editor has not been started.");
    const { host, setup } = this;
    this.folder = path.join(this.home, folder);
    write(this.folder, files);
    write(this.data, {
      "User/settings.json": JSON.stringify({ ...QUIET, "security.workspace.trust.enabled": restricted, ...settings }),
      "Machine/settings.json": JSON.stringify(machineSettings),
    });
    const viewport = setup.browser ?? { width: 1500, height: 900 };
    const page = await this.browser.newPage({ viewport, deviceScaleFactor: setup.browser?.scale });
    page.setDefaultTimeout(PATIENCE);
    const first = `vscode-remote://${host}${encodeURI(path.join(this.folder, Object.keys(files)[0] ?? ""))}`;
    const payload = JSON.stringify(open ? [["openFile", first]] : []);
    await page.goto(`http://${host}/?folder=${encodeURIComponent(this.folder)}&payload=${encodeURIComponent(payload)}`);
    await page.locator(".statusbar-item").first().waitFor();
    return page;
  }

  /** Leaving the page tells code-server to end the window's extensions, which closing it would not. */
  async close(page: Page): Promise<void> {
    page.on("dialog", (dialog) => void dialog.accept());
    await page.goto("about:blank");
    await page.close();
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
    const off = ["telemetry", "update-check", "getting-started-override", "proxy"];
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
