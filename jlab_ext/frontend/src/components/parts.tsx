/** Small pieces that several panes share. */

import { LabIcon } from "@jupyterlab/ui-components";
import React, { ButtonHTMLAttributes, ReactNode, useState } from "react";

import { Run, Session } from "../api";
import { status } from "../format";

type ButtonProps = Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick"> & {
  icon?: LabIcon;
  primary?: boolean;
  /** While a promise that it returns is pending, the button is busy and ignores clicks. */
  onClick: () => unknown;
};

export function Button({ icon, primary, onClick, children, ...rest }: ButtonProps) {
  const [busy, setBusy] = useState(false);
  const click = () => {
    if (!busy) {
      setBusy(true);
      void Promise.resolve(onClick()).finally(() => setBusy(false));
    }
  };
  return (
    <button
      type="button"
      className={`envlab-button ${primary ? "envlab-primary" : ""}`}
      aria-busy={busy}
      aria-label={children ? undefined : rest.title}
      onClick={click}
      {...rest}
    >
      {icon && <icon.react tag="span" />}
      {children}
    </button>
  );
}

export function Status({ run }: { run: Run }) {
  return (
    <span className="envlab-status" data-status={run.status}>
      {status(run)}
    </span>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <div className="envlab-empty">{children}</div>;
}

export function Problem({ children }: { children?: string }) {
  return children ? (
    <p className="envlab-problem" role="alert">
      {children}
    </p>
  ) : null;
}

/** Shown only where there is a choice. With `orAll`, the empty name stands for every session. */
export function SessionChoice(props: {
  sessions: Session[];
  value: string;
  choose: (name: string) => void;
  orAll?: boolean;
}) {
  const { sessions, value, choose, orAll } = props;
  return sessions.length < 2 ? null : (
    <select
      className="envlab-select"
      aria-label="Session"
      value={value}
      onChange={(event) => choose(event.target.value)}
    >
      {orAll && <option value="">All sessions</option>}
      {sessions.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
