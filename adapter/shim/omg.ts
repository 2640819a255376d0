// Written by `omg install opencode`. It forwards opencode's events to omg and decides nothing.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Plugin } from "@opencode-ai/plugin";

const COMMAND: string = "omg hook opencode";

type Reply = { deny?: string; block?: string; context?: string };
type Model = { providerID: string; modelID: string };
type Session = { agent: string; model: Model; parent_id?: string };
type McpResult = { content?: { type: string; text: string }[] };

export const Omg: Plugin = async ({ client, directory }) => {
  const sessions = new Map<string, Session>();
  const lastText = new Map<string, { messageID: string; text: string }>();
  const continuations = new Set<Promise<unknown>>();

  // Synchronous, because opencode does not wait for event handlers and would end the turn first.
  function ask(event: string, id: string, fields: object = {}): Reply {
    const { agent, parent_id } = sessions.get(id) ?? {};
    const envelope = { hook_event_name: event, session_id: id, cwd: directory, agent, parent_id, ...fields };
    try {
      const input = JSON.stringify(envelope);
      const timeout = event === "PreToolUse" ? 10_000 : 600_000;
      const { stdout } = spawnSync("/bin/sh", ["-c", `exec ${COMMAND}`], { input, timeout, encoding: "utf8" });
      return JSON.parse(stdout) ?? {};
    } catch {
      // Silence, a crash and a missing binary all mean that there is no objection.
      return {};
    }
  }

  function continueIfHeld(id: string, messageID: string): void {
    const said = lastText.get(id);
    const { block } = ask("Stop", id, { last_assistant_message: said?.messageID === messageID ? said.text : "" });
    if (!block) return;
    // Without the agent, the session would fall back to the default one.
    const { agent, model } = sessions.get(id) ?? {};
    const body = { agent, model, parts: [{ type: "text" as const, synthetic: true, text: block }] };
    const sent: Promise<unknown> = client.session
      .prompt({ path: { id }, body })
      .catch(() => undefined)
      .finally(() => continuations.delete(sent));
    continuations.add(sent);
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const known = sessions.get(sessionID);
      const stored = known ? undefined : await client.session.get({ path: { id: sessionID } }).catch(() => undefined);
      const parent_id = known?.parent_id ?? stored?.data?.parentID;
      sessions.set(sessionID, { agent: message.agent, model: message.model, parent_id });

      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
      const urls = parts.flatMap((part) => (part.type === "file" ? [part.url] : []));
      const files = urls
        .filter((url) => url.startsWith("file:///") && !url.includes("?"))
        .map((url) => fileURLToPath(url));
      const replies = [known ? {} : ask("SessionStart", sessionID)];
      if (prompt) replies.push(ask("UserPromptSubmit", sessionID, { prompt, files }));
      const text = replies.flatMap(({ context }) => context ?? []).join("\n");
      const id = `${parts.at(-1)?.id}0`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { deny } = ask("PreToolUse", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args });
      if (deny) throw new Error(deny);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response: result };
      const { context } = ask("PostToolUse", sessionID, call);
      if (!context || !result) return;
      const { content } = result as McpResult;
      if (content) content.push({ type: "text", text: context });
      else result.output += `\n\n${context}`;
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") ask("Compacted", event.properties.sessionID);
      if (event.type !== "message.part.updated") return;
      const { part } = event.properties;
      if (part.type === "text") lastText.set(part.sessionID, part);
      if (part.type === "step-finish" && part.reason === "stop") continueIfHeld(part.sessionID, part.messageID);
    },

    dispose: async () => {
      while (continuations.size > 0) await Promise.all(continuations);
    },
  };
};
