"""The steps that steer the suite's registry: serve and release."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, field

from conformance.classifier.model.quantity import Quantity
from conformance.suite.registry import Behaviour, Serving
from conformance.suite.steps.base import Need, Problem, Step, StepContext, nearest

ImageName = Annotated[
    str,
    Meta(pattern=r"^[a-z0-9]+([._/-][a-z0-9]+)*$", description="a lower-case name with no tag, as in app"),
]


class Serve(Step):
    key = "serve"

    image: ImageName
    behaviour: Behaviour = Behaviour.READY
    size: Quantity = field(default_factory=lambda: Quantity("0"))

    def needs(self) -> set[Need]:
        return {Need.REGISTRY}

    def run(self, context: StepContext) -> None:
        name = repository(context, self.image)
        # A pod cannot go while its pull is held.
        context.undo.callback(context.control.cluster.serve_image, name, Serving(Behaviour.MISSING))
        context.control.cluster.serve_image(name, Serving(self.behaviour, self.size.milli // 1000))


class Release(Step):
    key = "release"
    shorthand = "image"

    image: ImageName

    def lint_after(self, earlier: Sequence[Step], requires: set[Need]) -> Iterator[Problem]:
        return lint_served(self.image, earlier)

    def run(self, context: StepContext) -> None:
        context.control.cluster.release_image(repository(context, self.image))


def repository(context: StepContext, image: str) -> str:
    return f"{context.namespace.name}/{image}"


def lint_served(image: str, earlier: Sequence[Step]) -> Iterator[Problem]:
    served = [step.image for step in earlier if isinstance(step, Serve)]
    if image not in served:
        yield [], f"No earlier step serves the image '{image}'. {nearest(image, served)}"
