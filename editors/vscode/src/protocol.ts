/** What the extension sends to the server, and reads of it. protocol_docs/ explains the messages. */

export type {
  Answers,
  ModuleVerdict,
  Notifications,
  ProgressNotice as Progress,
  ProposalAnswer as Proposal,
  SetupFailure as Refusal,
  ViewAnswer as View,
} from "./results";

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
  scope?: "module" | "design";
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
