// In the admin too, what is unsent goes out, and signing out erases it.

import { keepSending } from "./outbox.js";
import { watchSession } from "./session.js";

watchSession();
keepSending();
