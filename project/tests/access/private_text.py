"""Private text in the world is "zebra" and its kind. Each kind has its readers, on any route."""

import re

READERS = {
    **dict.fromkeys(["message", "group", "post", "notice", "search"], ("owner",)),
    **dict.fromkeys(["shelf", "review", "followersonly", "highlight"], ("owner",)),
    **dict.fromkeys(["buyer", "email", "question", "paid", "reported"], ("owner", "staff")),
    # Staff see an imported row's title among the wanted titles, which name no member.
    **dict.fromkeys(["row", "token"], ("owner", "staff")),
    **dict.fromkeys(["note", "draft", "unlisted", "traffic", "upload"], ("staff",)),
    "mail": (),
}


def kinds_in(said):
    return {kind.decode() for kind in re.findall(rb"zebra([a-z]+)", said)}
