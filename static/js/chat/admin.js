// On the admin's pages: keeps sending unsent messages, and erases them on sign-out.

import { keepSending } from "./outbox.js";
import { watchSession } from "./session.js";

watchSession();
keepSending();
