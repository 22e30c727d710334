/** What the extension adds to a notebook on `envkernel`. */

import { IDocumentManager } from "@jupyterlab/docmanager";
import { NotebookPanel } from "@jupyterlab/notebook";
import { Session } from "@jupyterlab/services";
import { runIcon } from "@jupyterlab/ui-components";
import { Debouncer } from "@lumino/polling";
import React from "react";

import { RunDetail } from "./api";
import { Button } from "./components/parts";
import { RunFeed } from "./feeds";
import { Services, useFeed, useServices } from "./hooks";
import { labIcon } from "./icons";
import { inTurn, isOwnRun, KERNEL, linkOf } from "./notebooks";
import { View } from "./widgets";

export function equip(panel: NotebookPanel, services: Services, documents: IDocumentManager): void {
  const sessions = documents.services.sessions;
  let feed: RunFeed | null = null;
  let unsubscribe = () => {};
  const tools = new View(services, "envlab-tools", () =>
    feed ? <RunTools panel={panel} feed={feed} /> : <Begin panel={panel} />,
  );
  const update = () => {
    const id = linkOf(panel)?.run_id;
    const kernel = panel.sessionContext.session?.kernel?.name ?? panel.model?.defaultKernelName;
    if (id !== feed?.id) {
      unsubscribe();
      feed = id ? RunFeed.of(id) : null;
      unsubscribe = feed ? keepKernelInStep(panel, feed, sessions) : () => {};
    }
    // A session's record has the kernel too, but it is not a place to work.
    const isRecord = Boolean(panel.model?.getMetadata("envlab")) && !linkOf(panel);
    tools.setHidden(kernel !== KERNEL || isRecord);
    tools.update();
  };
  tools.hide();
  panel.toolbar.insertItem(0, "envlab", tools);
  panel.model?.metadataChanged.connect(update, tools);
  panel.sessionContext.kernelChanged.connect(update, tools);
  panel.disposed.connect(() => unsubscribe());
  void panel.context.ready.then(update).then(() => saveSoon(panel, documents));
}

/** Work against a clock should not wait two minutes for JupyterLab's own autosave. */
function saveSoon(panel: NotebookPanel, documents: IDocumentManager): void {
  const save = new Debouncer(async () => {
    const wanted = documents.autosave && panel.context.contentsModel?.writable;
    if (wanted && !panel.isDisposed && panel.model?.dirty && linkOf(panel)) {
      await panel.context.save();
    }
  }, 1500);
  panel.model?.contentChanged.connect(() => void save.invoke().catch(() => {}), panel);
}

function RunTools({ panel, feed }: { panel: NotebookPanel; feed: RunFeed }) {
  const { actions } = useServices();
  const { run, missing } = useFeed(feed);
  if (missing || (run && !isOwnRun(panel, run))) {
    return <Begin panel={panel} />;
  }
  return (
    <>
      {run?.resumable ? (
        <Button
          icon={runIcon}
          title="The run is over. Go on with it."
          onClick={() => actions.addBudget(feed.id)}
        >
          Resume
        </Button>
      ) : (
        <Button
          primary
          title="Send the workspace's files to the judge"
          onClick={() => actions.submit(feed.id)}
        >
          Submit
        </Button>
      )}
      <Button
        icon={labIcon}
        title="Show the brief and the judge"
        onClick={() => actions.view(feed.id, { beside: panel })}
      />
    </>
  );
}

function Begin({ panel }: { panel: NotebookPanel }) {
  const { actions } = useServices();
  return (
    <Button icon={labIcon} onClick={() => actions.workIn(panel)}>
      Start a run
    </Button>
  );
}

/**
 * While the run is live, the notebook has the run's kernel. Otherwise it has a closed one, which
 * answers each cell with why. Swap them when the run ends or resumes, or the server is back.
 */
function keepKernelInStep(
  panel: NotebookPanel,
  feed: RunFeed,
  sessions: Session.IManager,
): () => void {
  let seen = "";
  return feed.subscribe(() => {
    const { run, problem } = feed.snapshot();
    const now = problem || `${run?.turn} ${isLive(run)}`;
    if (now !== seen && !problem && run && isOwnRun(panel, run)) {
      void inTurn(panel, () => fitKernel(panel, feed, sessions)).catch(() => {});
    }
    seen = now;
  });
}

async function fitKernel(
  panel: NotebookPanel,
  feed: RunFeed,
  sessions: Session.IManager,
): Promise<void> {
  const context = panel.sessionContext;
  await context.ready;
  await sessions.refreshRunning();
  const kernel = context.session?.kernel;
  const patience = new Promise<null>((resolve) => setTimeout(() => resolve(null), 3000));
  const closed =
    (await Promise.race([kernel?.info, patience]))?.implementation === "envkernel-closed";
  const live = isLive(feed.snapshot().run);
  const fits =
    kernel && kernel.status !== "dead" ? kernel.name !== KERNEL || closed !== live : !live;
  if (!fits && !panel.isDisposed && linkOf(panel)?.run_id === feed.id) {
    await context.shutdown();
    await context.changeKernel({ name: KERNEL });
  }
}

function isLive(run: RunDetail | null): boolean {
  return Boolean(run?.sessions.some(({ working }) => working));
}
