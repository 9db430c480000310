"""Django looks for models here. Each feature declares its own."""

import messenger.clubs.models
import messenger.comments.models
import messenger.conversations.models
import messenger.inbox.models
import messenger.notices.models
import messenger.schedules.models
import messenger.subscriptions.models  # noqa: F401
