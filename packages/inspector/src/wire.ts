// What the server sends to the page. All of it is plain JSON, and its text is ready to show.
import type { StepKind, Usage } from "#core";

export type Summary = {
  id: string;
  /** A stop reason, or else running, answered, failed, aborted, unfinished or damaged. A thread has its latest turn's. */
  status: string;
  /** Why it stopped short of its end. */
  cause?: string;
  title: string;
  /** The latest message of the outermost chat. */
  last?: { from: string; text: string };
  agents: string[];
  messages: number;
  /** Set for a thread. */
  turns?: number;
  usage: Usage;
  updatedAt: number;
  /** The original of a fork or a rerun. */
  forkOf?: { chatId: string; at?: string };
  isRerun?: boolean;
  /** Where it holds the text that was searched for. */
  match?: Excerpt;
  /** Why a damaged chat cannot be read. */
  problem?: string;
};

/** A fork or a rerun of a chat. */
export type Copy = Pick<Summary, "id" | "isRerun" | "updatedAt">;

export type Excerpt = { before: string; match: string; after: string };

/** Where one chat holds a `text`: by the id of each step, and as the source of a regular expression. */
export type Found = { text: string; pattern: string; excerpts: Record<string, Excerpt> };

export type UnansweredTurn = Pick<Summary, "id" | "status" | "cause">;

/** What the page gives the server to get an image or a whole artifact. */
export type Place = { step: string; index: number };

export type Preview =
  | ({ kind: "table"; rows: number; columns: number } & Place)
  | ({ kind: "image"; label: string } & Place)
  | ({ kind: "json"; text: string; isCut: boolean } & Place)
  | { kind: "file"; label: string };

export type TablePage = {
  columns: string[];
  rows: { number: number; cells: string[] }[];
  page: number;
  pages: number;
  /** How many rows hold the text to find. Unless that is 0, the pages have no others. */
  matches: number;
};

export type Call = { id: string; name: string; args: string };
export type Result = {
  callId: string;
  name: string;
  text: string;
  isError: boolean;
  isUnknown?: boolean;
  previews: Preview[];
};
export type MessageView = {
  from: string;
  to: string;
  text: string;
  /** Set when the text is what code printed. */
  exitCode?: number;
  calls: Call[];
  results: Result[];
  previews: Preview[];
};

export type Step = {
  id: string;
  chat: string;
  kind: StepKind;
  agent: string;
  at: number;
  ms: number;
  /** The step in a line. A message has `said` instead. */
  gist: string;
  /** The model's id, or the tool's name. */
  name?: string;
  said?: MessageView;
  /** A call that a script made. */
  call?: Call;
  result?: Result;
  usage?: { inputTokens: number; outputTokens: number; cost?: number };
  inMonologue?: boolean;
  isError?: boolean;
  isEdited?: boolean;
  setsState?: boolean;
};

export type QuestionView = {
  id: string;
  agent: string;
  kind: string;
  /** The id that its answer's step will have. */
  answerStep: string;
  call?: Call;
  /** The call's arguments as JSON, if an approver may edit them. */
  editable?: string;
  choices?: string[];
  isRepeat?: boolean;
};

export type RunView = { id: string; agent: string; name: string };

/** A chat's state, and the steps that were written after the page's cursor. */
export type Update = {
  summary: Summary;
  cursor: string;
  /** Set when `steps` starts from the beginning. `opening` comes only then. */
  opening?: { isSequence: boolean; histories: MessageView[][] };
  steps: Step[];
  pending: QuestionView[];
  running: RunView[];
  unknownOutcomes: RunView[];
  unanswered: UnansweredTurn[];
  /** Null while it is empty. */
  state: string | null;
  copies: Copy[];
};

/** `standing` is the answer that the journal holds, unless the question was closed without one. */
export type Answered = { isStored: boolean; standing?: string };

/** A message in the form that a model was given it. */
export type ShownMessage = {
  role: string;
  name?: string;
  text: string;
  /** Of the text before control characters were made visible. */
  length: number;
  calls: Call[];
  previews: Preview[];
  isError: boolean;
};

export type Shown = {
  model: string;
  system?: string;
  /** The step that holds the system message, if an async function made it. Unless it `isWhole`, notes were added. */
  systemStep?: { id: string; isWhole: boolean };
  tools: { name: string; description: string; parameters: string }[];
  messages: ShownMessage[];
  /** How many messages before these were shown too, and how many more the journal lacks. */
  earlier: number;
  unrecorded: number;
  /** Whether the messages have the hash that was recorded with the request. */
  isExact: boolean;
  isHooked: boolean;
};

/** What a person may edit of a step's outcome. Only the run of a tool or of code has `isError`. */
export type Editable = { format: "text" | "json"; text: string; isError?: boolean };

export type Detail = {
  step: Step;
  /** A call's arguments. For an answer, those that were asked about, and those that the approver put in their place. */
  input?: string;
  editedInput?: string;
  by?: string;
  /** The state after a call that changed it. */
  state?: string;
  outcome: string;
  shown?: Shown;
  editable?: Editable;
};
