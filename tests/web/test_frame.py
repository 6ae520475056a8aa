def test_signed_in(client, stranger, finish_jobs):
    assert stranger.get("/healthz").json == {"status": "ok"}
    assert stranger.get("/jobs").status_code == 302
    assert stranger.get("/sign-in").status_code == 200
    assert client.post("/retrain").status_code == 303
    finish_jobs()
    assert client.get("/jobs").json["last_retrain"]["spam"] == 0
