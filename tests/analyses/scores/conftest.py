import pytest


@pytest.fixture
def set_costs():
    def set_simulation_costs(content, costs, side="agent"):
        for simulation, cost in zip(content["simulations"], costs, strict=True):
            simulation[f"{side}_cost"] = cost
        return content

    return set_simulation_costs
