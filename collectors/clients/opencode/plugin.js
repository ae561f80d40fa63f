// Written by `turfwatch init`, and removed by `turfwatch uninstall`.
// It tells turfwatch what happens. It changes nothing that it is given, and never throws.
import { spawn } from "node:child_process"

const COMMAND = ""

export const Turfwatch = async ({ directory }) => {
  const sessions = new Map()
  const session = (id) => sessions.get(id) ?? sessions.set(id, { info: { id } }).get(id)

  const send = (event, id, fields) =>
    new Promise((done) => {
      const { info, model } = session(id)
      let root = info
      for (let depth = 0; root.parentID && depth < 32; depth++) root = session(root.parentID).info
      const about = { opencode: event, session: info, root, model, cwd: directory, timestamp: Date.now() }
      const payload = JSON.stringify({ ...about, ...fields })
      const hook = spawn("/bin/sh", ["-c", COMMAND], { stdio: ["pipe", "ignore", "ignore"], timeout: 6000 })
      hook.on("error", done).on("exit", done)
      hook.stdin.on("error", done).end(payload)
    })

  const handlers = {
    "chat.message": ({ sessionID }, { message, parts }) => {
      session(sessionID).model = message.model?.modelID
      return send("chat.message", sessionID, { parts: parts.filter((part) => part.type === "text") })
    },
    "tool.execute.before": ({ tool, sessionID, callID }, { args }) => {
      if (tool === "task" && args?.task_id) session(args.task_id).info.parentID ??= sessionID
      return send("tool.execute.before", sessionID, { tool, callID, args })
    },
    "tool.execute.after": ({ tool, sessionID, callID, args }, result) =>
      send("tool.execute.after", sessionID, {
        tool,
        callID,
        args,
        state: { output: result?.output, metadata: result?.metadata },
      }),
    event: ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties
      if (type === "session.created") {
        session(info.id).info = info
        return send(type, info.id)
      }
      if (type === "session.idle") {
        const { reply } = session(sessionID)
        session(sessionID).reply = undefined
        return send(type, sessionID, { reply })
      }
      if (type !== "message.part.updated") return
      if (part.type === "text" && part.time?.end) session(part.sessionID).reply = part.text
      // A call that fails or is refused never reaches `tool.execute.after`.
      if (part.type === "tool" && part.state.status === "error") {
        const { tool, callID, state } = part
        return send("tool.execute.after", part.sessionID, { tool, callID, args: state.input, state })
      }
    },
  }

  const harmless = (handler) => async (input, output) => {
    try {
      await handler(input, output)
    } catch {}
  }
  return Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, harmless(handler)]))
}
