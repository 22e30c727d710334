from judge import Score


def evaluate(submission):
    return Score(abs(submission.json("answer.json") - 42))
