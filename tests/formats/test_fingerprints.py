"""The evidence that release 0.1.0 stored is enough for the integrity page."""

import sqlite3
from collections import defaultdict
from contextlib import closing

import numpy as np

from flawboard_eval.integrity.fingerprints import fingerprint_of, image_names
from flawboard_eval.reports.stored import StoredEvidence
from tests.formats.test_format_1 import unpack

EVIDENCE = """
    SELECT evaluation.basis, submission.id, evaluation.evidence_id
    FROM flawboard_site_evaluation evaluation JOIN flawboard_site_submission submission ON submission_id = submission.id
    WHERE purpose = 'entry' AND evidence_id IS NOT NULL ORDER BY part
"""


def test_every_stored_entry_gets_a_fingerprint_that_tells_it_from_the_others(tmp_path):
    unpack("data-folder.tar.xz", tmp_path)
    files = {path.name: path for path in (tmp_path / "files").rglob("*")}
    boards = defaultdict(lambda: defaultdict(list))
    with closing(sqlite3.connect(tmp_path / "flawboard.sqlite3")) as database:
        for scoring_key, submission, sha256 in database.execute(EVIDENCE):
            boards[scoring_key][submission].append(StoredEvidence(files[sha256]))

    assert len(boards) >= 5
    for entries in boards.values():
        fingerprints = [fingerprint_of(parts) for parts in entries.values()]
        (images,) = {len(image_names(parts)) for parts in entries.values()}
        assert {len(fingerprint.answers.hashes) for fingerprint in fingerprints} == {images}
        assert len({fingerprint.answers.packed_hashes for fingerprint in fingerprints}) == len(entries)
        assert all(np.isfinite(fingerprint.sketch).all() for fingerprint in fingerprints)
