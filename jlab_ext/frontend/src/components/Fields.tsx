/** The fields of the dialogs. Each `name` is the server's name for the option. */

import React, { InputHTMLAttributes, ReactNode, useId, useState } from "react";

import { Fields, RunDetail, TaskChoice } from "../api";
import { clock, spending } from "../format";

const AGENTS = {
  baseline: "The task's baseline (no model)",
  builtin: "Built-in agent",
  "claude-code": "Claude Code",
  codex: "Codex",
  notebook: "A notebook",
  command: "A shell command",
};

export function TaskFields({ tasks, first }: { tasks: TaskChoice[]; first?: string }) {
  const [value, setValue] = useState(first ?? tasks[0]?.task ?? "");
  const chosen = tasks.find((each) => each.task === value);
  const options = {
    ...Object.fromEntries(tasks.map(({ task }) => [task, task])),
    "": "Another folder…",
  };
  return (
    <>
      <Choice
        label="Task"
        name={chosen && "task"}
        hint={chosen?.description}
        options={options}
        value={chosen ? value : ""}
        choose={setValue}
      />
      {!chosen && <Text label="Task folder" name="task" defaultValue={value} />}
      <Text
        label="Time limit"
        name="time"
        placeholder={chosen?.time || "the task's"}
        hint="Such as 90s, 30m or 1h30m. More can be added later."
      />
    </>
  );
}

export function AgentFields({ last }: { last: Fields }) {
  const [agent, setAgent] = useState(String(last.agent ?? "baseline"));
  const api = agent === "codex" ? "openai" : "anthropic";
  return (
    <>
      <Choice label="Agent" name="agent" options={AGENTS} value={agent} choose={setAgent} />
      {agent === "notebook" && (
        <Text
          label="Notebook"
          name="notebook"
          defaultValue={last.notebook}
          placeholder="folder/solver.ipynb"
        />
      )}
      {agent === "command" && <Text label="Command" name="command" defaultValue={last.command} />}
      {agent !== "baseline" && agent !== "notebook" && (
        <>
          <Text
            label="Model"
            name="model"
            defaultValue={last.model}
            placeholder={agent === "command" ? "none" : `${api}/NAME`}
            hint="The key and the endpoint come from the variables that JupyterLab was started with."
          />
          <div className="envlab-form-pair">
            <Text label="Cost limit ($)" name="cost" defaultValue={last.cost} placeholder="none" />
            <Text
              label="Price ($ per million in, out)"
              name="price"
              defaultValue={last.price}
              placeholder="the published one"
            />
          </div>
        </>
      )}
      <div className="envlab-form-pair">
        <Text
          label="Rounds"
          name="rounds"
          defaultValue={last.rounds}
          placeholder="none: one session"
        />
        <Text
          label="Approaches in each"
          name="approaches"
          defaultValue={last.approaches}
          placeholder="3"
        />
      </div>
    </>
  );
}

export function BudgetFields({ run }: { run: RunDetail }) {
  const left = run.time_limit_s - run.elapsed_s;
  return (
    <>
      <Text
        label="Time to add"
        name="time"
        placeholder="such as 10m"
        hint={left > 0 ? `${clock(left)} is left.` : "The time is up."}
      />
      {run.cost_limit_usd !== null && (
        <Text label="Money to add ($)" name="cost" hint={`${spending(run)} is spent.`} />
      )}
    </>
  );
}

interface Labelled {
  label: string;
  hint?: string;
}

function Text({ label, hint, ...input }: Labelled & InputHTMLAttributes<HTMLInputElement>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input type="text" autoComplete="off" spellCheck={false} {...ids} {...input} />}
    </Field>
  );
}

function Choice(
  props: Labelled & {
    name?: string;
    options: Record<string, string>;
    value: string;
    choose: (value: string) => void;
  },
) {
  const { label, hint, name, options, value, choose } = props;
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <select {...ids} name={name} value={value} onChange={(event) => choose(event.target.value)}>
          {Object.entries(options).map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

function Field({ label, hint, children }: Labelled & { children: (ids: object) => ReactNode }) {
  const id = useId();
  return (
    <div className="envlab-field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}hint` })}
      {hint && <small id={`${id}hint`}>{hint}</small>}
    </div>
  );
}
