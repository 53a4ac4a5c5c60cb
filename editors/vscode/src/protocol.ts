/** What the extension reads of the server's messages. protocol_docs/ has them in full. */

export interface Target {
  uri: string;
  module?: string;
  line?: number;
}

/** A waiting proposal, or with the last two fields any candidate of a run. */
export interface Choice extends Target {
  run_dir?: string;
  candidate?: string;
}

export interface RunOptions extends Target {
  lines?: [number, number];
  with_model?: boolean;
}

export interface Refusal {
  status: "setup-error";
  code: string;
  message: string;
}

export interface Proposal {
  module: string;
  earned: string;
  passes: boolean;
  source: string;
  replaces_edits: boolean;
  run_dir: string | null;
}

export interface View {
  uri: string;
  module: string;
  run_dir?: string;
  title: string;
  style: string;
  body: string;
}

export interface Standing {
  module: string;
  line: number;
  end_line: number;
  label: string;
  status: string | null;
  stale: boolean;
  explained: boolean;
  proposal: boolean;
}

export interface Progress {
  uri: string;
  module: string;
  run_dir: string;
  finished: boolean;
  text: string;
  cost_usd: number | null;
}

export interface Notifications {
  standing: { uri: string; modules: Standing[] };
  progress: Progress;
}

export interface Answers {
  run: {
    status: string;
    summary: string;
    uri: string;
    module: string;
    stop_reason: string;
    run_dir: string | null;
    proposal: object | null;
  };
  check: { status: string; summary: string; module: string; explanation: object | null };
  cancel: { cancelled: number };
  proposal: Proposal | null;
  accept: { applied: boolean };
  discard: { discarded: boolean };
  report: View & { path?: string };
  waveform: View;
  vcd: { path: string };
  strength: { summary: string; weak: boolean };
  draftTestbench: { summary: string; module: string; text: string | null; path: string; cost_usd: number | null };
  acceptDraft: { summary: string; uri: string };
  discardDraft: { discarded: boolean };
  setKeys: { keys: string[] };
  doctor: { healthy: boolean; findings: { level: "ok" | "note" | "problem"; topic: string; text: string }[] };
}

/** Something that the user has to mend. The message names the cause and the cure. */
export class SetupError extends Error {
  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}
