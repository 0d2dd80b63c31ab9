"""A client of the explorer, and tiers planted in an archive so that tests know what it shows."""

import json

import numpy as np
from browsers import eventually

from audiolect.archive import Archive
from audiolect.archive.catalogue import put_setting
from audiolect.archive.stretches import Stretches
from audiolect.core.timeline import Detections


def connect(folder):
    from starlette.testclient import TestClient

    from audiolect.web.app import make_app
    from audiolect.web.session import Session

    return TestClient(make_app(Session(Archive(folder), jobs=1), "key"), "http://127.0.0.1:8750/key")


def trained(client, labels="recordings"):
    assert client.post(f"/api/{labels}/training").status_code == 200
    eventually(lambda: "doing" in client.get(f"/api/{labels}/training").json(), False, 600)
    return client.get(f"/api/{labels}/training").json()


def id_of(folder, name):
    archive = Archive(folder)
    return int(archive.ids[archive.titles.index(name)])


def plant(folder, tier, name, rows):
    """Gives the recording `name` a tier of rows, each a start, an end, a label and a score."""
    archive, recording = Archive(folder), id_of(folder, name)
    starts, stops, labels, scores = map(np.array, zip(*rows, strict=True))
    names, classes = np.unique(labels, return_inverse=True)
    found = Detections(
        *(np.round(100 * each).astype(int) for each in (starts, stops)), classes, scores, names.tolist()
    )
    with archive.catalogue.writing() as connection:
        put_setting(connection, "models", json.dumps(archive.roles | {tier: "planted"}))
        connection.execute(
            "UPDATE recordings SET made_by = json_set(made_by, ?, 'planted') WHERE id = ?",
            [f"$.{tier}", recording],
        )
        insert = "INSERT INTO terms (model, tier, term) VALUES ('planted', ?, ?)"
        steps = Stretches.of(found, lambda term: connection.execute(insert, [tier, term]).lastrowid).pack()
        connection.execute(
            "REPLACE INTO timelines (recording, tier, steps, scored) VALUES (?, ?, ?, 1)",
            [recording, tier, steps],
        )
