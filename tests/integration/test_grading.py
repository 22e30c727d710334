import json
import os

import pytest

import envkernel
from support import SECRET, make_task, write


@pytest.fixture
def grade(tmp_path):
    def grade(body, files=None, toml="", submit=(".",)):
        head = "import os, sys, time\nfrom judge import Invalid, Score\n"
        task = make_task(tmp_path / "task", f"{head}def evaluate(s):\n {body}", toml, submit)
        for name, text in (files or {"answer.json": "1"}).items():
            write(tmp_path / "submission" / name, text)
        return envkernel.grade(task, tmp_path / "submission")

    return grade


class TestVerdicts:
    def test_valid_has_a_score_a_rank_feedback_and_metrics(self, grade):
        verdict = grade("return Score(3, feedback='close', metrics={'tries': 2})")
        assert (verdict.status, verdict.score, verdict.rank) == ("valid", 3.0, (-3.0,))
        assert (verdict.feedback, verdict.metrics) == ("close", {"tries": 2.0})

    @pytest.mark.parametrize("number", ["0.5", "__import__('numpy').float32(0.5)"])
    def test_a_plain_number_is_a_score(self, grade, number):
        assert grade(f"return {number}").score == 0.5

    def test_invalid_has_a_reason_and_no_score(self, grade):
        verdict = grade("raise Invalid('too far')")
        assert (verdict.status, verdict.score, verdict.feedback) == ("invalid", None, "too far")

    @pytest.mark.parametrize(
        ("body", "cause"),
        [
            ("raise KeyError('label 7')", "KeyError: 'label 7'"),
            ("return 1 +", "SyntaxError"),
            ("return float('nan')", "finite number, not nan"),
            ("return Score(float('-inf'))", "finite number, not -inf"),
            ("return 10**400", "finite number"),
            ("return None", "not None"),
            ("return '3'", "not '3'"),
            ("return True", "not True"),
            ("return Score(1, metrics={'a': 'nan'})", "metric 'a'"),
            ("return Score(1, metrics={'a': __import__('numpy').ones(2)})", "metric 'a' must be"),
            ("sys.exit(0)", "SystemExit"),
            ("os._exit(0)", "exited with status 0, without a score"),
            ("os.kill(os.getpid(), 11)", "SIGSEGV"),
            ("return 1\ndel evaluate", "must define a function evaluate"),
            ("return 1\nimport no_such_package", "no_such_package"),
        ],
    )
    def test_a_broken_evaluator_is_an_error_for_the_operator_alone(self, grade, body, cause):
        verdict = grade(body)
        assert (verdict.status, verdict.score) == ("error", None)
        assert "evaluate.py" in verdict.detail
        assert cause in verdict.detail
        assert verdict.feedback == "The judge failed. This is no verdict on the submission."

    @pytest.mark.parametrize("body", ["time.sleep(600)", "while True: print('x' * 999)"])
    def test_an_evaluator_that_hangs_is_an_error_and_never_a_zero(self, grade, body):
        verdict = grade(body, toml='[judge]\ntimeout = "1s"')
        assert (verdict.status, verdict.score) == ("error", None)
        assert "time limit of 1s" in verdict.detail

    def test_an_evaluator_that_hogs_memory_is_an_error(self, grade):
        verdict = grade("x = b'x' * 300_000_000; time.sleep(30)", toml='[judge]\nmemory = "100MB"')
        assert "more than 100MB of memory" in verdict.detail

    def test_a_score_on_stdout_counts_for_nothing(self, grade):
        forged = json.dumps({"type": "valid", "score": 999, "feedback": "", "metrics": {}})
        assert grade(f"print({forged!r}, flush=True); return 1").score == 1

    def test_an_evaluator_reads_the_files_beside_it(self, grade):
        assert grade("return Score(1, open('secret.txt').read())").feedback == SECRET

    def test_a_submitted_module_cannot_shadow_the_evaluators(self, grade):
        files = dict.fromkeys(("csv.py", "evaluate.py", "json.py"), "raise SystemExit")
        assert grade("import csv; return 1", files).status == "valid"


