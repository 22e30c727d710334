import React, { useState } from "react";

import { Message, RunDetail } from "../api";
import { RunFeed } from "../feeds";
import { clock } from "../format";
import { Composer } from "./Composer";
import { Button, Empty, SessionChoice } from "./parts";

const PAGE = 200;

export function Chat({
  feed,
  run,
  messages,
}: {
  feed: RunFeed;
  run: RunDetail;
  messages: Message[];
}) {
  const [session, setSession] = useState("");
  const [most, setMost] = useState(PAGE);
  const thread = messages.filter((each) => !session || each.session === session);
  const working = run.sessions.filter((each) => each.working).map((each) => each.name);
  const heard = session ? working.includes(session) : working.length > 0;
  const send = (text: string) =>
    feed.api.say(text, session || undefined).then(() => feed.refresh());
  return (
    <>
      <div className="envlab-bar">
        <h3>Chat</h3>
        <SessionChoice orAll sessions={run.sessions} value={session} choose={setSession} />
      </div>
      {/* Its CSS anchors the scrolling at the bottom. */}
      <div className="envlab-scroll envlab-thread" tabIndex={0}>
        <ol role="log" aria-label="Messages">
          {thread.length > most && (
            <Button onClick={() => setMost(most * 2)}>Show earlier messages</Button>
          )}
          {thread.slice(-most).map((each) => (
            <Bubble
              key={each.seq}
              message={each}
              named={run.sessions.length > 1}
              heard={working.includes(each.session)}
            />
          ))}
        </ol>
        {thread.length === 0 && (
          <Empty>
            No messages.
            {heard && " A model gets yours at its next step, and the run then counts as helped."}
          </Empty>
        )}
      </div>
      <Composer
        label="Message the agent"
        action="Send"
        closed={heard ? undefined : "No agent is at work"}
        send={send}
      />
    </>
  );
}

function Bubble({ message, named, heard }: { message: Message; named: boolean; heard: boolean }) {
  const { author, question, session, delivered } = message;
  const about =
    author === "human"
      ? [
          named ? `You, to ${session}` : "You",
          delivered ? "delivered" : heard ? "waiting" : "not delivered",
        ]
      : [`${named ? session : "Agent"}${question ? " asks" : ""}`];
  return (
    <li data-author={author} data-question={question}>
      <small>{[about[0], clock(message.elapsed_s), ...about.slice(1)].join(" · ")}</small>
      <p>{message.text}</p>
    </li>
  );
}
