"""Tells one recording from another by content, wherever it is kept."""

import hashlib
import json

import av

from datafarm.recording.episode import Recording, undecodable


def recording_hash(recording: Recording) -> str:
    described = [recording.robot_type, recording.fps, recording.task, recording.features]
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    digest.update(recording.state.tobytes() + recording.action.tobytes())
    for clip in recording.clips.values():
        # Only the episode's own packets: the file grows when the user records more episodes.
        try:
            with av.open(str(clip.path)) as container:
                for packet in container.demux(video=0):
                    if packet.pts is not None:
                        position = (float(packet.pts * packet.time_base) - clip.start_s) * clip.fps
                        if -0.5 < position < clip.length - 0.5:
                            digest.update(bytes(packet))
        except (av.FFmpegError, IndexError) as error:
            raise undecodable(clip) from error
    return digest.hexdigest()
