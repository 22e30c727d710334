"""Metrics and tests, as real programs print them."""

import pytest

from envkernel.grading.repository.metrics import (
    NoMetric,
    metrics_in,
    names_in,
    read_metric,
    spellings_of,
)
from envkernel.grading.repository.runners import naming_its_tests, passed_in
from judge import Execution


@pytest.mark.parametrize(
    "printed",
    [
        "loss: 0.31",
        "loss=0.31",
        "loss = .31.",
        "loss :\t+3.1e-1\r\n",
        '{"acc": 1, "loss": 0.31}',
        '{\n "loss": "0.31"\n}',
        "{'loss': np.float64(0.31), 'acc': 1}",
        "loss: tensor(0.3100, device='cuda:0')",
        "INFO:root:epoch 3 | loss=0.31,acc=0.9",
        "\x1b[1mloss\x1b[0m: \x1b[32m0.31\x1b[0m",
        "loss: 9\rloss: nan\rloss: 0.31\nloss: improved",
        "loss: 0.31\nval_loss: 1\nloss_std: 2\ntrain/loss: 3\nval.loss=4\nbest-loss: 5\nLoss: 6",
        "loss: 0.31%",
        '{"results": {"acc": 1, "loss": 0.31}}',
        '{\n "loss": 0.31,\n "train": {\n  "loss": 1\n }\n}',
        "loss: 0.31\ntrain loss: 1",
        "loss: 1\ntook: 5 ms loss: 0.31",
        "12:00 INFO loss: 1\n12:01 INFO loss: 0.31",
    ],
)
def test_the_last_value_of_the_whole_name_counts(printed):
    assert read_metric(printed, "loss").value == 0.31


@pytest.mark.parametrize(
    ("printed", "problem"),
    [
        ("val_loss: 0.31", "printed no loss"),
        ("loss 0.31", "printed no loss"),
        *[(f"loss: 1\nloss: {v}", "not finite") for v in ("NaN", "-inf", "1e999", "null", "None")],
        *[(f"loss: {v}", "not as one plain number") for v in ("0,31", "1,234", "3/4", "1m2.5s")],
        *[(f"loss: {v}", "not as one plain number") for v in ("1min 30s", "1h 5m", "2m 3.5s")],
        ("loss: 1e308", "too large"),
    ],
)
def test_what_is_absent_or_ambiguous_is_no_score(printed, problem):
    with pytest.raises(NoMetric, match=problem):
        read_metric(printed, "loss")


def test_names_with_spaces_and_signs_and_numbers_with_thousands():
    assert read_metric("step 5 train loss: 2.2 test loss: 2.3", "test loss").value == 2.3
    assert read_metric("pass@1 (%): -1,234.5", "pass@1 (%)").value == -1234.5
    assert read_metric("ops=1,234,567", "ops").value == 1234567


def test_a_value_of_nested_json_is_named_by_its_keys():
    printed = '{"train": {"loss": 0.1}, "val": {"loss": 0.4}, "test": {"loss": 0.6}}'
    assert read_metric(printed, "val loss") == (0.4, None, "val loss: 0.4")
    assert spellings_of("loss", printed) == ["test loss", "train loss", "val loss"]
    assert spellings_of("loss", "1/9 loss: 3\n2/9 INFO loss=2 val_loss=1") == ["INFO loss", "loss"]


def test_a_time_is_converted_to_the_unit_of_the_baseline():
    assert read_metric("took: 900ms", "took").in_unit("s") == pytest.approx(0.9)
    assert read_metric("took: 1.5 s", "took").in_unit("ms") == pytest.approx(1500)
    assert read_metric("took: 1.5 min", "took").in_unit("seconds") == pytest.approx(90)
    assert read_metric("took: 7 steps", "took").in_unit(None) == 7
    assert read_metric("took: 7 min: 3", "took").in_unit(None) == 7


@pytest.mark.parametrize(
    ("printed", "at_the_start"), [("1.2GB", "MB"), ("1.1k", None), ("2 s/it", "it/s"), ("7", "ms")]
)
def test_another_unit_that_cannot_be_converted_is_no_score(printed, at_the_start):
    with pytest.raises(NoMetric, match="It must keep to one"):
        read_metric(f"used: {printed}", "used").in_unit(at_the_start)


def test_the_names_that_were_printed_are_offered():
    printed = 'step 500 train loss: 2.2 test loss: 2.3\nparser (3.4.0) - lists: 80ms\n{"f1": 1}'
    assert names_in(printed) == ["train loss", "test loss", "parser (3.4.0) - lists", "f1"]
    assert metrics_in("a=1 b: nan a=2 c: 1,5") == {"a": 2}


@pytest.mark.parametrize(
    ("printed", "passed"),
    [
        ("test a::b ... ok\ntest a::c ... ignored\ntest src/l.rs - f (line 9) ... ok\n", 2),
        ("--- PASS: TestA (0.00s)\n    --- PASS: TestA/x (0.00s)\n--- SKIP: TestB (0.00s)\n", 2),
        ("1/2 Test #1: unit ......   Passed    0.01 sec\n2/2 Test #2: io ...***Skipped", 1),
        ("ok 1 - adds\nok 2 - later # SKIP\nnot ok 3 - fails\n", 1),
        ("    ✔ Should diff (41ms)\n    - pending\n\n  1 passing (2s)\n", 1),
        ("....s\n------\nRan 5 tests in 0.001s\n\nOK (skipped=1)\n", 4),
        ("Tests:       1 skipped, 7 passed, 8 total\n", 7),
        ("ALL TESTS PASSED\n", 0),
    ],
    ids=["cargo", "go", "ctest", "tap", "mocha", "unittest", "jest", "unknown"],
)
def test_only_tests_that_pass_are_counted(printed, passed):
    assert len(passed_in(Execution(printed, "", 0, 0))) == passed


def test_runners_are_asked_to_name_their_tests():
    command = "python -m unittest discover -s t && go test ./..."
    assert naming_its_tests(command) == "python -m unittest discover -v -s t && go test -v ./..."
