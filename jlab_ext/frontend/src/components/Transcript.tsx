import { caretDownEmptyThinIcon, caretUpEmptyThinIcon, stopIcon } from "@jupyterlab/ui-components";
import React, { KeyboardEvent, useEffect, useMemo, useReducer, useRef, useState } from "react";
import { Virtuoso, VirtuosoHandle } from "react-virtuoso";

import { RunDetail, Session } from "../api";
import { CellWindow } from "../cells";
import { RunFeed } from "../feeds";
import { isPersons } from "../format";
import { useServices } from "../hooks";
import { CellView } from "./CellView";
import { Composer } from "./Composer";
import { Button, Empty, Problem, SessionChoice } from "./parts";

const AHEAD = 10;

export function Transcript({
  feed,
  run,
  shown,
}: {
  feed: RunFeed;
  run: RunDetail;
  shown: boolean;
}) {
  const { actions } = useServices();
  const [name, setName] = useState("");
  const [following, setFollowing] = useState(true);
  const list = useRef<VirtuosoHandle>(null);
  const session = run.sessions.find((each) => each.name === name) ?? run.sessions[0];
  if (!session) {
    return (
      <Empty>{run.status === "running" ? "The session is starting…" : "No session began."}</Empty>
    );
  }
  const toFirst = () => {
    setFollowing(false);
    list.current?.scrollToIndex(0);
  };
  const runCell = async (code: string) => {
    await feed.api.runCell(session.name, code);
    setFollowing(true);
  };
  return (
    <>
      <div className="envlab-bar">
        <small>
          {session.cells.toLocaleString()} {session.cells === 1 ? "cell" : "cells"}, read-only
        </small>
        <SessionChoice sessions={run.sessions} value={session.name} choose={setName} />
        <Button icon={caretUpEmptyThinIcon} onClick={toFirst}>
          First
        </Button>
        <Button
          icon={caretDownEmptyThinIcon}
          aria-pressed={following}
          onClick={() => setFollowing(!following)}
        >
          Follow
        </Button>
      </div>
      {shown && session.cells > 0 ? (
        <Cells
          key={session.name}
          {...{ feed, session, list, following, setFollowing }}
          visited={!isPersons(run)}
        />
      ) : (
        <Empty>Nothing has been run{session.working && " yet"}.</Empty>
      )}
      {session.working && (
        <Composer code label="Run a cell in this sandbox" action="Run" send={runCell}>
          <Button
            icon={stopIcon}
            title="Interrupt your cell"
            onClick={() => actions.interrupt(run.id, session.name)}
          />
        </Composer>
      )}
    </>
  );
}

interface Props {
  feed: RunFeed;
  session: Session;
  /** It is an agent's session, in which a person's cell stands out. */
  visited: boolean;
  list: React.RefObject<VirtuosoHandle>;
  following: boolean;
  setFollowing: (following: boolean) => void;
}

/** Only the cells in view are fetched and drawn. */
function Cells({ feed, session, visited, list, following, setFollowing }: Props) {
  const { name, cells: count, changed } = session;
  const cells = useMemo(() => new CellWindow(feed.api, name), [feed, name]);
  const [range, setRange] = useState({ startIndex: count - 1, endIndex: count - 1 });
  const [, redraw] = useReducer((times: number) => times + 1, 0);
  const { readAt } = feed.snapshot(); // Each reading is a chance to try a failed load again.
  useEffect(() => {
    const first = Math.max(0, range.startIndex - AHEAD);
    void cells.load(first, Math.min(count - 1, range.endIndex + AHEAD), changed).then(redraw);
  }, [cells, range, count, changed, readAt]);

  const follow = () => following && list.current?.scrollTo({ top: Number.MAX_SAFE_INTEGER });
  useEffect(() => void follow());
  // Only the reader ends the following: the list also scrolls by itself as cells get their sizes.
  const leave = () => setFollowing(false);
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (["ArrowUp", "PageUp", "Home", "End"].includes(key)) {
      setFollowing(key === "End");
    }
  };
  return (
    <>
      <Problem>{feed.snapshot().problem ? "" : cells.problem}</Problem>
      <Virtuoso
        ref={list}
        className="envlab-cells"
        role="feed"
        aria-label="Cells"
        totalCount={count}
        defaultItemHeight={70}
        increaseViewportBy={300}
        initialTopMostItemIndex={{ index: "LAST", align: "end" }}
        itemContent={(index) => (
          <CellView cell={cells.at(index)} visited={visited} working={session.working} />
        )}
        rangeChanged={setRange}
        totalListHeightChanged={follow}
        atBottomStateChange={(atBottom) => atBottom && setFollowing(true)}
        onWheel={(event) => event.deltaY < 0 && leave()}
        onTouchMove={leave}
        onPointerDown={leave}
        onKeyDown={onKeyDown}
      />
    </>
  );
}
