import { Notification } from "@jupyterlab/apputils";

import { Actions } from "./actions";
import { RunList } from "./feeds";

const LONGEST = 140; // JupyterLab cuts a notification here.

/** Show a notification for as long as an agent's question is open, whichever run it is in. */
export function notifyOfQuestions(list: RunList, actions: Actions): void {
  const shown = new Map<string, string>();
  list.subscribe(() => {
    const open = new Set<string>();
    for (const run of list.snapshot().runs ?? []) {
      for (const { seq, text } of run.questions) {
        const key = `${run.id} ${seq}`;
        open.add(key);
        if (!shown.has(key)) {
          const answer = {
            label: "Answer",
            callback: () => void actions.view(run.id, { pane: "Chat" }),
          };
          const message = `The agent on ${run.task} asks: ${text}`.slice(0, LONGEST);
          shown.set(key, Notification.info(message, { autoClose: false, actions: [answer] }));
        }
      }
    }
    for (const [key, notification] of shown) {
      if (!open.has(key)) {
        Notification.dismiss(notification);
        shown.delete(key);
      }
    }
  });
}
