/** The private Python environment, made from the wheel that the extension carries. */

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { promises as fs } from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { findProgram, findPython } from "./programs";
import { SetupError } from "./protocol";
import { plain } from "./messages";
import { programSetting } from "./settings";

const PROGRAMS = process.platform === "win32" ? "Scripts" : "bin";
/** Written last, with the wheel's digest, so that an install that was cut short is never taken for a server. */
const MARK = "installed-wheel";

export class Environment {
  private readonly home: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.home = path.join(context.globalStorageUri.fsPath, "servers");
  }

  /** The installed server, if it is the one that this extension carries. */
  async server(): Promise<string | undefined> {
    const { digest } = await this.wheel();
    const current = (await this.installs()).find((install) => install.digest === digest);
    return current && findProgram(path.join(current.folder, PROGRAMS, "autochip-lsp"));
  }

  async install(): Promise<void> {
    const python = await findPython(programSetting("pythonPath"));
    const [wheel, earlier] = await Promise.all([this.wheel(), this.installs()]);
    await fs.mkdir(this.home, { recursive: true });
    const folder = await fs.mkdtemp(path.join(this.home, "env-"));
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing AutoChip", cancellable: true };
    try {
      await vscode.window.withProgress(options, async (progress, token) => {
        const step = (program: string, parameters: string[], failure: string) =>
          this.run(program, ["-I", "-m", ...parameters], failure, token, (line) => {
            const name = /^(?:Collecting [\w.-]+|Installing)/.exec(line);
            if (name) progress.report({ message: plain(name[0]) });
          });
        await step(
          python,
          ["venv", folder],
          `${python} cannot make an environment. On Debian and Ubuntu, run \`sudo apt install python3-venv\`.`,
        );
        await step(
          path.join(folder, PROGRAMS, "python"),
          ["pip", "install", "--no-input", "--no-compile", "--disable-pip-version-check", `${wheel.file}[mcp]`],
          "pip could not install AutoChip's dependencies. Check the network, or pip's proxy and index; the log has its words.",
        );
      });
      await fs.writeFile(path.join(folder, MARK), wheel.digest);
    } catch (error) {
      await this.remove(folder);
      throw error;
    }
    await Promise.all(earlier.map((install) => this.remove(install.folder)));
  }

  private async wheel(): Promise<{ file: string; digest: string }> {
    const folder = this.context.asAbsolutePath("dist");
    const name = (await fs.readdir(folder)).find((one) => one.endsWith(".whl"));
    if (!name)
      throw new SetupError("This copy of the extension has lost its server. Install the .vsix again.", "setup");
    const file = path.join(folder, name);
    return {
      file,
      digest: createHash("sha256")
        .update(await fs.readFile(file))
        .digest("hex"),
    };
  }

  private async installs(): Promise<{ folder: string; digest: string }[]> {
    const folders = (await fs.readdir(this.home).catch(() => [])).map((name) => path.join(this.home, name));
    const read = (folder: string) => fs.readFile(path.join(folder, MARK), "utf8").catch(() => "");
    const found = await Promise.all(folders.map(async (folder) => ({ folder, digest: await read(folder) })));
    return found.filter((install) => install.digest);
  }

  /** Windows refuses while another window's server runs from it, which costs only disk space. */
  private async remove(folder: string): Promise<void> {
    await fs.rm(folder, { recursive: true, force: true }).catch(() => this.log.warn(`Could not remove ${folder}`));
  }

  private run(
    program: string,
    parameters: string[],
    failure: string,
    token: vscode.CancellationToken,
    heard: (line: string) => void,
  ): Promise<void> {
    this.log.info([program, ...parameters].join(" "));
    const child = spawn(program, parameters, { cwd: this.home, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        this.log.info(line);
        heard(line);
      });
    }
    const cancelling = token.onCancellationRequested(() => child.kill());
    return new Promise((resolve, reject) => {
      child.on("error", (error) => this.log.error(error));
      child.on("close", (status) => {
        cancelling.dispose();
        if (status === 0) resolve();
        else reject(new SetupError(failure, token.isCancellationRequested ? "cancelled" : "install-failed"));
      });
    });
  }
}
