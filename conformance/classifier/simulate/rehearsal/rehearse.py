"""(snapshot, now, question) -> the rehearsal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec.structs import asdict, replace

from conformance.classifier.model import causes, drains, wiring
from conformance.classifier.model.demand import NAMESPACE
from conformance.classifier.model.diagnosis import Until, Verdict
from conformance.classifier.model.index import grouped
from conformance.classifier.model.kinds import LIMIT_RANGE, NODE, POD, QUOTA
from conformance.classifier.model.objects import Node, Pod
from conformance.classifier.model.policy import Policy
from conformance.classifier.model.problem import Problem
from conformance.classifier.model.snapshot import OTHER_PODS, Snapshot
from conformance.classifier.model.workloads import Key
from conformance.classifier.scheduling.nodes import AS_IT_IS, NodeInfo, NodeView, node_name_of
from conformance.classifier.simulate.changes import changed
from conformance.classifier.simulate.rehearsal.budgets import is_healthy
from conformance.classifier.simulate.rehearsal.evictions import Effort, Evictions
from conformance.classifier.simulate.rehearsal.margins import Ties
from conformance.classifier.simulate.rehearsal.moves import NO_GRACE, Move, Moves
from conformance.classifier.simulate.rehearsal.orders import Outcomes, by_chance, roll_at_random
from conformance.classifier.simulate.rehearsal.plan import NOT_KNOWN, NodePlan, Outage, Rehearsal
from conformance.classifier.simulate.rehearsal.question import Question
from conformance.classifier.simulate.rehearsal.replacements import DryRuns
from conformance.classifier.simulate.rehearsal.surge import is_daemon, surge_nodes
from conformance.classifier.stages.analysis import Analysis, refusing_time_overflow, resolve_namespace
from conformance.classifier.stages.findings import HeadlinedFinding, build_diagnosis, findings_of
from conformance.formatting import first_few

# Whole upgrades are played through for clusters of up to so many pods, as often as makes that many moves.
_MOST_ROLLED, _MOST_ROLLS = 200, 12


def rehearse(
    snapshot: Snapshot, now: datetime, question: Question, policy: Policy, dry_runs: DryRuns | None = None
) -> Rehearsal:
    """The grace applies to the pods that hold room, not to the replacements."""
    resolve_namespace(snapshot, question.namespace)
    with refusing_time_overflow():
        return _Rehearsing(snapshot, now, question, policy, dry_runs or {}).answer()


def pods_asked_about(snapshot: Snapshot, question: Question) -> list[Pod]:
    """A node's own static pods stay. So do a DaemonSet's, unless the node comes back."""
    by_node = snapshot.index(Pod, node_name_of)
    names = [node.name for node in question.nodes(snapshot)] if question.drains else by_node
    return [
        pod
        for name in names
        for pod in by_node.get(name, ())
        if not pod.ended
        and not pod.metadata.annotations.static_pod_uid
        and (question.rolling or not question.drains or not is_daemon(pod))
    ]


class _Rehearsing:
    def __init__(
        self, snapshot: Snapshot, now: datetime, question: Question, policy: Policy, dry_runs: DryRuns
    ) -> None:
        self._snapshot, self._now, self._question = snapshot, now, question
        self._untried = sorted({key.namespace for key, answer in dry_runs.items() if answer is None})
        self._drained = question.nodes(snapshot) if question.drains else []
        present = Analysis(snapshot, now, policy)
        added, self._surge = surge_nodes(snapshot, self._drained, question.surge)
        self._world = Moves(
            changed(present.cluster, added, ()) if added else present.cluster, present, dry_runs
        )
        self._problems: dict[Key, dict[str, list[Problem]]] = {}
        self._down: dict[Key, dict[str, None]] = {}
        self._preempted: list[Move] = []
        self._moves: list[Move] = []

    def _note(self, workload: Key, pod: Pod, node: str, problem: Problem) -> None:
        found = self._problems.setdefault(workload, {}).setdefault(node, [])
        found.append(replace(problem, pod=pod, since=self._now, owner_chain=[workload]))

    def _play(self) -> None:
        world, question = self._world, self._question
        for pod in pods_asked_about(self._snapshot, question):
            name = pod.spec.node_name
            origin = world.nodes.by_name.get(name) or NodeInfo(world.cluster, Node(), len(world.nodes.infos))
            if question.drains and (lingering := world.lingering(pod, origin)) and not is_daemon(pod):
                self._note(world.owners(pod)[0], pod, name, lingering)
            if pod.live:
                self._moves.append(world.of(pod, origin))
        evicted = []
        for move in self._moves:
            # A DaemonSet's pod has its node to itself again, and only what it needs may have gone.
            if not move.origin.node.name or (question.rolling and is_daemon(move.pod)):
                for fault in world.faults(move):
                    self._note(move.workload, move.pod, move.pod.spec.node_name, fault)
            else:
                evicted.append(move)
        ties, effort = Ties(world, evicted), Effort()
        ready = Counter(world.owners(pod)[0] for pod in self._snapshot.all(Pod) if is_healthy(pod))
        drains = list(self._drains(evicted))
        for moves, view in drains:
            evictions = Evictions(world, ties, moves, view, question.rolling, effort)
            for move, problem in evictions.problems():
                is_drained = move.origin.as_set & view.cordoned
                self._note(
                    move.workload, move.pod, (move if is_drained else moves[0]).pod.spec.node_name, problem
                )
            self._preempted += evictions.preempted
            if question.drains:
                self._note_outages(moves, ready)
        if question.rolling and len(drains) > 1 and len(evicted) <= _MOST_ROLLED:
            self._roll(evicted, [self._view([node]) for node in self._drained])

    def _drains(self, moves: list[Move]) -> Iterator[tuple[Sequence[Move], NodeView]]:
        """In a rolling drain, each node is taken as if it came first."""
        if self._question.rolling:
            for info, some in grouped((move.origin, move) for move in moves).items():
                yield some, self._view([info.node])
        elif self._question.drains:
            yield from [(moves, self._view(self._drained))] if moves else ()
        else:
            yield from (([move], AS_IT_IS) for move in moves)

    def _view(self, drained: Sequence[Node]) -> NodeView:
        nodes = self._world.nodes
        added = self._world.cluster.memoized(
            surge_nodes, lambda: nodes.named(n for some in self._surge.values() for n in some)
        )
        own = nodes.named(self._surge.get(drained[0].name, ()))
        return NodeView(nodes.named(node.name for node in drained), added & ~own)

    def _roll(self, moves: Sequence[Move], views: Sequence[NodeView]) -> None:
        """What an earlier drain has moved may be in the way of a later one."""
        known = [one for found in self._problems.values() for some in found.values() for one in some]
        if not all(one.clears for one in known):
            return
        outcomes = Outcomes(frozenset(moves))
        for seed in range(min(_MOST_ROLLS, _MOST_ROLLED // len(moves))):
            roll_at_random(self._world, moves, views, outcomes, seed)
        later = "This is once other nodes have been drained."
        for move, problem in outcomes.failed.items():
            self._note(
                move.workload, move.pod, move.pod.spec.node_name, by_chance(problem.followed_by(later))
            )
        for move, problem in outcomes.held.items():
            if move.workload not in self._problems:
                self._note(move.workload, move.pod, move.pod.spec.node_name, problem.followed_by(later))

    def _note_outages(self, moves: Sequence[Move], ready: Counter[Key]) -> None:
        unshielded = (m for m in moves if m.is_ready and not any(budget.desired for budget in m.budgets))
        for workload, some in grouped((move.workload, move) for move in unshielded).items():
            if len(some) == ready[workload] and not self._world.cluster.ends_by_itself(some[0].pod):
                self._down.setdefault(workload, {}).update(dict.fromkeys(m.pod.spec.node_name for m in some))

    def _is_asked(self, workload: Key) -> bool:
        return self._question.namespace in (None, workload.namespace)

    def answer(self) -> Rehearsal:
        self._play()
        moves = [move for move in self._moves if self._is_asked(move.workload)]
        found: dict[Key, list[HeadlinedFinding]] = {move.workload: [] for move in moves}
        for workload, by_node in self._problems.items():
            if self._is_asked(workload):
                each = (self._findings(workload, node, problems) for node, problems in by_node.items())
                found[workload] = sorted(
                    (one for some in each for one in some), key=lambda one: one.finding.verdict.rank
                )
        lacking, unlisted = self._unread()
        doubted = [move for move in moves if lacking or (move.replacement and move.replacement.unread)]
        of_some = {name for move in doubted if move.replacement for name in move.replacement.unread}
        diagnosis = build_diagnosis(
            found,
            tuple(dict.fromkeys((*lacking, *sorted(of_some), *unlisted))),
            doubt=causes.NOT_ENOUGH_READ_TO_REHEARSE if lacking or doubted else None,
            doubted={move.workload for move in doubted},
            until=Until.STARTED,
        )
        verdicts = grouped((one.node, one.verdict) for one in diagnosis.findings)
        unsure = {move.pod.spec.node_name for move in doubted}
        plans = []
        for name in (node.name for node in self._drained):
            floor = Verdict.UNKNOWN if lacking or name in unsure else Verdict.OK
            plans.append(NodePlan(name, min([floor, *verdicts.get(name, ())], key=lambda one: one.rank)))
        down = [
            Outage(namespace=key.namespace, group=key.group, kind=key.kind, name=key.name, nodes=tuple(nodes))
            for key, nodes in sorted(self._down.items())
            if self._is_asked(key) and not any(one.finding.verdict is Verdict.STUCK for one in found[key])
        ]
        summary = causes.WOULD_COME_BACK if diagnosis.verdict is Verdict.OK else diagnosis.summary
        fields = asdict(replace(diagnosis, summary=summary, caveats=self._caveats(moves), now=self._now))
        return Rehearsal(**fields, question=self._in_words(), nodes=tuple(plans), down=tuple(down))

    def _findings(self, workload: Key, node: str, problems: list[Problem]) -> Iterator[HeadlinedFinding]:
        is_down = {one.cause.name for one in problems if one.wording is causes.DOWN_MEANWHILE}
        for headline, finding in findings_of(workload, problems, self._now, NO_GRACE):
            is_meanwhile = finding.verdict is Verdict.WAIT and finding.cause in is_down
            wording = causes.DOWN_MEANWHILE._asdict() if is_meanwhile else {}
            yield HeadlinedFinding(headline, replace(finding, node=node, **wording))

    def _unread(self) -> tuple[list[str], list[str]]:
        """What nothing is `ok` without, and what is only said. kubectl lists no kind that has no objects."""
        snapshot = self._snapshot
        needed = [POD, NODE, *((drains.BUDGET,) if self._question.drains else ())]
        usual = [NAMESPACE, QUOTA, LIMIT_RANGE, *wiring.WEBHOOKS]
        if snapshot.declared:
            needed, usual = needed + usual, []
        lacking, unlisted = (
            [k.resource for k in some if not snapshot.has(k.view)] for some in (needed, usual)
        )
        if snapshot.has(Pod) and not snapshot.scope.all_pods:
            lacking.append(OTHER_PODS)
        if self._untried:
            unlisted.append(f"dry runs in {first_few(self._untried)}")
        return [*lacking, *snapshot.scope.gaps_in(None)], unlisted

    def _caveats(self, moves: Sequence[Move]) -> tuple[str, ...]:
        evicted = [m for m in moves if not is_daemon(m.pod)] if self._question.drains else []
        lists = {
            "These lose the data in an emptyDir, so `kubectl drain` needs --delete-emptydir-data": [
                move for move in evicted if any(volume.empty_dir for volume in move.pod.spec.volumes)
            ],
            "These may be preempted to make room": [m for m in self._preempted if self._is_asked(m.workload)],
            "These are not ready now, and their replacements may not be": [
                m for m in moves if not m.is_ready
            ],
        }
        named = ((words, sorted({str(move.workload) for move in some})) for words, some in lists.items())
        return (*(f"{words}: {first_few(names, 5)}." for words, names in named if names), NOT_KNOWN)

    def _in_words(self) -> str:
        question, names = self._question, first_few([node.name for node in self._drained])
        if question.rolling:
            return f"Drain {names} in turn" + (
                f", with a surge of {question.surge}" if question.surge else ""
            )
        return f"Drain {names}" if question.drains else "Delete each pod"
