import React, { memo, useCallback, useState } from "react";

import { Confirmation, RunDetail, Session, Submission } from "../api";
import { RunFeed } from "../feeds";
import { clock, score, submissionName } from "../format";
import { useAnswer, useServices } from "../hooks";
import { Curve } from "./Curve";
import { Difference } from "./Difference";
import { Button, Empty, Problem, SessionChoice } from "./parts";

const PAGE = 50;

export function Judge({
  feed,
  run,
  submissions,
}: {
  feed: RunFeed;
  run: RunDetail;
  submissions: Submission[];
}) {
  const { actions } = useServices();
  const [session, setSession] = useState("");
  const [picked, setPicked] = useState<number | null>(null);
  const working = run.sessions.filter((each) => each.working);
  const target = working.find((each) => each.name === session) ?? working[0];
  const shown = submissions.find((each) => each.seq === picked) ?? submissions.at(-1);
  const submit = () => actions.submit(run.id, target?.name).then(() => setPicked(null));
  return (
    <>
      <div className="envlab-bar">
        <h3>Judge</h3>
        <small>{run.direction === "maximize" ? "higher" : "lower"} is better</small>
        <SessionChoice sessions={working} value={target?.name ?? ""} choose={setSession} />
        <Button
          primary
          disabled={!target}
          title="Send the workspace's files to the judge"
          onClick={submit}
        >
          Submit
        </Button>
      </div>
      <Policy run={run} session={target} />
      {run.confirmation && <Result {...run.confirmation} />}
      {shown ? (
        <>
          <div className="envlab-chosen">
            <div className="envlab-pictures">
              <Curve run={run} submissions={submissions} shown={shown} pick={setPicked} />
              <Figure feed={feed} submission={shown.status === "valid" ? shown : undefined} />
            </div>
            <Particulars feed={feed} shown={shown} submissions={submissions} />
          </div>
          <History
            submissions={submissions}
            best={run.best_seq}
            shown={shown}
            named={run.sessions.length > 1}
            pick={setPicked}
          />
        </>
      ) : (
        <Empty>
          Nothing has been submitted{target ? " yet. Verdicts appear here as they come" : ""}.
        </Empty>
      )}
    </>
  );
}

function Policy({ run, session }: { run: RunDetail; session?: Session }) {
  const cooling = session ? session.cool_at_s - run.elapsed_s : 0;
  const left = session?.submissions_left ?? null;
  const now = [
    left !== null && `${left} left`,
    left !== 0 && cooling > 0 && `next in ${clock(Math.ceil(cooling))}`,
    (session?.queued ?? 0) > 1 && `${session?.queued} waiting`,
  ].filter(Boolean);
  return (
    <small className="envlab-policy">
      {run.policy}
      {now.length > 0 && <b> · {now.join(", ")}</b>}
    </small>
  );
}

function Result({ sentence, private_sentence, notes }: Confirmation) {
  return (
    <p className="envlab-result">
      <b>{sentence}</b> {private_sentence} {notes.join(" ")}
    </p>
  );
}

/** The last figure stays until the next is drawn, so that the pane does not jump. */
function Figure({ feed, submission }: { feed: RunFeed; submission?: Submission }) {
  const seq = submission?.seq;
  const { answer, problem } = useAnswer(
    useCallback(async () => (seq ? feed.api.figure(seq) : null), [feed, seq]),
  );
  const [svg, setSvg] = useState<string | null>(null);
  const [large, setLarge] = useState(false);
  if (answer !== undefined && answer !== svg) {
    setSvg(answer);
  }
  if (problem) {
    return <small>No figure: {problem}</small>;
  }
  return svg ? (
    <button
      type="button"
      className="envlab-figure"
      title="Enlarge the figure"
      aria-pressed={large}
      aria-busy={answer === undefined}
      onClick={() => setLarge(!large)}
    >
      <img
        alt="The task's figure of this submission"
        src={`data:image/svg+xml,${encodeURIComponent(svg)}`}
      />
    </button>
  ) : null;
}

function Particulars({
  feed,
  shown,
  submissions,
}: {
  feed: RunFeed;
  shown: Submission;
  submissions: Submission[];
}) {
  const [against, setAgainst] = useState("");
  const others = submissions.filter((each) => each.digest && each !== shown).reverse();
  const other = shown.digest ? others.find((each) => String(each.seq) === against) : undefined;
  const metrics = Object.entries(shown.metrics).map(
    ([name, value]) => `${name} = ${score(value, 6)}`,
  );
  return (
    <div className="envlab-verdict" data-status={shown.status}>
      <div>
        <h4 aria-live="polite">
          {submissionName(shown)}: {outcome(shown)}
        </h4>
        {shown.digest && others.length > 0 && (
          <select
            className="envlab-select"
            aria-label="Compare with"
            value={other ? against : ""}
            onChange={(event) => setAgainst(event.target.value)}
          >
            <option value="">{other ? "No comparison" : "Compare with…"}</option>
            {others.map((each) => (
              <option key={each.seq} value={each.seq}>
                {submissionName(each)}: {outcome(each, 7)}
              </option>
            ))}
          </select>
        )}
      </div>
      {shown.message && (
        <p>
          <q>{shown.message}</q>
        </p>
      )}
      {shown.private_score !== null && <p>Private score: {score(shown.private_score)}</p>}
      {shown.graded_by && <p>Model-graded, by {shown.graded_by}</p>}
      {shown.feedback && <p>{shown.feedback}</p>}
      {metrics.length > 0 && <small>{metrics.join(", ")}</small>}
      <Problem>{shown.detail}</Problem>
      {other && <Difference feed={feed} old={other.seq} now={shown.seq} />}
    </div>
  );
}

const History = memo(function History(props: {
  submissions: Submission[];
  best: number | null;
  shown: Submission;
  named: boolean;
  pick: (seq: number | null) => void;
}) {
  const { submissions, best, shown, named, pick } = props;
  const [most, setMost] = useState(PAGE);
  const rows = submissions
    .filter((each, index) => index >= submissions.length - most || each.seq === best)
    .reverse();
  return (
    <ol className="envlab-history" aria-label="Verdicts">
      {rows.map((each) => (
        <li key={each.seq}>
          {/* To pick the latest is to go on following the latest. */}
          <button
            type="button"
            aria-pressed={each === shown}
            onClick={() => pick(each === rows[0] ? null : each.seq)}
          >
            <small>
              {named && `${each.session} `}
              {each.number ?? each.source}
            </small>
            <small>{clock(each.elapsed_s)}</small>
            <span className="envlab-score" data-status={each.status}>
              {outcome(each, 10)}
            </span>
            {each.seq === best && <mark>best</mark>}
            <small>{each.feedback}</small>
          </button>
        </li>
      ))}
      {rows.length < submissions.length && (
        <li>
          <Button onClick={() => setMost(most * 2)}>Show earlier verdicts</Button>
        </li>
      )}
    </ol>
  );
});

function outcome(submission: Submission, digits?: number): string {
  return submission.status === "valid" ? score(submission.score, digits) : submission.status;
}
