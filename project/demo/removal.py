from django.db import transaction
from django.utils import timezone

from core.errors import Conflict
from core.transactions import after_commit
from messenger import inbox
from messenger.models import Conversation
from project.members import delete_members
from project.models import Demo
from shop.catalogue.editing import delete_books


@transaction.atomic
def remove_demo() -> tuple[int, int]:
    """Returns how many books and members went. All that the owner added stays, orders too."""
    demo = Demo.objects.filter(removed_at=None).first()
    if demo is None:
        raise Conflict("This site has no demo to remove.")
    books = list(demo.books.values_list("pk", flat=True))
    members = list(demo.members.values_list("pk", flat=True))
    conversations = Conversation.objects.filter(members__in=members)
    readers = set(
        Conversation.objects.filter(pk__in=conversations).values_list("members", flat=True)
    )
    Conversation.objects.filter(pk__in=list(conversations.values_list("pk", flat=True))).delete()
    after_commit(inbox.LATEST.forget, readers)
    delete_members(members)
    delete_books(books)
    demo.removed_at = timezone.now()
    demo.save()
    return len(books), len(members)
