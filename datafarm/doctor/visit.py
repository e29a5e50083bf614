"""The doctor, from start to end. It only reads the workspace, apart from its own folder."""

from collections.abc import Callable

from datafarm.dataset.episode import video_file
from datafarm.doctor.assets import check_assets
from datafarm.doctor.calibration import check_calibration
from datafarm.doctor.chart import Chart
from datafarm.doctor.control import check_control
from datafarm.doctor.findings import Diagnosis
from datafarm.doctor.replay import write_replays
from datafarm.errors import InputError
from datafarm.grounding.moves import load_stills
from datafarm.grounding.reuse import cameras_of
from datafarm.grounding.sightings import Sightings
from datafarm.pages import page
from datafarm.recording.digest import recording_hash
from datafarm.recording.reader import read_recording
from datafarm.rendering.looks import Looks
from datafarm.workspace.files import remove
from datafarm.workspace.folder import Folder


def visit(workspace: Folder, dataset: str | None, episode: int | None, progress: Callable[[str], None]) -> Diagnosis:
    """With no `dataset`, the episode is one of the rig's own, and by default the one that it was grounded on."""
    if (source := workspace.source()) is None:
        raise InputError(f"{workspace.root} has no rig. Run `datafarm ground` first.")
    episode = (0 if dataset else source.episode) if episode is None else episode
    rig, recording = workspace.rig(), read_recording(dataset := dataset or source.calibration, episode)
    own, cameras = recording_hash(recording) == source.recording_hash, cameras_of(rig, recording)
    remove(folder := workspace.doctor_folder)
    folder.mkdir()
    chart = Chart(folder)
    progress("calibration")
    check_calibration(chart, rig, cameras, None if own else load_stills(workspace.rig_folder))
    progress("control and assets")
    check_control(chart, rig, cameras.arm, recording)
    check_assets(chart, rig, cameras.arm)
    progress("replaying")
    looks = Looks.load(workspace.rig_folder) if workspace.has_looks() else None
    write_replays(rig, cameras, looks, Sightings.load(workspace.rig_folder) if own else None, folder)
    diagnosis = Diagnosis(
        recording=dataset,
        episode=episode,
        ok=all(finding.ok for finding in chart.findings),
        findings=tuple(chart.findings),
        replays={key: video_file(folder, key) for key in rig.cameras},
        report=folder / "index.html",
    )
    text = page("doctor.html", diagnosis=diagnosis, rendered=looks is not None, own=own)
    diagnosis.report.write_text(text, encoding="utf-8")
    return diagnosis
