import { addIcon, runIcon, stopIcon } from "@jupyterlab/ui-components";
import React, { useState } from "react";

import { Run } from "../api";
import { RunList } from "../feeds";
import { clock, score, status, worker } from "../format";
import { useFeed, useServices } from "../hooks";
import { reportIcon } from "../icons";
import { Button, Empty, Problem, Status } from "./parts";

const PAGE = 100;

/** The sidebar. */
export function Runs({ list }: { list: RunList }) {
  const { actions } = useServices();
  const { runs, problem } = useFeed(list);
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(PAGE);
  const words = filter.toLowerCase().split(/\s+/);
  const found = runs?.filter((run) => {
    const text = [run.id, run.task, worker(run), status(run)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  return (
    <>
      <header className="envlab-bar">
        <h2>Runs</h2>
        <Button icon={addIcon} title="Work on a task" onClick={() => actions.work()}>
          Work
        </Button>
        <Button icon={addIcon} title="Start an agent" onClick={() => actions.startAgent()}>
          Agent
        </Button>
      </header>
      <input
        type="search"
        className="envlab-filter"
        aria-label="Filter runs"
        placeholder="Filter by task, agent or status"
        value={filter}
        onChange={(event) => setFilter(event.target.value)}
      />
      <Problem>{problem}</Problem>
      {found?.length === 0 && (
        <Empty>
          {runs?.length
            ? "No run fits the filter."
            : "There are no runs yet. Work on a task yourself, or start an agent on one."}
        </Empty>
      )}
      <ul className="envlab-runs" aria-label="Runs">
        {found?.slice(0, most).map((run) => (
          <Row key={run.id} run={run} />
        ))}
        {found && found.length > most && (
          <li>
            <Button onClick={() => setMost(most + PAGE)}>Show more</Button>
          </li>
        )}
      </ul>
    </>
  );
}

function Row({ run }: { run: Run }) {
  const { actions } = useServices();
  const running = run.status === "running";
  const started = new Date(run.started_at * 1000).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  return (
    <li data-run={run.id}>
      <button
        type="button"
        className="envlab-run"
        title={`Open run ${run.id}`}
        onClick={() => void actions.open(run.id)}
      >
        <span>
          <strong>{run.task}</strong>
          <span className="envlab-score">{score(run.best_score, 7)}</span>
        </span>
        <small>{worker(run)}</small>
        <span>
          <Status run={run} />
          <small>
            {run.questions.length ? (
              <mark>asks you</mark>
            ) : running ? (
              `${clock(run.time_limit_s - run.elapsed_s)} left`
            ) : (
              started
            )}
          </small>
        </span>
      </button>
      <span className="envlab-run-buttons">
        {running && <Button icon={stopIcon} title="Stop" onClick={() => actions.stop(run.id)} />}
        {run.resumable && (
          <Button icon={runIcon} title="Resume" onClick={() => actions.addBudget(run.id)} />
        )}
        <Button icon={reportIcon} title="Report" onClick={() => actions.report(run.id)} />
      </span>
    </li>
  );
}
