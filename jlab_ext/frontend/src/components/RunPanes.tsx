import { notebookIcon, runIcon, stopIcon } from "@jupyterlab/ui-components";
import React, { KeyboardEvent, ReactNode, useCallback, useId } from "react";

import { RunDetail } from "../api";
import { RunFeed } from "../feeds";
import { isPersons, score, worker } from "../format";
import { useAnswer, useFeed, useServices } from "../hooks";
import { reportIcon } from "../icons";
import { Chat } from "./Chat";
import { Judge } from "./Judge";
import { Button, Empty, Problem, Status } from "./parts";
import { Html } from "./Rendered";
import { Rounds } from "./Rounds";
import { Timer } from "./Timer";
import { Transcript } from "./Transcript";

export type Pane = "Brief" | "Judge" | "Chat" | "Transcript" | "Rounds";

interface Props {
  feed: RunFeed;
  /** With room enough, the judge and the chat stand beside the other panes, and have no tabs. */
  wide: boolean;
  wanted: Pane | null;
  choose: (pane: Pane) => void;
}

export function RunPanes({ feed, wide, wanted, choose }: Props) {
  const { run, readAt, submissions, messages, problem, missing } = useFeed(feed);
  const id = useId();
  if (!run || missing) {
    return problem ? <Problem>{problem}</Problem> : <Empty>Reading the run…</Empty>;
  }
  const all: Pane[] = isPersons(run)
    ? ["Brief", "Judge", "Transcript"]
    : ["Transcript", "Judge", "Chat", "Brief"];
  if (run.approaches) {
    all.unshift("Rounds");
  }
  const tabs = wide ? all.filter((pane) => pane !== "Judge" && pane !== "Chat") : all;
  const current = wanted && tabs.includes(wanted) ? wanted : tabs[0]!;
  const content: Record<Pane, ReactNode> = {
    Rounds: <Rounds run={run} submissions={submissions} />,
    Brief: <Brief feed={feed} />,
    Judge: <Judge feed={feed} run={run} submissions={submissions} />,
    Chat: <Chat feed={feed} run={run} messages={messages} />,
    Transcript: <Transcript feed={feed} run={run} shown={current === "Transcript"} />,
  };
  return (
    <>
      <Header run={run} readAt={readAt} />
      <Problem>
        {problem || run.outage || (run.status === "failed" || run.fault ? run.reason : "")}
      </Problem>
      <div className="envlab-panes" data-wide={wide} data-chat={all.includes("Chat")}>
        <Tabs
          id={id}
          tabs={tabs}
          current={current}
          choose={choose}
          marked={run.questions.length ? "Chat" : null}
        />
        {all.map((pane) => (
          <section
            key={pane}
            id={id + pane}
            data-pane={pane}
            role={tabs.includes(pane) ? "tabpanel" : "region"}
            aria-label={pane}
            hidden={tabs.includes(pane) && pane !== current}
          >
            {content[pane]}
          </section>
        ))}
      </div>
    </>
  );
}

function Header({ run, readAt }: { run: RunDetail; readAt: number }) {
  const { actions } = useServices();
  const running = run.status === "running";
  return (
    <header className="envlab-header">
      <div>
        <h2>{run.task}</h2>
        <Status run={run} />
        <small title={`${worker(run)} · ${run.id}`}>
          {worker(run)} · {run.id}
        </small>
      </div>
      <div>
        <span className="envlab-best">
          best <strong>{score(run.best_score, 10)}</strong>
        </span>
        <Timer run={run} readAt={readAt} />
        <span className="envlab-header-buttons">
          {running && (
            <Button onClick={() => actions.addBudget(run.id)}>
              Add {run.cost_limit_usd ? "budget" : "time"}
            </Button>
          )}
          {running && (
            <Button icon={stopIcon} onClick={() => actions.stop(run.id)}>
              Stop
            </Button>
          )}
          {run.resumable && (
            <Button icon={runIcon} onClick={() => actions.addBudget(run.id)}>
              Resume
            </Button>
          )}
          {run.notebook && (
            <Button
              icon={notebookIcon}
              title="Open the notebook"
              onClick={() => actions.open(run.id)}
            />
          )}
          <Button icon={reportIcon} title="Report" onClick={() => actions.report(run.id)} />
        </span>
      </div>
    </header>
  );
}

function Tabs(props: {
  id: string;
  tabs: Pane[];
  current: Pane;
  marked: Pane | null;
  choose: (pane: Pane) => void;
}) {
  const { id, tabs, current, marked, choose } = props;
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) {
      const index = (tabs.indexOf(current) + step + tabs.length) % tabs.length;
      choose(tabs[index]!);
      event.currentTarget.querySelectorAll("button")[index]?.focus();
    }
  };
  return (
    <div className="envlab-tabs" role="tablist" aria-label="Panes" onKeyDown={onKeyDown}>
      {tabs.map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === current}
          aria-controls={id + tab}
          tabIndex={tab === current ? 0 : -1}
          data-marked={tab === marked}
          onClick={() => choose(tab)}
        >
          {tab}
        </button>
      ))}
    </div>
  );
}

function Brief({ feed }: { feed: RunFeed }) {
  const { answer, problem } = useAnswer(useCallback(() => feed.api.brief(), [feed]));
  return (
    <div className="envlab-scroll envlab-brief" tabIndex={0}>
      <Problem>{problem}</Problem>
      {answer && <Html html={answer} />}
    </div>
  );
}
