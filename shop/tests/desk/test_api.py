from django.contrib.auth.models import Permission

from shop.desk import roles


def test_an_order_is_paid_and_shipped(api, assistant, unpaid):
    call, order = api(assistant), f"/desk/orders/{unpaid.number}"
    (waiting,) = call("GET", "/desk/orders?queue=unpaid").json()["items"]
    assert (waiting["email"], waiting["address"]["city"]) == ("buyer@example.org", "Berlin")
    assert call("POST", f"{order}/ship").status_code == 409
    for _again in range(2):
        assert call("POST", f"{order}/paid", {"reference": "R1"}).json()["status"] == "placed"
    assert call("POST", f"{order}/paid").status_code == 200
    assert call("POST", f"{order}/ship", {"tracking_url": "javascript:1"}).status_code == 422
    shipped = call("POST", f"{order}/ship", {"carrier": "DHL"}).json()
    assert (shipped["status"], shipped["carrier"]) == ("shipped", "DHL")
    assert call("GET", "/desk/orders?queue=unpaid").json() == {"count": 0, "items": []}
    assert unpaid.events.filter(by=assistant).count() == 2


def test_an_order_is_made_ready_and_collected(api, assistant, make_order, kim):
    call, order = api(assistant), f"/desk/orders/{make_order({kim: 1}).number}"
    assert call("POST", f"{order}/cancel", {"reason": " "}).status_code == 422
    assert call("POST", f"{order}/ready").json()["status"] == "ready"
    collected = call("POST", f"{order}/collected").json()
    assert (collected["status"], bool(collected["paid_at"])) == ("collected", True)


def test_cancelling_a_paid_order_needs_the_permission_to_refund(api, assistant, paid, kim):
    cancel = "POST", f"/desk/orders/{paid.number}/cancel", {"reason": "Damaged"}
    refund = Permission.objects.get(codename="add_refund")
    roles.ASSISTANT.group().permissions.remove(refund)
    assert api(assistant)(*cancel).status_code == 403
    assistant.user_permissions.add(refund)
    assert api(assistant)(*cancel).json()["status"] == "cancelled"
    kim.refresh_from_db()
    assert (kim.stock, paid.refunds.count()) == (50, 1)


def test_the_desk_needs_both_staff_status_and_the_permission(api, ann, bob, unpaid):
    ann.groups.add(roles.ASSISTANT.group())
    bob.is_staff = True
    bob.save()
    order = f"/desk/orders/{unpaid.number}"
    for call in (api(ann), api(bob)):
        responses = [call("GET", "/desk/orders"), call("GET", order), call("GET", "/desk/orders/0")]
        responses.append(call("POST", f"{order}/paid", {}))
        assert {response.status_code for response in responses} == {403}


def test_a_step_sent_again_is_a_success_and_happens_once(api, assistant, paid, make_order, kim):
    call, pickup, unwanted = api(assistant), make_order({kim: 1}), make_order({kim: 1})
    for order, step, body, event in [
        (paid, "ship", {"carrier": "DHL"}, "shipped"),
        (pickup, "ready", None, "ready"),
        (pickup, "collected", None, "collected"),
        (unwanted, "cancel", {"reason": "Torn"}, "cancelled"),
    ]:
        answers = [call("POST", f"/desk/orders/{order.pk}/{step}", body) for _ in range(2)]
        assert [answer.status_code for answer in answers] == [200, 200]
        assert order.events.filter(kind=event).count() == 1
    assert call("POST", f"/desk/orders/{paid.pk}/ship", {"carrier": "UPS"}).status_code == 409


def test_a_note_sent_again_is_kept_once(desk, paid):
    for text in ("Rang", "Rang", "rang"):
        desk.post(f"/admin/shop/order/{paid.pk}/note/", {"text": text})
    assert [note.detail for note in paid.events.filter(kind="note")] == ["Rang", "rang"]
