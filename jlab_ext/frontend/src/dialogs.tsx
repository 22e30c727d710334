/** The dialogs. Each stays open, with what was typed, until the server has accepted it. */

import { Dialog } from "@jupyterlab/apputils";
import { ReactWidget } from "@jupyterlab/ui-components";
import React, { ReactNode, useEffect, useState } from "react";

import { Fields, lab, reasonOf, RunDetail } from "./api";
import { AgentFields, BudgetFields, TaskFields } from "./components/Fields";

type Started = Awaited<ReturnType<typeof lab.start>>;

let lastAgent: Fields = {};

export async function askForWork(folder: string, task?: string): Promise<Started | undefined> {
  const fields = <TaskFields tasks={await lab.tasks(folder)} first={task} />;
  return ask("Work on a task", "Start", fields, (given) => lab.start({ ...given, agent: "human" }));
}

export async function askForAgent(folder: string): Promise<Started | undefined> {
  const fields = (
    <>
      <TaskFields tasks={await lab.tasks(folder)} first={lastAgent.task?.toString()} />
      <AgentFields last={lastAgent} />
    </>
  );
  return ask("Start an agent", "Start", fields, (given) => {
    lastAgent = given;
    const { agent, notebook, command, ...rest } = given;
    if ((agent === "notebook" && !notebook) || (agent === "command" && !command)) {
      throw new Error(`Give the ${agent} to run.`);
    }
    const own = { notebook: notebook ?? "", command: `cmd:${command ?? ""}` }[String(agent)];
    return lab.start({ ...rest, agent: own ?? agent });
  });
}

export function askForBudget(run: RunDetail, add: (extra: Fields) => Promise<unknown>) {
  const [title, action] =
    run.status === "running" ? ["Add to the budget", "Add"] : ["Resume the run", "Resume"];
  return ask(title, action, <BudgetFields run={run} />, add);
}

async function ask<T>(
  title: string,
  action: string,
  fields: ReactNode,
  send: (given: Fields) => Promise<T>,
): Promise<T | undefined> {
  const dialog = new FormDialog(title, action, new Form(fields), send);
  await dialog.launch();
  return dialog.answer;
}

class Form extends ReactWidget {
  busy = false;
  problem = "";
  lastField: HTMLElement | null = null;

  constructor(private _fields: ReactNode) {
    super();
  }

  /** Empty fields are left out. */
  get given(): Fields {
    const inputs = this.node.querySelectorAll<HTMLInputElement>("[name]");
    const filled = [...inputs].filter((input) => input.value.trim());
    return Object.fromEntries(filled.map((input) => [input.name, input.value.trim()]));
  }

  render() {
    return (
      <div
        className="envlab-form"
        aria-busy={this.busy}
        onFocus={({ target }) => (this.lastField = target)}
      >
        {this._fields}
        {this.busy && <Waiting />}
        {this.problem && (
          <p className="envlab-problem" role="alert">
            {this.problem}
          </p>
        )}
      </div>
    );
  }
}

function Waiting() {
  const [long, setLong] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLong(true), 5000);
    return () => clearTimeout(timer);
  }, []);
  const building =
    "A task's first run builds its environment, which can take minutes. The clock waits. The server's log shows the steps.";
  return <p role="status">{long ? building : "One moment…"}</p>;
}

class FormDialog<T> extends Dialog<unknown> {
  answer: T | undefined;

  constructor(
    title: string,
    action: string,
    private _form: Form,
    private _send: (given: Fields) => Promise<T>,
  ) {
    const buttons = [Dialog.cancelButton(), Dialog.okButton({ label: action })];
    super({ title, body: _form, buttons, focusNodeSelector: "select, input" });
  }

  resolve(index?: number): void {
    if (index === 0) {
      this.reject();
    } else if (!this._form.busy) {
      void this._trySending();
    }
  }

  /** What has been sent cannot be taken back. */
  reject(): void {
    if (!this._form.busy) {
      super.reject();
    }
  }

  private async _trySending(): Promise<void> {
    this._show(true, "");
    try {
      this.answer = await this._send(this._form.given);
      super.resolve(1);
    } catch (error) {
      this._show(false, reasonOf(error));
      this._form.lastField?.focus();
    }
  }

  private _show(busy: boolean, problem: string): void {
    Object.assign(this._form, { busy, problem }).update();
  }
}
