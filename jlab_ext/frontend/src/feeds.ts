/** What the page knows of runs. Polling needs no reconnecting, so a server restart costs nothing. */

import { Poll } from "@lumino/polling";

import { lab, Message, reasonOf, Refusal, Run, runApi, RunApi, RunDetail, Submission } from "./api";

const LIVE_MS = 400;
const QUIET_MS = 1500;

export type Snapshot<T> = T & {
  /** Why the latest reading failed. Empty if it did not. */
  problem: string;
  /** The server says that there is no such thing. */
  missing: boolean;
};

/** A value that is read again and again for as long as anything subscribes to it. */
abstract class Feed<T> {
  constructor(empty: T) {
    this._snapshot = { ...empty, problem: "", missing: false };
  }

  snapshot = (): Snapshot<T> => this._snapshot;

  subscribe = (listener: () => void): (() => void) => {
    this._listeners.add(listener);
    this._poll ??= new Poll({
      factory: () => this.refresh(),
      frequency: { interval: this.interval(), backoff: false },
    });
    return () => {
      this._listeners.delete(listener);
      if (!this._listeners.size) {
        this._poll?.dispose();
        this._poll = null;
      }
    };
  };

  /** Readings take turns, because each goes on from the last. */
  refresh(): Promise<void> {
    return (this._turn = this._turn.then(() => this._read()));
  }

  protected abstract read(before: T): Promise<T>;

  protected interval(): number {
    return QUIET_MS;
  }

  private async _read(): Promise<void> {
    try {
      this._snapshot = { ...(await this.read(this._snapshot)), problem: "", missing: false };
    } catch (error) {
      const missing = error instanceof Refusal && error.status === 404;
      this._snapshot = { ...this._snapshot, problem: reasonOf(error), missing };
    }
    if (this._poll) {
      this._poll.frequency = { ...this._poll.frequency, interval: this.interval() };
    }
    this._listeners.forEach((listener) => listener());
  }

  private _snapshot: Snapshot<T>;
  private _listeners = new Set<() => void>();
  private _poll: Poll | null = null;
  private _turn = Promise.resolve();
}

export class RunList extends Feed<{ runs: Run[] | null }> {
  constructor() {
    super({ runs: null });
  }

  protected async read() {
    return { runs: await lab.runs() };
  }
}

export interface RunNews {
  run: RunDetail | null;
  /** When `run` was read, by `performance.now()`. */
  readAt: number;
  submissions: Submission[];
  messages: Message[];
}

export class RunFeed extends Feed<RunNews> {
  /** All views of a run share its feed. */
  static of(id: string): RunFeed {
    const feed = this._all.get(id) ?? new RunFeed(id);
    this._all.set(id, feed);
    return feed;
  }

  readonly api: RunApi;

  private constructor(readonly id: string) {
    super({ run: null, readAt: 0, submissions: [], messages: [] });
    this.api = runApi(id);
  }

  /** The run as it is at this moment. */
  async current(): Promise<RunDetail> {
    await this.refresh();
    const { run, problem } = this.snapshot();
    if (problem || !run) {
      throw new Error(problem);
    }
    return run;
  }

  protected async read(before: RunNews): Promise<RunNews> {
    const news = await this.api.news(before.run?.seq ?? 0);
    return {
      run: news.run,
      readAt: performance.now(),
      submissions: merged(before.submissions, news.submissions),
      messages: merged(before.messages, news.messages),
    };
  }

  protected interval(): number {
    return this.snapshot().run?.status === "running" ? LIVE_MS : QUIET_MS;
  }

  private static _all = new Map<string, RunFeed>();
}

/** Without news it is the same array, so that nothing is drawn again. */
function merged<T extends { seq: number }>(known: T[], news: T[]): T[] {
  if (!news.length) {
    return known;
  }
  const bySeq = new Map([...known, ...news].map((item) => [item.seq, item]));
  return [...bySeq.values()].sort((a, b) => a.seq - b.seq);
}