class TestSubmittedCode:
    RUN = "r = s.run(['python', 'solve.py'], stdin='20', timeout={}); "
    REPORT = "return Score(r.seconds, repr((r.stdout, r.stderr, r.returncode)))"

    def run(self, grade, code, timeout=None, toml=""):
        return grade(self.RUN.format(timeout) + self.REPORT, {"solve.py": code}, toml)

    def test_it_gets_input_and_is_timed_from_outside(self, grade):
        code = "import sys, time; time.sleep(0.3); print(int(input()) + 1); sys.exit('late')"
        verdict = self.run(grade, code)
        assert verdict.feedback == repr(("21\n", "late\n", 1))
        assert verdict.score >= 0.3

    def test_it_cannot_reach_the_hidden_files_or_the_judge(self, grade, tmp_path):
        places = ["/hidden", str(tmp_path / "task"), "/run/envlab/judge", "/run/envlab/lab"]
        verdict = self.run(grade, f"import os; print(any(map(os.path.exists, {places})))")
        assert verdict.feedback == repr(("False\n", "", 0))

    def test_it_works_on_a_copy_that_is_fresh_each_time(self, grade):
        body = (
            "s.run(['sh', '-c', 'echo 9 > answer.json; touch /tmp/left']); "
            "r = s.run(['sh', '-c', 'cat answer.json; ls /tmp/left']); "
            "return Score(s.json('answer.json'), r.stdout)"
        )
        verdict = grade(body)
        assert (verdict.score, verdict.feedback) == (1, "1")

    @pytest.mark.parametrize(("timeout", "toml"), [(0.5, ""), (None, '[judge]\ntimeout = "3s"')])
    def test_running_out_of_time_is_invalid_and_never_a_zero(self, grade, timeout, toml):
        verdict = self.run(grade, "while True: print('spin')", timeout, toml)
        assert (verdict.status, verdict.score) == ("invalid", None)
        assert "time limit" in verdict.feedback

    def test_exceeding_a_limit_is_invalid(self, grade):
        code = "import time; x = b'x' * 300_000_000; time.sleep(30)"
        verdict = self.run(grade, code, toml='[environment]\nmemory = "100MB"')
        assert verdict.feedback == "the submitted code used more than 100MB of memory"

    def test_public_data_is_the_same_for_it_and_the_evaluator(self, grade, tmp_path):
        write(tmp_path / "task/data/n.txt", "5")
        body = "return int(open('/data/n.txt').read()) * int(s.run(['cat', '/data/n.txt']).stdout)"
        assert grade(body).score == 25


class TestPaths:
    def test_one_file_may_have_any_name(self, task, tmp_path):
        assert envkernel.grade(task, write(tmp_path / "我的 [1].json", "40")).score == 2

    @pytest.mark.parametrize(("make", "cause"), [(os.mkfifo, "FIFO"), ("link", "link")])
    def test_a_link_or_fifo_is_invalid_and_is_not_opened(self, task, tmp_path, make, cause):
        path = tmp_path / "answer.json"
        path.symlink_to(write(tmp_path / "real.json", "42")) if make == "link" else make(path)
        for given in (path, tmp_path):
            verdict = envkernel.grade(task, given)
            assert verdict.feedback == f"answer.json is a {cause}, not a plain file"

    def test_a_path_that_does_not_exist_is_bad_input(self, task):
        with pytest.raises(envkernel.BadInput, match="nowhere does not exist"):
            envkernel.grade(task, "nowhere")

    @pytest.mark.anyio
    async def test_grading_works_where_a_loop_is_running_as_in_a_notebook(self, task, tmp_path):
        assert envkernel.grade(task, write(tmp_path / "a.json", "41")).score == 1


class TestCheck:
    def failures(self, task):
        return {f.check: f.detail for f in envkernel.check_task(task) if f.result == "fail"}

    def test_a_new_task_passes(self, tmp_path):
        findings = envkernel.check_task(envkernel.new_task(tmp_path / "new"))
        assert {finding.result for finding in findings} == {"pass"}

    def test_a_judge_that_accepts_anything_fails(self, tmp_path):
        task = make_task(tmp_path / "task", "def evaluate(submission): return 1")
        assert set(self.failures(task)) == {"empty is invalid", "null is invalid", "NaN is invalid"}

    def test_labels_left_in_public_files_fail(self, task):
        labels = [f"{n},{n % 2}\n" for n in range(50)]
        write(task / "hidden/labels.csv", "".join(labels))
        write(task / "public/old/test.csv", "id,label\n" + "".join(reversed(labels)))
        write(task / "data/notes", SECRET)
        assert self.failures(task)["no leak"] == (
            "public/old/test.csv holds the lines of hidden/labels.csv; "
            "data/notes is a copy of hidden/secret.txt"
        )

    def test_a_wrong_direction_fails(self, tmp_path):
        anchors = "[score]\nbaseline = 42\nbest_known = 0"
        task = make_task(tmp_path / "task", toml=anchors, direction="maximize")
        write(task / "public/answer.json", "0")
        write(task / "solution/answer.json", "42")
        assert set(self.failures(task)) == {
            "anchors fit the direction",
            "reference beats the starter",
        }


def test_an_answer_that_comes_after_the_exit_is_timed_too(tmp_path):
    evaluator = """
        def evaluate(submission):
            ran = submission.run(["sh", "-c", "(sleep 0.1; echo late) &"])
            return ran.seconds if ran.stdout else 1
    """
    task = make_task(tmp_path / "task", evaluator)
    assert envkernel.grade(task, write(tmp_path / "answer.json", "1")).score >= 0.1
