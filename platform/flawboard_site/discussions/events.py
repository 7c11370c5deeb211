"""What happens in threads. No event holds a title or a text, and the audit log lists only what organizers decide."""

from flawboard_site.discussions.models import Post, Thread
from flawboard_site.events.types import EventType

THREAD_STARTED = EventType[Post]("thread.started", "Ask a question", audited=False)
POST_ADDED = EventType[Post]("post.added", "Reply to a question", audited=False)
POST_DELETED = EventType[Post]("post.deleted", "Delete one's own post", audited=False)  # The row goes afterwards.

THREAD_PINNED = EventType[Thread]("thread.pinned", "Pin a thread")
THREAD_UNPINNED = EventType[Thread]("thread.unpinned", "Unpin a thread")
THREAD_LOCKED = EventType[Thread]("thread.locked", "Lock a thread")
THREAD_UNLOCKED = EventType[Thread]("thread.unlocked", "Unlock a thread")
THREAD_HIDDEN = EventType[Thread]("thread.hidden", "Hide a thread")
THREAD_SHOWN = EventType[Thread]("thread.shown", "Show a thread again")
POST_HIDDEN = EventType[Post]("post.hidden", "Hide a reply")
POST_SHOWN = EventType[Post]("post.shown", "Show a reply again")
