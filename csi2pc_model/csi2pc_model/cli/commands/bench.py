import json
from typing import Annotated

import typer


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs, with a tiny paper network.")] = False,
) -> None:
    """Time the product beside the paper's network in stock PyTorch. It takes a few minutes."""
    from csi2pc_model.cli.bench import FULL, QUICK, bench, machine

    rows = bench(QUICK if quick else FULL)
    if as_json:
        figures = {row.name: row.as_dict() for row in rows}
        print(json.dumps({"machine": machine(), "full_size": not quick, "figures": figures}, indent=1))
        return
    print("{device}, {threads} threads, instructions {instructions}, torch {torch}".format(**machine()))
    print(f"{'a frame or sample':18}{'baseline ms':>12}{'csi2pc ms':>12}{'speed-up':>11}")
    for name, baseline_ms, product_ms, details in rows:
        notes = ", ".join(
            f"{key} {value:.2g}" if isinstance(value, float) else f"{key} {value}" for key, value in details.items()
        )
        print(f"{name:18}{baseline_ms:12.2f}{product_ms:12.3f}{baseline_ms / product_ms:10.1f}x  {notes}")
