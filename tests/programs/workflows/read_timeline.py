"""Decode a trace with Perfetto's own message definitions, and print its slices as JSON.

Usage: read_timeline.py TRACE
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from perfetto.protos.perfetto.trace import perfetto_trace_pb2  # type: ignore[import-untyped]


def main(path: Path) -> None:
    """Print each slice with the names of its tracks, from the outermost."""
    trace = perfetto_trace_pb2.Trace.FromString(path.read_bytes())
    tracks: dict[int, list[str]] = {0: []}
    names: dict[tuple[int, int], str] = {}
    begun: dict[int, list[tuple[str, int]]] = defaultdict(list)
    slices = []
    for packet in trace.packet:
        sequence, event = packet.trusted_packet_sequence_id, packet.track_event
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            tracks[track.uuid] = [*tracks[track.parent_uuid], track.name]
        for entry in packet.interned_data.event_names:
            names[sequence, entry.iid] = entry.name
        if event.type == event.TYPE_SLICE_BEGIN:
            begun[event.track_uuid].append((names[sequence, event.name_iid], packet.timestamp))
        elif event.type == event.TYPE_SLICE_END:
            name, start = begun[event.track_uuid].pop()
            length = packet.timestamp - start
            slices.append({"tracks": tracks[event.track_uuid], "name": name, "length": length})
    assert not any(begun.values()), "a slice has no end"
    print(json.dumps(slices))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
