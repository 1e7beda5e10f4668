/** Finds the turn of a step that a framework takes. */

import { NoTurnError } from "./errors.js";
import { Turn, type TurnContext } from "./turn.js";

/** What a framework shows of a step. */
export interface Shown {
  agent?: string;
  /** The agents that handed the run on until this one got it. */
  handoffs?: string[];
  model?: string;
  usage?: { inputTokens?: number; outputTokens?: number };
}

/** The turn of one step: the caller's turn, with what the framework shows of the step. */
export class StepTurn extends Turn {
  /** Whether `tool` has yet to return. */
  isRunning = true;

  constructor(
    context: TurnContext,
    readonly base: Turn,
    /** Whether the agent works for a tool, so that its prompt and its answer are not a person's. */
    readonly isNested: boolean,
    /** The tool that runs in this turn, if any. */
    readonly tool?: string,
  ) {
    super(context);
  }

  /** A tool's turn stays that tool's, unless it is given to another agent or session. */
  override replace(context: TurnContext): Turn {
    const changed = super.replace(context);
    if (this.tool === undefined || "agents" in context || "session" in context) {
      return changed;
    }
    return new StepTurn(changed.toJSON(), this.base.replace(context), this.isNested, this.tool);
  }

  /** The turn of a request with these messages. It says so if one of the user's holds a file or an image. */
  ofRequest(messages: string | readonly object[]): StepTurn {
    const hasAttachment = ({ role, content }: { role?: string; content?: unknown }): boolean =>
      role === "user" && Array.isArray(content) && content.some((part) => part.text === undefined);
    if (typeof messages === "string" || !messages.some(hasAttachment)) {
      return this;
    }
    return new StepTurn({ ...this.toJSON(), has_outside_content: true }, this.base, this.isNested);
  }
}

/** Returns the turn that an agent acts in. An agent that runs within a tool gets that tool's. */
export function findTurn(source: Turn | undefined, harness: string, shown: Shown): StepTurn {
  const { agent, handoffs = [], model, usage } = shown;
  const toolTurn = enclosingToolTurn(source);
  const base = baseTurn(source, toolTurn);
  const fields = base.toJSON();
  const isNested = toolTurn?.session === base.session;
  if (toolTurn && isNested) {
    fields.agents = toolTurn.child(agent ?? String(toolTurn.tool)).agents;
    fields.background ||= toolTurn.isRunning ? undefined : true;
  } else if (agent !== undefined) {
    fields.agents = [...base.agents.slice(0, -1), agent];
  }
  if (toolTurn && (isNested || toolTurn.isRunning)) {
    fields.interactive = [base, toolTurn, source].every((turn) => turn?.isInteractive !== false);
  }
  fields.agents = fields.agents?.toSpliced(-1, 0, ...handoffs);
  fields.harness ||= harness;
  fields.model = model ?? fields.model;
  // The caller's totals may cover the whole session, and the framework's only this run.
  fields.usage = usage ? { ...tokenUsage(usage), ...fields.usage } : fields.usage;
  return new StepTurn(fields, base, isNested);
}

/** Returns an object that is the same for all the steps of one run, and tells it from the runs of other turns. */
export function runKey(source: Turn | undefined): Turn {
  return enclosingToolTurn(source) ?? baseTurn(source, undefined);
}

function baseTurn(source: Turn | undefined, toolTurn: StepTurn | undefined): Turn {
  const isOfAnotherSession = source !== undefined && source.session !== toolTurn?.session;
  if (toolTurn && (toolTurn === source || (toolTurn.isRunning && !isOfAnotherSession))) {
    return toolTurn.base;
  }
  // A task that a tool left behind may since have taken up another session's work.
  const turn = source ?? toolTurn?.base ?? Turn.current();
  if (turn === undefined) {
    throw new NoTurnError("Pass `turn` to guard(), or run the agent within turn.run().");
  }
  return turn;
}

function enclosingToolTurn(source: Turn | undefined): StepTurn | undefined {
  return [Turn.current(), source].find((turn): turn is StepTurn => turn instanceof StepTurn && turn.tool !== undefined);
}

function tokenUsage({ inputTokens = 0, outputTokens = 0 }: NonNullable<Shown["usage"]>): Record<string, number> {
  return { input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
}
