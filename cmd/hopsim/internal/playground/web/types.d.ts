/** A lab of labs.yaml, whose comments say what the keys mean. */
export interface Lab {
  id: string;
  command: string[];
  draft?: { label: string; command: string[]; into: string };
  controls: Control[];
  lines?: Record<string, number>;
  views: { label: string; show: string[] | null }[];
  files?: Record<string, string>;
}

export interface Control {
  name: string;
  kind: "range" | "choice" | "menu" | "mask" | "text" | "editor";
  value: string;
  options?: { value: string; words?: string }[];
  file?: string;
  optional?: boolean;
  sourceOf?: string;
}

/** The values of a lab's controls, by name. In an address there may also be its view and its step. */
export type Values = Record<string, string>;

/** A command line of hopsim, and the files that it can read. */
export interface Command {
  args: string[];
  files: Record<string, string>;
}

export interface Request extends Command {
  /** The views of the HTML report to draw. */
  views: string[];
  /** Set if the command is the same as the one before, and need not run again. */
  repeats?: boolean;
}

export interface Reply {
  /** hopsim's exit status. */
  status: number;
  stdout: string;
  stderr: string;
  /** The views as an HTML document. It is empty if none was asked for, or if the command has nothing to draw. */
  page: string;
}

export type WorkerMessage = { ready: true } | { done: number; total: number } | { reply: Reply } | { crash: string };

/** What the engine is doing. The share that is done runs from 0 to 1, if it is known. */
export interface Progress {
  doing: string;
  share?: number;
}
