/** Finding the server and Python. */

import { execFile } from "node:child_process";
import { constants, promises as fs } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import { SetupError } from "./protocol";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const GET_PYTHON: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "`brew install python`",
  win32: "`winget install Python.Python.3.13`",
};

async function isProgram(file: string): Promise<boolean> {
  try {
    await fs.access(file, constants.X_OK);
    return (await fs.stat(file)).isFile();
  } catch {
    return false;
  }
}

/** `name` is a full path, or a name on PATH. Nothing relative is searched, since it could lead into a cloned project. */
export async function findProgram(name: string): Promise<string | undefined> {
  const expanded = name.replace(/^~(?=[/\\])/, () => homedir());
  // pipx and uv install into ~/.local/bin, which an editor started from the desktop often lacks on its PATH.
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), path.join(homedir(), ".local", "bin")];
  const places = path.basename(expanded) === expanded ? folders.map((folder) => path.join(folder, name)) : [expanded];
  for (const place of places.filter((one) => path.isAbsolute(one))) {
    const file = process.platform === "win32" && !/\.exe$/i.test(place) ? `${place}.exe` : place;
    if (await isProgram(file)) return file;
  }
  return undefined;
}

async function isRecent(python: string): Promise<boolean> {
  const test = ["-I", "-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
  return promisify(execFile)(python, test, { cwd: homedir(), timeout: 20_000 }).then(
    () => true,
    () => false,
  );
}

export async function findPython(named: string): Promise<string> {
  for (const name of named ? [named] : PYTHONS) {
    const python = await findProgram(name);
    if (python && (await isRecent(python))) return python;
  }
  const cause = named ? `${named} is not that` : "there is none on PATH";
  const get = GET_PYTHON[process.platform] ?? "`sudo apt install python3-venv` or `sudo dnf install python3`";
  throw new SetupError(
    `AutoChip needs Python 3.11 or later, and ${cause}. Install it with ${get}, or set autochip.pythonPath.`,
    "no-python",
  );
}
