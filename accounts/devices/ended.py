"""Sessions that were ended singly, noted in SQL so that an older copy of Redis revives none."""

from django.utils import timezone

from accounts.devices import index
from accounts.models import EndedSession
from core.batches import batched
from core.redis.client import redis
from core.redis.repair import BATCH_SIZE, RepairResult
from core.text import digest


def end_for_good(member: int | str, keys: list[str]) -> None:
    index.end(member, keys)
    expires_at = timezone.now() + index.LIFETIME
    notes = [EndedSession(digest=digest(key), expires_at=expires_at) for key in keys]
    EndedSession.objects.bulk_create(notes, ignore_conflicts=True)


def repair_sessions(*, check_only: bool) -> RepairResult:
    """Ends them again. They are named by digest, since a key would sign its reader in."""
    finding = RepairResult(index.SESSION.pattern)
    for keys in batched(index.SESSION.existing(), BATCH_SIZE):
        finding.compared += len(keys)
        names = {digest(key): index.SESSION.name(key) for key in keys}
        noted = EndedSession.objects.filter(digest__in=names).values_list("digest", flat=True)
        # One that has gone since the scan was being ended just then.
        still_there = redis().exists if check_only else redis().unlink
        finding.drifted += [f"digest {each}" for each in noted if still_there(names[each])]
    if not check_only:
        EndedSession.objects.filter(expires_at__lt=timezone.now()).delete()
    return finding
