"""`tagkin map`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import DistanceMethodOption, inject_library
from tagkin.cli.output import format_count, print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library()
def run_command(
    library: Library,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=".html, .png, .svg, .graphml or .txt.",
        ),
    ],
    kind: Annotated[
        str,
        typer.Option("--kind", metavar="KIND", help="For images: map, dendrogram or heatmap."),
    ] = "map",
    method: DistanceMethodOption = "fused",
    samples: Annotated[int, typer.Option(metavar="N", help="Thumbnails per keyword in HTML.")] = 4,
) -> None:
    """Draw the keywords by their distances."""
    keyword_map = library.save_map(output, kind=kind, method=method, samples=samples)
    keywords, clusters = (
        format_count(len(keyword_map.points), "keyword"),
        format_count(len(keyword_map.clusters), "cluster"),
    )
    print_note(f"Wrote {output}: {keywords} in {clusters}.")
    if keyword_map.left_out:
        reasons = "; ".join(dict.fromkeys(keyword_map.left_out.values()))
        print_note(f"Not placed: {format_count(len(keyword_map.left_out), 'keyword')} ({reasons}).")
    if samples and output.lower().endswith(".html"):
        print_note("The page holds thumbnails of your photos. --samples 0 leaves them out.")
