"""The report and the Data Docs that it links."""

import pandas as pd

from datafarm.certification.certificate import measure_certificate
from datafarm.expectations.data_docs import write_data_docs
from datafarm.expectations.gate import Gates, suite_of
from datafarm.reporting.report import write_report
from datafarm.workspace.job import Job
from datafarm.workspace.store import Store

LATEST = 200


def write_reports(job: Job, gates: Gates) -> None:
    folder, store = job.folder, Store(job.folder)
    attempts = [(seed, True) for seed in store.admitted_seeds()] + [(seed, False) for seed in store.rejected_seeds()]
    folders = [store.path(*attempt) for attempt in sorted(attempts)[-LATEST:]]
    files = {gate: [each / f"{gate}.csv" for each in folders] for gate in ("rollout", "render")}
    files["dataset"] = [folder.dataset_measurements_file]
    found = {gate: [pd.read_csv(file) for file in some if file.exists()] for gate, some in files.items()}
    # An episode that an earlier version measured lacks columns, and would be shown as failing for that.
    found["render"] = [table for table in found["render"] if set(suite_of("render").columns) <= set(table)]
    frames = {gate: pd.concat(tables, ignore_index=True) for gate, tables in found.items() if tables}
    if certificate := job.certificate_in(folder):
        frames["certificate"] = measure_certificate(certificate)
    write_data_docs(folder.data_docs_folder, gates, frames, job.contract.bounds)
    write_report(job)
