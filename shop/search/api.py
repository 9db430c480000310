from ninja import Router

from accounts.requests import TOKEN_OPTIONAL

router = Router(tags=["catalogue"], auth=TOKEN_OPTIONAL)
