from accounts.services import create_member
from messenger.conversations import permissions
from messenger.conversations.models import Message
from project.demo import community
from project.demo.services import welcome_member
from project.models import Demo


def test_the_greeter_has_no_limit_on_strangers_until_someone_can_act_as_it(
    api, ann, bob, monkeypatch
):
    monkeypatch.setattr(permissions, "STRANGERS_A_DAY", 0)
    host = create_member(community.HOST)
    Demo.objects.create().members.add(host)
    welcome_member(ann)
    assert Message.objects.get().text == community.WELCOME
    hello = {"to": "bob", "text": "Hello", "key": "k"}
    assert api(host)("POST", "/messages", hello).status_code == 429
