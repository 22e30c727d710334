import jlab_ext
from judge.ledger.home import Home
from support import recorded_run


def test_the_score_curve_steps_through_the_bests_and_shows_every_valid_score(home):
    with recorded_run(Home(home), [5, None, 7, 3]) as run:
        run.submit(4, "final")
    traces = {trace.name: trace.y for trace in jlab_ext.score_curve("last").data}
    assert traces == {"best so far": (5, 3, 3), "submission": (5, 7, 3), "final workspace": (4,)}
