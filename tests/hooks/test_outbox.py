from hindsight_core.hooks.outbox import Outbox


def test_a_waiting_message_holds_no_secret(folder):
    outbox = Outbox(folder)
    outbox.add("b", "s", "user", "Connect to postgres://admin:s3cret@db.example.org/app")
    [letter] = (file.read_text() for file in outbox.waiting())
    assert "db.example.org" in letter
    assert "s3cret" not in letter
