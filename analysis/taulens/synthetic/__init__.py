"""Seeded synthetic runs with planted effects, for the demo and for tests."""

from taulens.synthetic.demo import write_demo
from taulens.synthetic.runs import PlantedParameters, generate_run

__all__ = ["PlantedParameters", "generate_run", "write_demo"]
