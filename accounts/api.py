from ninja import Router, Schema

from accounts.models import Member
from accounts.requests import TokenRequest

router = Router(tags=["account"])


class MemberOut(Schema):
    username: str
    name: str
    bio: str


@router.get("/me", response=MemberOut)
def me(request: TokenRequest) -> Member:
    """The member this token belongs to."""
    return request.auth
