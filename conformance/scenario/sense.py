"""Refuses steps that are well-formed but could never mean what their author hoped."""

from conformance.classifier import Target, causes
from conformance.errors import suggest
from conformance.scenario.format import Expect, Manifest, ScenarioFile, Step
from conformance.scenario.source import Place, Source

_CLAIMS = ("verdict", "code", "cause", "causes", "evidence", "conditions", "headline", "exit", "downloaded")


def name_of(manifest: Manifest) -> str:
    return f"{manifest['kind']}/{manifest['metadata']['name']}"


def check_sense(source: Source, scenario: ScenarioFile) -> None:
    applied: list[str] = []
    served: list[str] = []
    for index, step in enumerate(scenario.steps):
        actions = [name for name in Step.__struct_fields__ if getattr(step, name) is not None]
        if len(actions) != 1:
            problem = f"A step does one thing, but this has {' and '.join(actions) or 'nothing'}."
            raise source.error(["steps", index], f"{problem} Begin each step with its own '-'.")
        place: Place = ["steps", index, actions[0]]
        for position, manifest in enumerate(step.apply or step.replace or ()):
            _check_manifest(source, manifest, [*place, position])
            applied.append(name_of(manifest))
        served += [step.serve.image] if step.serve else []

        if step.finish and not any(
            Target.parse(step.finish).matches(*name.split("/", 1)) for name in applied
        ):
            raise source.error(place, f"No earlier step applies {step.finish}. {_hint(step.finish, applied)}")
        for image in filter(None, [step.release, *(step.expect.downloaded if step.expect else ())]):
            if image not in served:
                raise source.error(
                    place, f"No earlier step serves the image '{image}'. {_hint(image, served)}"
                )
        if step.expect:
            _check_expect(source, step.expect, place)
    if not any(step.expect for step in scenario.steps):
        raise source.error(["steps"], "No step has an 'expect', so this scenario could never fail. Add one.")


def _hint(word: str, choices: list[str]) -> str:
    return suggest(word, choices) if choices else "Add that step first."


def _check_manifest(source: Source, manifest: Manifest, place: Place) -> None:
    metadata = manifest.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    for key, value in {
        "apiVersion": manifest.get("apiVersion"),
        "kind": manifest.get("kind"),
        "metadata.name": name,
    }.items():
        if not value or not isinstance(value, str):
            raise source.error(place, f"This manifest needs '{key}', as text.")


def _check_expect(source: Source, expect: Expect, place: Place) -> None:
    if all(getattr(expect, claim) in (None, [], {}) for claim in _CLAIMS) and expect.causes is None:
        raise source.error(place, f"This expects nothing. Give at least one of: {', '.join(_CLAIMS)}.")
    if expect.conditions and not expect.workload:
        raise source.error(
            [*place, "conditions"], "Conditions belong to a workload. Name it with 'workload'."
        )
    every = [cause.name for cause in causes.ALL]
    for key, name in [("cause", expect.cause), *(("causes", name) for name in expect.causes or ())]:
        if name is not None and name not in every:
            raise source.error([*place, key], f"'{name}' is not a cause. {suggest(name, every)}")
    codes = [cause.code.value for cause in causes.ALL if cause.name == expect.cause]
    if expect.code and codes and expect.code not in codes:
        problem = f"The cause {expect.cause} goes with {' or '.join(codes)}, not {expect.code}."
        raise source.error([*place, "cause"], problem)
