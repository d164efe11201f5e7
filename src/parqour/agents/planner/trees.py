"""Growing a decision tree by information gain (Quinlan, 1986), until each leaf has one label."""

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import compiled, inlined

# A node asks a question about one place of a sample. A child below 0 is a leaf, labelled ~child.
PLACE, QUESTION, YES, NO = range(4)
TIE = 1e-9


@compiled
def grow_tree(samples: Ints, labels: Ints, answers: Ints) -> tuple[int, Ints]:
    """Return the root and the nodes, [nodes, 4]. Of equally good tests, the first is taken.

    Args:
        samples: [samples, places]: the kind of thing that is in each place.
        labels: [samples], in order.
        answers: int32 [kinds, questions]: 1 where the answer for that kind is yes.
    """
    count, places = samples.shape
    order = np.arange(count)  # Each node's samples are a slice of this, still sorted by label.
    n_log_n = np.arange(count + 1) * np.log(np.maximum(np.arange(count + 1), 1))
    nodes, used = np.zeros((count + 1, 4), np.int32), 1  # Node 0 only points to the root.
    tally = np.zeros((places, len(answers)), np.int32)
    pending = [(0, count, 0, YES)]
    while pending:
        first, last, parent, branch = pending.pop()
        members = order[first:last]
        best = -1
        if labels[members[0]] != labels[members[-1]]:
            best = _best_test(samples, labels, answers, members, n_log_n, tally)
        if best < 0:
            nodes[parent, branch] = ~labels[members[len(members) // 2]]  # That of any majority.
            continue
        place, question = divmod(best, answers.shape[1])
        nodes[parent, branch], nodes[used, PLACE], nodes[used, QUESTION] = used - 1, place, question
        middle = first + _partition(samples[:, place], answers[:, question], members)
        pending += [(middle, last, used, NO), (first, middle, used, YES)]
        used += 1
    return nodes[0, YES], nodes[1:used].copy()


@compiled
def _best_test(
    samples: Ints, labels: Ints, answers: Ints, members: Ints, n_log_n: Floats, tally: Ints
) -> int:
    """Return the place * questions + question that leaves least entropy, or -1 if none splits.

    A side with n samples, n_c of them of label c, has entropy n log n - sum_c n_c log n_c.
    """
    yes = np.zeros((samples.shape[1], answers.shape[1]), np.int32)
    flat, all_yes, entropy = yes.reshape(-1), np.zeros(yes.size, np.int32), np.zeros(yes.size)
    first = 0
    for last in range(1, len(members) + 1):
        if last == len(members) or labels[members[last]] != labels[members[first]]:
            _count_answers(samples, answers, members[first:last], tally, yes)
            for test in range(len(flat)):
                entropy[test] -= n_log_n[flat[test]] + n_log_n[last - first - flat[test]]
                all_yes[test] += flat[test]
            first = last
    best, least = -1, np.inf
    for test in range(len(flat)):
        left = entropy[test] + n_log_n[all_yes[test]] + n_log_n[len(members) - all_yes[test]]
        if 0 < all_yes[test] < len(members) and left < least - TIE:
            best, least = test, left
    return best


@inlined
def _count_answers(samples: Ints, answers: Ints, members: Ints, tally: Ints, yes: Ints) -> None:
    """Set `yes` [places, questions]. `tally` [places, kinds] is zero before and after."""
    for member in members:
        for place in range(len(yes)):
            tally[place, samples[member, place]] += 1
    for place in range(len(yes)):
        for question in range(yes.shape[1]):
            yes[place, question] = 0
        for kind in range(len(answers)):
            times = tally[place, kind]
            if times:
                tally[place, kind] = 0
                for question in range(yes.shape[1]):
                    yes[place, question] += times * answers[kind, question]


@compiled
def _partition(kinds: Ints, answers: Ints, members: Ints) -> int:
    """Move the members whose answer is yes to the front, in their order. Return how many."""
    others, agreeing = members.copy(), 0
    for index, member in enumerate(members):
        if answers[kinds[member]]:
            members[agreeing] = member
            agreeing += 1
        else:
            others[index - agreeing] = member
    for index in range(agreeing, len(members)):
        members[index] = others[index - agreeing]
    return agreeing
