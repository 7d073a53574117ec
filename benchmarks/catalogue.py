"""The whole catalogue with default settings, and then one scenario at a time."""

from benchmarks.measuring import CONFORMANCE, side_by_side


def main() -> None:
    run = [CONFORMANCE, "run", "--cluster=embedded"]
    default, serial = side_by_side({"default": run, "serial": [*run, "--", "-n0"]}, rounds=1).values()
    print(f"Of the serial time: {default.seconds / serial.seconds:.2f}")


if __name__ == "__main__":
    main()
