// @ts-check
// callward's plugin for opencode, which `callward hook install opencode` writes. Edits are lost at the next install.
// It has the command below judge each prompt, tool call and result. Whatever goes wrong blocks the step.

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

const COMMAND = ["callward", "hook", "opencode"];

const TIMEOUT_MS = 60_000;
const MAX_ANSWER_BYTES = 64 << 20;
const DID_NOT_RUN = "callward did not run, so this is blocked. The user must install it, or take its plugin out.";

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{reason?: string, notice?: string, arguments?: Fields, text?: string, content?: Fields[]}} Answer
 *   With a `reason`, the step is blocked. With nothing, it goes on as it is.
 * @typedef {{tool: string, sessionID: string, callID: string}} Call
 */

/**
 * @param {Fields} event
 * @param {string} folder
 * @returns {Promise<Answer>}
 */
function runHook(event, folder) {
  return new Promise((resolve) => {
    const options = { cwd: folder, timeout: TIMEOUT_MS, maxBuffer: MAX_ANSWER_BYTES };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (error, output) => {
      try {
        const answer = output.trim() === "" ? {} : JSON.parse(output);
        resolve(error && !answer.reason ? { reason: DID_NOT_RUN } : answer);
      } catch {
        resolve({ reason: DID_NOT_RUN });
      }
    });
    // A command that ends early closes its input, and that is reported above.
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(event));
  });
}

/**
 * Gives an object other contents. opencode ignores an object that is put in its place.
 * @param {Fields} object
 * @param {Fields} contents
 */
function refill(object, contents) {
  for (const key of Object.keys(object)) delete object[key];
  Object.assign(object, contents);
}

/** @param {Fields} opencode */
export const Callward = async ({ client, directory = process.cwd() } = {}) => {
  /** @type {string[]} */
  let servers = [];
  /** @type {Map<string, Fields | undefined>} */
  const sessions = new Map();
  /** What the model is shown of each failed call, by its id. @type {Map<string, string>} */
  const failures = new Map();
  /** What the model has yet to be told about each call whose arguments were changed. @type {Map<string, string>} */
  const notices = new Map();

  /**
   * A sub-agent has a session of its own, and must share the state of the one at the top.
   * @param {string} id
   * @returns {Promise<Fields>}
   */
  async function identify(id) {
    if (!sessions.has(id) && client?.session) {
      sessions.set(id, (await client.session.get({ path: { id }, throwOnError: true })).data);
    }
    const session = sessions.get(id);
    if (!session?.parentID) return { session_id: id };
    return { ...(await identify(session.parentID)), agent_id: id, agent_type: session.agent };
  }

  /**
   * @param {string} name
   * @param {string} session
   * @param {Fields} fields
   * @returns {Promise<Answer>}
   */
  async function judge(name, session, fields) {
    /** @type {Answer} */
    let answer;
    try {
      answer = await runHook({ hook_event_name: name, cwd: directory, ...(await identify(session)), ...fields }, directory);
    } catch (error) {
      answer = { reason: `callward could not judge this, so it is blocked: ${error}` };
    }
    const message = answer.reason ?? answer.notice;
    if (message) tellPerson(message);
    return answer;
  }

  /** @param {string} message */
  function tellPerson(message) {
    const plain = message.replace(/\p{Cc}/gu, " ");
    // `opencode run` shows no toast.
    if (process.argv.includes("run")) console.error(plain);
    else client?.tui?.showToast({ body: { message: plain, variant: "warning", duration: 15_000 } })?.catch(() => {});
  }

  /**
   * @param {Call} call
   * @param {Fields} input
   */
  const describe = (call, input) => ({ tool_name: call.tool, tool_input: input, tool_use_id: call.callID, mcp_servers: servers });

  /** @param {Fields} part */
  async function judgeFailure(part) {
    const { callID, tool, sessionID, state } = part;
    if (!failures.has(part.id)) {
      // After a restart, only its words tell a denial from a failure. A denial is no result.
      const isDenial = !notices.has(callID) && state.error.startsWith("callward ");
      const fields = { ...describe({ tool, sessionID, callID }, state.input), tool_response: state.error, is_error: true };
      const answer = isDenial ? {} : await judge("tool.execute.after", sessionID, fields);
      failures.set(part.id, answer.reason ?? answer.text ?? state.error);
      notices.delete(callID);
    }
    state.error = failures.get(part.id);
  }

  return {
    /** @param {Fields} config */
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {});
    },

    /** @type {(input: Fields, output: {message?: Fields, parts: Fields[]}) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const files = parts.filter((part) => part.type === "file" && part.url.startsWith("file:"));
      const answer = await judge("chat.message", sessionID, {
        prompt: parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
        attached_files: files.map((part) => fileURLToPath(part.url)),
        has_synthetic_text: parts.some((part) => part.synthetic),
        timestamp: message?.id,
      });
      if (answer.reason) throw new Error(answer.reason);
    },

    /** @type {(call: Call, output: {args: Fields}) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      const answer = await judge("tool.execute.before", call.sessionID, describe(call, args));
      if (answer.reason) throw new Error(answer.reason);
      if (answer.arguments) refill(args, answer.arguments);
      notices.set(call.callID, answer.notice ?? "");
    },

    /** @type {(call: Call & {args: Fields}, result: Fields) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      const isMcp = Array.isArray(result.content);
      const answer = await judge("tool.execute.after", call.sessionID, {
        ...describe(call, call.args),
        tool_response: isMcp ? result : result.output,
        is_error: Boolean(result.metadata?.exit),
      });
      const text = answer.reason ?? answer.text;
      if (text !== undefined && isMcp) {
        refill(result, { content: answer.content ?? [{ type: "text", text }] });
      } else if (text !== undefined) {
        result.output = text;
        if (result.metadata?.output !== undefined) result.metadata.output = text;
        if (answer.reason) delete result.attachments;
      }
      const notice = notices.get(call.callID);
      notices.delete(call.callID);
      if (notice && isMcp) result.content.unshift({ type: "text", text: notice });
      else if (notice) result.output = `${notice}\n${result.output}`;
    },

    /**
     * No event has the result of a tool that fails, so that is judged here, on its way to the model.
     * @type {(input: Fields, output: {messages: {parts: Fields[]}[]}) => Promise<void>}
     */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type === "tool" && part.state.status === "error") await judgeFailure(part);
      }
    },
  };
};
