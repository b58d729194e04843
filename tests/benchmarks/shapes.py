"""Derive inputs of other shapes from a directory of runs. They repeat data: for timing only.

python tests/benchmarks/shapes.py RUNS OUT
"""

import json
import sys
from itertools import cycle, islice
from pathlib import Path

from msgspec.json import encode
from msgspec.json import format as json_format


def copy_run(run, agent, simulations):
    info = run["info"] | {"agent_info": run["info"]["agent_info"] | {"llm": agent}}
    copies = [
        simulation | {"id": f"{agent}-{index}"} for index, simulation in enumerate(simulations)
    ]
    task_ids = {simulation["task_id"] for simulation in copies}
    return {
        "info": info,
        "tasks": [task for task in run["tasks"] if task["id"] in task_ids],
        "simulations": copies,
    }


def write_ten_copies(run_paths, output_directory):
    for file in run_paths:
        run = json.loads(file.read_bytes())
        for copy_index in range(10):
            agent = f"{run['info']['agent_info']['llm']}-{copy_index}"
            content = copy_run(run, agent, run["simulations"])
            (output_directory / f"{copy_index}-{file.name}").write_bytes(
                json_format(encode(content), indent=2)
            )


def write_small_files(run_paths, output_directory):
    run = json.loads(run_paths[0].read_bytes())
    for index, simulation in enumerate(islice(cycle(run["simulations"]), 5000)):
        (output_directory / f"{index}.json").write_text(
            json.dumps(copy_run(run, f"agent-{index}", [simulation]), indent=2)
        )


def write_large_file(run_paths, output_directory):
    run = json.loads(max(run_paths, key=lambda file: file.stat().st_size).read_bytes())
    simulations = run.pop("simulations")
    with (output_directory / "results.json").open("w") as file:
        file.write(json.dumps(run)[:-1] + ', "simulations": [')
        for index, simulation in enumerate(cycle(simulations)):
            trial = simulation["trial"] + index // len(simulations) * run["info"]["num_trials"]
            file.write(
                "," * bool(index)
                + json.dumps(simulation | {"id": str(index), "trial": trial}, indent=2)
            )
            if file.tell() > 2e9:
                break
        file.write("]}")


def iter_ticks(simulation):
    """Yield the messages as the ticks of a voice run, with one character per tick."""
    for message in simulation["messages"]:
        side = "user" if message.get("requestor", message["role"]) == "user" else "agent"
        if message["role"] == "tool":
            yield {f"{side}_tool_results": [message]}
        elif message["tool_calls"]:
            yield {f"{side}_tool_calls": message["tool_calls"]}
        else:
            for character in message["content"]:
                chunk = {"role": message["role"], "content": character, "raw_data": "x" * 200}
                yield {f"{side}_chunk": chunk, "timestamp": message["timestamp"]}


def write_voice_run(run_paths, output_directory):
    run = json.loads(run_paths[0].read_bytes())
    run["info"]["audio_native_config"] = {"provider": "none"}
    (output_directory / "simulations").mkdir()
    for simulation in run.pop("simulations")[:120]:
        ticks = [tick | {"tick_id": index} for index, tick in enumerate(iter_ticks(simulation))]
        (output_directory / f"simulations/{simulation['id']}.json").write_text(
            json.dumps(simulation | {"messages": None, "ticks": ticks})
        )
    (output_directory / "results.json").write_text(json.dumps(run))


WRITERS = {
    "ten-times": write_ten_copies,
    "small-files": write_small_files,
    "one-file": write_large_file,
    "voice": write_voice_run,
}


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run_paths = sorted(Path(sys.argv[1]).glob("*.json"))
    for name, write_shape in WRITERS.items():
        output_directory = Path(sys.argv[2], name)
        output_directory.mkdir(parents=True)
        write_shape(run_paths, output_directory)


if __name__ == "__main__":
    main()
