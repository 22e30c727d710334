/** Every action as a command, for the launcher, the palette and keyboard shortcuts. */

import { JupyterFrontEnd } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { ILauncher } from "@jupyterlab/launcher";
import { NotebookPanel } from "@jupyterlab/notebook";
import { LabIcon, notebookIcon } from "@jupyterlab/ui-components";

import { Actions } from "./actions";
import { Run } from "./api";
import { CurrentRun } from "./current";
import { agentIcon, workIcon } from "./icons";

export const SIDEBAR = "envlab-runs";
export const VIEW = "envlab:view";

const category = "EnvLab";

export function addCommands(
  app: JupyterFrontEnd,
  actions: Actions,
  current: CurrentRun,
  palette: ICommandPalette | null,
  launcher: ILauncher | null,
): void {
  const add = (name: string, options: Parameters<typeof app.commands.addCommand>[1]) => {
    app.commands.addCommand(`envlab:${name}`, options);
    palette?.addItem({ command: `envlab:${name}`, category });
  };
  let rank = 0;
  const card = (
    name: string,
    label: string,
    caption: string,
    icon: LabIcon,
    act: (folder?: string) => Promise<void>,
  ) => {
    add(name, {
      label,
      caption,
      icon: ({ isPalette }) => (isPalette ? undefined : icon),
      execute: ({ cwd }) => act(cwd as string | undefined),
    });
    launcher?.add({ command: `envlab:${name}`, category, categoryRank: -1, rank: rank++ });
  };
  const onRun = (
    name: string,
    label: string,
    applies: (run: Run) => boolean,
    act: (id: string) => Promise<void>,
  ) => {
    const isEnabled = () => {
      const run = current.feed?.snapshot().run;
      return Boolean(run && applies(run));
    };
    add(name, { label, isEnabled, execute: () => current.feed && act(current.feed.id) });
  };
  const example = (name: string) => (folder?: string) => actions.example(name, folder);
  const running = (run: Run) => run.status === "running";

  card(
    "work",
    "Work on a task",
    "Solve a task yourself, in a sandboxed notebook",
    workIcon,
    (folder) => actions.work(folder),
  );
  card(
    "start-agent",
    "Start an agent",
    "Set an agent on a task, under a budget",
    agentIcon,
    (folder) => actions.startAgent(folder),
  );
  card(
    "tutorial",
    "Tutorial",
    "From a first submission to a task of your own",
    notebookIcon,
    example("tutorial"),
  );
  card("monitor", "Monitor", "A live dashboard of runs", notebookIcon, example("monitor"));
  card(
    "queries",
    "Queries",
    "Questions to the DuckDB tables, with plots",
    notebookIcon,
    example("queries"),
  );

  onRun("submit", "Submit to the Judge", running, (id) => actions.submit(id));
  onRun("extend", "Add Time or Money…", running, (id) => actions.addBudget(id));
  onRun("stop", "Stop the Run…", running, (id) => actions.stop(id));
  onRun(
    "resume",
    "Resume the Run…",
    (run) => run.resumable,
    (id) => actions.addBudget(id),
  );
  onRun(
    "report",
    "Open the Run's Report",
    () => true,
    (id) => actions.report(id),
  );

  add("show-runs", { label: "Show Runs", execute: () => app.shell.activateById(SIDEBAR) });
  add("new-run", {
    label: "Start a New Run for This Notebook…",
    isEnabled: () => app.shell.currentWidget instanceof NotebookPanel,
    execute: () => actions.workIn(app.shell.currentWidget as NotebookPanel),
  });
  app.commands.addCommand(VIEW, { execute: ({ id }) => actions.view(id as string) });
}
