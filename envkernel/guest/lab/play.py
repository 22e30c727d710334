"""`lab.world.play()`. Of all the tools, it alone needs a package: the kernel's ipywidgets."""

from collections.abc import Callable
from functools import partial

from ipywidgets import Button, HBox, Image, Label, VBox

from .link import LabError
from .replies import Seen


class Console(VBox):  # type: ignore[misc]
    """Labels and not HTML, which JupyterLab would hold back from a sandboxed kernel."""

    def __init__(
        self, look: Callable[[], Seen], reset: Callable[[], Seen], act: Callable[[str], Seen]
    ) -> None:
        self._act = act
        self._picture = Image(format="png", width=512, layout={"display": "none"})
        self._actions = HBox(layout={"flex_flow": "row wrap"})
        self._lines = VBox()
        self._next = self._button("Next episode", reset)
        self._next.button_style = "primary"
        super().__init__([self._picture, self._actions, self._lines, self._next])
        self._do(look)

    def _button(self, label: str, do: Callable[[], Seen]) -> Button:
        button = Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: self._do(do))
        return button

    def _do(self, do: Callable[[], Seen]) -> None:
        try:
            seen = do()
        except LabError as error:
            self._say(str(error))
            return
        if seen.picture:
            self._picture.value = seen.picture
            self._picture.layout.display = None
        if not self._actions.children:
            buttons = (self._button(n, partial(self._act, n)) for n in seen.actions)
            self._actions.children = tuple(buttons)
        for button in self._actions.children:
            button.disabled = seen.done
        self._next.disabled = not seen.episodes_left
        self._say(f"{seen.text}\n{seen.standing}" if seen.episode else "No episode is under way.")

    def _say(self, text: str) -> None:
        lines = text.strip().splitlines()
        labels = list(self._lines.children)
        labels += [Label() for _ in range(len(lines) - len(labels))]
        for number, label in enumerate(labels):
            label.value = "".join(lines[number : number + 1])
            label.layout.display = None if label.value else "none"
        self._lines.children = labels
