from ninja import Router

router = Router(tags=["book clubs"])
