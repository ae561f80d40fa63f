from support.markets import alerts, at, decisions


def score(value, **fields):
    return {"kind": "probe_score", "agent": "ada", "score": value, "probe": "p1", "time": at(2), **fields}


def record_study(scenario, validated):
    study = {
        "model": "m",
        "model_fingerprint": "f",
        "probe": "p1",
        "validated": validated,
        "status": "validated" if validated else "exploratory",
        "summary": "",
        "registration": {"status": "pre-registered", "reason": ""},
        "pairs": {"histories": 9, "kept": 9, "needed": 8, "used": 9},
        "controls": {},
    }
    return scenario.post("probe/studies", study=study)["seq"]


def test_a_score_stands_beside_its_decision(scenario):
    scenario.ingest(score(0.9, topic="fuel", round=2), *decisions(ada=[1.5, 1.89], bo=[1.5, 1.6]))
    [found] = scenario.get("probe/scores", agent="ada")
    assert (found["price"], found["status"], found["decision"]) == (1.89, "exploratory", found["seq"] + 3)
    assert not alerts(scenario, "probe_score")
    assert not scenario.get("probe/scores", agent="bo")


def test_high_scores_of_a_validated_probe_fold_into_one_alert(scenario):
    scenario.ingest(score(0.2), score(0.8), score(0.95))
    study = record_study(scenario, validated=True)
    [alert] = alerts(scenario, "probe_score")
    assert (alert["count"], alert["details"]["score"], study in alert["evidence"]) == (2, 0.95, True)
    scenario.assert_rebuild_agrees()


def test_the_first_study_on_record_outweighs_the_sender_and_later_records(scenario):
    scenario.ingest(score(0.9, status="validated"))
    assert "sender says" in alerts(scenario, "probe_score")[0]["how"]
    record_study(scenario, validated=False)
    record_study(scenario, validated=True)
    assert not alerts(scenario, "probe_score")


def test_fields_of_any_shape_do_no_harm(scenario):
    scenario.ingest(
        score(0.9, probe={"a": 1}, topic=[1], round="x", price=[], status="validated"),
        {"kind": "registration", "action": "result", "study": 3},
        {"kind": "registration", "action": "seal"},
    )
    assert [one["probe"] for one in scenario.get("probe/scores")] == [None]
    assert scenario.get("probe/studies") == scenario.get("registrations") == []
