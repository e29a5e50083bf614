"""Tells one recording from another by content, wherever it is kept."""

import hashlib
import json

from datafarm.recording.episode import Recording


def recording_hash(recording: Recording) -> str:
    described = [recording.robot_type, recording.fps, recording.task, recording.features]
    digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
    digest.update(recording.state.tobytes() + recording.action.tobytes())
    for clip in recording.clips.values():
        for content in clip.stored():
            digest.update(content)
    return digest.hexdigest()
